import { isUtf8 } from 'node:buffer';
import { parse } from 'csv-parse/sync';
import { Failure } from '../../../definitions/failure';
import { extensionOf, loadKeyOf } from '../file-names';
import type { ReadContext } from './format-reader';
import { delimitedScanner, type Frame, MISQUOTED, type Position, scanFrame } from './framer';
import type { Head } from './text-format';
import { SET_ENCODING } from './text-stream';

export interface CsvOpening {
  readonly delimiter: string;
  readonly names: readonly string[];
  readonly position: Position;
  readonly titleRows: number;
}

interface Row {
  readonly bytes: Buffer;
  readonly line: number;
  readonly fields: number;
  /** The fields up to the last one that is not empty. */
  readonly filled: number;
  readonly followsEmptyRow: boolean;
  readonly next: Position;
}

/** The head as one delimiter would cut it. */
interface Reading {
  readonly delimiter: string;
  readonly frame: Frame;
  readonly rows: readonly Row[];
  /** The first row of several fields, or -1. */
  readonly tableStart: number;
  /** The usual number of fields from there on. */
  readonly width: number;
  /** Higher for a likelier delimiter; 0 where it makes no table. */
  readonly score: number;
}

const DELIMITERS = [',', ';', '\t', '|'];
const SAMPLE_ROWS = 200;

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
    return width === undefined ? undefined : { delimiter, names, position: preamble.position, titleRows: 0 };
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
  const names = written.slice(0, Math.max(1, width)).map((name, index) => name || `column${index + 1}`);
  return { delimiter, names, position: header.next, titleRows };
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

function readWith(head: Head, start: Position, delimiter: string, quote: string): Reading {
  const bytes = head.bytes.subarray(start.offset - head.offset);
  const frame = scanFrame(bytes, start, delimitedScanner(delimiter, quote), head.whole);
  const rows: Row[] = [];
  let followsEmptyRow = false;
  for (let index = 0; index < frame.starts.length && rows.length < SAMPLE_ROWS; index++) {
    const record = bytes.subarray(frame.starts[index], frame.ends[index]);
    const fields = frame.fields[index] ?? 0;
    const trailing = record.length - 1 - record.findLastIndex((byte) => byte !== delimiter.charCodeAt(0));
    if (record.toString('latin1', 0, record.length - trailing).trim() === '') {
      followsEmptyRow = true;
      continue;
    }
    const next = {
      offset: start.offset + (frame.starts[index + 1] ?? frame.rest),
      line: frame.lines[index + 1] ?? frame.restLine,
    };
    rows.push({
      bytes: record,
      line: frame.lines[index] ?? 0,
      fields,
      filled: fields - trailing,
      followsEmptyRow,
      next,
    });
    followsEmptyRow = false;
  }
  const filledStart = rows.findIndex((row) => row.filled > 1);
  const tableStart = filledStart >= 0 ? filledStart : rows.findIndex((row) => row.fields > 1);
  const table = tableStart < 0 ? [] : rows.slice(tableStart);
  const width = mostCommon(table.map((row) => row.fields)) ?? 1;
  const agreeing = table.filter((row) => row.fields === width).length;
  const startsWell = tableStart === 0 && table.slice(0, 2).every((row) => row.fields === width);
  const makesTable = width > 1 && (tableStart === 0 || 2 * agreeing > table.length);
  const score = makesTable ? agreeing + (startsWell ? 0.5 : table[0]?.fields === width ? 0.25 : 0) : 0;
  return { delimiter, frame, rows, tableStart, width, score: score || (tableStart === 0 ? 0.1 : 0) };
}

function chooseReading(place: string, readings: readonly Reading[], mayHaveTitle: boolean, own: boolean): Reading {
  // One stray `;` or `|` below a single column is a value, not a table under a title.
  const isTable = ({ score, tableStart, rows, delimiter }: Reading): boolean =>
    score > 0 && (tableStart === 0 || (mayHaveTitle && (delimiter === ',' || rows.length - tableStart > 1)));
  const [best, second] = readings.filter(isTable).sort((left, right) => right.score - left.score);
  if (best && second?.score === best.score) {
    const both = [best, second].map(({ delimiter }) => JSON.stringify(delimiter)).join(' and ');
    throw new Failure('permanent', `${place}: both ${both} could separate its fields. Set "delimiter".`);
  }
  const oneColumn = own ? readings.find(({ rows }) => rows.every((row) => row.fields === 1)) : undefined;
  return best ?? oneColumn ?? (readings[0] as Reading);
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
  const isNumber = (cell: string | undefined): boolean => /^\s*[-+]?\d[\d\s.,:/TZ+-]*$/.test(cell ?? '');
  const names = cells(header);
  const values = body.filter((row) => row.fields === header.fields).map(cells);
  const headsNumbers = values.length > 0 && names.some((_, column) => values.every((row) => isNumber(row[column])));
  const padded = titles.every((title) => title.fields > 1);
  const looksLikeHeader = !names.some(isNumber) && header.filled >= (mostCommon(body.map((row) => row.filled)) ?? 0);
  if (looksLikeHeader && (padded || header.followsEmptyRow || headsNumbers)) {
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

/** Of equally common numbers, the first. Misquoted rows do not count. */
function mostCommon(numbers: readonly number[]): number | undefined {
  const counts = new Map<number, number>();
  for (const number of numbers.filter((candidate) => candidate > 0)) {
    counts.set(number, (counts.get(number) ?? 0) + 1);
  }
  return [...counts].sort((left, right) => right[1] - left[1])[0]?.[0];
}
