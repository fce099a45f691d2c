import type { NodeAddress } from '../../definitions/address';
import { syncModeOf } from '../../definitions/sync';
import { endsOf } from '../copy-task';
import type { Runtime } from '../runtime';
import { followChanges } from '../sync/changes/follow';
import { Following } from '../sync/following';
import { poll } from '../sync/poll';
import { copyTaskAt } from './copy';
import { viewOf } from './locate';

/** Follows the source of a `dts_batch` node. Gives true where its tables need a round of ordinary loads first. */
export async function follow(runtime: Runtime, address: NodeAddress, signal: AbortSignal): Promise<boolean> {
  const run = await runtime.store.runs.get(address.runId);
  const copy = await copyTaskAt(runtime, viewOf(runtime.store, run), address);
  const following = new Following(runtime, run, address, copy, await endsOf(runtime, copy.task), signal);
  return syncModeOf(copy.task) === 'cdc' ? followChanges(following) : poll(following).then(() => true);
}
