import { DateTime } from 'luxon';
import { NUMBER_PATTERN } from '../../connectors/bulk/number-spelling';
import { literal, MAX_DECIMAL_DIGITS } from '../../connectors/bulk/sql';
import type { LogicalType } from '../../connectors/columns';
import { FALSE_PATTERN, TRUE_PATTERN, UUID_PATTERN } from '../values/parse-text';
import { BIGINT, BOOLEAN, type Operand, TEXT } from './term';

/** The kinds of value that can be compared with each other. */
export type Family = 'boolean' | 'number' | 'date' | 'time' | 'uuid' | 'text';

const whole = (pattern: string): RegExp => new RegExp(`^(?:${pattern})$`, 'i');

const NUMBER = whole(NUMBER_PATTERN);
const TRUE = whole(TRUE_PATTERN);
const FALSE = whole(FALSE_PATTERN);
const UUID = whole(UUID_PATTERN);
const DAY = /^(?:(\d{4})[-/.](\d\d?)[-/.](\d\d?)|(\d{4})(\d\d)(\d\d))(?:(?:T| +)(.+))?$/;
const CLOCK = /^(?:[01]?\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d+)?)? *(Z|UTC|[+-]\d\d(?::?\d\d)?)?$/;

export function familyOf({ kind }: LogicalType): Family {
  switch (kind) {
    case 'integer':
    case 'decimal':
    case 'numeric':
    case 'float':
      return 'number';
    case 'date':
    case 'timestamp':
      return 'date';
    case 'boolean':
    case 'time':
    case 'uuid':
      return kind;
    default:
      return 'text';
  }
}

/** A literal as a value of this family, or nothing where its text spells none. */
export function literalAs(text: string, family: Family, position: number): Operand | undefined {
  const reading = family === 'text' ? loose(text, TEXT) : READERS[family](text.trim());
  return reading && { ...reading, constant: true, position, literal: text };
}

type Reading = Pick<Operand, 'sql' | 'type' | 'form'>;

const READERS: Record<Exclude<Family, 'text'>, (text: string) => Reading | undefined> = {
  boolean: (text) =>
    TRUE.test(text) || FALSE.test(text) ? { sql: String(TRUE.test(text)), type: BOOLEAN, form: 'typed' } : undefined,
  number: readNumber,
  date: readMoment,
  time: (text) => (CLOCK.test(text) ? loose(text, { kind: 'time', precision: 6 }) : undefined),
  uuid: (text) => (UUID.test(text) ? loose(text, { kind: 'uuid' }) : undefined),
};

function loose(text: string, type: LogicalType): Reading {
  return { sql: literal(text), type, form: 'loose' };
}

function readNumber(text: string): Reading | undefined {
  if (!NUMBER.test(text)) {
    return undefined;
  }
  const [plain, sign, digits = '', fraction = ''] = /^\+?(-?)0*(\d*)\.?(\d*)$/.exec(text) ?? [];
  if (plain === undefined) {
    return loose(text, { kind: 'numeric' });
  }
  const canonical = `${sign}${digits || '0'}${fraction && '.'}${fraction}`;
  const precision = Math.max(digits.length, 1) + fraction.length;
  if (fraction === '' && BigInt.asIntN(64, BigInt(canonical)) === BigInt(canonical)) {
    return { sql: `'${canonical}'::BIGINT`, type: BIGINT, form: 'typed' };
  }
  if (precision > MAX_DECIMAL_DIGITS) {
    return { sql: literal(canonical), type: { kind: 'numeric' }, form: 'text' };
  }
  const scale = fraction.length;
  return {
    sql: `'${canonical}'::DECIMAL(${precision},${scale})`,
    type: { kind: 'decimal', precision, scale },
    form: 'typed',
  };
}

function readMoment(text: string): Reading | undefined {
  if (/^-?infinity$/i.test(text)) {
    return loose(text, { kind: 'date' });
  }
  const match = DAY.exec(text);
  const [year = 0, month = 0, day = 0] = (match?.slice(1, 7) ?? []).filter((part) => part !== undefined).map(Number);
  const date = year > 0 ? DateTime.utc(year, month, day).toISODate() : null;
  if (date === null) {
    return undefined;
  }
  if (match?.[7] === undefined) {
    return { sql: `DATE '${date}'`, type: { kind: 'date' }, form: 'typed' };
  }
  const clock = CLOCK.exec(match[7]);
  return clock ? loose(text, { kind: 'timestamp', precision: 6, zoned: clock[1] !== undefined }) : undefined;
}
