import type { LogicalType } from '../columns';

export const MAX_DECIMAL_DIGITS = 38;
/** A decimal of up to so many digits is one 64-bit number. */
export const LONG_DIGITS = 18;

export function identifier(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

/** Text as a DuckDB expression. SQL cannot spell the NUL character inside quotes. */
export function literal(text: string): string {
  const parts = text.split('\0').map((part) => `'${part.replaceAll("'", "''")}'`);
  return parts.length === 1 ? parts.join('') : `(${parts.join(' || chr(0) || ')})`;
}

const INTEGERS = { 8: 'TINYINT', 16: 'SMALLINT', 32: 'INTEGER', 64: 'BIGINT' } as const;

/** The DuckDB type of a column in `typed` form. What DuckDB cannot hold exactly stays canonical text. */
export function duckdbType(type: LogicalType): string {
  switch (type.kind) {
    case 'boolean':
    case 'uuid':
    case 'date':
      return type.kind.toUpperCase();
    case 'integer':
      return `${type.unsigned ? 'U' : ''}${INTEGERS[type.bits]}`;
    case 'decimal':
      return type.precision <= MAX_DECIMAL_DIGITS ? `DECIMAL(${type.precision},${type.scale})` : 'VARCHAR';
    case 'numeric':
      return type.fits ? duckdbType({ kind: 'decimal', ...type.fits }) : 'VARCHAR';
    case 'float':
      return type.bits === 32 ? 'FLOAT' : 'DOUBLE';
    case 'binary':
      return 'BLOB';
    case 'time':
      return type.precision > 6 ? 'TIME_NS' : 'TIME';
    case 'timestamp':
      if (type.zoned) {
        return type.precision > 6 ? 'VARCHAR' : 'TIMESTAMPTZ';
      }
      return type.precision > 6 ? 'TIMESTAMP_NS' : 'TIMESTAMP';
    case 'nested':
      return type.duckdbType;
    case 'text':
    case 'json':
    case 'array':
    case 'other':
      return 'VARCHAR';
  }
}
