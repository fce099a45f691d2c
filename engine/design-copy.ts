import { isDeepStrictEqual } from 'node:util';
import type { SourceColumn } from '../connectors/columns';
import type {
  DescribeRequest,
  PlanRequest,
  ReadPlan,
  SelectedColumn,
  Sink,
  Source,
  SourceTable,
  Target,
} from '../connectors/contract';
import { parseColumnSource } from '../definitions/column-source';
import { Failure } from '../definitions/failure';
import { keepsRows } from '../definitions/processing/table';
import type { Task, WriterParameters } from '../definitions/task';
import { mappingOf } from '../definitions/task-mapping';
import { renderText } from '../definitions/template';
import type { ColumnHistory } from '../store/known-columns';
import { type CopyTask, endsOf, parallelismOf, taskForTable } from './copy-task';
import { designRows } from './design-rows';
import { digest } from './digest';
import { maskedSourceOf } from './dirty/masked';
import { fingerprintOf } from './fingerprint';
import { type Mapping, mapColumns } from './mapping/map-columns';
import { namesOf } from './mapping/names';
import type { SourceSide } from './mapping/offers';
import { pipeFormatOf } from './pipe-format';
import { computesOnTypes, forTables } from './processing/entries';
import { refuseLeaks, refuseMaskedKey } from './processing/leaks';
import { withinConnectionLimits } from './protocol/hold';
import type { LoadDesign } from './protocol/load-plan';
import { bindChecks } from './quality/checks';
import { describeSource } from './reading/describe';
import { processTable } from './reading/table';
import type { Runtime } from './runtime';
import { assessConversion } from './values/compatibility';
import { computableFrom } from './values/derived';
import type { Transform } from './values/transform';

/** How a load on a cursor differs from a full one. */
export interface Variant {
  readonly since?: DescribeRequest['since'];
  /** Columns that the engine supplies, and that make the load a log of changes. */
  readonly logColumns?: readonly SourceColumn[] | undefined;
  /** Whether other tables go into the same target, each by a load of its own. */
  readonly isShard?: boolean | undefined;
}

export interface CopyDesign extends LoadDesign {
  readonly mapping: Mapping;
  /** Changes with the masking and cleansing rules that it uses, and with their key. */
  readonly workspaceRules: string | undefined;
  /** As the source has it. */
  readonly side: SourceSide;
  readonly sourceKey: readonly string[];
  readonly targetExists: boolean;
  readonly incarnation: Target['incarnation'];
  /** The source, described and ready to plan. */
  planner(): Promise<Source>;
  planReads(more?: Partial<PlanRequest>): Promise<ReadPlan>;
}

/** Looks at both ends, and works out one load of a task. It writes nothing, so a dry run uses it too. */
export async function designCopy(
  runtime: Runtime,
  copy: CopyTask,
  tables: readonly SourceTable[],
  signal: AbortSignal,
  { since, logColumns, isShard = tables.length > 1 }: Variant = {},
): Promise<CopyDesign> {
  const ends = await endsOf(runtime, copy.task);
  const { from, to } = ends;
  const { task: whole, scope } = taskForTable(copy, ends, tables[0] as SourceTable);
  const task = forTables(whole, tables);
  const [asked, writer, operator] = [task.reader.parameter, task.writer.parameter, task.operator.parameter];
  const sink = to.connector.sink(to.dataSource, writer);

  const target = { ...(await sink.describe()), label: sink.label, isFolder: to.capabilities.addressing === 'path' };
  if (!target.exists && mappingOf(task).tableMappingStrategy === 'prefer_existing_else_error') {
    throw new Failure('permanent', `${sink.label} does not exist, and "tableMappingStrategy" forbids creating it`);
  }
  const inferTypes =
    (sink.typed && !target.table) || usesTypes(task) || computesOnTypes(task, runtime.folder.settings());
  const opening = {
    ...{ reader: asked, tables, scope, timezone: copy.timezone, inferTypes, since, signal },
    processing: operator,
    targetKey: [
      ...(writer.keyColumns ?? target.table?.primaryKey ?? []),
      ...namesOf(writer.columns?.filter(({ primaryKey }) => primaryKey) ?? []),
    ],
  };
  const source = await describeSource(runtime, from, opening);
  const historyKey = { task: copy.name, source: steadyName(copy, tables) ?? source.label, target: target.identity };
  const history = await runtime.store.knownColumns.find(historyKey);
  // Where no file is new, none shows the columns. Only the task's statements could still want the target.
  const runsStatements = Boolean(writer.preSqls?.length || writer.postSqls?.length) && !operator.continuous;
  const isBlank = since !== undefined && source.columns.length === 0 && !(runsStatements && history);
  const columns =
    source.columns.length > 0 || isBlank ? source.columns : columnsOfEmptySource(source.label, target, history);
  const table = await processTable(runtime, from, { ...source, columns }, opening);
  const rows = await designRows(runtime, task, table, signal);
  const { reader } = table;
  const maskedSource = rows.rules.hidden && !logColumns ? maskedSourceOf(table) : undefined;
  const mapping = isBlank
    ? blankMapping(writer)
    : await mapColumns({
        ...{ task, target, sink, logColumns, history, readable: rows.readable, rules: rows.rules },
        syntax: from.capabilities.expressions === 'sql' && keepsRows(task) ? from.capabilities.syntax : undefined,
        source: rows.side,
        // A key is unique within each shard only, so a table that is made from several does not inherit it.
        sourceKey: isShard && writer.writeMode !== 'upsert' ? [] : rows.key,
        alsoRead: [maskedSource?.key ?? [], maskedSource?.cursor ?? []].flat(),
        describeExpressions: source.describeExpressions,
      });
  const transform: Transform = {
    inputs: inputsOf(mapping, sink),
    outputs: mapping.outputs.map(({ target: column, from: value, onLoss }) => ({
      target: column,
      from: value,
      onLoss,
    })),
    ...rows.rules,
    derived: rows.rules.derived && computableFrom(rows.rules.derived, namesOf(mapping.inputs)),
  };
  refuseLeaks(rows.rules.hidden ?? [], { ...table, partitionColumns: [], inputs: transform.inputs });
  refuseMaskedKey(mapping.load, transform, rows.blurred);

  const asks = operator.checks?.filter(({ type }) => !isBlank || type === 'rowCount') ?? [];
  const checks = bindChecks(asks, sink.label, mapping.load.columns, logColumns !== undefined);
  const reshaping = rows.reshapingFor(transform);
  const settings = {
    parallelism: parallelismOf(task),
    dirty: operator.dirtyRecordsCleansing,
    throttle: operator.throttle,
  };
  const { plan, maxSplits } = withinConnectionLimits(runtime, source.holdsSnapshot, {
    ...{ writer, transform, settings, reshaping, checks, maskedSource },
    origin: { kind: 'connector', reader, tables },
    load: mapping.load,
    pipe: reshaping || checks?.rows.length ? undefined : pipeFormatOf(transform, source.piping, target.piping),
    history: isBlank ? undefined : { key: historyKey, columns: mapping.history },
  });
  const { rules: used } = table.processed;
  return {
    ...{ plan, mapping, side: table.side, planner: table.planner },
    sourceKey: source.primaryKey,
    targetExists: target.exists,
    incarnation: target.incarnation,
    source: source.label,
    target: sink.label,
    identity: target.identity,
    fingerprint: fingerprintOf(plan, task, ends, target.identity),
    workspaceRules: used.length > 0 ? digest(used, table.rules.keyDigest) : undefined,
    notes: [...source.notes, ...rows.notes, ...mapping.notes, ...changeNotes(mapping, copy.timezone)],
    planReads: (more) =>
      rows.plan(transform, {
        splitRows: operator.splitRows,
        parallelism: settings.parallelism,
        ...more,
        maxSplits: Math.min(maxSplits, more?.maxSplits ?? maxSplits),
      }),
  };
}

function blankMapping({ writeMode: mode }: WriterParameters): Mapping {
  const load = { mode, columns: [], creates: false, addedColumns: [], keyColumns: [] };
  return { inputs: [], outputs: [], load, skipped: [], notes: [], history: { names: [], created: false } };
}

/** Systems spell the same float in different ways, so its own prints one that is converted or written as text. */
function inputsOf({ inputs, outputs }: Mapping, { prints }: Sink): SelectedColumn[] {
  const printed = outputs.filter(({ column, target }) => prints || !isDeepStrictEqual(column.type, target.type));
  const isPrinted = (index: number): boolean => printed.some(({ from }) => 'input' in from && from.input === index);
  return inputs.map((input, index) =>
    input.alsoText && input.type.kind === 'float' && isPrinted(index) ? { ...input, form: 'text' } : input,
  );
}

/** A JSON Lines file without rows does not say what its columns would have been. */
function columnsOfEmptySource(label: string, { table }: Target, history: ColumnHistory | undefined): SourceColumn[] {
  const names = history?.names ?? namesOf(table?.columns ?? []);
  if (names.length === 0) {
    throw new Failure('permanent', `${label} has no rows and names no columns, so no target can be made from it`);
  }
  return names.map((name) => ({ name, type: { kind: 'text' }, nullable: true, form: 'loose' }));
}

/** Whether formulas or rules look at the types of the source's columns, or a column may be made from one. */
function usesTypes(task: Task): boolean {
  const { condition, filters, columns } = task.reader.parameter;
  const { typeConversionRules, onNewColumn, columnNameMappingRules } = mappingOf(task);
  const rules = Array.isArray(columnNameMappingRules) ? columnNameMappingRules : [];
  const sources = [...(columns ?? []).map(({ name }) => name), ...rules.flatMap(({ sourceName }) => sourceName ?? [])];
  const hasExpression =
    sources.some((written) => parseColumnSource(written).kind === 'expression') ||
    task.writer.parameter.partition?.some(({ expression }) => expression);
  return Boolean(
    condition?.trim() || filters?.length || typeConversionRules?.length || onNewColumn === 'add' || hasExpression,
  );
}

/**
 * What makes the sources of two runs the same source: a name without its time variables, so that each day's file or
 * table counts, or the pattern of its shards. A query that is edited is another source.
 */
function steadyName({ task, scope }: CopyTask, tables: readonly SourceTable[]): string | undefined {
  const { path, tableName, tableNamePattern, querySql } = task.reader.parameter;
  if (querySql) {
    return digest(querySql);
  }
  const name = path || (tables.length > 1 ? tableNamePattern : tableName);
  return name ? renderText(name, { reference: (key) => scope.reference(key), variable: () => undefined }) : undefined;
}

function changeNotes({ outputs }: Mapping, timezone: string): string[] {
  return outputs.flatMap(({ column, target, onLoss }) => {
    const { changes } = assessConversion(column, target, { onLoss, timezone });
    return changes === undefined ? [] : `Column "${target.name}": ${changes}`;
  });
}
