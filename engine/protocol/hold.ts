import { setTimeout as sleep } from 'node:timers/promises';
import { Failure } from '../../definitions/failure';
import { LIMITS } from '../../definitions/limits';
import { connectionLimit, type Need, withConnections } from '../connections';
import type { Runtime } from '../runtime';
import { markingStale } from './clean-up';
import {
  type LoadPlan,
  otherReadingsOf,
  readsSource,
  type StoredLoad,
  sourceNameOf,
  sourceOf,
  storedLoad,
} from './load-plan';

const POLL_MILLIS = 100;

/** What reading and staging need: the snapshot's holder, and a reader and a writer for each stream. */
export function stagingNeeds(plan: LoadPlan, holdsSnapshot: boolean): Need[] {
  const [source, target = ''] = [sourceNameOf(plan), plan.writer.dataSourceName];
  const fixed = holdsSnapshot ? 1 : 0;
  const names = [source, target, ...otherReadingsOf(plan).map(({ reader }) => reader.dataSourceName)];
  return [...new Set(names)].flatMap((dataSource) => {
    const perStream = plan.pipe && source === target ? 2 : 1;
    return dataSource === undefined ? [] : { dataSource, fixed: dataSource === source ? fixed : 0, perStream };
  });
}

export async function needsHolding(runtime: Runtime, load: StoredLoad): Promise<boolean> {
  const isLimited = stagingNeeds(load.plan, false).some(({ dataSource }) =>
    Number.isFinite(connectionLimit(runtime, dataSource)),
  );
  return isLimited || (await snapshotHolder(runtime, load)) !== undefined;
}

/** Keeps the load's connections reserved and its snapshot open, until every split is done or the signal fires. */
export async function hold(
  runtime: Runtime,
  key: string,
  signal: AbortSignal,
  onHeld: (streams: number) => Promise<void>,
): Promise<void> {
  const { loads, splits } = runtime.store;
  const load = await storedLoad(runtime, key);
  const holdSnapshot = await snapshotHolder(runtime, load);
  const pending = async (): Promise<number> => (await splits.pending(key)).length;
  const streams = Math.min(load.plan.settings.parallelism, await pending());
  if (streams === 0) {
    return onHeld(1);
  }
  const reservation = {
    holder: key,
    runId: load.runId,
    needs: stagingNeeds(load.plan, holdSnapshot !== undefined),
    streams,
  };
  // A source that loses its snapshot fails without waiting for `keep`.
  let hasEnded = false;
  await withConnections(runtime, reservation, signal, async (granted) => {
    const keep = async (): Promise<void> => {
      await onHeld(granted);
      while (!hasEnded && (await pending()) > 0) {
        await sleep(POLL_MILLIS, undefined, { signal });
      }
    };
    if (!holdSnapshot) {
      return keep();
    }
    await holdSnapshot({ key, attempt: await loads.nextAttempt(key), signal }, async (snapshot) => {
      await markingStale(runtime, key, () => adoptSnapshot(runtime, load, snapshot));
      await keep();
    }).finally(() => {
      hasEnded = true;
    });
  });
}

async function snapshotHolder(
  runtime: Runtime,
  { key, plan }: StoredLoad,
): Promise<Awaited<ReturnType<typeof sourceOf>>['hold']> {
  const source = await sourceOf(runtime, plan);
  const own = plan.reshaping && (await runtime.store.splits.list(key)).filter(({ split }) => readsSource(split));
  const isShared = own ? own.length > 1 && own.some(({ receipt }) => !receipt) : plan.read.splitCount > 1;
  return isShared ? source.hold?.bind(source) : undefined;
}

async function adoptSnapshot({ store }: Runtime, load: StoredLoad, snapshot: string): Promise<void> {
  if (load.snapshot !== null && !load.plan.read.stable) {
    throw new Failure('startOver', 'its snapshot was lost, and an update may have moved rows between its splits');
  }
  if (!(await store.loads.replaceSnapshot(load.key, load.snapshot, snapshot))) {
    throw new Failure('transient', 'another attempt holds the snapshot');
  }
  if (load.snapshot !== null) {
    await store.loads.addNotes(load.key, [
      'The snapshot was lost, and the remaining splits were read under a new one.',
    ]);
  }
}

/** Under a tight `maxConnections` a load does without the pipe, and then without splits, rather than wait for ever. */
export function withinConnectionLimits(
  runtime: Runtime,
  holds: boolean,
  wanted: LoadPlan,
): { plan: LoadPlan; maxSplits: number } {
  const fits = (plan: LoadPlan, holdsSnapshot: boolean): boolean =>
    stagingNeeds(plan, holdsSnapshot).every(
      (need) => need.fixed + need.perStream <= connectionLimit(runtime, need.dataSource),
    );
  const plans = [wanted, { ...wanted, pipe: undefined }];
  const split = plans.find((plan) => fits(plan, holds));
  return split
    ? { plan: split, maxSplits: LIMITS.splits }
    : { plan: plans.find((plan) => fits(plan, false)) ?? wanted, maxSplits: 1 };
}
