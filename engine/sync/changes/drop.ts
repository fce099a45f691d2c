import { parseTask } from '../../../definitions/check-task';
import { HOUR_MILLIS } from '../../../definitions/duration';
import { messageOf } from '../../../definitions/failure';
import { syncModeOf } from '../../../definitions/sync';
import type { Stream } from '../../../store/streams';
import type { Runtime } from '../../runtime';
import { resetCursor } from '../edit';
import { changeLogOf, readerOf } from './stream';

/** So that a file which is gone for a moment, as in a checkout, costs no new copy. */
const ORPHAN_MILLIS = 15 * 60_000;

/** Resets its cursors, and has the database remove what it keeps for them. */
export async function dropStream(runtime: Runtime, stream: Stream, signal: AbortSignal): Promise<void> {
  const { cursors, streams } = runtime.store;
  // First, so that nothing is lost where the database cannot be reached.
  await (await changeLogOf(runtime, stream)).drop?.();
  for (const { id } of await cursors.list({ streamId: stream.id })) {
    await resetCursor(runtime, id, signal);
  }
  await streams.forget(stream.id);
}

/** A stream that no task reads any more would fill its database's disk. */
export async function dropOrphanedStreams(runtime: Runtime, signal: AbortSignal): Promise<void> {
  const { streams } = runtime.store;
  for (const stream of await streams.list({})) {
    try {
      const isKept = (await isWanted(runtime, stream)) || (await readerOf(runtime, stream)) !== undefined;
      const orphanedAt = isKept ? null : (stream.orphanedAt ?? Date.now());
      if (orphanedAt !== stream.orphanedAt) {
        await streams.setOrphaned(stream.id, orphanedAt);
      } else if (orphanedAt !== null && Date.now() >= orphanedAt + ORPHAN_MILLIS) {
        await dropStream(runtime, stream, signal);
      }
    } catch (error) {
      runtime.log.warn(
        { task: stream.task },
        `could not look after ${stream.name}: ${runtime.redact(messageOf(error))}`,
      );
    }
  }
}

/** One that its task has long left for others, as when an item leaves a loop, is not. */
async function isWanted(runtime: Runtime, stream: Stream): Promise<boolean> {
  const { definitions, cursors } = runtime.store;
  const definition = await definitions.find('task', stream.task);
  const task = definition?.removed === false ? parseTask(definition).task : undefined;
  if (!task || syncModeOf(task) !== 'cdc') {
    return false;
  }
  const all = await cursors.list({ task: stream.task });
  const lastRead = (among: typeof all): number => Math.max(0, ...among.map(({ currentAt }) => currentAt ?? 0));
  const own = lastRead(all.filter(({ streamId }) => streamId === stream.id));
  const isLeft = own > 0 && lastRead(all) > own + runtime.folder.settings().stagingRetentionHours * HOUR_MILLIS;
  return !isLeft && (await runtime.endpoint(task.reader.parameter)).dataSource.name === stream.dataSource;
}
