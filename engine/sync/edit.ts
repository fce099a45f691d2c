import { Failure } from '../../definitions/failure';
import { InputError } from '../../definitions/problems';
import type { Cursor, Move } from '../../store/cursors';
import { endClaimant } from '../protocol/claim';
import type { Runtime } from '../runtime';
import type { CaptureState } from './changes/capture';
import { changeLogOf } from './changes/stream';
import type { Written } from './increment';
import type { PositionState } from './position';
import type { Watermark } from './watermark/fit';
import { exampleOf, parseValue } from './watermark/values';

/** The next load takes everything again. That of a mirror replaces the target's rows. */
export function resetCursor(runtime: Runtime, id: string, signal: AbortSignal): Promise<void> {
  return edit<Partial<CaptureState>>(runtime, id, signal, async () => undefined);
}

/** The next load takes what comes after this value or position, whatever has happened to the source or the target. */
export function setCursor(runtime: Runtime, id: string, typed: string, signal: AbortSignal): Promise<void> {
  return edit(runtime, id, signal, async (cursor): Promise<Move> => {
    if (cursor.kind === 'position') {
      return { position: typed, state: { written: keptOf((cursor as Cursor<PositionState>).state?.written) } };
    }
    return cursor.kind === 'column'
      ? watermarkAt(runtime, cursor as Cursor<Watermark>, typed)
      : positionInLog(runtime, cursor as Cursor<CaptureState>, typed, signal);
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
  return {
    position: value,
    state: { column, type, top: value, floor: { value, inclusive: false }, written: keptOf(state.written) },
  };
}

/** A partition that has been overwritten must not be again. */
function keptOf(written: Written | undefined): Written {
  return { overwritten: written?.overwritten ?? [] };
}

async function positionInLog(
  runtime: Runtime,
  cursor: Cursor<CaptureState>,
  typed: string,
  signal: AbortSignal,
): Promise<Move<CaptureState>> {
  const [stream] = await runtime.store.streams.list({ id: cursor.streamId ?? '' });
  if (!stream || !cursor.state) {
    throw new InputError(`${cursor.source} has no position yet, since its first copy is still to come`);
  }
  const log = await changeLogOf(runtime, stream);
  const position = log.parse(typed);
  if (position === undefined) {
    throw new InputError(`"${typed}" is no position in the log of ${cursor.source}. Write it as ${cursor.position}`);
  }
  const { table, target, types, terms } = cursor.state;
  const head = await log.head(signal);
  if (position > head) {
    throw new InputError(`${position} is beyond the end of the log of ${cursor.source}, which is ${head}`);
  }
  await log.review([{ table, position: { text: position } }], signal).catch((error: unknown) => {
    throw error instanceof Failure && error.kind === 'permanent' ? new InputError(error.message) : error;
  });
  return { position, state: { table, target, types, terms } };
}
