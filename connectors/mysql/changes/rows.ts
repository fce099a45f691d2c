import { LIMITS } from '../../../definitions/limits';
import type { Bytes } from '../../bulk/bytes';
import { type ChangeRows, OPERATIONS, type Operation } from '../../changes/batch';
import { EVENTS, type LogEvent, takeNumber } from './events';
import { printAsItIs } from './values/charsets';
import type { Format } from './values/formats';
import { littleEndian, Printed } from './values/printed';

/** In the place of a value's length. An image may lack a column, or hold only how its JSON has changed. */
const [NULL, ABSENT, PARTIAL] = [-1, -2, -3];

const NO_KEY = 'the binary log does not give the key of a changed row';
/** The table's id and flags. */
const HEAD_BYTES = 8;
const PARTIAL_JSON = 1;

const printed = new Printed();

/** Where each of the table's values stands, in a row as it was or as it has become. */
class Image {
  readonly starts: Int32Array;
  readonly lengths: Int32Array;
  /** The columns that the images of this event have. */
  #present: number[] = [];
  readonly #formats: readonly Format[];

  constructor(formats: readonly Format[]) {
    this.#formats = formats;
    // The further one stands for any column that the table lacks.
    this.starts = new Int32Array(formats.length + 1);
    this.lengths = new Int32Array(formats.length + 1);
  }

  takeColumns(from: Bytes): void {
    this.#present = [];
    for (let column = 0; column < this.#formats.length; column++) {
      if (hasBit(from.buffer, from.at, column)) {
        this.#present.push(column);
      }
    }
    this.lengths.fill(ABSENT);
    from.at += (this.#formats.length + 7) >> 3;
  }

  takeRow(from: Bytes): void {
    const { buffer, at: nulls } = from;
    const present = this.#present;
    let at = nulls + ((present.length + 7) >> 3);
    for (let index = 0; index < present.length; index++) {
      const column = present[index] as number;
      if (hasBit(buffer, nulls, index)) {
        this.lengths[column] = NULL;
      } else {
        const { width, prefix } = this.#formats[column] as Format;
        const length = prefix === 0 ? width : littleEndian(buffer, at, prefix);
        this.starts[column] = at + prefix;
        this.lengths[column] = length;
        at += prefix + length;
      }
    }
    from.at = at;
  }
}

/** Turns the row events of one table map into changes. */
export class RowReader {
  readonly #formats: readonly Format[];
  readonly #sources: readonly number[];
  readonly #isKey: readonly boolean[];
  readonly #keySources: readonly number[];
  readonly #jsonColumns: readonly number[];
  /** What a row that has gone is given as. */
  readonly #removal: Operation;
  readonly #before: Image;
  readonly #after: Image;

  /** `wanted` has, for each column of a change, its place among `formats`, or their number if it has none. */
  constructor(
    formats: readonly Format[],
    wanted: readonly { readonly source: number; readonly isKey: boolean }[],
    jsonColumns: readonly number[],
    removal: Operation,
  ) {
    this.#removal = removal;
    this.#formats = formats;
    this.#sources = wanted.map(({ source }) => source);
    this.#isKey = wanted.map(({ isKey }) => isKey);
    this.#keySources = wanted.filter(({ isKey }) => isKey).map(({ source }) => source);
    this.#jsonColumns = jsonColumns;
    this.#before = new Image(formats);
    this.#after = new Image(formats);
  }

  read({ type, bytes: from, start, end }: LogEvent, rows: ChangeRows): void {
    const [before, after] = [this.#before, this.#after];
    const isInsert = type === EVENTS.insert || type === EVENTS.insertV1;
    const isDelete = type === EVENTS.delete || type === EVENTS.deleteV1;
    from.at = start + HEAD_BYTES + (type < EVENTS.insert ? 0 : from.view.getUint16(start + HEAD_BYTES, true));
    takeNumber(from);
    before.takeColumns(from);
    if (!isInsert && !isDelete) {
      after.takeColumns(from);
    }
    while (from.at < end) {
      before.takeRow(from);
      if (isInsert || isDelete) {
        this.#add(isInsert ? OPERATIONS.insert : this.#removal, from, before, rows);
        continue;
      }
      this.#takeAfter(from, type === EVENTS.partialUpdate);
      if (this.#keepsKey(from.buffer, rows)) {
        this.#add(OPERATIONS.update, from, after, rows);
      } else {
        this.#add(this.#removal, from, before, rows);
        this.#add(OPERATIONS.insert, from, after, rows);
      }
    }
  }

  #takeAfter(from: Bytes, mayBePartial: boolean): void {
    if (!mayBePartial || (takeNumber(from) & PARTIAL_JSON) === 0) {
      this.#after.takeRow(from);
      return;
    }
    const { lengths } = this.#after;
    const bits = from.at;
    from.at += (this.#jsonColumns.length + 7) >> 3;
    this.#after.takeRow(from);
    for (const [index, column] of this.#jsonColumns.entries()) {
      if (hasBit(from.buffer, bits, index) && (lengths[column] as number) >= 0) {
        lengths[column] = lengths[column] === 0 ? ABSENT : PARTIAL;
      }
    }
  }

  #keepsKey(buffer: Buffer, rows: ChangeRows): boolean {
    const [before, after] = [this.#before, this.#after];
    for (const column of this.#keySources) {
      const length = after.lengths[column] as number;
      if (before.lengths[column] === ABSENT) {
        rows.recopy ??= NO_KEY;
      } else if (length !== ABSENT && length !== before.lengths[column]) {
        return false;
      }
      const [one, other] = [before.starts[column] as number, after.starts[column] as number];
      for (let index = 0; index < length; index++) {
        if (buffer[one + index] !== buffer[other + index]) {
          return false;
        }
      }
    }
    return true;
  }

  /** What an update leaves out has stayed as it was. */
  #add(operation: Operation, from: Bytes, image: Image, rows: ChangeRows): void {
    const next = from.at;
    for (let index = 0; index < this.#sources.length; index++) {
      const column = this.#sources[index] as number;
      const { starts, lengths } = image.lengths[column] === ABSENT ? this.#before : image;
      const length = lengths[column] as number;
      from.at = starts[column] as number;
      if (length === NULL) {
        rows.addNull(index);
      } else if (length < 0 || length > LIMITS.rowBytes || !this.#addValue(index, from, length, rows)) {
        rows.recopy ??= this.#isKey[index] ? NO_KEY : undefined;
        const isUnchanged = operation === OPERATIONS.update && length === ABSENT && column < this.#formats.length;
        rows[operation === OPERATIONS.delete ? 'addNull' : isUnchanged ? 'addUnchanged' : 'addUnknown'](index);
      }
    }
    rows.end(operation);
    from.at = next;
  }

  #addValue(index: number, from: Bytes, length: number, rows: ChangeRows): boolean {
    const { print } = this.#formats[this.#sources[index] as number] as Format;
    if (print === printAsItIs) {
      rows.add(index, from, length);
      return true;
    }
    printed.bytes.at = 0;
    if (!print?.(from, length, printed)) {
      return false;
    }
    const { bytes } = printed;
    const size = bytes.at;
    bytes.at = 0;
    rows.add(index, bytes, size);
    return true;
  }
}

function hasBit(buffer: Buffer, start: number, bit: number): boolean {
  return (((buffer[start + (bit >> 3)] as number) >> (bit & 7)) & 1) === 1;
}
