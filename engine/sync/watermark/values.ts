import { DateTime } from 'luxon';
import { isNumber, type LogicalType } from '../../../connectors/columns';
import type { Bound, Interval } from '../../../connectors/contract';
import { HOUR_MILLIS } from '../../../definitions/duration';

// Arithmetic on a cursor's values, which are canonical text. None passes through a double or loses a digit.

const TIME = /^(\d{4,})-(\d\d)-(\d\d)(?: (\d\d):(\d\d):(\d\d)(?:\.(\d{1,9}))?)?(?:\+00)?( BC)?$/;
const TYPED_TIME =
  /^(\d{4})[-/.]?(\d\d?)[-/.]?(\d\d?)(?:[T ](\d\d?)(?::(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)?)?)? *(Z|UTC|[+-]\d\d(?::?\d\d)?)?$/i;
const NANOS_PER_MILLI = 1_000_000n;
/** More digits after the point than any database has. */
const SCALE = 1000;
const BEYOND = 10n ** BigInt(3 * SCALE);

/** No clock on earth is further behind UTC. */
const MOST_BEHIND_MILLIS = 12 * HOUR_MILLIS;

export function isTime(type: LogicalType): boolean {
  return type.kind === 'date' || type.kind === 'timestamp';
}

export function isZoned(type: LogicalType): boolean {
  return type.kind === 'timestamp' && type.zoned;
}

/** Columns of one family share a cursor's values. Nothing means that the column cannot be a cursor. */
export function familyOf(type: LogicalType): string | undefined {
  if (isNumber(type)) {
    return type.kind === 'float' ? undefined : 'a number';
  }
  const timestamp = isZoned(type) ? 'an instant' : 'a timestamp without a zone';
  return { date: 'a date', timestamp, binary: 'a row version' }[type.kind as string];
}

export function compareValues(one: string, other: string): number {
  const [first, second] = [ordinalOf(one), ordinalOf(other)];
  return first === second ? 0 : first < second ? -1 : 1;
}

function ordinalOf(text: string): bigint {
  const time = TIME.exec(text);
  if (time) {
    return BigInt(millisOfTime(time)) * NANOS_PER_MILLI + BigInt((time[7] ?? '').padEnd(9, '0'));
  }
  if (text.startsWith('\\x')) {
    return BigInt(`0${text.slice(1)}`);
  }
  if (/infinity|nan/i.test(text)) {
    return text.startsWith('-') ? -BEYOND : BEYOND;
  }
  const [whole = '', fraction = ''] = text.split('.');
  return BigInt(whole + fraction.padEnd(SCALE, '0'));
}

/** Of the whole seconds. A zero date comes before all others. */
function millisOfTime([, year, month, day, hour, minute, second, , era]: RegExpExecArray): number {
  const time = new Date(0);
  time.setUTCFullYear(Math.min(era ? 1 - Number(year) : Number(year), 275_000), Number(month) - 1, Number(day));
  return time.setUTCHours(Number(hour ?? 0), Number(minute ?? 0), Number(second ?? 0));
}

/** A time less so many milliseconds, or a number less so much. The result may be lower still. */
export function lessBy(text: string, amount: number, type: LogicalType): string {
  const time = TIME.exec(text);
  if (amount === 0 || (!time && !/^-?\d/.test(text))) {
    return text;
  }
  if (time) {
    return timeAt(Math.floor((millisOfTime(time) - amount) / 1000) * 1000, type);
  }
  return String(BigInt(text.split('.')[0] ?? '') - BigInt(amount) - (text.includes('.') ? 1n : 0n));
}

/** The wall clock of UTC at an instant, to the second. */
function timeAt(millis: number, type: LogicalType): string {
  return printTime(DateTime.fromMillis(millis, { zone: 'utc' }), '', type);
}

function printTime(time: DateTime, fraction: string, type: LogicalType): string {
  const digits = fraction.replace(/0+$/, '');
  const clock = ` ${time.toFormat('HH:mm:ss')}${digits && `.${digits}`}${isZoned(type) ? '+00' : ''}`;
  return time.toFormat('yyyy-MM-dd') + (type.kind === 'date' ? '' : clock);
}

/** The least that a clock in any zone shows at an instant, even where the column rounds it. */
export function earliestAt(millis: number, type: LogicalType): string {
  return timeAt(millis - (isZoned(type) ? 0 : MOST_BEHIND_MILLIS) - 1000, type);
}

/** The value of a column at a time, whose own zone counts where the column has none. */
export function valueAt(time: DateTime, type: LogicalType): string {
  return timeAt(time.toMillis() + (isZoned(type) ? 0 : time.offset * 60_000), type);
}

/** The value that a person has typed, or nothing where it is none of this type. A time without a zone is in `zone`. */
export function parseValue(typed: string, type: LogicalType, zone: string): string | undefined {
  const text = typed.trim();
  if (type.kind === 'binary') {
    const [, digits] = /^(?:0x|\\x)([0-9a-f]{1,16})$/i.exec(text) ?? [];
    return digits && `\\x${digits.toLowerCase().padStart(16, '0')}`;
  }
  if (!isTime(type)) {
    return (type.kind === 'integer' ? /^-?\d{1,20}$/ : /^-?\d{1,65}(?:\.\d{1,65})?$/).test(text) ? text : undefined;
  }
  const [whole, ...parts] = TYPED_TIME.exec(text) ?? [];
  const [year, month, day, hour, minute, second] = parts.slice(0, 6).map((part) => Number(part ?? 0));
  const [fraction = '', offset] = parts.slice(6);
  const own = offset?.replace(/^(?:Z|UTC)$/i, '').replace(/^(...)(\d\d)$/, '$1:$2');
  const time = DateTime.fromObject(
    { year, month, day, hour, minute, second },
    { zone: own === undefined ? (isZoned(type) ? zone : 'utc') : `UTC${own}`, locale: 'en-US' },
  );
  const fits = type.kind === 'date' ? parts[3] === undefined && !offset : isZoned(type) || !offset;
  return whole && time.isValid && fits ? printTime(time.toUTC(), fraction, type) : undefined;
}

export function exampleOf(type: LogicalType): string {
  const times = { date: '2025-06-30', timestamp: `2025-06-30 14:00:00${isZoned(type) ? '+08' : ''}` };
  return { ...times, binary: '0x00000000000007d1' }[type.kind as string] ?? '1000';
}

/** The bound on the other side of which lies all that this one leaves out. */
export function opposite({ value, inclusive }: Bound): Bound {
  return { value, inclusive: !inclusive };
}

/** Of two lower bounds, the one that leaves more out, or else the second. */
export function higher(one: Bound | undefined, other: Bound | undefined): Bound | undefined {
  const order =
    one && other
      ? compareValues(one.value, other.value) || Number(other.inclusive) - Number(one.inclusive)
      : one
        ? 1
        : -1;
  return order > 0 ? one : other;
}

export function holdsAny({ from, to }: Interval): boolean {
  const order = from && to ? compareValues(from.value, to.value) : -1;
  return order < 0 || (order === 0 && from?.inclusive === true && to?.inclusive === true);
}
