import type { Duplex } from 'node:stream';
import { Readable } from 'node:stream';
import type { Connection, Submittable } from 'pg';

/** A message is its type, its 32-bit length (which counts itself) and its body. */
export const HEADER_BYTES = 5;
export const [COPY_DATA, COPY_DONE, ERROR_RESPONSE] = [...'dcE'].map((letter) => letter.charCodeAt(0));

/** The rows alone, or the messages that carry them, whose lengths show where each row ends. */
export type CopyContent = 'rows' | 'messages';

/**
 * The bytes of a `COPY … TO STDOUT`. The server sends each row as a message of its own, and `pg` and
 * `pg-copy-streams` both make a buffer for each, which costs more than all else that a worker does for a byte pipe.
 * This takes the socket over until the rows end, and closes the gaps between them in place.
 */
export class CopyOut extends Readable implements Submittable {
  rowCount = 0;
  readonly #sql: string;
  readonly #content: CopyContent;
  #socket: Duplex | undefined;
  #driverListener: (chunk: Buffer) => void = () => {};
  /** A header that the end of a chunk has cut. */
  #carried: Buffer | undefined;
  /** Of the current message. */
  #remaining = 0;
  #isRow = false;

  constructor(sql: string, content: CopyContent) {
    super();
    this.#sql = sql;
    this.#content = content;
  }

  submit(connection: Connection): void {
    const socket = connection.stream;
    this.#socket = socket;
    this.#driverListener = socket.listeners('data')[0] as (chunk: Buffer) => void;
    socket.off('data', this.#driverListener).on('data', this.#onData);
    connection.query(this.#sql);
  }

  handleCommandComplete({ text }: { text: string }): void {
    this.rowCount = Number(text.split(' ')[1]);
  }

  handleReadyForQuery(): void {
    this.push(null);
  }

  override _read(): void {
    this.#socket?.resume();
  }

  readonly #onData = (received: Buffer): void => {
    const chunk = this.#carried ? Buffer.concat([this.#carried, received]) : received;
    this.#carried = undefined;
    let [read, kept] = [0, 0];
    while (read < chunk.length) {
      if (this.#remaining === 0) {
        const type = chunk[read];
        if (type === COPY_DONE || type === ERROR_RESPONSE) {
          this.#pass(chunk.subarray(0, kept));
          this.#handBack(chunk.subarray(read));
          return;
        }
        if (chunk.length - read < HEADER_BYTES) {
          this.#carried = chunk.subarray(read);
          break;
        }
        // Any other message is the start of the COPY, or a notice.
        this.#isRow = type === COPY_DATA;
        this.#remaining = chunk.readUInt32BE(read + 1) + 1 - HEADER_BYTES;
        read += HEADER_BYTES;
      }
      const length = Math.min(this.#remaining, chunk.length - read);
      if (this.#content === 'messages') {
        kept = read + length;
      } else if (this.#isRow) {
        chunk.copyWithin(kept, read, read + length);
        kept += length;
      }
      read += length;
      this.#remaining -= length;
    }
    this.#pass(chunk.subarray(0, kept));
  };

  #pass(rows: Buffer): void {
    if (rows.length > 0 && !this.push(rows)) {
      this.#socket?.pause();
    }
  }

  #handBack(rest: Buffer): void {
    this.#socket?.off('data', this.#onData).on('data', this.#driverListener).resume();
    this.#socket = undefined;
    this.#driverListener(rest);
  }
}
