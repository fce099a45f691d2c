import type { Outcome, Turn } from '../../connectors/contract';
import { Failure } from '../../definitions/failure';
import type { LoadRecord } from '../../store/loads';
import { oneEach, withConnections } from '../connections';
import { DirtyRecorder } from '../dirty/recorder';
import { type Lease, withLease } from '../leases';
import type { Runtime } from '../runtime';
import { type LoadPlan, type StoredLoad, sinkOf, storedLoad, targetLoadOf } from './load-plan';

/** Makes the turn for one attempt at one load. */
export type TurnFactory = (load: StoredLoad, rows?: { read: number; dirty: number }) => Promise<Turn>;

/** Loads into one target take turns. A turn begins by settling any publish before it whose answer was lost. */
export function withTurn<Result>(
  runtime: Runtime,
  { key, runId, identity, plan }: StoredLoad,
  signal: AbortSignal,
  work: (turnFor: TurnFactory) => Promise<Result>,
): Promise<Result> {
  const resource = `turn ${identity}`;
  const request = {
    holder: `turn ${key}`,
    resources: [resource],
    choose: (held: ReadonlyMap<string, number>) => (held.has(resource) ? undefined : new Map([[resource, 1]])),
  };
  const reservation = { holder: `publish ${key}`, runId, needs: oneEach(plan.writer.dataSourceName) };
  return withConnections(runtime, reservation, signal, () =>
    withLease(runtime, request, signal, async (lease) => {
      const turnFor: TurnFactory = (load, rows) => createTurn(runtime, lease, signal, load, rows);
      for (const load of await runtime.store.loads.publishingTo<StoredLoad['plan']>(identity)) {
        const sink = await sinkOf(runtime, load.plan);
        const outcome = await sink.conclude(targetLoadOf(load), await turnFor(load));
        await (outcome
          ? settle(runtime, load, outcome)
          : whileHeld(runtime, lease, (store) => store.loads.reopen(load.key)));
      }
      return work(turnFor);
    }),
  );
}

/** Finds out whether an interrupted publish landed, and gives the load as it then is. */
export async function conclude(runtime: Runtime, load: StoredLoad, signal: AbortSignal): Promise<StoredLoad> {
  return load.state === 'publishing' ? withTurn(runtime, load, signal, () => storedLoad(runtime, load.key)) : load;
}

/** Step 5. One transaction marks the load as published, with all that follows from it. */
export function settle(runtime: Runtime, load: StoredLoad, outcome: Outcome): Promise<void> {
  return runtime.store.transaction((store) => settleIn(store, load, outcome));
}

export async function settleIn(
  store: Runtime['store'],
  { key, plan }: Pick<LoadRecord<LoadPlan>, 'key' | 'plan'>,
  outcome: Outcome,
): Promise<void> {
  if (!(await store.loads.settle(key, outcome))) {
    return;
  }
  if (plan.sync) {
    await store.cursors.settle(plan.sync.cursorId, key);
  }
  if (plan.sync?.ties) {
    await store.marks.settle(plan.sync.cursorId, key);
  }
  if (plan.history) {
    await store.knownColumns.save(plan.history.key, plan.history.columns);
  }
  if (plan.origin.kind === 'dirtyRows' && plan.origin.shape) {
    await store.dirtyRows.markReplayed(plan.origin.key, plan.origin.shape);
  }
}

async function createTurn(
  runtime: Runtime,
  lease: Lease,
  signal: AbortSignal,
  load: StoredLoad,
  rows = { read: 0, dirty: 0 },
): Promise<Turn> {
  // Numbered under the lease, or an attempt that has lost its turn could outrank the one that has it.
  const attempt = await whileHeld(runtime, lease, (store) => store.loads.nextAttempt(load.key));
  const dirty = DirtyRecorder.forPublish(runtime, load, attempt, rows);
  return {
    key: load.key,
    attempt,
    signal,
    intent: load.intent,
    held: lease.renew,
    spool: () => runtime.openSpool(signal),
    reject: (rejected) => dirty.add(rejected, 'target'),
    checkLimits: () => dirty.checkLimits(),
    remember: (intent) =>
      whileHeld(runtime, lease, async (store) => {
        if (!(await store.loads.remember(load.key, intent))) {
          throw turnLost();
        }
      }),
  };
}

function whileHeld<Result>(
  runtime: Runtime,
  lease: Lease,
  work: (store: Runtime['store']) => Promise<Result>,
): Promise<Result> {
  return runtime.store.transaction(async (store) => {
    if (!(await store.leases.renew(lease.token, runtime.leaseMillis))) {
      throw turnLost();
    }
    return work(store);
  });
}

function turnLost(): Failure {
  return new Failure('transient', 'this attempt has lost its turn on the target');
}
