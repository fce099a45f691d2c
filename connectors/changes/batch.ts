import { join } from 'node:path';
import type { Json } from '../../definitions/json';
import { type Bytes, bytesAt, copyBytes, withRoom } from '../bulk/bytes';
import type { PlainType } from '../bulk/plain-parquet';
import { type GrowingColumn, PLAIN_TEXT, PlainSpool } from '../bulk/plain-spool';
import type { FollowedTable } from '../contract';

export const OPERATIONS = { insert: 0, update: 1, delete: 2, truncate: 3 } as const;

export type Operation = (typeof OPERATIONS)[keyof typeof OPERATIONS];

export type Shape = Pick<FollowedTable, 'columns' | 'key'>;

/** How a feed writes a change. */
export interface Spelling {
  /** Of the values that it adds for each: `PLAIN_TEXT` or `PLAIN_BYTES`. */
  types(table: Shape): PlainType[];
  /** A SELECT in DuckDB that adds each column's canonical text, as `f0`, `f1`, …, to those values, which are `c0`, `c1`, … */
  fields(table: Shape, from: string): string;
  /** Whether the first value is the whole row, as a line of the system's own `text` pipe. */
  hasLines?(table: Shape): boolean;
}

/** The columns that follow a change's values in its file. Times are microseconds since 1970. */
export const ABOUT = ['operation', 'sequence', 'committed_at', 'position', 'unknown'] as const;

const ABOUT_TYPES: readonly PlainType[] = [
  { type: 'INT32' },
  { type: 'DOUBLE' },
  { type: 'DOUBLE' },
  PLAIN_TEXT,
  PLAIN_TEXT,
];

const MOST_SORTED_BYTES = 128 * 1024 * 1024;

/** Some transactions, on their way from a feed to files. */
export class ChangeBatch {
  /** One for each followed table, in their order. */
  readonly tables: readonly ChangeRows[];
  /** The position after the last transaction. */
  reached: string;
  /** A view that shows the source as this batch leaves it, for `ReadRequest.snapshot`. A feed may set it. */
  snapshot: { readonly id: string; release(): Promise<void> } | undefined;
  /** Of all tables. */
  changes = 0;
  bytes = 0;
  position: Bytes = bytesAt(Buffer.alloc(0));
  committedAt = 0;

  constructor(directory: string, tables: readonly Shape[], spelling: Spelling, reached: string) {
    const folder = { file: (name: string) => join(directory, name) };
    this.tables = tables.map(
      (each) => new ChangeRows(this, new PlainSpool(folder, [...spelling.types(each), ...ABOUT_TYPES])),
    );
    this.reached = reached;
  }

  /** The changes that follow belong to this transaction. */
  begin(position: string, committedAtMicros: number): void {
    this.position = bytesAt(Buffer.from(position, 'latin1'));
    this.committedAt = committedAtMicros;
  }

  /** A log that is read from further back does not take the batch back with it. */
  reach(position: string): void {
    if (position > this.reached) {
      this.reached = position;
    }
  }

  /** To be awaited after each chunk of the log, within a transaction too, but never within a row. */
  async flushIfFull(): Promise<void> {
    for (const { spool } of this.tables) {
      await spool.flushIfFull();
    }
  }
}

/** The changes of one table. A feed adds each value of its spelling, in any order, and then ends the row. */
export class ChangeRows {
  readonly spool: PlainSpool;
  /** By `Operation`. */
  readonly counts = [0, 0, 0, 0];
  hasUnknown = false;
  /** A feed sets it where it cannot say what has changed. The table is then copied again. */
  recopy: string | undefined;
  /** A feed may set it, also without a change. It is the `detail` of the table's position at `reached`, and is stored with that. */
  detail: Json | undefined;
  readonly #batch: ChangeBatch;
  readonly #columns: readonly GrowingColumn[];
  readonly #width: number;
  /** Indexes, with a `u` before that of a value which has not changed. */
  #unknown: string[] = [];

  constructor(batch: ChangeBatch, spool: PlainSpool) {
    this.#batch = batch;
    this.spool = spool;
    this.#columns = spool.columns;
    this.#width = spool.columns.length - ABOUT.length;
  }

  /** DuckDB sorts 2048 rows at a time whatever their width, so a large batch of wide rows would exhaust its memory. */
  get isSortable(): boolean {
    return this.#batch.bytes <= MOST_SORTED_BYTES;
  }

  /** Takes so many bytes from `from`, and moves its place on. */
  add(index: number, from: Bytes, length: number): void {
    const values = this.#present(index, 4 + length);
    values.view.setInt32(values.at, length, true);
    values.at += 4;
    copyBytes(from, values, length);
    this.#batch.bytes += length;
  }

  /** Gives where to write a value of at most so many bytes. `close` follows, with the place at which it began. */
  open(index: number, room: number): Bytes {
    const values = this.#present(index, 4 + room);
    values.at += 4;
    return values;
  }

  close(values: Bytes, start: number): void {
    values.view.setInt32(start - 4, values.at - start, true);
    this.#batch.bytes += values.at - start;
  }

  addText(index: number, text: string): void {
    const bytes = Buffer.from(text);
    this.add(index, bytesAt(bytes), bytes.length);
  }

  /** Also for what a delete does not tell. */
  addNull(index: number): void {
    this.#mark(index, 0);
  }

  /** For a value of an insert or an update that the log has left out. */
  addUnknown(index: number): void {
    this.#mark(index, 0);
    this.lack(index, { isUnchanged: false });
  }

  /** For one that it has left out because the update did not change it. */
  addUnchanged(index: number): void {
    this.#mark(index, 0);
    this.lack(index, { isUnchanged: true });
  }

  /** Only notes that the row lacks the value of a followed column. */
  lack(column: number, { isUnchanged }: { readonly isUnchanged: boolean }): void {
    this.#unknown.push(`${isUnchanged ? 'u' : ''}${column}`);
  }

  end(operation: Operation): void {
    const [batch, width] = [this.#batch, this.#width];
    const kind = this.#present(width, 4);
    kind.view.setInt32(kind.at, operation, true);
    kind.at += 4;
    this.#addDouble(width + 1, ++batch.changes);
    this.#addDouble(width + 2, batch.committedAt);
    batch.position.at = 0;
    this.add(width + 3, batch.position, batch.position.buffer.length);
    if (this.#unknown.length === 0) {
      this.#mark(width + 4, 0);
    } else {
      this.addText(width + 4, `,${this.#unknown},`);
      this.#unknown = [];
      this.hasUnknown = true;
    }
    this.counts[operation] = (this.counts[operation] as number) + 1;
    this.spool.rows++;
  }

  truncate(): void {
    for (let index = 0; index < this.#width; index++) {
      this.addNull(index);
    }
    this.end(OPERATIONS.truncate);
  }

  #addDouble(index: number, value: number): void {
    const values = this.#present(index, 8);
    values.view.setFloat64(values.at, value, true);
    values.at += 8;
  }

  #present(index: number, room: number): Bytes {
    const column = this.#mark(index, 1);
    if (column.values.at + room > column.values.buffer.length) {
      column.values = withRoom(column.values, room);
    }
    return column.values;
  }

  #mark(index: number, present: 0 | 1): GrowingColumn {
    const column = this.#columns[index] as GrowingColumn;
    if (column.present.at === column.present.buffer.length) {
      column.present = withRoom(column.present, 1);
    }
    column.present.buffer[column.present.at++] = present;
    return column;
  }
}
