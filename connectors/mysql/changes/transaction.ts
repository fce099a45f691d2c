import type { ChangeBatch, ChangeRows } from '../../changes/batch';
import type { LogEvent } from './events';
import type { Follower } from './follower';
import type { RowReader } from './rows';

/** A followed table under the number that a table map has given it. */
export interface Mapped {
  readonly follower: Follower;
  readonly reader: RowReader;
}

/** The log holds only what has committed, but for an XA transaction, whose rows are logged when it is prepared. */
export class Transaction {
  xid: string | undefined;
  /** Whether a BEGIN has come. Without one, it is a single statement. */
  isExplicit = false;
  /** The tables that it has rows of. */
  readonly changed = new Set<Follower>();
  /** Of the buffers that its held events keep alive. */
  heldBytes = 0;
  readonly #position: string;
  readonly #committedAt: number;
  /** Absent once there was no room for them. */
  #held: (readonly [Mapped, LogEvent])[] | undefined = [];

  constructor(position: string, committedAt: number) {
    this.#position = position;
    this.#committedAt = committedAt;
  }

  add({ follower, reader }: Mapped, event: LogEvent, batch: ChangeBatch): void {
    if (this.changed.size === 0) {
      this.enter(batch);
    }
    this.changed.add(follower);
    if (!follower.recopy) {
      const rows = batch.tables[follower.index] as ChangeRows;
      reader.read(event, rows);
      follower.recopy = rows.recopy;
    }
  }

  /** The changes that the batch gets next are this transaction's. */
  enter(batch: ChangeBatch): void {
    batch.begin(this.#position, this.#committedAt);
  }

  /** Keeps an event until the commit, unless that takes more than so many bytes in all. */
  hold(mapped: Mapped, event: LogEvent, room: number): void {
    this.changed.add(mapped.follower);
    this.heldBytes += event.bytes === this.#held?.at(-1)?.[1].bytes ? 0 : event.bytes.buffer.length;
    this.#held?.push([mapped, event]);
    if (!this.#held || this.heldBytes > room) {
      [this.#held, this.heldBytes] = [undefined, 0];
    }
  }

  /** Adds the rows that were held as those of its commit. Gives false if they were let go. */
  release(batch: ChangeBatch, commit: Transaction): boolean {
    for (const [mapped, event] of this.#held ?? []) {
      commit.add(mapped, event, batch);
    }
    return this.#held !== undefined;
  }

  /** One that holds the same place in the log, and has no rows yet. */
  again(): Transaction {
    return new Transaction(this.#position, this.#committedAt);
  }
}
