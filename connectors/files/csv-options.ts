import { Failure } from '../../definitions/failure';
import type { CsvDialect } from '../contract';

export interface CsvOptions {
  readonly delimiter: string;
  /** Empty for none. */
  readonly quote: string;
  readonly nullMarker: string;
}

export const DELIMITERS = [',', ';', '\t', '|'];

/** The options as a dialect for a database's own CSV, unless a number or a date could hold the delimiter. */
export function pipedDialect({ delimiter, quote, nullMarker }: CsvOptions): CsvDialect | undefined {
  const isUsual = DELIMITERS.includes(delimiter) && quote === '"' && /^[!-~]*$/.test(nullMarker);
  return isUsual ? { delimiter, nullMarker } : undefined;
}

export function checkCsvOptions(place: string, { delimiter, quote, nullMarker }: CsvOptions): void {
  if (delimiter === quote || /\d/.test(delimiter + quote) || quote === ' ') {
    throw new Failure('permanent', `${place}: delimiter and quote must differ, and be no digits; quote is no space.`);
  }
  if ([delimiter, quote, '\n', '\r'].some((character) => character !== '' && nullMarker.includes(character))) {
    throw new Failure(
      'permanent',
      `${place}: nullMarker holds the delimiter, the quote or a line end. Choose another.`,
    );
  }
}
