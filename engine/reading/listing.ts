import type { Table } from '../../definitions/processing/transforms';
import { resolveTask } from '../../definitions/resolve-task';
import type { Task } from '../../definitions/task';
import type { Scope } from '../../definitions/template';
import { endsOf } from '../copy-task';
import type { Runtime } from '../runtime';

/** Each table that a task's reader names, with the reader's conditions and nothing else of the task. */
export async function tablesReadBy(runtime: Runtime, task: Task, scope: Scope): Promise<Table[]> {
  const { from, to } = await endsOf(runtime, task);
  const {
    incremental: _cursor,
    columns: _columns,
    tableNames: _names,
    tableNamePattern: _pattern,
    ...reader
  } = task.reader.parameter;
  if (from.capabilities.addressing === 'path' || reader.querySql) {
    return [reader];
  }
  const resolved = resolveTask(task, scope, { reader: from.capabilities, writer: to.capabilities });
  const tables = await from.connector.list(from.dataSource, resolved.reader.parameter);
  return tables.map(({ name, schema }) => ({ ...reader, tableName: name, tableSchema: schema, schemaName: undefined }));
}
