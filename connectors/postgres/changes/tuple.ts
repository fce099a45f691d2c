import type { Bytes } from '../../bulk/bytes';
import type { ChangeRows } from '../../changes/batch';
import { ESCAPES } from './spelling';

const [TEXT, UNCHANGED, TAB = 0, BACKSLASH = 0, N = 0] = Buffer.from('tu\t\\N');
/** In the place of a value's length. */
const [IS_NULL, IS_UNCHANGED] = [-1, -2];
const MOST_COLUMNS = 1664;
const ESCAPE_BYTES = 4;
const IS_ESCAPED = Uint8Array.from(ESCAPES, (escaped) => (escaped ? 1 : 0));

/** Where the followed columns, and those of the key, stand in a row of the log. One that it lacks is at -1. */
export interface Places {
  readonly places: Int32Array;
  readonly keyPlaces: readonly number[];
  /** For each followed column, whether its text never needs an escape. */
  readonly isPlain: readonly boolean[];
}

/** Where each value of a row stands in its message. */
export class Tuple {
  readonly #starts = new Int32Array(MOST_COLUMNS);
  readonly #lengths = new Int32Array(MOST_COLUMNS);
  #count = 0;
  #bytes = 0;

  /** Gives the place after it. */
  read(view: DataView, from: number): number {
    const [starts, lengths, count] = [this.#starts, this.#lengths, view.getInt16(from)];
    let at = from + 2;
    for (let place = 0; place < count; place++) {
      const kind = view.getUint8(at++);
      if (kind === TEXT) {
        const length = view.getInt32(at);
        starts[place] = at + 4;
        lengths[place] = length;
        at += 4 + length;
      } else {
        lengths[place] = kind === UNCHANGED ? IS_UNCHANGED : IS_NULL;
      }
    }
    this.#count = count;
    this.#bytes = at - from;
    return at;
  }

  /** Takes the values that an update has left out from the old row, where that has them. */
  fillFrom(old: Tuple): void {
    for (let place = 0; place < this.#count; place++) {
      if (this.#lengths[place] === IS_UNCHANGED && (old.#lengths[place] as number) >= 0) {
        this.#starts[place] = old.#starts[place] as number;
        this.#lengths[place] = old.#lengths[place] as number;
      }
    }
    this.#bytes += old.#bytes;
  }

  differs(old: Tuple, { buffer }: Bytes, place: number): boolean {
    const [start, length] = [this.#starts[place] as number, this.#lengths[place] as number];
    const oldStart = old.#starts[place] as number;
    return (
      length !== old.#lengths[place] ||
      (length > 0 && buffer.compare(buffer, oldStart, oldStart + length, start, start + length) !== 0)
    );
  }

  /** Adds its line and its key. A deleted row lacks nothing. */
  addTo(rows: ChangeRows, bytes: Bytes, { places, keyPlaces, isPlain }: Places, isDeleted: boolean): void {
    const starts = this.#starts;
    const lengths = this.#lengths;
    const line = rows.open(0, ESCAPE_BYTES * (this.#bytes + places.length));
    const { buffer: to, at: first } = line;
    let at = first;
    for (let index = 0; index < places.length; index++) {
      const place = places[index] as number;
      const length = place < 0 ? IS_NULL : (lengths[place] as number);
      if (index > 0) {
        to[at++] = TAB;
      }
      if (length >= 0) {
        const start = starts[place] as number;
        at = isPlain[index]
          ? copyWords(bytes.view, start, length, line.view, at)
          : copyEscaped(bytes.buffer, start, length, to, at);
        continue;
      }
      to[at++] = BACKSLASH;
      to[at++] = N;
      if (!isDeleted && (place < 0 || length === IS_UNCHANGED)) {
        rows.lack(index, { isUnchanged: place >= 0 });
      }
    }
    line.at = at;
    rows.close(line, first);
    for (let index = 0; index < keyPlaces.length; index++) {
      const place = keyPlaces[index] as number;
      if ((lengths[place] as number) >= 0) {
        bytes.at = starts[place] as number;
        rows.add(1 + index, bytes, lengths[place] as number);
      } else {
        rows.addNull(1 + index);
      }
    }
  }
}

/** It reads and writes up to three bytes too many. */
function copyWords(from: DataView, start: number, length: number, to: DataView, at: number): number {
  for (let done = 0; done < length; done += 4) {
    to.setInt32(at + done, from.getInt32(start + done, true), true);
  }
  return at + length;
}

function copyEscaped(from: Buffer, start: number, length: number, to: Buffer, first: number): number {
  let at = first;
  for (let read = start; read < start + length; read++) {
    const byte = from[read] as number;
    if (IS_ESCAPED[byte] === 0) {
      to[at++] = byte;
    } else {
      at += (ESCAPES[byte] as Buffer).copy(to, at);
    }
  }
  return at;
}
