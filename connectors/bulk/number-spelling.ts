import { matches, type Spelling, trimmed, using } from './spelling';

/** A finite number with a decimal point and no grouping. It means the same to DuckDB and to JavaScript. */
export const NUMBER_PATTERN = String.raw`[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,4})?`;

const OTHER_GROUP_MARKS = " '\u2019\u00a0\u202f";

/** A cheap test that every text passes which `normalNumber` can read. */
export function mayBeNumber(text: string): string {
  return matches(text, String.raw`[^A-Za-z]*\d[^A-Za-z]*(?:[eE][^A-Za-z]+)?|(?i)\W*(?:nan|inf|infinity)\W*`);
}

/** The pattern of numbers whose thousands are set apart, as far as they have one meaning in this spelling. */
export function groupedPattern({ decimalSeparator }: Spelling): string {
  const lead = String.raw`[+-]?[1-9]\d{0,2}`;
  if (decimalSeparator === ',') {
    return String.raw`${lead}(?:[.${OTHER_GROUP_MARKS}]\d{3})+(?:,\d+)?`;
  }
  if (decimalSeparator === '.') {
    return String.raw`${lead}(?:[,${OTHER_GROUP_MARKS}]\d{3})+(?:\.\d+)?`;
  }
  return String.raw`${lead}(?:(?:,\d{3})+\.\d+|(?:,\d{3}){2,}|(?:[${OTHER_GROUP_MARKS}]\d{3})+(?:\.\d+)?)`;
}

/** A number as people type it, as text that fits `NUMBER_PATTERN` or is `NaN`, `Infinity` or `-Infinity`. Else NULL. */
export function normalNumber(text: string, spelling: Spelling): string {
  const comma = spelling.decimalSeparator === ',';
  const pointed = (number: string): string => (comma ? `replace(${number}, ',', '.')` : number);
  const ungrouped = (number: string): string => `regexp_replace(${number}, '[^-0-9${comma ? ',' : '.'}]', '', 'g')`;
  return using(
    `replace(${trimmed(text)}, '\u2212', '-')`,
    (number) => `CASE
      WHEN ${matches(number, comma ? NUMBER_PATTERN.replaceAll('\\.', ',') : NUMBER_PATTERN)} THEN ${pointed(number)}
      WHEN ${matches(number, groupedPattern(spelling))} THEN ${pointed(ungrouped(number))}
      WHEN lower(${number}) = 'nan' THEN 'NaN'
      WHEN ${matches(number, '(?i)[+-]?inf(inity)?')} THEN if(${number}[1] = '-', '-Infinity', 'Infinity')
    END`,
  );
}
