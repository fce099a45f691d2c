import { setTimeout as sleep } from 'node:timers/promises';
import type { ChangeBatch, ChangeRows } from '../../changes/batch';
import type { Feed } from '../../contract';
import type { Session } from '../session';
import { type DecodedTable, Decoder } from './decoder';
import type { Messages } from './messages';
import { numberOf, positionAt } from './positions';
import { SPELLING } from './spelling';
import type { View } from './view';

const [DATA, STATUS] = Buffer.from('wr');
/** Its kind, two positions and a time. */
const DATA_HEADER_BYTES = 25;
const STATUS_BYTES = 34;
const WAIT_MILLIS = 40;
const REPORT_MILLIS = 1000;
/** The server sends each message by itself. Waking for each would cost more than reading it. */
const FEW_BYTES = 8 * 1024;
const MOST_TRICKLES = 3;
const GATHER_MILLIS = 25;

export interface Present {
  view(tables: readonly DecodedTable[], transactions: readonly number[]): Promise<View>;
  head(): Promise<string>;
  isAnyGone(partitions: readonly number[]): Promise<boolean>;
}

/** One START_REPLICATION. */
export class PostgresFeed implements Feed {
  readonly spelling = SPELLING;
  confirmed: string | undefined;
  readonly #session: Session;
  readonly #messages: Messages;
  readonly #tables: readonly DecodedTable[];
  readonly #decoder: Decoder;
  readonly #present: Present;
  #reportedAt = 0;

  constructor(session: Session, messages: Messages, tables: readonly DecodedTable[], present: Present, head: string) {
    this.#session = session;
    this.#messages = messages;
    this.#tables = tables;
    this.#decoder = new Decoder(tables, head);
    this.#present = present;
  }

  async collect(batch: ChangeBatch, isEnough: () => boolean): Promise<void> {
    this.#decoder.transactions = [];
    await this.#read(batch, isEnough);
    const doubted = this.#tables.filter(({ rereads }, index) => {
      const rows = batch.tables[index];
      return rows?.hasUnknown || (rereads && rows?.spool.rows);
    });
    if (doubted.length > 0) {
      const view = await this.#present.view(doubted, this.#decoder.transactions);
      batch.snapshot = view;
      const head = await this.#present.head();
      await this.#read(batch, () => batch.reached >= head, view);
    }
    for (const [index, partitions] of this.#decoder.partitions) {
      if (await this.#present.isAnyGone(partitions)) {
        (batch.tables[index] as ChangeRows).recopy = 'a partition was detached or dropped';
      }
    }
    this.#decoder.partitions.clear();
  }

  confirm(position: string): void {
    this.confirmed = position;
    this.#report(position, position);
    this.#report(position);
  }

  /** With a view, it stops before the first transaction that the view does not see. */
  async #read(batch: ChangeBatch, isEnough: () => boolean, view?: View): Promise<void> {
    const decoder = this.#decoder;
    let trickles = 0;
    while (!this.#decodeReceived(batch, isEnough, view)) {
      await batch.flushIfFull();
      const received = await this.#session.while(() => this.#messages.receive(WAIT_MILLIS));
      // The answer tells how far the server has read, which it may have without finding a change.
      if (received === 0 || Date.now() > this.#reportedAt + REPORT_MILLIS) {
        this.#report(batch.reached);
      }
      if (received === 0 && !decoder.isInTransaction && isEnough()) {
        return;
      }
      trickles = received > 0 && received < FEW_BYTES ? trickles + 1 : 0;
      if (trickles === MOST_TRICKLES) {
        trickles = 0;
        await sleep(GATHER_MILLIS);
      }
    }
  }

  /** Gives whether the batch is complete. */
  #decodeReceived(batch: ChangeBatch, isEnough: () => boolean, view: View | undefined): boolean {
    const [messages, decoder] = [this.#messages, this.#decoder];
    for (let at = messages.peek(); at >= 0; at = messages.peek()) {
      const { bytes } = messages;
      if (bytes.view.getUint8(at) === DATA) {
        const begun = view && Decoder.begunBy(bytes, at + DATA_HEADER_BYTES);
        if (begun !== undefined && !view?.sees(begun)) {
          return true;
        }
        decoder.decode(bytes, at + DATA_HEADER_BYTES, batch);
      } else if (!decoder.isInTransaction) {
        batch.reach(positionAt(bytes.view, at + 1));
      }
      messages.drop();
      if (!decoder.isInTransaction && isEnough()) {
        return true;
      }
    }
    return false;
  }

  /**
   * Says what is received and what may be forgotten, and asks for an answer. After a report without the latter, the
   * server neither takes the feed for a synchronous standby nor waits for its target in order to shut down.
   */
  #report(received: string, flushed = '0/0'): void {
    const status = Buffer.alloc(STATUS_BYTES);
    status.writeUInt8(STATUS as number);
    status.writeBigUInt64BE(numberOf(received), 1);
    status.writeBigUInt64BE(numberOf(flushed), 9);
    this.#reportedAt = Date.now();
    status.writeUInt8(1, STATUS_BYTES - 1);
    this.#session.sendCopyData(status);
  }
}
