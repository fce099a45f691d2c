import type { ReadRequest } from '../../connectors/contract';
import { Failure } from '../../definitions/failure';
import { Pacer } from '../pacer';
import type { Runtime } from '../runtime';
import { syncedSource } from '../sync/source';
import { discardIfOver, markingStale } from './clean-up';
import { sinkOf, storedLoad } from './load-plan';
import { type SplitRequest, SplitStaging } from './split-staging';

const PROGRESS_MILLIS = 500;

/** Step 2. Stages one split unless it is done, and stores the receipt of the one attempt that counts. */
export async function stage(runtime: Runtime, request: SplitRequest, signal: AbortSignal): Promise<void> {
  const { key, index, streams } = request;
  const { splits } = runtime.store;
  const load = await storedLoad(runtime, key);
  if (load.state === 'void') {
    throw new Failure('startOver', 'this generation of the load was abandoned');
  }
  signal.throwIfAborted();
  const begun = await splits.begin({ key, index });
  if (!begun) {
    return;
  }
  const { split, attempt } = begun;
  const pacer = new Pacer(load.plan.settings.throttle, streams, split, signal);
  let view: string | undefined;
  const saw = (seen: string): void => {
    view = seen;
  };
  const read: ReadRequest = {
    ...{ key, index, attempt, signal, split },
    shared: load.plan.read.shared,
    columns: load.plan.transform.inputs,
    snapshot: load.snapshot ?? undefined,
    pace: (bytes) => pacer.pace(bytes),
    saw: load.plan.sync?.kind === 'firstCopy' ? saw : undefined,
  };
  const report = (): Promise<void> => splits.progress(request, attempt, { rowsSeen: pacer.rowsSeen }).catch(() => {});
  const reporting = setInterval(report, PROGRESS_MILLIS);
  try {
    const ends = { source: await syncedSource(runtime, load, split), sink: await sinkOf(runtime, load.plan) };
    const staging = new SplitStaging(runtime, load, { ...read, ...request, split }, { ...ends, view: () => view });
    const receipt = await markingStale(runtime, key, async () => {
      return (await staging.committedBefore()) ?? (await staging.piped()) ?? (await staging.checked());
    }).finally(() => staging.close());
    await splits.finish(request, receipt);
    await pacer.finish(receipt.attempt === attempt ? receipt.rowsRead : 0);
  } finally {
    clearInterval(reporting);
    await discardIfOver(runtime, key);
  }
}
