import { isUtf8 } from 'node:buffer';
import { parse } from 'csv-parse/sync';
import { Failure } from '../../../definitions/failure';
import { DELIMITERS } from '../csv-options';
import { extensionOf, loadKeyOf } from '../file-names';
import { chooseReading, mostCommon, type Reading, type Row, readWith } from './csv-readings';
import type { ReadContext } from './format-reader';
import { MISQUOTED, type Position } from './framer';
import type { Head } from './text-format';
import { SET_ENCODING } from './text-stream';

export interface CsvOpening {
  readonly delimiter: string;
  readonly names: readonly string[];
  readonly position: Position;
  /** What a person should know about how the file is read. */
  readonly notes: readonly string[];
}

/** Finds the delimiter, the header and the first row of data. Gives nothing where the head is too short for that. */
export function openCsv({ reader, place: placeOf }: ReadContext, head: Head): CsvOpening | undefined {
  const place = placeOf(head.path);
  const quote = reader.quote ?? '"';
  const preamble = skipPreamble(head, reader.skipRows ?? 0);
  if (!preamble) {
    return undefined;
  }
  const given = reader.delimiter ?? preamble.delimiter;
  const usual = extensionOf(head.path) === 'tsv' ? '\t' : ',';
  const delimiters = given ? [given] : [...new Set([usual, ...DELIMITERS])];
  const readings = delimiters.map((delimiter) => readWith(head, preamble.position, delimiter, quote));
  const own = loadKeyOf(head.path) !== undefined;
  const mayHaveTitle = !own && reader.header !== false && reader.skipRows === undefined;
  const reading = chooseReading(place, readings, mayHaveTitle, own);
  const { delimiter, frame, rows } = reading;

  const [first] = rows;
  if (!first && frame.problem) {
    throw new Failure('permanent', `${place}:${frame.restLine}: ${frame.problem}`);
  }
  if (reader.header === false) {
    const width = mostCommon(rows.map((row) => row.fields)) ?? frame.fields[0];
    const names = Array.from({ length: width ?? 0 }, (_, index) => `column${index + 1}`);
    return width === undefined ? undefined : { delimiter, names, position: preamble.position, notes: [] };
  }
  if (!first || (rows.length < 3 && !head.whole && !frame.problem && head.bytes.length < 1024 * 1024)) {
    return undefined;
  }
  const cells = (row: Row): string[] => cellsOf(place, row, delimiter, quote);
  const titleRows = mayHaveTitle ? countTitleRows(place, reading, cells, given !== undefined) : 0;
  const header = rows[titleRows] ?? first;
  if (!isUtf8(header.bytes)) {
    throw new Failure('permanent', `${place}:${header.line}: the header is not valid UTF-8. ${SET_ENCODING}`);
  }
  const body = rows.slice(titleRows + 1);
  if (mayHaveTitle && body.length > 1 && body.every((row) => row.filled > header.fields)) {
    throw new Failure(
      'permanent',
      `${place}:${header.line}: this row has ${header.fields} field(s), and every row below it has more. ` +
        'If it is a title, set "skipRows"; if it is the header, set "delimiter".',
    );
  }
  const written = cells(header).map((name) => (own ? name : name.trim()));
  const width = body.reduce(
    (widest, row) => Math.max(widest, Math.min(row.filled, written.length)),
    written.findLastIndex((name) => name !== '') + 1,
  );
  const [second, ...rest] = body;
  const hasGaps = written.slice(1, width).includes('');
  if (mayHaveTitle && hasGaps && second?.filled === width && headsNumbers(second, rest, cells)) {
    throw new Failure(
      'permanent',
      `${place}:${header.line}: this row leaves columns unnamed, and the next one looks like a header too. ` +
        `Set "skipRows" to ${second.line - 1} to use that one, or to ${header.line - 1} to use this one.`,
    );
  }
  const names = written.slice(0, Math.max(1, width)).map((name, index) => name || `column${index + 1}`);
  const isSpaced = !own && cells(header).some((name) => name.startsWith(' '));
  const notes = [
    ...(titleRows > 0 ? [`Skipped ${titleRows} title row(s) above the header of ${head.path}.`] : []),
    ...(isSpaced
      ? [`${head.path} has spaces after its delimiters. They stay in text values; TRIM() removes them.`]
      : []),
  ];
  return { delimiter, names, position: header.next, notes };
}

/** Passes Excel's `sep=;` line and the lines that the task skips, whatever quotes they hold. */
function skipPreamble(head: Head, skipRows: number): { position: Position; delimiter?: string } | undefined {
  const text = head.bytes.toString('latin1');
  const [separatorLine, delimiter] = /^"?sep=([\t\x20-\x7e])"?[,;\t]*(?:\r\n|\n|\r)/i.exec(text) ?? [];
  const lines = Math.max(skipRows, separatorLine ? 1 : 0);
  const lineEnd = /\r\n|\n|\r/g;
  for (let line = 0; line < lines; line++) {
    if (!lineEnd.test(text)) {
      return undefined;
    }
  }
  return { position: { offset: head.offset + lineEnd.lastIndex, line: lines + 1 }, delimiter };
}

/** A title over a table looks like one column whose values hold the delimiter, so something else has to show it. */
function countTitleRows(
  place: string,
  reading: Reading,
  cells: (row: Row) => string[],
  delimiterGiven: boolean,
): number {
  const { rows, tableStart, score, delimiter } = reading;
  const [header, ...body] = rows.slice(tableStart);
  if (tableStart <= 0 || score === 0 || !header) {
    return 0;
  }
  const titles = rows.slice(0, tableStart);
  const names = cells(header);
  const padded = titles.every((title) => title.fields > 1);
  const looksLikeHeader = !names.some(isNumber) && header.filled >= (mostCommon(body.map((row) => row.filled)) ?? 0);
  if (looksLikeHeader && (padded || header.followsEmptyRow || headsNumbers(header, body, cells))) {
    return tableStart;
  }
  if (padded || (delimiterGiven && body.length === 0)) {
    return 0;
  }
  throw new Failure(
    'permanent',
    `${place}:${header.line}: this row holds ${JSON.stringify(delimiter)} and the rows above do not. ` +
      `If those are a title, set "skipRows" to ${header.line - 1}. ` +
      'If the file has one column, set "delimiter" to a character that it never holds.',
  );
}

function isNumber(cell: string | undefined): boolean {
  return /^\s*[-+]?\d[\d\s.,:/TZ+-]*$/.test(cell ?? '');
}

/** Whether a row is all words, above a column that is all numbers or dates. */
function headsNumbers(row: Row, body: readonly Row[], cells: (row: Row) => string[]): boolean {
  const names = cells(row);
  const values = body.filter(({ fields }) => fields === row.fields).map(cells);
  const allWords = names.slice(0, row.filled).every((name) => name.trim() !== '' && !isNumber(name));
  return allWords && values.length > 0 && names.some((_, column) => values.every((cells) => isNumber(cells[column])));
}

function cellsOf(place: string, row: Row, delimiter: string, quote: string): string[] {
  try {
    const options = {
      delimiter,
      quote: quote || false,
      escape: quote || false,
      trim: row.bytes.includes(quote || '\n'),
    };
    const [cells = []] = parse(row.bytes, { ...options, relax_quotes: true, record_delimiter: '\n' });
    if (row.fields !== MISQUOTED && cells.length === row.fields) {
      return cells;
    }
  } catch {}
  throw new Failure(
    'permanent',
    `${place}:${row.line}: a quote is out of place. Mend it, or set "quote" to "" if quotes are plain text here.`,
  );
}
