import type { SourceTable } from '../../connectors/contract';
import { placeholdersWithin } from '../../definitions/references';
import { syncModeOf } from '../../definitions/sync';
import { mappingOf } from '../../definitions/task-mapping';
import { isTimeVariable } from '../../definitions/time-variables';
import type { CursorName } from '../../store/cursors';
import { type CopyTask, type Ends, taskForTable } from '../copy-task';
import { digest } from '../digest';

const DAY = /^(?:19|20)\d\d(?:-\d\d-\d\d(?:[T ][\d:.+Z-]+)?|(?:0[1-9]|1[0-2])[0-3]\d)$/;

/**
 * A cursor belongs to a task and a source table. It outlives any edit of the task, and any day in a path or a name. But
 * where references choose the rows or the target, as a loop's item does, each of their values has a cursor of its own.
 */
export function cursorOf(copy: CopyTask, ends: Ends, table: SourceTable): CursorName {
  const { from, to } = ends;
  const { reader, writer } = taskForTable(copy, ends, table).task;
  const source = from.connector.source(from.dataSource, reader.parameter, [table]).label;
  const streamId = syncModeOf(copy.task) === 'cdc' ? streamIdOf(copy, ends) : null;
  const subject = from.capabilities.addressing === 'path' || reader.parameter.querySql ? from.dataSource.name : source;
  return {
    id: digest(copy.name, subject, choiceOf(copy), streamId),
    task: copy.name,
    kind: streamId ? 'changes' : (from.capabilities.incremental ?? 'column'),
    source,
    target: to.connector.sink(to.dataSource, writer.parameter).label,
    streamId,
  };
}

/** A list of tables may grow from run to run, and is still one stream. */
export function streamIdOf(copy: CopyTask, { from }: Ends): string {
  const { tableSchema, schemaName, tableName, tableNames, tableNamePattern } = copy.task.reader.parameter;
  const named = valuesIn(copy, [tableSchema, schemaName, tableName, tableNamePattern, mappingOf(copy.task).tableName]);
  const items = valuesIn(copy, tableNames, (name) => name.startsWith('item'));
  return digest(copy.name, from.dataSource.name, choiceOf(copy), named, items);
}

function choiceOf(copy: CopyTask): string[] {
  const { condition, filters, querySql, path } = copy.task.reader.parameter;
  const writer = copy.task.writer.parameter;
  const target = [writer.path, writer.tableSchema, writer.schemaName, writer.tableName];
  const texts = [condition, filters, querySql, path, target];
  return valuesIn(copy, texts, (name) => !isDay(copy, name));
}

/** Whether the target is another one from day to day. */
export function hasDailyTarget(copy: CopyTask): boolean {
  const { path, tableSchema, schemaName, tableName } = copy.task.writer.parameter;
  return placeholdersWithin([path, tableSchema, schemaName, tableName]).some(({ kind, name }) =>
    kind === 'variable' ? isTimeVariable(name) : isDay(copy, name),
  );
}

/** A parameter, a variable or an output that holds a date stands for a time variable. */
function isDay({ scope }: CopyTask, reference: string): boolean {
  return !reference.startsWith('item') && DAY.test(String(scope.reference(reference)));
}

function valuesIn({ scope }: CopyTask, texts: unknown, counts = (_name: string): boolean => true): string[] {
  const references = placeholdersWithin(texts).filter(({ kind, name }) => kind === 'reference' && counts(name));
  return [...new Set(references.map(({ name }) => JSON.stringify(scope.reference(name))))].sort();
}
