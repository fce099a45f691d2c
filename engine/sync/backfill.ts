import type { SourceColumn } from '../../connectors/columns';
import type { Interval } from '../../connectors/contract';
import { runTimesAt } from '../../definitions/business-time';
import { HOUR_MILLIS } from '../../definitions/duration';
import { Failure } from '../../definitions/failure';
import { placeholdersWithin } from '../../definitions/references';
import { syncModeOf, takesMirror } from '../../definitions/sync';
import { isTimeVariable } from '../../definitions/time-variables';
import type { RunInputs } from '../../store/runs';
import { type CopyTask, endsOf } from '../copy-task';
import { type CopyDesign, designCopy } from '../design-copy';
import { columnOf } from '../mapping/offers';
import type { Runtime } from '../runtime';
import { hasOverwritten, type Written } from './increment';
import { cursorFor, onCursor, type SyncSubject, withWriteMode } from './subject';
import { incrementalOf } from './watermark/design';
import { cursorColumn, startOf } from './watermark/fit';
import { versionOf } from './watermark/keys';
import { compareValues, holdsAny, isTime, valueAt } from './watermark/values';

/** A day on which the clocks go forward is still a day. */
const SHORTEST_DAY_MILLIS = 22 * HOUR_MILLIS;

/** One period of the source, read as it is now. It takes its turn on the cursor, and leaves it where it is. */
export async function designBackfill(
  runtime: Runtime,
  subject: SyncSubject,
  moments: RunInputs,
  signal: AbortSignal,
): Promise<CopyDesign> {
  const { from, to } = await endsOf(runtime, subject.copy.task);
  const refuse = (cause: string): Failure =>
    new Failure('permanent', `${subject.cursor.source} cannot be backfilled: ${cause}`);
  const captures = syncModeOf(subject.copy.task) === 'cdc';
  if (captures && !takesMirror(to.capabilities)) {
    throw refuse('its target is a log of changes. Load the period with a task of its own');
  }
  const copy = captures ? withWriteMode(subject.copy, 'upsert') : subject.copy;
  const designOf = (task: CopyTask): Promise<CopyDesign> => designCopy(runtime, task, [subject.table], signal, subject);
  let design = await designOf(copy);
  const incremental = incrementalOf(design);
  const cursor = incremental.column === undefined ? undefined : cursorColumn(incremental.column, design.side);
  const column = timeColumnOf(copy, design, cursor, refuse);
  let period: Interval | undefined = column && periodOf(moments, column, copy.timezone);
  if (column && period && from.capabilities.incremental !== 'column') {
    design = await designOf(withFilters(copy, column, period));
  }
  const { load, writer } = design.plan;
  const { state } = (await cursorFor<{ written?: Written }>(runtime, subject)) ?? {};
  if (load.mode === 'overwrite' && hasOverwritten(state?.written, design)) {
    throw refuse(
      `the cursor has written this part of ${design.target}, also with rows of other periods, which would be lost`,
    );
  }
  if (load.mode !== 'upsert' && !writer.preSqls?.length) {
    const start = cursor && cursor.name === column?.name ? startOf(incremental, cursor, copy.timezone) : undefined;
    const isBefore = start !== undefined && period?.to && compareValues(period.to.value, start) <= 0;
    period = isBefore ? period : { ...period, to: { value: start ?? '', inclusive: false } };
    if (start === undefined || !holdsAny(period as Interval)) {
      throw refuse(
        'the cursor loads these rows too, so they would be doubled. Use "upsert", or a period before "start"',
      );
    }
  }
  const version = cursor && versionOf(design, cursor);
  const window = column && period && { column, intervals: [period], nulls: false };
  const words = period && `Backfilled "${column?.name}" from ${period.from?.value} to before ${period.to?.value}.`;
  return {
    ...onCursor(design, subject, { kind: 'backfill' }, { version: version && { ...version, keepsNewer: true } }),
    notes: [...design.notes, ...(words ? [words] : [])],
    planReads: (more) => design.planReads({ ...more, window }),
  };
}

/** Gives nothing where the task's own conditions find the period. */
function timeColumnOf(
  { task }: CopyTask,
  { side }: CopyDesign,
  cursor: SourceColumn | undefined,
  refuse: (cause: string) => Failure,
): SourceColumn | undefined {
  const { backfillColumn: name, condition, filters, querySql, path } = task.reader.parameter;
  const named = name === undefined ? undefined : columnOf(name, side);
  if (named && !isTime(named.type) && named.form !== 'loose') {
    throw refuse(`"backfillColumn" names "${named.name}", which is neither a date nor a timestamp`);
  }
  const column = named ?? (cursor && isTime(cursor.type) ? cursor : undefined);
  const placeholders = placeholdersWithin([condition, filters, querySql, path]);
  if (!column && !placeholders.some((each) => each.kind === 'variable' && isTimeVariable(each.name))) {
    throw refuse(
      'nothing says which rows belong to a period. Name a date or a timestamp as the reader\'s "backfillColumn"',
    );
  }
  return column;
}

/** From the business time to the scheduled time, or whole days where that is a day. */
function periodOf(moments: RunInputs, { type }: SourceColumn, zone: string): Interval {
  const { business, scheduled } = runTimesAt(moments);
  const isDaily = scheduled.toMillis() - business.toMillis() >= SHORTEST_DAY_MILLIS;
  const [from, to] = [business, scheduled].map((time) =>
    valueAt(isDaily ? time.startOf('day') : time.setZone(zone), type),
  );
  return { from: { value: from ?? '', inclusive: true }, to: { value: to ?? '', inclusive: false } };
}

function withFilters(copy: CopyTask, { name: column }: SourceColumn, { from, to }: Interval): CopyTask {
  const { reader } = copy.task;
  const filters = [
    ...(reader.parameter.filters ?? []),
    { column, operator: '>=' as const, value: from?.value },
    { column, operator: '<' as const, value: to?.value },
  ];
  return { ...copy, task: { ...copy.task, reader: { ...reader, parameter: { ...reader.parameter, filters } } } };
}
