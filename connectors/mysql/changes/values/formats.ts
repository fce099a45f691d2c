import { Types } from 'mysql2';
import { bytesAt } from '../../../bulk/bytes';
import type { Column } from '../../../columns';
import { membersOf, spellingOf } from '../../types';
import { LOG_TYPES, type MappedColumn } from '../table-map';
import { type Charsets, printAsItIs } from './charsets';
import { printJson } from './json';
import { printDate, printDatetime, printTime, printTimestamp } from './moments';
import { decimalBytes, decimalPrint, integerPrint, printBits, printFloat, printYear } from './numbers';
import type { Print } from './printed';

/** How a column's values stand in a row image: in `width` bytes, or after their length in `prefix` bytes. */
export interface Format {
  readonly width: number;
  readonly prefix: number;
  /** Absent where no value can be printed. */
  readonly print: Print | undefined;
}

const INTEGER_BYTES = { [Types.TINY]: 1, [Types.SHORT]: 2, [Types.INT24]: 3, [Types.LONG]: 4, [Types.LONGLONG]: 8 };
const BINARY_COLLATION = 63;
const COMMA = 0x2c;

/** The log lacks the members of an ENUM or a SET, which `column` has. Gives nothing for a type that is not known. */
export function formatOf(mapped: MappedColumn, column: Pick<Column, 'native'>, charsets: Charsets): Format | undefined {
  const { type, size, scale, collation } = mapped;
  const fixed = (width: number, print?: Print): Format => ({ width, prefix: 0, print });
  const counted = (prefix: number, print?: Print): Format => ({ width: 0, prefix, print });
  const fraction = Math.ceil(size / 2);
  switch (type) {
    case Types.NEWDECIMAL:
      return fixed(decimalBytes(size, scale), decimalPrint(size, scale));
    case Types.FLOAT:
    case Types.DOUBLE:
      return fixed(size, printFloat);
    case Types.BIT:
      return fixed(scale + Math.sign(size), printBits);
    case Types.YEAR:
      return fixed(1, printYear);
    case Types.DATE:
      return fixed(3, printDate);
    case LOG_TYPES.time:
      return fixed(3 + fraction, printTime);
    case LOG_TYPES.datetime:
      return fixed(5 + fraction, printDatetime);
    case LOG_TYPES.timestamp:
      return fixed(4 + fraction, printTimestamp);
    case Types.ENUM:
    case Types.SET:
      return fixed(size, memberPrint(type === Types.SET, column));
    case Types.STRING:
      return counted(
        size > 255 ? 2 : 1,
        collation === BINARY_COLLATION ? paddedPrint(size) : charsets.printOf(collation),
      );
    case Types.VARCHAR:
      return counted(size > 255 ? 2 : 1, charsets.printOf(collation));
    case Types.BLOB:
      return counted(size, charsets.printOf(collation));
    case Types.GEOMETRY:
    case LOG_TYPES.vector:
      return counted(size, printAsItIs);
    case Types.JSON:
      return counted(size, printJson);
    default: {
      const width = INTEGER_BYTES[type];
      return width ? fixed(width, integerPrint(/\bunsigned\b/.test(spellingOf(column).rest))) : undefined;
    }
  }
}

/** The log drops the zeros at the end of a BINARY. */
function paddedPrint(size: number): Print {
  return (from, length, to) => {
    to.copy(from, length).ascii('\0'.repeat(size - length));
    return true;
  };
}

/** An ENUM counts its members from 1, and a SET has a bit for each. */
function memberPrint(isSet: boolean, column: Pick<Column, 'native'>): Print | undefined {
  if (!/ collate (?!binary$)/.test(spellingOf(column).rest)) {
    return undefined;
  }
  // The catalog has a question mark for what it cannot spell, such as an emoji.
  const members = membersOf(column).map((text) => (text.includes('?') ? undefined : bytesAt(Buffer.from(text))));
  const printMember = (index: number, to: Parameters<Print>[2]): boolean => {
    const member = members[index];
    if (member) {
      member.at = 0;
      to.copy(member, member.buffer.length);
    }
    return member !== undefined;
  };
  return ({ buffer, at }, length, to) => {
    if (!isSet) {
      const number = buffer.readUIntLE(at, length);
      return number === 0 || printMember(number - 1, to);
    }
    const start = to.bytes.at;
    for (let bit = 0; bit < 8 * length; bit++) {
      const isIn = ((buffer[at + (bit >> 3)] as number) >> (bit & 7)) & 1;
      if (isIn && !printMember(bit, to.bytes.at > start ? to.byte(COMMA) : to)) {
        return false;
      }
    }
    return true;
  };
}
