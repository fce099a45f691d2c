import { availableParallelism } from 'node:os';
import type { Spelling } from '../connectors/bulk/spelling';
import type { SourceTable } from '../connectors/contract';
import { Failure } from '../definitions/failure';
import { LIMITS } from '../definitions/limits';
import { parseRules, resolveTask } from '../definitions/resolve-task';
import { syncModeOf } from '../definitions/sync';
import type { ReaderParameters, Task } from '../definitions/task';
import { mappingOf, tableRulesSchema } from '../definitions/task-mapping';
import { type Scope, withVariables } from '../definitions/template';
import { sourceVariables, targetNameOf } from './mapping/table-names';
import { refuseStrayEntries } from './processing/entries';
import type { Endpoint, Runtime } from './runtime';

/** A task at one node of one run. */
export interface CopyTask {
  readonly name: string;
  readonly task: Task;
  readonly scope: Scope;
  readonly timezone: string;
}

/** The source tables that go into one target. */
export interface Copy {
  readonly label: string;
  readonly target: string;
  readonly tables: readonly SourceTable[];
  /** Set where other copies have the same target. */
  readonly isShard?: boolean;
}

export interface Ends {
  readonly from: Endpoint;
  readonly to: Endpoint;
}

export async function endsOf(runtime: Runtime, { reader, writer }: Task): Promise<Ends> {
  return { from: await runtime.endpoint(reader.parameter), to: await runtime.endpoint(writer.parameter) };
}

export const USUAL_PARALLELISM = Math.min(4, availableParallelism());

export function parallelismOf(task: Task): number {
  return task.operator.parameter.expectedMaxParallelism ?? USUAL_PARALLELISM;
}

export function spellingOf({ dateFormat, timestampFormat, decimalSeparator }: ReaderParameters): Spelling {
  return { dateFormat, timestampFormat, decimalSeparator };
}

/**
 * Tables that go into the same target are shards of one load, so that they are published together. On a cursor each
 * has its own load, since each has its own ids and its own position.
 */
export async function listCopies(runtime: Runtime, copy: CopyTask): Promise<Copy[]> {
  const ends = await endsOf(runtime, copy.task);
  const { from, to } = ends;
  const resolved = resolveTask(copy.task, copy.scope, { reader: from.capabilities, writer: to.capabilities });
  const reader = resolved.reader.parameter;
  const tables = await from.connector.list(from.dataSource, reader);
  if (tables.length > LIMITS.tables) {
    throw new Failure('permanent', `the task names ${tables.length} tables, and the limit is ${LIMITS.tables}`);
  }
  refuseStrayEntries(resolved, tables);
  const isFull = syncModeOf(copy.task) === 'full';
  const byTarget = new Map<string, { target: string; label: string; tables: SourceTable[] }>();
  for (const table of tables) {
    const writer = taskForTable(copy, ends, table).task.writer.parameter;
    const { label } = to.connector.sink(to.dataSource, writer);
    const target = JSON.stringify([label, writer.partition?.map(({ value }) => value)]);
    const folded = to.capabilities.addressing === 'table' ? target.toLowerCase() : target;
    const group = byTarget.get(folded) ?? { target, label, tables: [] };
    if (group.target !== target) {
      throw new Failure(
        'permanent',
        `the targets ${group.label} and ${label} differ only in letter case. Rename one by a table rule`,
      );
    }
    if (group.tables.length > 0 && isFull && dependsOnTableName(copy.task)) {
      throw new Failure(
        'permanent',
        `several tables go into ${label} as one load, so \${src_table_name} cannot stand in its columns, conditions or ` +
          'statements. Use an expression of the source, such as: tableoid::regclass::text as shard',
      );
    }
    group.tables.push(table);
    byTarget.set(folded, group);
  }
  const copies = [...byTarget.values()].flatMap((group): Copy[] =>
    isFull ? [group] : group.tables.map((table) => ({ ...group, tables: [table], isShard: group.tables.length > 1 })),
  );
  return copies.map((group) => ({
    ...group,
    label: `${from.connector.source(from.dataSource, reader, group.tables).label} to ${group.label}`,
  }));
}

/** Whether the source table's name decides anything but the target. */
function dependsOnTableName(task: Task): boolean {
  const { columns, condition, filters } = task.reader.parameter;
  const { preSqls, postSqls, partition } = task.writer.parameter;
  const { columnNameMappingRules, typeConversionRules } = mappingOf(task);
  const expressions = partition?.map(({ expression }) => expression);
  const texts = [
    columns,
    condition,
    filters,
    preSqls,
    postSqls,
    expressions,
    columnNameMappingRules,
    typeConversionRules,
    task.operator.parameter.computedColumns,
    task.operator.parameter.transforms,
  ];
  return JSON.stringify(texts).includes('${src_table_name}');
}

/** The task as it applies to one source table: its references filled in, and its data sources and target named. */
export function taskForTable(copy: CopyTask, { from, to }: Ends, table: SourceTable): { task: Task; scope: Scope } {
  const scope = withVariables(copy.scope, sourceVariables(table));
  const { tableNames: _all, ...reader } = copy.task.reader.parameter;
  const task = resolveTask({ ...copy.task, reader: { ...copy.task.reader, parameter: reader } }, scope, {
    reader: from.capabilities,
    writer: to.capabilities,
  });
  task.reader.parameter.dataSourceName = from.dataSource.name;
  const writer = task.writer.parameter;
  writer.dataSourceName = to.dataSource.name;
  if (to.capabilities.addressing === 'table' && !writer.tableName) {
    writer.tableName = targetNameOf(table, parseRules(mappingOf(task).tableNameMappingRules, tableRulesSchema));
    const schema = writer.tableSchema || writer.schemaName || table.schema;
    if (from.dataSource.name === to.dataSource.name && writer.tableName === table.name && schema === table.schema) {
      throw new Failure(
        'permanent',
        `"${table.name}" could be copied into itself. Give the writer a "tableName" or a "tableSchema"`,
      );
    }
  }
  return { task, scope };
}
