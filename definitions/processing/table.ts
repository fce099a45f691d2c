import { InputError } from '../problems';
import { suggest } from '../suggest';
import type { Task } from '../task';
import { findDataSource, type Workspace } from '../workspace';
import type { Table } from './transforms';

/** A task that reads a table and processes its columns, so that what holds for tasks holds for it. Its writer is idle. */
export function taskOfTable(
  { cleansing, skipCleansing, masking, computedColumns, ...reader }: Table,
  type: string,
): Task {
  return {
    reader: { type, parameter: reader },
    writer: { type, parameter: { writeMode: 'directlyInsert', path: '.' } },
    operator: { parameter: { cleansing, skipCleansing, masking, computedColumns } },
  };
}

/** By the position of each transform that reads one. */
export function otherTablesOf({ operator }: Task): [number, Table][] {
  return (operator.parameter.transforms ?? []).flatMap((transform, index) =>
    'table' in transform ? [[index, transform.table]] : [],
  );
}

/** Whether the task's rows are still those of its source, one for one, once some are filtered out. */
export function keepsRows({ operator }: Task): boolean {
  return (operator.parameter.transforms ?? []).every(({ type }) => type === 'filter');
}

/** Such as `shop:public.orders` or `lake:ods/orders`. A point may stand for the colon, as it does in messages. */
export function parseTableName(text: string, workspace: Workspace): Table {
  const [, dataSourceName = '', rest = ''] = /^([^:]+):(.+)$/s.exec(text) ?? /^([^.]+)\.(.+)$/s.exec(text) ?? [];
  if (!workspace.dataSources.has(dataSourceName)) {
    const hint = suggest(dataSourceName || text, [...workspace.dataSources.keys()]);
    throw new InputError(
      `"${text}" does not start with a data source, as shop:public.orders and lake:ods/orders do.${hint}`,
    );
  }
  if (findDataSource(workspace, { dataSourceName }).kind.capabilities.addressing === 'path') {
    return { dataSourceName, path: rest };
  }
  const [, tableSchema, tableName] = /^(?:([^.]+)\.)?(.+)$/s.exec(rest) ?? [];
  return { dataSourceName, tableSchema, tableName };
}
