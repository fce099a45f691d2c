import type { Column } from '../connectors/columns';
import type { SourceTable } from '../connectors/contract';
import { typeName } from '../connectors/type-names';
import { syncModeOf } from '../definitions/sync';
import { type Copy, type CopyTask, endsOf } from './copy-task';
import { designCopy } from './design-copy';
import { type PlannedReads, sinkOf } from './protocol/load-plan';
import type { Runtime } from './runtime';
import { designSync } from './sync/design';
import { cursorOf } from './sync/names';
import { type Assessment, assessConversion } from './values/compatibility';

export interface PlannedColumn extends Assessment {
  readonly source: string;
  readonly sourceType: string;
  readonly target: string;
  readonly targetType: string;
}

export interface PlannedLoad {
  readonly source: string;
  readonly target: string;
  readonly mode: string;
  readonly condition: string | null;
  readonly partition: readonly string[];
  readonly key: readonly string[];
  readonly ddl: readonly string[];
  readonly preSqls: readonly string[];
  readonly postSqls: readonly string[];
  readonly replaces: string | null;
  readonly columns: readonly PlannedColumn[];
  readonly skippedColumns: readonly string[];
  readonly transfer: 'pipe' | 'checked';
  readonly splitBy: string;
  readonly splits: readonly { readonly label: string; readonly rows: number | null }[];
  readonly notes: readonly string[];
}

/** What one load of a dry run would do. */
export async function planLoad(
  runtime: Runtime,
  task: CopyTask,
  { tables, isShard = false }: Copy,
  signal: AbortSignal,
): Promise<PlannedLoad> {
  const table = tables[0] as SourceTable;
  const cursor = syncModeOf(task.task) !== 'full' && cursorOf(task, await endsOf(runtime, task.task), table);
  const { plan, mapping, source, target, notes, planReads } = await (cursor
    ? designSync(runtime, { copy: task, table, isShard, cursor }, signal)
    : designCopy(runtime, task, tables, signal));
  const { splits, splitBy, notes: readNotes = [] }: PlannedReads = await planReads();
  const sink = await sinkOf(runtime, plan);
  const { ddl = [], replaces } = mapping.outputs.length > 0 ? await sink.preview({ key: 'plan', ...plan.load }) : {};
  const { writer, origin } = plan;
  const spell = ({ native, type }: Column): string => native?.name ?? typeName(type);
  return {
    source,
    target,
    mode: plan.load.mode,
    condition: (origin.kind === 'connector' && origin.reader.condition) || null,
    partition: (writer.partition ?? []).map(({ name, value }) => (value === undefined ? name : `${name}=${value}`)),
    key: plan.load.keyColumns,
    ddl,
    preSqls: writer.preSqls ?? [],
    postSqls: writer.postSqls ?? [],
    replaces: replaces ?? null,
    columns: mapping.outputs.map(({ label, column, target: into, onLoss }) => ({
      source: label,
      sourceType: spell(column),
      target: into.name,
      targetType: spell(into),
      ...assessConversion(column, into, { onLoss, timezone: task.timezone }),
    })),
    skippedColumns: mapping.skipped,
    transfer: plan.pipe ? 'pipe' : 'checked',
    splitBy,
    splits: splits.map(({ label, rows }) => ({ label, rows: rows === undefined ? null : Math.round(rows) })),
    notes: [...notes, ...readNotes],
  };
}
