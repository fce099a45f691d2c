import { sqlStatements } from '../../definitions/sql-regions';
import { quoteIdentifier, sqlValue } from '../../definitions/sql-template';
import type { Filter, ReaderParameters } from '../../definitions/task';
import type { Column } from '../columns';
import type { PipeFormat, SelectedColumn } from '../contract';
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

/** A column's `value` in such a way that binary COPY gives it in the column's form. */
export function binarySql(column: SelectedColumn, value: string, timezone: string): string {
  const { form, type, native } = column;
  const isSentAsText = native?.binary && (type.kind === 'text' || (type.kind === 'json' && type.verbatim));
  if (form === 'typed' || isSentAsText) {
    return value;
  }
  // A cast to text would trim or add to some values, and IS NULL holds for a record of NULLs.
  return `case when num_nulls(${value}) = 0 then concat(${canonicalSql(column, value, timezone)}) end`;
}

export function pipedSql(column: SelectedColumn, value: string, format: PipeFormat, timezone: string): string {
  if (format === 'binary') {
    return value;
  }
  // Other programs spell a boolean out, as the cast does.
  return format !== 'text' && column.type.kind === 'boolean' ? `${value}::text` : canonicalSql(column, value, timezone);
}

/** A column's `value` in such a way that it prints as canonical text. `timezone` is the session's, where it is known. */
export function canonicalSql(column: Column, value: string, timezone?: string): string {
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
