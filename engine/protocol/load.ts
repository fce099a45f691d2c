import { reportDirtyRows } from '../dirty/report';
import type { Runtime } from '../runtime';
import { completeFirstCopy } from '../sync/changes/corrections';
import { isSmall, stageAtOnce } from './at-once';
import { needsHolding } from './hold';
import type { LoadRequest } from './load-plan';
import { open } from './open';
import { publish } from './publish';

/** What is left to do for a load. Names and counts only, since it passes through Temporal. */
export interface OpenedLoad {
  readonly key: string;
  /** A small load is published by the step that opens it. */
  readonly published: boolean;
  readonly splitCount: number;
  /** One begins once all of a lower `phase` are done. */
  readonly pending: readonly { readonly index: number; readonly label: string; readonly phase?: number | undefined }[];
  readonly parallelism: number;
  /** Whether it has a snapshot to keep open, or connections to keep reserved. */
  readonly needsHolding: boolean;
}

const LABEL_CHARACTERS = 80;

/** Opens a load, and takes a small one through the whole protocol. For any other, `workflows/load.ts` carries on. */
export async function beginLoad(runtime: Runtime, request: LoadRequest, signal: AbortSignal): Promise<OpenedLoad> {
  const load = await open(runtime, request, signal);
  const { key, plan } = load;
  const sizes = { key, splitCount: plan.read.splitCount, parallelism: plan.settings.parallelism };
  if (load.state === 'published' || (await isSmall(runtime, load))) {
    await (load.state !== 'published' && stageAtOnce(runtime, load, signal));
    await finishLoad(runtime, key, signal);
    return { ...sizes, published: true, pending: [], needsHolding: false };
  }
  const pending = (await runtime.store.splits.list(key)).flatMap(({ split, receipt }, index) =>
    receipt || split.part ? [] : { index, label: split.label.slice(-LABEL_CHARACTERS), phase: split.leg?.phase },
  );
  return {
    ...sizes,
    published: false,
    pending,
    needsHolding: pending.length > 0 && (await needsHolding(runtime, load)),
  };
}

export async function finishLoad(runtime: Runtime, key: string, signal: AbortSignal): Promise<void> {
  await completeFirstCopy(runtime, key, signal);
  await reportDirtyRows(runtime, await publish(runtime, key, signal), signal);
}
