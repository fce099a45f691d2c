import { bigEndian, littleEndian, type Print, type Printed } from './printed';

const [MINUS, POINT] = [0x2d, 0x2e];
const GROUP_DIGITS = 9;
const GROUP = 10 ** GROUP_DIGITS;
/** By the number of digits in a group of a decimal. */
const GROUP_BYTES = [0, 1, 1, 2, 2, 3, 3, 4, 4, 4];

export function integerPrint(isUnsigned: boolean): Print {
  return ({ buffer, view, at }, length, to) => {
    if (length < 8) {
      const value = littleEndian(buffer, at, length);
      const isNegative = !isUnsigned && (buffer[at + length - 1] as number) >= 0x80;
      return printWhole(isNegative ? value - 256 ** length : value, to);
    }
    const high = isUnsigned ? view.getUint32(at + 4, true) : view.getInt32(at + 4, true);
    if (Math.abs(high) < 2 ** 20) {
      return printWhole(high * 2 ** 32 + view.getUint32(at, true), to);
    }
    to.ascii(String(isUnsigned ? view.getBigUint64(at, true) : view.getBigInt64(at, true)));
    return true;
  };
}

export const printBits: Print = ({ buffer, at }, length, to) => {
  if (length <= 6) {
    return printWhole(bigEndian(buffer, at, length), to);
  }
  to.ascii(String(BigInt(`0x${buffer.toString('hex', at, at + length)}`)));
  return true;
};

export const printYear: Print = ({ buffer, at }, _length, to) => {
  const year = buffer[at] as number;
  return printWhole(year === 0 ? 0 : 1900 + year, to);
};

export const printFloat: Print = ({ view, at }, length, to) => {
  const value = length === 4 ? view.getFloat32(at, true) : view.getFloat64(at, true);
  to.ascii(Object.is(value, -0) ? '-0' : String(value));
  return true;
};

export function decimalBytes(precision: number, scale: number): number {
  return [...groupsOf(precision - scale), ...groupsOf(scale)].reduce((sum, digits) => sum + bytesOf(digits), 0);
}

/** A decimal is groups of up to nine digits. Its first bit is set unless it is negative, which inverts every bit. */
export function decimalPrint(precision: number, scale: number): Print {
  const whole = groupsOf(precision - scale).reverse();
  const groups = [...whole, ...groupsOf(scale)];
  return ({ buffer, at }, _length, to) => {
    const inverse = (buffer[at] as number) < 0x80 ? 0xff : 0;
    if (inverse) {
      to.byte(MINUS);
    }
    let place = at;
    let hasBegun = false;
    for (let index = 0; index < groups.length; index++) {
      const digits = groups[index] as number;
      let value = 0;
      for (const end = place + bytesOf(digits); place < end; place++) {
        value = (value << 8) | ((buffer[place] as number) ^ inverse ^ (place === at ? 0x80 : 0));
      }
      if (index === whole.length) {
        (hasBegun ? to : to.digits(0)).byte(POINT);
        hasBegun = true;
      }
      if (hasBegun || value > 0) {
        to.digits(value, hasBegun ? digits : 1);
        hasBegun = true;
      }
    }
    if (!hasBegun) {
      to.digits(0);
    }
    return true;
  };
}

/** From the point outwards. */
function groupsOf(digits: number): number[] {
  const length = Math.ceil(digits / GROUP_DIGITS);
  return Array.from({ length }, (_, index) => Math.min(GROUP_DIGITS, digits - index * GROUP_DIGITS));
}

function bytesOf(digits: number): number {
  return GROUP_BYTES[digits] as number;
}

function printWhole(value: number, to: Printed): true {
  const size = Math.abs(value);
  if (value < 0) {
    to.byte(MINUS);
  }
  if (size < GROUP) {
    to.digits(size);
  } else {
    const low = size % GROUP;
    to.digits((size - low) / GROUP).digits(low, GROUP_DIGITS);
  }
  return true;
}
