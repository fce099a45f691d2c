import { type Bytes, copyBytes } from '../../bulk/bytes';
import type { PlainType } from '../../bulk/plain-parquet';
import { Unfit } from '../../bulk/unfit';
import type { Column } from '../../columns';
import { portableName } from '../types';
import { decimalFromNumeric, MAX_SCALED_DIGITS, numericFromDecimal, numericFromText } from './numeric';

/** Turns one value of binary COPY, of `length` bytes, into plain Parquet. */
export interface Decoder {
  readonly plain: PlainType;
  decode(from: Bytes, to: Bytes, length: number): void;
}

/** Turns one value of plain Parquet into binary COPY, without its length. */
export interface Encoder {
  readonly form: 'typed' | 'text';
  /** The DuckDB type that the value is cast to on its way out. */
  readonly via?: string;
  encode(from: Bytes, to: Bytes): void;
}

export const TEXT_DECODER: Decoder = { plain: { type: 'BYTE_ARRAY', converted_type: 'UTF8' }, decode: addLength };

/** Gives nothing for a type that DuckDB does not hold, or not in 64 bits. */
export function typedDecoderOf(column: Column): Decoder | undefined {
  const { type } = column;
  if (!isOrdinary(column)) {
    return undefined;
  }
  switch (type.kind) {
    case 'boolean':
      return { plain: { type: 'INT32' }, decode: widenSmall };
    case 'integer':
      return type.bits === 64
        ? { plain: { type: 'INT64' }, decode: swap64 }
        : { plain: { type: 'INT32' }, decode: type.bits === 32 ? swap32 : widenSmall };
    case 'float':
      return type.bits === 64
        ? { plain: { type: 'DOUBLE' }, decode: swap64 }
        : { plain: { type: 'FLOAT' }, decode: swap32 };
    case 'decimal': {
      const size = { precision: Math.max(type.precision, 10), scale: type.scale };
      const plain = { type: 'INT64', converted_type: 'DECIMAL', ...size } as const;
      return type.precision <= MAX_SCALED_DIGITS ? { plain, decode: decimalFromNumeric(type.scale) } : undefined;
    }
    case 'date':
      return { plain: { type: 'INT32', converted_type: 'DATE' }, decode: decodeDate };
    case 'time':
      return {
        plain: { type: 'INT64', logical_type: { type: 'TIME', isAdjustedToUTC: false, unit: 'MICROS' } },
        decode: swap64,
      };
    case 'timestamp':
      return {
        plain: { type: 'INT64', logical_type: { type: 'TIMESTAMP', isAdjustedToUTC: type.zoned, unit: 'MICROS' } },
        decode: decodeTimestamp,
      };
    case 'uuid':
      return {
        plain: { type: 'FIXED_LEN_BYTE_ARRAY', type_length: 16, logical_type: { type: 'UUID' } },
        decode: copyBytes,
      };
    case 'binary':
      return { plain: { type: 'BYTE_ARRAY' }, decode: addLength };
    default:
      return undefined;
  }
}

/** Gives nothing for a type whose binary form only the server knows. */
export function encoderOf(column: Column): Encoder | undefined {
  const { type } = column;
  if (!isOrdinary(column)) {
    return undefined;
  }
  switch (type.kind) {
    case 'boolean':
      return { form: 'typed', via: 'INTEGER', encode: encodeBoolean };
    case 'integer':
    case 'float':
      return { form: 'typed', encode: type.bits === 64 ? swap64 : type.bits === 32 ? swap32 : encodeSmallint };
    case 'decimal':
      return type.precision <= MAX_SCALED_DIGITS
        ? { form: 'typed', via: `DECIMAL(${MAX_SCALED_DIGITS},${type.scale})`, encode: numericFromDecimal(type.scale) }
        : { form: 'text', encode: numericFromText };
    case 'numeric':
      return { form: 'text', encode: numericFromText };
    case 'date':
      return { form: 'typed', encode: encodeDate };
    case 'time':
      return { form: 'typed', encode: swap64 };
    case 'timestamp':
      return { form: 'typed', encode: encodeTimestamp };
    case 'uuid':
      return { form: 'typed', encode: (from, to) => copyBytes(from, to, 16) };
    case 'binary':
    case 'text':
      return { form: 'typed', encode: dropLength };
    case 'json':
      return { form: 'text', encode: type.verbatim ? dropLength : encodeJsonb };
    default:
      // Of the types that users define, only an enum is marked as binary. It is sent as its label.
      return column.native?.portable === 'text' ? { form: 'text', encode: dropLength } : undefined;
  }
}

/** `money` and `oid` have the logical types of a decimal and an integer, but not their bytes. */
function isOrdinary({ native }: Column): boolean {
  return native?.binary === true && !['money', 'oid'].includes(portableName(native));
}

function swap32(from: Bytes, to: Bytes): void {
  to.view.setInt32(to.at, from.view.getInt32(from.at), true);
  from.at += 4;
  to.at += 4;
}

function swap64(from: Bytes, to: Bytes): void {
  to.view.setInt32(to.at, from.view.getInt32(from.at + 4), true);
  to.view.setInt32(to.at + 4, from.view.getInt32(from.at), true);
  from.at += 8;
  to.at += 8;
}

function widenSmall(from: Bytes, to: Bytes, length: number): void {
  to.view.setInt32(to.at, length === 1 ? from.view.getInt8(from.at) : from.view.getInt16(from.at), true);
  to.at += 4;
}

function encodeBoolean(from: Bytes, to: Bytes): void {
  to.view.setInt8(to.at++, from.view.getInt8(from.at));
  from.at += 4;
}

function encodeSmallint(from: Bytes, to: Bytes): void {
  to.view.setInt16(to.at, from.view.getInt32(from.at, true));
  from.at += 4;
  to.at += 2;
}

function addLength(from: Bytes, to: Bytes, length: number): void {
  to.view.setInt32(to.at, length, true);
  to.at += 4;
  copyBytes(from, to, length);
}

function dropLength(from: Bytes, to: Bytes): void {
  from.at += 4;
  copyBytes(from, to, from.view.getInt32(from.at - 4, true));
}

const JSONB_VERSION = 1;

function encodeJsonb(from: Bytes, to: Bytes): void {
  to.view.setInt8(to.at++, JSONB_VERSION);
  dropLength(from, to);
}

// PostgreSQL counts from 2000 and DuckDB from 1970. Both take the largest integer for infinity. For -infinity
// PostgreSQL takes the smallest, and DuckDB the one after it.
const EPOCH_DAYS = 10_957;
const WORD = 2 ** 32;
const EPOCH_HIGH = Math.floor((EPOCH_DAYS * 86_400e6) / WORD);
const EPOCH_LOW = (EPOCH_DAYS * 86_400e6) % WORD;
const [SMALLEST, LARGEST] = [-(2 ** 31), 2 ** 31 - 1];

function decodeDate(from: Bytes, to: Bytes): void {
  const days = from.view.getInt32(from.at);
  to.view.setInt32(to.at, days === LARGEST ? days : days === SMALLEST ? days + 1 : days + EPOCH_DAYS, true);
  to.at += 4;
}

function encodeDate(from: Bytes, to: Bytes): void {
  const days = from.view.getInt32(from.at, true);
  to.view.setInt32(to.at, days === LARGEST ? days : days === SMALLEST + 1 ? SMALLEST : finite(days - EPOCH_DAYS));
  from.at += 4;
  to.at += 4;
}

function decodeTimestamp(from: Bytes, to: Bytes): void {
  let high = from.view.getInt32(from.at);
  let low = from.view.getUint32(from.at + 4);
  if (high === SMALLEST) {
    low = 1;
  } else if (high !== LARGEST) {
    low += EPOCH_LOW;
    high = finite(high + EPOCH_HIGH + (low >= WORD ? 1 : 0));
  }
  to.view.setUint32(to.at, low, true);
  to.view.setInt32(to.at + 4, high, true);
  to.at += 8;
}

function encodeTimestamp(from: Bytes, to: Bytes): void {
  let low = from.view.getUint32(from.at, true);
  let high = from.view.getInt32(from.at + 4, true);
  if (high === SMALLEST && low === 1) {
    low = 0;
  } else if (high !== LARGEST || low !== WORD - 1) {
    low -= EPOCH_LOW;
    high = finite(high - EPOCH_HIGH - (low < 0 ? 1 : 0));
  }
  to.view.setInt32(to.at, high);
  to.view.setUint32(to.at + 4, low);
  from.at += 8;
  to.at += 8;
}

/** A moment near the end of one range would wrap around in the other. */
function finite(word: number): number {
  if (word <= SMALLEST || word >= LARGEST) {
    throw new Unfit();
  }
  return word;
}
