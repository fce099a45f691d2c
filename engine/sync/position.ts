import type { Position } from '../../connectors/contract';
import type { Json } from '../../definitions/json';
import type { Move } from '../../store/cursors';
import type { CopyTask } from '../copy-task';
import { type CopyDesign, designCopy } from '../design-copy';
import type { PlannedReads } from '../protocol/load-plan';
import type { Runtime } from '../runtime';
import { incrementOf, type Written } from './increment';
import { cursorFor, onCursor, type SyncSubject } from './subject';

export interface PositionState {
  readonly detail?: Json | undefined;
  readonly written?: Written | undefined;
}

/** An incremental load from a source that finds what is new by itself: files, or snapshots. */
export async function designByPosition(
  runtime: Runtime,
  subject: SyncSubject,
  signal: AbortSignal,
): Promise<CopyDesign> {
  const currentAt = Date.now();
  const { position: text = null, state } = (await cursorFor<PositionState>(runtime, subject)) ?? {};
  const position: Position | undefined = text === null ? undefined : { text, detail: state?.detail };
  const variant = { since: { position }, isShard: subject.isShard };
  const design = await designCopy(runtime, withOnChange(subject.copy), [subject.table], signal, variant);
  const increment = incrementOf(subject, design, state?.written);
  return {
    ...onCursor(design, subject, { kind: 'increment' }, { mode: increment.mode }),
    async planReads(more): Promise<PlannedReads> {
      const { reached = position, ...reads } = await design.planReads(more);
      const isBlank = design.side.columns.length === 0;
      const isIdle = isBlank || (increment.mayIdle && reads.isEmpty === true);
      const next = { detail: reached?.detail, written: isBlank ? state?.written : increment.after(isIdle) };
      return {
        ...reads,
        isIdle,
        notes: increment.notes,
        move: { position: reached?.text ?? null, state: next, currentAt } satisfies Move,
      };
    },
  };
}

function withOnChange(copy: CopyTask): CopyTask {
  const { reader, writer } = copy.task;
  const { onChange = writer.parameter.writeMode === 'upsert' ? 'load' : 'error' } = reader.parameter.incremental ?? {};
  const parameter = { ...reader.parameter, incremental: { onChange } };
  return { ...copy, task: { ...copy.task, reader: { ...reader, parameter } } };
}
