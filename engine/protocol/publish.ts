import type { Receipt } from '../../connectors/contract';
import { Failure } from '../../definitions/failure';
import type { StoredSplit } from '../../store/splits';
import { enforceChecks } from '../quality/verdict';
import type { Runtime } from '../runtime';
import { cleanUp, discardIfOver, freeSource, markingStale } from './clean-up';
import { type StoredLoad, sinkOf, storedLoad, targetLoadOf } from './load-plan';
import { refuseIfSuperseded } from './order';
import { settle, type TurnFactory, withTurn } from './turn';

/** Steps 3 to 5: seal, publish and settle. It may be repeated at any point. */
export async function publish(runtime: Runtime, key: string, signal: AbortSignal): Promise<StoredLoad> {
  const found = await storedLoad(runtime, key);
  if (found.state !== 'published') {
    await freeSource(runtime, found, signal);
    await withTurn(runtime, found, signal, async (turnFor) => {
      const load = await storedLoad(runtime, key);
      if (load.state !== 'published') {
        await markingStale(runtime, key, () => publishInTurn(runtime, load, turnFor));
      }
    }).catch(async (error: unknown) => {
      await discardIfOver(runtime, key);
      throw error;
    });
  }
  const published = await storedLoad(runtime, key);
  await cleanUp(runtime, published, signal);
  return published;
}

async function publishInTurn(runtime: Runtime, load: StoredLoad, turnFor: TurnFactory): Promise<void> {
  const splits = await sealedSplits(runtime, load);
  const receipts = splits.flatMap(({ split, receipt }) => (split.leg?.waits ? [] : receipt));
  const sum = (count: 'rowsRead' | 'rowsDirty'): number =>
    splits.reduce((total, { receipt }) => total + receipt[count], 0);
  const turn = await turnFor(load, { read: sum('rowsRead'), dirty: sum('rowsDirty') });
  await turn.checkLimits();
  await (load.plan.checks && enforceChecks(runtime, load, turn.signal));

  const sink = await sinkOf(runtime, load.plan);
  const partitions = sink.partitions?.(targetLoadOf(load), receipts) ?? [''];
  await refuseIfSuperseded(runtime, load, partitions);
  if (!(await runtime.store.loads.beginPublish(load.key, turn.attempt, partitions))) {
    throw new Failure('transient', 'another attempt has taken the load over');
  }
  await settle(runtime, load, await sink.publish(targetLoadOf(load), receipts, turn));
}

async function sealedSplits({ store }: Runtime, load: StoredLoad): Promise<{ split: StoredSplit; receipt: Receipt }[]> {
  if (load.plan.sync?.kind === 'firstCopy') {
    // From here on, no earlier attempt can replace its corrections.
    await store.loads.nextAttempt(load.key);
  }
  const splits = await store.splits.list(load.key);
  const done = splits.flatMap(({ split, receipt }) => (receipt ? { split, receipt } : []));
  if (load.state === 'void' || done.length < splits.length) {
    throw new Failure('startOver', 'not every split of this generation is staged');
  }
  return done;
}
