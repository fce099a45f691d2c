import { once } from 'node:events';
import type { Readable } from 'node:stream';
import { Failure } from '../../../definitions/failure';
import { LIMITS } from '../../../definitions/limits';
import { type Bytes, bytesAt, withRoom } from '../../bulk/bytes';
import { COPY_DATA, HEADER_BYTES } from '../copy-out';

/** An update may carry the old row and the new, with bytes as two digits each. */
const MOST_BYTES = 4 * LIMITS.rowBytes;

/** So that a reader may take whole words. */
const SLACK_BYTES = 4;

/** Cuts the bytes of a COPY into its messages. */
export class Messages {
  /** Its place is free for the reader's use. */
  bytes: Bytes = bytesAt(Buffer.alloc(0));
  readonly #place: string;
  #next = 0;
  #filled = 0;

  constructor(place: string) {
    this.#place = place;
  }

  /** Where the body of the next message stands, or -1 until all of it has come. */
  peek(): number {
    const { view } = this.bytes;
    while (this.#next + HEADER_BYTES <= this.#filled) {
      const length = view.getInt32(this.#next + 1);
      if (length > MOST_BYTES) {
        throw new Failure('permanent', `${this.#place}: a row is longer than ${LIMITS.rowBytes / 1024 / 1024} MiB`);
      }
      if (this.#next + 1 + length > this.#filled) {
        break;
      }
      if (view.getUint8(this.#next) === COPY_DATA) {
        return this.#next + HEADER_BYTES;
      }
      this.drop();
    }
    return -1;
  }

  /** The one that `peek` has shown. */
  drop(): void {
    this.#next += 1 + this.bytes.view.getInt32(this.#next + 1);
  }

  /** Waits no longer than so. Gives the number of bytes that have come. */
  async receive(stream: Readable, millis: number): Promise<number> {
    if (stream.readableLength === 0) {
      stream.read(0);
      await finishedOrReadable(stream, millis);
    }
    const chunk: Buffer | null = stream.read(stream.readableLength || undefined);
    if (chunk) {
      const rest = this.#filled - this.#next;
      this.bytes.buffer.copyWithin(0, this.#next, this.#next > 0 ? this.#filled : 0);
      this.bytes.at = rest;
      this.bytes = withRoom(this.bytes, chunk.length + SLACK_BYTES);
      this.#next = 0;
      this.#filled = rest + chunk.copy(this.bytes.buffer, rest);
    }
    return chunk?.length ?? 0;
  }
}

async function finishedOrReadable(stream: Readable, millis: number): Promise<void> {
  const waited = new AbortController();
  const timer = setTimeout(() => waited.abort(), millis);
  await Promise.race(['readable', 'end'].map((event) => once(stream, event, waited).catch(() => {})));
  clearTimeout(timer);
  waited.abort();
}
