import { sqlStatements } from '../../definitions/sql-regions';
import { quoteIdentifier, sqlValue } from '../../definitions/sql-template';
import type { Filter, ReaderParameters } from '../../definitions/task';
import type { SelectedColumn } from '../contract';
import { qualified, type TableName } from './catalog';
import { portableName } from './types';

/** What follows FROM. */
export function relationSql(reader: ReaderParameters, table: TableName): string {
  return reader.querySql ? `(${sqlStatements(reader.querySql).join('')}) as query` : qualified(table);
}

/** The task's own conditions, and any further ones. */
export function whereSql(reader: ReaderParameters, ...further: string[]): string {
  const own = sqlStatements(reader.condition ?? '').map((condition) => condition.replace(/^where\b/i, ''));
  const all = [...own, ...(reader.filters ?? []).map(filterSql), ...further].filter(Boolean);
  return all.length === 0 ? '' : `where ${all.map((condition) => `(${condition})`).join(' and ')}`;
}

function filterSql({ column, operator, value = null }: Filter): string {
  const values = [value].flat().map((each) => sqlValue(each === null ? null : String(each)));
  if (operator.endsWith('null')) {
    return `${quoteIdentifier(column)} ${operator}`;
  }
  return `${quoteIdentifier(column)} ${operator} (${values.join(', ')})`;
}

export function columnSql({ name, expression }: SelectedColumn): string {
  return expression === undefined ? quoteIdentifier(name) : `(${expression}\n)`;
}

/** A column in such a way that COPY prints its canonical text. `timezone` is the session's, where it is known. */
export function canonicalSql(column: SelectedColumn, timezone?: string): string {
  const value = columnSql(column);
  if (column.native && portableName(column.native) === 'money') {
    return `${value}::numeric`;
  }
  // The session is in the workspace's zone, for the sake of users' conditions.
  if (column.type.kind === 'timestamp' && column.type.zoned && timezone !== 'UTC') {
    const utc = `replace((${value} at time zone 'UTC')::text || '+00', ' BC+00', '+00 BC')`;
    return `case when isfinite(${value}) then ${utc} else ${value}::text end`;
  }
  return value;
}
