import type { ChangeBatch, ChangeRows } from '../../changes/batch';
import type { Feed } from '../../contract';
import { type DecodedTable, Decoder } from './decoder';
import { SPELLING } from './spelling';
import type { View } from './view';
import type { Wire } from './wire';

export interface Present {
  view(tables: readonly DecodedTable[], transactions: readonly number[]): Promise<View>;
  head(): Promise<string>;
  isAnyGone(partitions: readonly number[]): Promise<boolean>;
}

/** Cuts the messages of one connection into batches. */
export class PostgresFeed implements Feed {
  readonly spelling = SPELLING;
  readonly #wire: Wire;
  readonly #tables: readonly DecodedTable[];
  readonly #decoder: Decoder;
  readonly #present: Present;

  constructor(wire: Wire, tables: readonly DecodedTable[], present: Present, head: string) {
    this.#wire = wire;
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
    this.#wire.confirm(position);
  }

  /** With a view, it stops before the first transaction that the view does not see. */
  async #read(batch: ChangeBatch, isEnough: () => boolean, view?: View): Promise<void> {
    while (!this.#decodeReceived(batch, isEnough, view)) {
      await batch.flushIfFull();
      await this.#wire.receive(batch.reached);
    }
  }

  /** Gives whether the batch is complete. */
  #decodeReceived(batch: ChangeBatch, isEnough: () => boolean, view: View | undefined): boolean {
    const [wire, decoder] = [this.#wire, this.#decoder];
    for (let at = wire.peek(); at >= 0; at = wire.peek()) {
      const begun = view && Decoder.begunBy(wire.bytes, at);
      if (begun !== undefined && !view?.sees(begun)) {
        return true;
      }
      decoder.decode(wire.bytes, at, batch);
      wire.drop();
      if (!decoder.isInTransaction && isEnough()) {
        return true;
      }
    }
    if (decoder.isInTransaction) {
      return false;
    }
    batch.reach(wire.passed);
    return isEnough();
  }
}
