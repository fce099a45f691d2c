import type { Column, SourceColumn } from '../columns';
import type { KeyPart } from '../sql/source/stepping';
import type { Session } from './session';
import { spellingOf } from './types';
import { quoteIdentifier, sqlValue } from './words';

/** More than any zone's clocks go back. */
const ZONE_SHIFT_SECONDS = 4 * 3600;

/** A column's `value` in such a way that it prints as raw text, with every digit. */
export function rawSql({ isUtc }: Session, column: Column, value: string): string {
  const { base, size, rest } = spellingOf(column);
  if (base === 'float' || (base === 'double' && (size || rest))) {
    // A FLOAT prints six digits, and has up to nine.
    return `${value} * 1e0`;
  }
  if (isWidened(column)) {
    return `${value} + 0`;
  }
  if (base === 'timestamp' && !isUtc) {
    // The local time would not tell the two passes of the hour apart that ends summer time.
    const instant = `timestamp '1970-01-01 00:00:00' + interval unix_timestamp(${value}) second`;
    return `if(unix_timestamp(${value}) = 0, '0000-00-00 00:00:00', cast(${instant} as char))`;
  }
  return value;
}

/** Whether the column is read through a sum, which has 64 bits, since it does not print as a plain number. */
export function isWidened(column: Column): boolean {
  const { base, rest } = spellingOf(column);
  return base === 'bit' || base === 'year' || rest.includes('zerofill');
}

/** A column's `value` in such a way that the binary protocol gives it in the column's form. */
export function binarySql(session: Session, column: SourceColumn, value: string): string {
  const raw = rawSql(session, column, value);
  const { kind } = column.type;
  if (column.form === 'typed') {
    return kind === 'float' ? value : kind === 'timestamp' && raw !== value ? `cast(${raw} as datetime(6))` : raw;
  }
  return kind === 'text' || kind === 'json' || kind === 'binary' ? raw : `cast(${raw} as char)`;
}

export function keyPart(column: Column): KeyPart {
  const name = quoteIdentifier(column.name);
  const { base } = spellingOf(column);
  const number = (value: string): KeyPart => ({ value, text: `cast(${value} as char)`, literal: (text) => text });
  if (['enum', 'set', 'bit', 'float', 'year'].includes(base)) {
    // Each is ordered by a number, and would be compared as something else.
    return number(base === 'float' ? `${name} * 1e0` : `${name} + 0`);
  }
  if (base === 'timestamp') {
    return { ...number(`unix_timestamp(${name})`), value: name, compare: (...rest) => compareInstant(name, ...rest) };
  }
  if (['integer', 'decimal', 'float'].includes(column.type.kind)) {
    return number(name);
  }
  return column.type.kind === 'binary'
    ? { value: name, text: `hex(${name})`, literal: (hex) => `x'${hex}'` }
    : { value: name, text: `cast(${name} as char)`, literal: sqlValue };
}

/**
 * By the seconds since 1970, which no zone changes. A second condition, on the local time, lets an index serve. It is
 * wider only where the session's clocks change within hours.
 */
export function compareInstant(name: string, operator: string, seconds: string): string {
  if (operator === '=') {
    return `(${compareInstant(name, '>=', seconds)} and ${compareInstant(name, '<=', seconds)})`;
  }
  const [before, after] = [`${seconds} - ${ZONE_SHIFT_SECONDS}`, `${seconds} + ${ZONE_SHIFT_SECONDS}`];
  const isSteady = `timestampdiff(second, from_unixtime(${before}), from_unixtime(${after})) = ${2 * ZONE_SHIFT_SECONDS}`;
  const near = `from_unixtime(if(${isSteady}, ${seconds}, ${operator.startsWith('<') ? after : before}))`;
  const isInRange = Number(seconds) > 2 * ZONE_SHIFT_SECONDS && Number(seconds) + ZONE_SHIFT_SECONDS < 2 ** 31;
  return `(unix_timestamp(${name}) ${operator} ${seconds}${isInRange ? ` and ${name} ${operator} ${near}` : ''})`;
}
