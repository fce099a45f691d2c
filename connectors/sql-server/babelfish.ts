import { MAX_DECIMAL_DIGITS } from '../bulk/sql';
import type { TargetColumn } from '../columns';
import type { Session } from './session';
import { nativeOf } from './types';

/** Babelfish speaks SQL Server's protocol in front of PostgreSQL. */
export async function isBabelfish(session: Session): Promise<boolean> {
  return String(await session.value('select @@version')).startsWith('Babelfish');
}

/** Adds the limits of Babelfish, where it is the server. */
export async function withServerLimits(session: Session, columns: readonly TargetColumn[]): Promise<TargetColumn[]> {
  if (!(await isBabelfish(session))) {
    return [...columns];
  }
  return columns.map((column) => ({
    ...column,
    rejectsNul: true,
    native: column.native && { ...column.native, binary: !isMisread(column) },
  }));
}

/**
 * In a bulk load it reads past the end of 38 digits with a sign and a point, takes a smallmoney as unsigned, passes a
 * time or a datetime through a double, and does not fill up an nchar.
 */
function isMisread(column: TargetColumn): boolean {
  const { base, size, scale = 0 } = nativeOf(column);
  const isLongest = column.type.kind === 'decimal' && size === MAX_DECIMAL_DIGITS && scale > 0;
  return isLongest || ['smallmoney', 'time', 'datetime', 'nchar'].includes(base);
}
