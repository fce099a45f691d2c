import { Failure } from '../../../definitions/failure';
import { delimitedScanner, type Frame, type Position, scanFrame } from './framer';
import type { Head } from './text-format';

export interface Row {
  readonly bytes: Buffer;
  readonly line: number;
  readonly fields: number;
  /** The fields up to the last one that is not empty. */
  readonly filled: number;
  readonly followsEmptyRow: boolean;
  readonly next: Position;
}

/** The head as one delimiter would cut it. */
export interface Reading {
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

const SAMPLE_ROWS = 200;

export function readWith(head: Head, start: Position, delimiter: string, quote: string): Reading {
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

export function chooseReading(
  place: string,
  readings: readonly Reading[],
  mayHaveTitle: boolean,
  own: boolean,
): Reading {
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

/** Of equally common numbers, the first. Misquoted rows do not count. */
export function mostCommon(numbers: readonly number[]): number | undefined {
  const counts = new Map<number, number>();
  for (const number of numbers.filter((candidate) => candidate > 0)) {
    counts.set(number, (counts.get(number) ?? 0) + 1);
  }
  return [...counts].sort((left, right) => right[1] - left[1])[0]?.[0];
}
