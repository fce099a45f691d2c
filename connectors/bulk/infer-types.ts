import { type LogicalType, VACANT } from '../columns';
import { groupedPattern } from './number-spelling';
import { ANY_TEXT, BOOLEAN_WORDS, type PlainValue, plainNumber, plainValue } from './plain-text';
import { matches, type Spelling, using } from './spelling';
import type { Spool } from './spool';
import { literal, MAX_DECIMAL_DIGITS } from './sql';
import {
  hasOffset,
  ISO_DATE,
  ISO_INSTANT,
  ISO_LOCAL_TIMESTAMP,
  mayBeTimestamp,
  normalTimestamp,
  readsIso,
} from './time-spelling';

export type { Spelling } from './spelling';

/** What the values of one column have shown. It survives JSON. */
export interface TypeEvidence {
  /** A bit for each reading that fits every value. All are set until a value is seen. */
  readonly readings: number;
  /** The most digits before and after the decimal separator. */
  readonly integerDigits: number;
  readonly scale: number;
}

const BOOLEAN = 1;
const INTEGER = 2;
const DECIMAL = 4;
const NUMERIC = 8;
const DATE = 16;
const TIMESTAMP = 32;
const INSTANT = 64;
const ANY_NUMBER = INTEGER | DECIMAL | NUMERIC;
const ANY_MOMENT = DATE | TIMESTAMP | INSTANT;
const UNSEEN = 127;

/** The most digits of a decimal that DuckDB and Parquet keep in 64 bits. */
const SHORT_DECIMAL_DIGITS = 18;

const SAMPLE_ROWS = 2000;

const NO_EVIDENCE: TypeEvidence = { readings: UNSEEN, integerDigits: 0, scale: 0 };

/**
 * Looks at every value of a query whose columns `c0`, `c1`, … are text, in one pass. The first rows are read once
 * before that, and the columns that they show to be text are spared.
 */
export async function observeTypes(
  spool: Spool,
  query: string,
  columnCount: number,
  spelling: Spelling,
): Promise<TypeEvidence[]> {
  const indexes = Array.from({ length: columnCount }, (_, index) => index);
  const first = await observeColumns(spool, `SELECT * FROM (${query}) LIMIT ${SAMPLE_ROWS}`, indexes, spelling);
  const open = indexes.filter((index) => first.get(index)?.readings !== 0);
  const all = await observeColumns(spool, query, open, spelling);
  return indexes.map((index) => all.get(index) ?? first.get(index) ?? NO_EVIDENCE);
}

export function mergeEvidence(a: TypeEvidence, b: TypeEvidence): TypeEvidence {
  return {
    readings: a.readings & b.readings,
    integerDigits: Math.max(a.integerDigits, b.integerDigits),
    scale: Math.max(a.scale, b.scale),
  };
}

/** The type that holds every observed value unchanged. */
export function inferredType({ readings, integerDigits, scale }: TypeEvidence): LogicalType {
  if (readings === UNSEEN || readings === ANY_MOMENT || readings === 0) {
    return readings === UNSEEN ? VACANT : { kind: 'text' };
  }
  if (readings & BOOLEAN) {
    return { kind: 'boolean' };
  }
  if (readings & DATE) {
    return { kind: 'date' };
  }
  if (readings & (TIMESTAMP | INSTANT)) {
    return { kind: 'timestamp', precision: 6, zoned: (readings & INSTANT) !== 0 };
  }
  if (readings & INTEGER) {
    return { kind: 'integer', bits: 64 };
  }
  const precision = [SHORT_DECIMAL_DIGITS, MAX_DECIMAL_DIGITS].find((digits) => integerDigits + scale <= digits);
  return readings & DECIMAL && precision ? { kind: 'numeric', fits: { precision, scale } } : { kind: 'numeric' };
}

/** Values that would leave this evidence as it is, in the usual spelling. Nothing stands for NULL alone. */
export function expectedValue(evidence: TypeEvidence): PlainValue | undefined {
  const { readings, integerDigits, scale } = evidence;
  switch (readings) {
    case 0:
      return ANY_TEXT;
    case BOOLEAN:
      return { pattern: BOOLEAN_WORDS };
    case ANY_NUMBER:
      return plainNumber(Math.min(integerDigits, SHORT_DECIMAL_DIGITS), 0);
    case DECIMAL | NUMERIC:
    case NUMERIC:
      return plainNumber(integerDigits, scale);
    case DATE:
    case TIMESTAMP:
    case INSTANT:
      return plainValue(inferredType(evidence));
    default:
      return undefined;
  }
}

async function observeColumns(
  spool: Spool,
  query: string,
  indexes: readonly number[],
  spelling: Spelling,
): Promise<Map<number, TypeEvidence>> {
  if (indexes.length === 0) {
    return new Map();
  }
  // With all values in one column the long expression is planned once, however wide the file is.
  const cells = `SELECT unnest([${indexes.join(', ')}]) AS place,
    unnest([${indexes.map((index) => `c${index}`).join(', ')}]::VARCHAR[]) AS cell FROM (${query})`;
  const point = `strpos(cell, ${literal(spelling.decimalSeparator ?? '.')})`;
  const rows = await spool.query(`
    SELECT
      place,
      bit_and(${readingsOf('cell', spelling)}),
      max(if(point = 0, strlen(cell), point - 1) - starts_with(cell, '-')::INTEGER),
      max(if(point = 0, 0, strlen(cell) - point))
    FROM (SELECT *, ${point} AS point FROM (${cells})) GROUP BY place`);
  return new Map(
    rows.map(([place, readings, integerDigits, scale]) => [
      Number(place),
      { readings: Number(readings), integerDigits: Number(integerDigits ?? 0), scale: Number(scale ?? 0) },
    ]),
  );
}

function readingsOf(text: string, spelling: Spelling): string {
  const point = spelling.decimalSeparator === ',' ? ',' : String.raw`\.`;
  const whole = String.raw`-?(?:0|[1-9]\d*)`;
  const grouped = spelling.decimalSeparator ? `|${groupedPattern(spelling).replace('[+-]', '-')}` : '';
  const decimal = String.raw`${whole}(?:${point}\d+)?${grouped}`;
  // A bare 12E3 is as likely to be a code as a number.
  const scientific = String.raw`${whole}(?:${point}\d+[eE][+-]?|[eE][+-])\d{1,3}`;
  const formats = [spelling.dateFormat, spelling.timestampFormat].filter((format) => format !== undefined);
  const moment = momentReadings(text, spelling);
  const digitsAsMoment = formats.some((format) => /^[A-Za-z]+$/.test(format)) ? ` | ${moment}` : '';
  const iso = `
    WHEN ${matches(text, ISO_DATE)} THEN if(try_cast(${text} AS DATE) IS NULL, 0, ${DATE})
    WHEN ${matches(text, ISO_LOCAL_TIMESTAMP)} THEN if(try_cast(${text} AS TIMESTAMP) IS NULL, 0, ${TIMESTAMP})
    WHEN ${matches(text, ISO_INSTANT)} THEN if(try_cast(${text} AS TIMESTAMP) IS NULL, 0, ${INSTANT})`;
  return `CASE
    WHEN ${text} IS NULL THEN ${UNSEEN}
    WHEN ${matches(text, decimal)} THEN CASE
      WHEN ${matches(text, String.raw`0|-?[1-9]\d{0,17}`)} THEN ${ANY_NUMBER}
      WHEN ${text} = '-0' THEN 0
      WHEN strlen(${text}) > 18 AND try_cast(${text} AS BIGINT)::VARCHAR = ${text} THEN ${ANY_NUMBER}
      ELSE ${DECIMAL | NUMERIC}
    END${digitsAsMoment}
    ${readsIso(spelling) ? iso : ''}
    WHEN ${matches(text, '(?i)true|false')} THEN ${BOOLEAN}
    WHEN ${matches(text, scientific)} THEN ${NUMERIC}
    WHEN ${mayBeTimestamp(text, spelling)} THEN ${moment}
    ELSE 0
  END`;
}

/** A seventh digit after the second keeps the column as text: the type that holds it ends with the year 2262. */
function momentReadings(text: string, spelling: Spelling): string {
  return using(
    normalTimestamp(text, spelling),
    (normal) => `CASE
      WHEN try_cast(${normal} AS TIMESTAMP) IS NULL OR regexp_matches(${normal}, '\\.\\d{6}0*[1-9]') THEN 0
      WHEN ends_with(${normal}, 'infinity') THEN ${ANY_MOMENT}
      WHEN ${hasOffset(normal)} THEN ${INSTANT}
      WHEN contains(${normal}, ':') THEN ${TIMESTAMP}
      ELSE ${DATE}
    END`,
  );
}
