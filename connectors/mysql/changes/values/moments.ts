import { bigEndian, littleEndian, type Print, type Printed } from './printed';

// TIME, DATETIME and TIMESTAMP end in one byte for each two digits of their fraction. Zeros at the end of a raw value
// mean nothing, so each fraction is printed with as many digits as its bytes hold.

const [SPACE, MINUS, POINT, COLON] = [0x20, 0x2d, 0x2e, 0x3a];
const DAY_SECONDS = 86_400;
/** The bits of a time of day, below those of a date. */
const CLOCK = 2 ** 17;

export const printDate: Print = ({ buffer, at }, length, to) => {
  const date = littleEndian(buffer, at, length);
  printDay(date >> 9, (date >> 5) & 15, date & 31, to);
  return true;
};

export const printDatetime: Print = ({ buffer, at }, length, to) => {
  printPackedDatetime(bigEndian(buffer, at, 5) - 2 ** 39, to);
  return printFraction(bigEndian(buffer, at + 5, length - 5), length - 5, to);
};

/** With its fraction, a TIME is one signed number. */
export const printTime: Print = ({ buffer, at }, length, to) => {
  const second = 256 ** (length - 3);
  const value = bigEndian(buffer, at, length) - 2 ** 23 * second;
  printPackedClock(Math.floor(Math.abs(value) / second), value < 0 ? to.byte(MINUS) : to);
  return printFraction(Math.abs(value) % second, length - 3, to);
};

const lastDay = new Date(0);

export const printTimestamp: Print = ({ buffer, at }, length, to) => {
  const seconds = bigEndian(buffer, at, 4);
  const clock = seconds % DAY_SECONDS;
  if (lastDay.getTime() !== (seconds - clock) * 1000) {
    lastDay.setTime((seconds - clock) * 1000);
  }
  if (seconds === 0) {
    printDay(0, 0, 0, to);
  } else {
    printDay(lastDay.getUTCFullYear(), lastDay.getUTCMonth() + 1, lastDay.getUTCDate(), to);
  }
  printClock((clock / 3600) | 0, ((clock / 60) | 0) % 60, clock % 60, to.byte(SPACE));
  return printFraction(bigEndian(buffer, at + 4, length - 4), length - 4, to);
};

export function printPackedDate(packed: number, to: Printed): void {
  const date = Math.floor(packed / CLOCK);
  const months = date >> 5;
  printDay((months / 13) | 0, months % 13, date & 31, to);
}

export function printPackedDatetime(packed: number, to: Printed): void {
  printPackedDate(packed, to);
  printPackedClock(packed % CLOCK, to.byte(SPACE));
}

export function printPackedClock(packed: number, to: Printed): void {
  printClock(packed >> 12, (packed >> 6) & 63, packed & 63, to);
}

export function printFraction(value: number, bytes: number, to: Printed): true {
  if (bytes > 0) {
    to.byte(POINT).digits(value, 2 * bytes);
  }
  return true;
}

function printDay(year: number, month: number, day: number, to: Printed): void {
  to.digits(year, 4).pair(MINUS, month).pair(MINUS, day);
}

function printClock(hours: number, minutes: number, seconds: number, to: Printed): void {
  to.digits(hours, 2).pair(COLON, minutes).pair(COLON, seconds);
}
