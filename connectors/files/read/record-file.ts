import { isUtf8 } from 'node:buffer';
import { appendFile, rm } from 'node:fs/promises';
import { literal } from '../../bulk/sql';
import type { CsvOptions } from '../csv-options';
import { type Frame, LF, SPACE, TAB } from './framer';
import { copyMarkingNumbers, markedGrowth } from './json-bytes';
import type { MalformedRows } from './malformed-rows';
import { SET_ENCODING } from './text-stream';

export interface RecordRules extends CsvOptions {
  /** How many fields a record has. */
  readonly width: number;
  /** Whether a row of empty fields is data. */
  readonly keepEmpty: boolean;
  /** Makes the records JSON, whose numbers are marked with it. */
  readonly numberMarker?: Buffer;
  /** Why a record with this many fields is malformed. */
  explain(fields: number): string;
}

const FLUSH_BYTES = 1024 * 1024;
const LARGEST_BUFFER_BYTES = 8 * 1024 * 1024;
const LINE_DIGITS = 16;
const ZERO = 0x30;

/**
 * A spool file of well-formed records. Each ends in LF and starts with one more field, its origin: a prefix for the
 * source file, then the line. DuckDB never sees a malformed record, so no query over it can drop or shift a row.
 */
export class RecordFile {
  /** The rows seen, malformed ones included. */
  rows = 0;
  /** The rows of empty fields that were skipped. Blank lines are not counted. */
  emptyRows = 0;
  bytes = 0;
  readonly #path: string;
  readonly #rules: RecordRules;
  #work = Buffer.alloc(0);
  #used = 0;
  #longest = 0;
  #multiline = false;

  constructor(path: string, rules: RecordRules) {
    this.#path = path;
    this.#rules = rules;
  }

  async add(frame: Frame, prefix: string, malformed?: MalformedRows): Promise<void> {
    if (frame.starts.length > 0) {
      this.#copyRecords(frame, prefix, malformed);
    }
    await malformed?.flush();
    if (this.#used >= FLUSH_BYTES) {
      await this.#flush();
    }
  }

  async finish(): Promise<void> {
    await this.#flush();
    this.#work = Buffer.alloc(0);
  }

  remove(): Promise<void> {
    return rm(this.#path, { force: true });
  }

  /** What follows FROM, with the text columns `origin`, `f0`, `f1`, … */
  table(): string {
    const { delimiter, quote, nullMarker, width } = this.#rules;
    const columns = ['origin', ...Array.from({ length: width }, (_, index) => `f${index}`)];
    const line = this.#longest + 1024;
    // DuckDB's threads guess where their first record starts, and a quoted line end can fool them.
    const records = `read_csv(${literal(this.#path)}, columns = {${columns.map((name) => `${name}: 'VARCHAR'`).join(', ')}},
      auto_detect = false, header = false, hive_partitioning = false, new_line = '\\n', delim = ${literal(delimiter)},
      quote = ${literal(quote)}, escape = ${literal(quote)}, nullstr = ${literal(nullMarker)},
      allow_quoted_nulls = false, parallel = ${!this.#multiline},
      max_line_size = ${line}, buffer_size = ${Math.max(2 * line, Math.min(this.bytes + line, LARGEST_BUFFER_BYTES))})`;
    // An origin may spell the NULL marker. force_not_null would hit the first column that a query reads, whichever it is.
    return `(SELECT * REPLACE (coalesce(origin, ${literal(nullMarker)}) AS origin) FROM ${records})`;
  }

  #copyRecords(frame: Frame, prefix: string, malformed: MalformedRows | undefined): void {
    const { bytes, starts, ends, lines, fields, rest } = frame;
    const { width, keepEmpty, numberMarker } = this.#rules;
    const delimiter = this.#rules.delimiter.charCodeAt(0);
    const growth = numberMarker ? markedGrowth(numberMarker) : 1;
    const room = this.#used + rest * growth + starts.length * (prefix.length + LINE_DIGITS + 2);
    const work = this.#reserve(room + rest);
    // With the source in the same buffer, copyWithin moves a record without making a view of it.
    bytes.copy(work, room, 0, rest);
    const valid = isUtf8(bytes.subarray(0, rest));
    let to = this.#used;
    for (let index = 0; index < starts.length; index++) {
      const start = starts[index] as number;
      const line = lines[index] as number;
      const count = fields[index] as number;
      let end = ends[index] as number;
      if (count === 1 && (width > 1 || numberMarker) && isBlank(bytes, start, end)) {
        continue;
      }
      if (end - start === count - 1 && !keepEmpty && !numberMarker) {
        this.emptyRows += Number(count > 1 || width === 1);
        continue;
      }
      this.rows++;
      const fits = count === width || (count > width && endsInEmptyFields(bytes, end, count - width, delimiter));
      if (!fits || !(valid || isUtf8(bytes.subarray(start, end)))) {
        const utf8 = isUtf8(bytes.subarray(start, end));
        const message = utf8 ? this.#rules.explain(count) : `The line is not valid UTF-8. ${SET_ENCODING}`;
        malformed?.add(prefix + line, message, bytes.toString('utf8', start, end));
        continue;
      }
      end -= count - width;
      const recordStart = to;
      to = writeOrigin(work, to, prefix, line);
      work[to++] = delimiter;
      if (numberMarker) {
        to = copyMarkingNumbers(bytes, start, end, work, to, numberMarker);
      } else {
        work.copyWithin(to, room + start, room + end);
        to += end - start;
      }
      work[to++] = LF;
      this.#longest = Math.max(this.#longest, to - recordStart);
    }
    this.bytes += to - this.#used;
    this.#used = to;
    this.#multiline ||= frame.multiline;
  }

  #reserve(bytes: number): Buffer {
    if (this.#work.length < bytes) {
      const larger = Buffer.allocUnsafe(Math.ceil(bytes * 1.5));
      this.#work.copy(larger, 0, 0, this.#used);
      this.#work = larger;
    }
    return this.#work;
  }

  async #flush(): Promise<void> {
    await appendFile(this.#path, this.#work.subarray(0, this.#used));
    this.#used = 0;
  }
}

function writeOrigin(target: Buffer, start: number, prefix: string, line: number): number {
  let end = start;
  for (let index = 0; index < prefix.length; index++) {
    target[end++] = prefix.charCodeAt(index);
  }
  for (let power = 1; power <= line; power *= 10) {
    end++;
  }
  for (let left = line, at = end; left > 0; left = Math.floor(left / 10)) {
    target[--at] = ZERO + (left % 10);
  }
  return end;
}

function isBlank(bytes: Buffer, start: number, end: number): boolean {
  let at = start;
  while (at < end && (bytes[at] === SPACE || bytes[at] === TAB)) {
    at++;
  }
  return at === end;
}

function endsInEmptyFields(bytes: Buffer, end: number, count: number, delimiter: number): boolean {
  let at = end - count;
  while (at < end && bytes[at] === delimiter) {
    at++;
  }
  return at === end;
}
