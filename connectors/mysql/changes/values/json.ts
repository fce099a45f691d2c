import { Types } from 'mysql2';
import type { Bytes } from '../../../bulk/bytes';
import { printFraction, printPackedClock, printPackedDate, printPackedDatetime } from './moments';
import { decimalPrint, integerPrint } from './numbers';
import { littleEndian, type Print, type Printed } from './printed';

const KINDS = {
  ...{ smallObject: 0, largeObject: 1, smallArray: 2, largeArray: 3, literal: 4, int16: 5, uint16: 6, int32: 7 },
  ...{ uint32: 8, int64: 9, uint64: 10, double: 11, string: 12, opaque: 15 },
};
const LITERALS = ['null', 'true', 'false'];
const [QUOTE, BACKSLASH] = [0x22, 0x5c];
const [printSigned, printUnsigned] = [integerPrint(false), integerPrint(true)];
/** The server writes a number out where its point is no further than this from its digits. */
const MOST_ZEROS = 15;

/** Binary JSON as the server prints it. A NOT NULL column that was given no value is empty. */
export const printJson: Print = (from, length, to) => {
  if (length === 0) {
    to.ascii('null');
    return true;
  }
  return printValue(from.buffer[from.at++] as number, from, to);
};

function printValue(kind: number, from: Bytes, to: Printed): boolean {
  if (kind <= KINDS.largeArray) {
    return printContainer(kind < KINDS.smallArray, kind % 2 === 0 ? 2 : 4, from, to);
  }
  if (kind >= KINDS.int16 && kind <= KINDS.uint64) {
    return (kind % 2 === 0 ? printUnsigned : printSigned)(from, 2 << ((kind - KINDS.int16) >> 1), to);
  }
  switch (kind) {
    case KINDS.literal:
      to.ascii(LITERALS[from.buffer[from.at] as number] as string);
      return true;
    case KINDS.double:
      to.ascii(doubleText(from.view.getFloat64(from.at, true)));
      return true;
    case KINDS.string:
      printString(from, takeLength(from), to);
      return true;
    default:
      return kind === KINDS.opaque && printOpaque(from, to);
  }
}

/** Its count and size, an entry for each key and one for each value. A value that fits stands in its entry. */
function printContainer(isObject: boolean, width: number, from: Bytes, to: Printed): boolean {
  const { buffer, at: start } = from;
  const count = littleEndian(buffer, start, width);
  const keys = start + 2 * width;
  const values = keys + (isObject ? count * (width + 2) : 0);
  to.ascii(isObject ? '{' : '[');
  for (let index = 0; index < count; index++) {
    to.ascii(index > 0 ? ', ' : '');
    if (isObject) {
      const key = keys + index * (width + 2);
      from.at = start + littleEndian(buffer, key, width);
      printString(from, littleEndian(buffer, key + width, 2), to);
      to.ascii(': ');
    }
    const entry = values + index * (width + 1);
    const kind = buffer[entry] as number;
    const isInline = kind >= KINDS.literal && kind <= (width === 2 ? KINDS.uint16 : KINDS.uint32);
    from.at = isInline ? entry + 1 : start + littleEndian(buffer, entry + 1, width);
    if (!printValue(kind, from, to)) {
      return false;
    }
  }
  to.ascii(isObject ? '}' : ']');
  return true;
}

function printString({ buffer, at }: Bytes, length: number, to: Printed): void {
  to.byte(QUOTE);
  for (let index = at; index < at + length; index++) {
    const byte = buffer[index] as number;
    if (byte < 0x20 || byte === QUOTE || byte === BACKSLASH) {
      to.ascii(JSON.stringify(String.fromCharCode(byte)).slice(1, -1));
    } else {
      to.byte(byte);
    }
  }
  to.byte(QUOTE);
}

/** A value of one of SQL's types. */
function printOpaque(from: Bytes, to: Printed): boolean {
  const { buffer, view } = from;
  const type = buffer[from.at++];
  const length = takeLength(from);
  if (type === Types.NEWDECIMAL) {
    return decimalPrint(buffer[from.at++] as number, buffer[from.at++] as number)(from, length - 2, to);
  }
  if (![Types.DATE, Types.TIME, Types.DATETIME, Types.TIMESTAMP].includes(type as number)) {
    return false;
  }
  const value = view.getBigInt64(from.at, true);
  const size = value < 0n ? -value : value;
  const print = type === Types.DATE ? printPackedDate : type === Types.TIME ? printPackedClock : printPackedDatetime;
  print(Number(size >> 24n), to.ascii(value < 0n ? '"-' : '"'));
  printFraction(Number(size & 0xffffffn), type === Types.DATE ? 0 : 3, to);
  to.byte(QUOTE);
  return true;
}

function takeLength(from: Bytes): number {
  let length = 0;
  for (let unit = 1, byte = 0x80; byte >= 0x80; unit *= 0x80) {
    byte = from.buffer[from.at++] as number;
    length += (byte & 0x7f) * unit;
  }
  return length;
}

function doubleText(value: number): string {
  const sign = value < 0 || Object.is(value, -0) ? '-' : '';
  const [mantissa = '', exponent] = Math.abs(value).toExponential().split('e');
  const digits = mantissa.replace('.', '');
  const point = Number(exponent) + 1;
  if (point <= -MOST_ZEROS || (point > MOST_ZEROS && point >= digits.length)) {
    return `${sign}${mantissa}e${point - 1}`;
  }
  return point <= 0
    ? `${sign}0.${'0'.repeat(-point)}${digits}`
    : `${sign}${digits.slice(0, point).padEnd(point, '0')}.${digits.slice(point) || '0'}`;
}
