import { setTimeout as sleep } from 'node:timers/promises';
import { Failure } from '../../definitions/failure';
import type { Claim, CursorSummary } from '../../store/cursors';
import type { Runtime } from '../runtime';
import { abandon } from './clean-up';
import type { LoadRequest, StoredLoad } from './load-plan';

const POLL_MILLIS = 40;

export function claimOf({ id, runId, path }: LoadRequest): Claim {
  return { loadId: id, runId, path };
}

/** Loads on one cursor follow one another, from the reading of the cursor to its move. */
export async function claimCursor(runtime: Runtime, request: LoadRequest, signal: AbortSignal): Promise<void> {
  const { cursors } = runtime.store;
  const { cursor, id, runId, path } = request;
  while (cursor) {
    signal.throwIfAborted();
    const [seen] = await cursors.list({ id: cursor.id });
    const holder = seen?.claim;
    const isOwnNode = holder?.runId === runId && holder.path === path;
    if (isOwnNode && holder.loadId === id) {
      return;
    }
    if (holder && !isOwnNode && (await isAtWork(runtime, holder))) {
      if (!request.waits) {
        throw new Failure('transient', `${cursor.source} waits for run ${holder.runId}, which is loading it`);
      }
      await sleep(POLL_MILLIS, undefined, { signal });
    } else {
      await (seen && endClaimant(runtime, seen, signal));
      if (await cursors.claim(cursor, seen, claimOf(request))) {
        return;
      }
    }
  }
}

export async function isAtWork({ store }: Runtime, claim: Claim): Promise<boolean> {
  return (
    (await store.runs.statusOf(claim.runId)) === 'running' && (await store.nodes.find(claim))?.status === 'running'
  );
}

/** Settles the load that has the cursor if it has landed, and else makes sure that it never does. */
export async function endClaimant(runtime: Runtime, { loadKey }: CursorSummary, signal: AbortSignal): Promise<void> {
  const load = loadKey === null ? undefined : await runtime.store.loads.find<StoredLoad['plan']>(loadKey);
  await (load && abandon(runtime, load, signal));
}
