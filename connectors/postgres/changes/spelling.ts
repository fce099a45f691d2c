import { PLAIN_TEXT } from '../../bulk/plain-spool';
import type { Spelling } from '../../changes/batch';
import type { Column } from '../../columns';
import { portableName } from '../types';

/** Under which the server prints canonical text, but for money. */
export const FEED_SETTINGS = "set timezone = 'UTC'; set lc_monetary = 'C'";

/**
 * A change is a line of COPY's text format, and then its key. Copying a row once is far quicker than parting it by
 * column, and another PostgreSQL takes the line as it is.
 */
export const SPELLING: Spelling = {
  types: ({ key }) => [PLAIN_TEXT, ...key.map(() => PLAIN_TEXT)],
  fields({ columns, key }, from) {
    const list = columns.map((column, index) => {
      const value = key.includes(column.name) ? `c${1 + key.indexOf(column.name)}` : unescaped(`parts[${1 + index}]`);
      return `${isMoney(column) ? `translate(${value}, '$,', '')` : value} AS f${index}`;
    });
    return `SELECT *, ${list.join(', ')} FROM (SELECT *, string_split(c0, chr(9)) AS parts FROM ${from})`;
  },
  hasLines: ({ columns }) => !columns.some(isMoney),
};

/** By a byte, what stands for it in a line. Since no backslash is doubled, each of them can be undone by itself. */
export const ESCAPES: readonly (Buffer | undefined)[] = Array.from({ length: 256 }, (_, byte) =>
  [9, 10, 13, 92].includes(byte) ? Buffer.from(`\\${byte.toString(8).padStart(3, '0')}`) : undefined,
);

function unescaped(field: string): string {
  const undone = ESCAPES.reduce(
    (sql, escaped, byte) => (escaped ? `replace(${sql}, '${escaped}', chr(${byte}))` : sql),
    field,
  );
  return `CASE WHEN NOT contains(${field}, '\\') THEN ${field} WHEN ${field} <> '\\N' THEN ${undone} END`;
}

/** The C locale has two digits after the point. */
export function isPrintedExactly(column: Column): boolean {
  return !isMoney(column) || (column.type.kind === 'decimal' && column.type.scale === 2);
}

function isMoney({ native }: Column): boolean {
  return native !== undefined && portableName(native) === 'money';
}
