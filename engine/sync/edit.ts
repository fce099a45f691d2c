import { parseTask } from '../../definitions/check-task';
import { messageOf } from '../../definitions/failure';
import { InputError } from '../../definitions/problems';
import { syncModeOf } from '../../definitions/sync';
import type { Cursor, Move } from '../../store/cursors';
import type { Stream } from '../../store/streams';
import { endClaimant } from '../protocol/claim';
import type { Runtime } from '../runtime';
import type { CaptureState } from './changes/capture';
import { changeLogOf, isStreamRead } from './changes/stream';
import type { Watermark } from './watermark/fit';
import { exampleOf, parseValue } from './watermark/values';

/** So that a file which is gone for a moment, as in a checkout, costs no new copy. */
const ORPHAN_MILLIS = 15 * 60_000;

/** The next load takes everything again. That of a mirror replaces the target's rows. */
export function resetCursor(runtime: Runtime, id: string, signal: AbortSignal): Promise<void> {
  return edit<Partial<CaptureState>>(runtime, id, signal, async () => undefined);
}

/** The next load takes what comes after this value or position, whatever has happened to the source or the target. */
export function setCursor(runtime: Runtime, id: string, typed: string, signal: AbortSignal): Promise<void> {
  return edit(runtime, id, signal, async (cursor): Promise<Move> => {
    if (cursor.kind === 'position') {
      return { position: typed, state: {} };
    }
    return cursor.kind === 'column'
      ? watermarkAt(runtime, cursor as Cursor<Watermark>, typed)
      : positionInLog(runtime, cursor as Cursor<CaptureState>, typed);
  });
}

/** A load that has the cursor is settled or voided first, so that it cannot undo the edit. */
async function edit<State extends object>(
  runtime: Runtime,
  id: string,
  signal: AbortSignal,
  moveOf: (cursor: Cursor<State>) => Promise<Move | undefined>,
): Promise<void> {
  for (let isDone = false; !isDone;) {
    const cursor = await runtime.store.cursors.find<State & Partial<CaptureState>>(id);
    if (!cursor) {
      return;
    }
    const move = await moveOf(cursor);
    await endClaimant(runtime, cursor, signal);
    isDone = await runtime.store.transaction(async ({ cursors, marks }) => {
      const isEdited = await cursors.edit(cursor, move, cursor.state?.target?.identity);
      await (isEdited && marks.forget(id, { keepsNulls: move !== undefined }));
      return isEdited;
    });
  }
}

function watermarkAt({ folder }: Runtime, { state, source }: Cursor<Watermark>, typed: string): Move<Watermark> {
  if (!state) {
    throw new InputError(`${source} has no cursor yet. Give the task's "incremental" a "start"`);
  }
  const { column, type } = state;
  const value = parseValue(typed, type, folder.settings().timezone);
  if (value === undefined) {
    throw new InputError(`"${typed}" is no value of "${column}" in ${source}. Write it as ${exampleOf(type)}`);
  }
  return { position: value, state: { column, type, top: value, floor: { value, inclusive: false } } };
}

async function positionInLog(
  runtime: Runtime,
  cursor: Cursor<CaptureState>,
  typed: string,
): Promise<Move<CaptureState>> {
  const [stream] = await runtime.store.streams.list({ id: cursor.streamId ?? '' });
  if (!stream || !cursor.state) {
    throw new InputError(`${cursor.source} has no position yet, since its first copy is still to come`);
  }
  const position = (await changeLogOf(runtime, stream)).parse(typed);
  if (position === undefined) {
    throw new InputError(`"${typed}" is no position in the log of ${cursor.source}. Write it as ${cursor.position}`);
  }
  const { table, target, types } = cursor.state;
  return { position, state: { table, target, types } };
}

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
  const { streams, definitions } = runtime.store;
  for (const stream of await streams.list({})) {
    try {
      const definition = await definitions.find('task', stream.task);
      const task = definition?.removed === false ? parseTask(definition).task : undefined;
      const isWanted =
        task &&
        syncModeOf(task) === 'cdc' &&
        (await runtime.endpoint(task.reader.parameter)).dataSource.name === stream.dataSource;
      const orphanedAt = isWanted || (await isStreamRead(runtime, stream)) ? null : (stream.orphanedAt ?? Date.now());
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
