import { duckdbReadingFormat } from './date-format';
import { groups, matches, rewritten, type Spelling, trimmed, using } from './spelling';
import { literal } from './sql';

const OFFSET = String.raw`[+-](?:0\d|1[0-5])(?::[0-5]\d(?::[0-5]\d)?|[0-5]\d)?`;
const CLOCK = String.raw`(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?\s*(?i:([ap])\.?m\.?)?\s*((?i:Z|UTC|GMT)|${OFFSET})?`;
const YEAR_FIRST = String.raw`(\d{4}|[1-9]\d{4,6})\s*[-/.年]\s*(\d\d?)\s*[-/.月]\s*(\d\d?)\s*日?`;
const YEAR_LAST = String.raw`(\d\d?)[-/.](\d\d?)[-/.](\d{4})`;
const NAMED_MONTHS = ['%d %b %Y', '%d %B %Y', '%b %d %Y', '%B %d %Y'];

/** The usual spellings, which DuckDB reads as they are. It would take the year 0000 as 1 BC. */
export const ISO_DATE = String.raw`[1-9]\d{3}(?:-\d\d?-|/\d\d?/)\d\d?`;
export const ISO_LOCAL_TIMESTAMP = String.raw`${ISO_DATE}[ T]\d\d?:\d\d(?::\d\d(?:\.\d{1,6})?)?`;
export const ISO_INSTANT = String.raw`${ISO_DATE}[ T]\d\d?:\d\d:\d\d(?:\.\d{1,6})?(?:Z|${OFFSET})`;

/** Whether 2024-01-02 is the second of January, as it is unless a format puts the day between year and month. */
export function readsIso({ dateFormat, timestampFormat }: Spelling): boolean {
  return ![dateFormat, timestampFormat].some((format) => /^[yYu]+[^M]*[dD].*M/.test(format ?? ''));
}

/** A cheap test that every text passes which `normalTimestamp` can read. */
export function mayBeTimestamp(text: string, { dateFormat, timestampFormat }: Spelling): string {
  const month = 'jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec';
  const start = String.raw`^\W*(?:\d+(?:[-\s,./年]|$|T\d)|(?:${month})[a-z]*\W+\d)`;
  const pattern = dateFormat || timestampFormat ? String.raw`\d` : start;
  return `regexp_matches(${text}, ${literal(String.raw`(?i)${pattern}|^\W*infinity`)})`;
}

/** Whether a text from `normalTimestamp` or `normalTime` has an offset. */
export function hasOffset(normal: string): string {
  return `regexp_matches(${normal}, ':.*[-+Z]')`;
}

/** DuckDB wants the era after the date, and silently drops a ` BC` at the end of a timestamp. */
export function duckdbEra(canonical: string): string {
  return `if(ends_with(${canonical}, ' BC'), ${rewritten(canonical, String.raw`^(\S+)(.*) BC$`, String.raw`\1 (BC)\2`)}, ${canonical})`;
}

/** A time of day as people type it, as `H:mm:ss[.fraction][offset]`. Else NULL. A cast checks the fields' ranges. */
export function normalTime(text: string): string {
  return using(groups(text, CLOCK, ['h', 'm', 's', 'fraction', 'half', 'zone']), (clock) => {
    const hour = `try_cast(${clock}.h AS INTEGER)`;
    return `CASE
        WHEN ${clock}.half = '' THEN ${hour}
        WHEN ${hour} BETWEEN 1 AND 12 THEN ${hour} % 12 + if(lower(${clock}.half) = 'p', 12, 0)
      END || ':' || ${clock}.m || ':' || lpad(${clock}.s, 2, '0') || rtrim('.' || ${clock}.fraction, '.')
      || ${rewritten(`${clock}.zone`, '^[A-Za-z]+', '+00')}`;
  });
}

/**
 * A date or timestamp as people type it, as `yyyy-M-d[ (BC)][ H:mm:ss[.fraction][offset]]` or `[-]infinity`. NULL
 * where it is neither, or has two meanings. A cast checks the fields' ranges.
 */
export function normalTimestamp(text: string, spelling: Spelling): string {
  const split = String.raw`(.*?)(?:(?:[Tt]|,?\s+|日)(\d\d?:\d\d.*?))?( BC)?`;
  return using(trimmed(text), (whole) => {
    const byParts = using(
      groups(whole, split, ['day', 'clock', 'era']),
      (parts) => `${normalDate(`${parts}.day`, spelling)} || if(${parts}.era = '', '', ' (BC)')
        || if(${parts}.clock = '', '', ' ' || ${normalTime(`${parts}.clock`)})`,
    );
    const formatted = [spelling.timestampFormat, spelling.dateFormat]
      .filter((format) => format !== undefined)
      .map(duckdbReadingFormat)
      .map((format) => `${parsed(whole, [format])}${/%-?[HI]/.test(format) ? '' : '::DATE'}::VARCHAR`);
    return `CASE
      WHEN ${matches(whole, '(?i)-?infinity')} THEN lower(${whole})
      ELSE coalesce(${[...formatted, byParts].join(', ')})
    END`;
  });
}

function normalDate(text: string, spelling: Spelling): string {
  const { dateFormat, timestampFormat } = spelling;
  const readings = dateFormat ? [`${parsed(text, [duckdbReadingFormat(dateFormat)])}::DATE::VARCHAR`] : [];
  if (readsIso(spelling)) {
    const ordered = String.raw`\1-\2-\3`;
    const spaced = `regexp_replace(${text}, '[-\\s,./]+', ' ', 'g')`;
    readings.push(`CASE
      WHEN starts_with(${text}, '0000') THEN NULL
      WHEN ${matches(text, YEAR_FIRST)} THEN ${rewritten(text, `^${YEAR_FIRST}$`, ordered)}
      WHEN ${matches(text, String.raw`\d{8}`)} THEN ${dateFormat ? 'NULL' : rewritten(text, '(....)(..)(..)', ordered)}
      WHEN ${matches(text, YEAR_LAST)} THEN ${dateFormat || timestampFormat ? 'NULL' : unambiguousDate(text)}
      ELSE ${parsed(spaced, NAMED_MONTHS)}::DATE::VARCHAR
    END`);
  }
  return `coalesce(${[...readings, 'NULL::VARCHAR'].join(', ')})`;
}

function unambiguousDate(text: string): string {
  return using(groups(text, YEAR_LAST, ['one', 'two', 'year']), (date) => {
    const [one, two] = [`${date}.one::INTEGER`, `${date}.two::INTEGER`];
    return `CASE WHEN (${one} = ${two} OR greatest(${one}, ${two}) > 12) AND ${date}.year >= '1000'
      THEN ${date}.year || '-' || least(${one}, ${two}) || '-' || greatest(${one}, ${two}) END`;
  });
}

/** `strptime` reads 24 as the year 24 where the format asks for four digits, and `epoch` as 1970. */
function parsed(text: string, formats: readonly string[]): string {
  const hasDigits = matches(text, String.raw`\D*(?:\d\D*){${Math.min(...formats.map(fewestDigits))},}`);
  return using(
    `try(try_strptime(${text}, [${formats.map(literal).join(', ')}]))`,
    (moment) => `CASE WHEN ${hasDigits}
      AND (year(${moment}) >= 1000 OR contains(${text}, lpad(year(${moment})::VARCHAR, 4, '0'))) THEN ${moment} END`,
  );
}

/** Fields with nothing between them need all their digits: `strptime` would take 202411 for the first of January. */
function fewestDigits(format: string): number {
  const adjoining = format.match(/(%[YymdHIMS]){2,}/g)?.join('') ?? '';
  return Math.max(1, adjoining.replace('%Y', 'yyyy').length);
}
