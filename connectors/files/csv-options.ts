import { Failure } from '../../definitions/failure';

export interface CsvOptions {
  readonly delimiter: string;
  /** Empty for none. */
  readonly quote: string;
  readonly nullMarker: string;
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
