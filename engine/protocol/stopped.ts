import { DAY_MILLIS, HOUR_MILLIS } from '../../definitions/duration';
import { reportDirtyRows } from '../dirty/report';
import type { Runtime } from '../runtime';
import { dropOrphanedStreams } from '../sync/changes/drop';
import { abandon, cleanUp, tolerating } from './clean-up';
import { readsSource, type StoredLoad, storedLoad } from './load-plan';
import { conclude } from './turn';

/** After a node has failed or was cancelled: keeps what a resume can use, and discards the rest. */
export async function closeLoads(runtime: Runtime, runId: string, path: string, signal: AbortSignal): Promise<void> {
  for (const key of await runtime.store.loads.uncleaned(runId, path)) {
    const found = await storedLoad(runtime, key);
    await tolerating(runtime, found, async () => {
      const load = await conclude(runtime, found, signal);
      if (load.state === 'open' && (await isWorthKeeping(runtime, load))) {
        return;
      }
      await reportDirtyRows(runtime, await abandon(runtime, load, signal), signal);
    });
  }
}

/** After a node has succeeded: whatever it staged and did not publish belongs to an earlier version of its task. */
export async function abandonLeftovers(
  runtime: Runtime,
  runId: string,
  path: string,
  signal: AbortSignal,
): Promise<void> {
  for (const key of await runtime.store.loads.uncleaned(runId, path)) {
    const load = await storedLoad(runtime, key);
    await tolerating(runtime, load, () => abandon(runtime, load, signal));
  }
}

/** Finishes what killed workers left half done, and discards staging that no resume came for and old records. */
export async function sweep(runtime: Runtime, signal: AbortSignal): Promise<void> {
  const { stagingRetentionHours, runRetentionDays } = runtime.folder.settings();
  const retention = stagingRetentionHours * HOUR_MILLIS;
  await runtime.spoolArea.sweep();
  for (const key of await runtime.store.loads.uncleaned()) {
    signal.throwIfAborted();
    const found = await storedLoad(runtime, key);
    const { finishedAt } = await runtime.store.runs.get(found.runId);
    if (finishedAt !== null) {
      await tolerating(runtime, found, async () => {
        const load = await conclude(runtime, found, signal);
        if (load.state !== 'open') {
          await cleanUp(runtime, load, signal);
        } else if (Date.now() >= finishedAt + retention) {
          await abandon(runtime, load, signal);
        }
      });
    }
  }
  await dropOrphanedStreams(runtime, signal);
  if (runRetentionDays > 0) {
    await runtime.store.retention.forgetBefore(Math.round(Date.now() - runRetentionDays * DAY_MILLIS), signal);
  }
}

async function isWorthKeeping({ store }: Runtime, { key, stale, plan }: StoredLoad): Promise<boolean> {
  const splits = await store.splits.list(key);
  const isRead = splits.every(({ split, receipt }) => receipt || split.part || !readsSource(split));
  const canGoOn = !plan.load.isFleeting && (plan.read.stable || isRead);
  return (
    stale === null &&
    canGoOn &&
    splits.some(({ split, receipt }) => (split.leg ? receipt?.rowsRead : receipt?.rowsStaged))
  );
}
