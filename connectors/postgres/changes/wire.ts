import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { Failure } from '../../../definitions/failure';
import type { Bytes } from '../../bulk/bytes';
import { OPENING } from '../binary/framing';
import type { Session } from '../session';
import { Backlog } from './backlog';
import { Messages } from './messages';
import { numberOf, positionAt } from './positions';

const [DATA, KEEPALIVE, STATUS = 0] = Buffer.from('wkr');
/** Its kind, two positions and a time. */
const DATA_HEADER_BYTES = 25;
/** Of a row of a binary COPY: the number of its values, and the length of the only one. */
const ROW_HEADER_BYTES = 6;
const STATUS_BYTES = 34;
const WAIT_MILLIS = 40;
const REPORT_MILLIS = 1000;
/** The server sends each message by itself. Waking for each would cost more than reading it. */
const FEW_BYTES = 8 * 1024;
const MOST_TRICKLES = 3;
const GATHER_MILLIS = 25;

/** The messages of pgoutput on one replication connection: first those of a backlog, if there is one, and then a stream. */
export class Wire {
  /** The server has sent every transaction before this position. */
  passed: string;
  readonly #session: Session;
  readonly #slot: string;
  readonly #messages: Messages;
  #backlog: Backlog | undefined;
  #source: Readable | undefined;
  #confirmed: string | undefined;
  #reportedAt = 0;
  #trickles = 0;

  private constructor(session: Session, slot: string, from: string, backlog: Backlog | undefined) {
    this.#session = session;
    this.#slot = slot;
    this.#messages = new Messages(session.place);
    this.#backlog = backlog;
    this.passed = from;
  }

  static async open(session: Session, slot: string, from: string): Promise<Wire> {
    return new Wire(session, slot, from, await Backlog.openIfLarge(session, slot, from));
  }

  get bytes(): Bytes {
    return this.#messages.bytes;
  }

  /** Where the next message stands in `bytes`, or -1 until more has been received. */
  peek(): number {
    const messages = this.#messages;
    for (let at = messages.peek(); at >= 0; at = messages.peek()) {
      const { view } = messages.bytes;
      const kind = view.getUint8(at);
      if (kind === DATA) {
        return at + DATA_HEADER_BYTES;
      }
      if (kind === KEEPALIVE) {
        this.passed = positionAt(view, at + 1);
      } else {
        const row = kind === OPENING[0] ? at + OPENING.length : at;
        if (view.getInt16(row) > 0) {
          return row + ROW_HEADER_BYTES;
        }
      }
      messages.drop();
    }
    return -1;
  }

  drop(): void {
    this.#messages.drop();
  }

  /** For when `peek` shows nothing. It waits a moment at most, once the server has begun to answer. */
  async receive(reached: string): Promise<void> {
    this.#source ??= await this.#request(reached);
    const source = this.#source;
    const received = await this.#session.while(() => this.#messages.receive(source, WAIT_MILLIS));
    if (this.#backlog) {
      if (source.readableEnded) {
        this.passed = await this.#backlog.passed();
        this.#source = undefined;
      }
      return;
    }
    if (source.readableEnded) {
      throw new Failure('transient', `${this.#session.place}: the server has ended the stream of changes`);
    }
    // The answer tells how far the server has read, which it may have without finding a change.
    if (received === 0 || Date.now() > this.#reportedAt + REPORT_MILLIS) {
      this.#report(reached);
    }
    this.#trickles = received > 0 && received < FEW_BYTES ? this.#trickles + 1 : 0;
    if (this.#trickles === MOST_TRICKLES) {
      this.#trickles = 0;
      await sleep(GATHER_MILLIS);
    }
  }

  confirm(position: string): void {
    this.#confirmed = position;
    if (this.#source && !this.#backlog) {
      this.#report(position, position);
      this.#report(position);
    }
  }

  /** Gives the last position that was confirmed. The socket is read again, so that it can close. */
  close(): string | undefined {
    this.#source?.resume();
    return this.#confirmed;
  }

  async #request(reached: string): Promise<Readable> {
    if (this.#backlog && !this.#backlog.isRead) {
      return this.#backlog.nextPart();
    }
    await this.#backlog?.drop(this.#confirmed);
    this.#backlog = undefined;
    const options = `proto_version '1', publication_names '${this.#slot}'`;
    return this.#session.messages(`START_REPLICATION SLOT ${this.#slot} LOGICAL ${reached} (${options})`);
  }

  /**
   * Says what is received and what may be forgotten, and asks for an answer. After a report without the latter, the
   * server neither takes the feed for a synchronous standby nor waits for its target in order to shut down.
   */
  #report(received: string, flushed = '0/0'): void {
    const status = Buffer.alloc(STATUS_BYTES);
    status.writeUInt8(STATUS);
    status.writeBigUInt64BE(numberOf(received), 1);
    status.writeBigUInt64BE(numberOf(flushed), 9);
    status.writeUInt8(1, STATUS_BYTES - 1);
    this.#reportedAt = Date.now();
    this.#session.sendCopyData(status);
  }
}
