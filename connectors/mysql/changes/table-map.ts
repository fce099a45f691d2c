import { Types } from 'mysql2';
import type { Bytes } from '../../bulk/bytes';
import type { TableName } from '../../sql/words';
import { type LogEvent, takeNumber } from './events';

/** Those that the driver has no name for. */
export const LOG_TYPES = { timestamp: 17, datetime: 18, time: 19, vector: 242 } as const;

export interface MappedColumn {
  readonly type: number;
  /** What these two count depends on the type. */
  readonly size: number;
  readonly scale: number;
  /** Of a string, or else 0. */
  collation: number;
  /** Only where `binlog_row_metadata` is FULL. */
  name?: string;
}

const ONE_BYTE = [Types.FLOAT, Types.DOUBLE, Types.BLOB, Types.GEOMETRY, Types.JSON, ...Object.values(LOG_TYPES)];
const STRINGS = [Types.STRING, Types.VARCHAR, Types.BLOB, LOG_TYPES.vector];
const FIELDS = { defaultCollation: 2, collations: 3, names: 4 };
/** The table's id and flags. */
const HEAD_BYTES = 8;

/** The event that precedes a statement's rows, and gives a number to each of its tables. */
export function mappedTable(event: LogEvent): TableName & { columns(): MappedColumn[] } {
  const from: Bytes = { ...event.bytes, at: event.start + HEAD_BYTES };
  const schema = takeText(from);
  from.at++;
  const name = takeText(from);
  return { schema, name, columns: () => takeColumns({ ...from, at: from.at + 1 }, event.end) };
}

function takeColumns(from: Bytes, end: number): MappedColumn[] {
  const count = takeNumber(from);
  const types = [...from.buffer.subarray(from.at, from.at + count)];
  from.at += count;
  const metadataEnd = takeNumber(from) + from.at;
  const columns = types.map((type) => takeColumn(type, from));
  const strings = columns.filter(({ type }) => STRINGS.includes(type));
  from.at = metadataEnd + Math.ceil(count / 8);
  while (from.at < end) {
    const field = from.buffer[from.at++];
    const fieldEnd = takeNumber(from) + from.at;
    if (field === FIELDS.defaultCollation || field === FIELDS.collations) {
      const usual = field === FIELDS.defaultCollation ? takeNumber(from) : undefined;
      for (const column of strings) {
        column.collation = usual ?? takeNumber(from);
      }
      while (from.at < fieldEnd) {
        (strings[takeNumber(from)] as MappedColumn).collation = takeNumber(from);
      }
    } else if (field === FIELDS.names) {
      for (const column of columns) {
        column.name = takeText(from);
      }
    }
    from.at = fieldEnd;
  }
  return columns;
}

function takeColumn(type: number, from: Bytes): MappedColumn {
  const byte = (): number => from.buffer[from.at++] as number;
  const column = { type, size: 0, scale: 0, collation: 0 };
  switch (type) {
    case Types.VARCHAR:
      return { ...column, size: byte() + 256 * byte() };
    case Types.NEWDECIMAL:
    case Types.BIT:
      return { ...column, size: byte(), scale: byte() };
    case Types.STRING: {
      // The true type, in which two bits are inverted to hold the top of a length.
      const first = byte();
      return { ...column, type: first | 0x30, size: ((~first & 0x30) << 4) | byte() };
    }
    default:
      return ONE_BYTE.includes(type) ? { ...column, size: byte() } : column;
  }
}

function takeText(from: Bytes): string {
  const length = takeNumber(from);
  from.at += length;
  return from.buffer.toString('utf8', from.at - length, from.at);
}
