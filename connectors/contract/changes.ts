import type { ChangeBatch, Spelling } from '../changes/batch';
import type { SourceColumn } from '../columns';
import type { Position } from './cursors';
import type { SourceTable } from './reading';

/**
 * A database's log of changes, as one task reads it.
 *
 * A position stands between two transactions, and its `text` sorts as the log does. A transaction's own position is
 * where its commit begins, and it comes after a table's position if it is at or above it.
 */
export interface ChangeLog {
  /**
   * Fails as `permanent`, and says what to change, unless the server can give this table's changes with the columns of
   * `key` in each. Writes nothing.
   */
  check(table: SourceTable, key: readonly string[], signal: AbortSignal): Promise<void>;
  /**
   * Has the server keep the table's changes from now on. Any read that begins afterwards sees every transaction before
   * the position that it gives. May be repeated, and called for several tables at once.
   */
  begin(table: SourceTable, signal: AbortSignal): Promise<Position>;
  /**
   * Looks whether each table can be followed from its position, and gives that position with its `detail` brought up to
   * date. Fails as `permanent` where the server no longer has all changes since then, or the table is another.
   */
  review(tables: readonly PlacedTable[], signal: AbortSignal): Promise<(Position | Recopy)[]>;
  /** A position above every transaction that has committed, which a feed reaches without any further one. */
  head(signal: AbortSignal): Promise<string>;
  /** Reads from the least of the tables' positions while `use` runs. Ends a feed that a frozen worker holds. */
  follow<Result>(
    tables: readonly FollowedTable[],
    signal: AbortSignal,
    use: (feed: Feed) => Promise<Result>,
  ): Promise<Result>;
  /** Stops keeping the changes of any other table. */
  keepOnly?(tables: readonly SourceTable[], signal: AbortSignal): Promise<void>;
  /** How much of the log lies after a position, and how much the server keeps for this task alone. */
  measure(position: string): Promise<{ readonly behindBytes: number | null; readonly retainedBytes: number | null }>;
  /** The `text` of a position as people type it, or nothing where it is none. */
  parse(typed: string): string | undefined;
  /** Removes all that the server keeps for this task. May be repeated. */
  drop?(): Promise<void>;
}

export interface PlacedTable {
  readonly table: SourceTable;
  readonly position: Position;
}

/** Rows have come or gone in a way that the log does not show, so the table is copied again. */
export interface Recopy {
  /** For people: `a partition was dropped`. */
  readonly recopy: string;
}

export interface FollowedTable extends PlacedTable {
  /** Each change has these, in this order. One that the log lacks is `unknown` there. */
  readonly columns: readonly SourceColumn[];
  /** Names among `columns`. An update that changes one is a delete and an insert. */
  readonly key: readonly string[];
  /** What the first copy's reads gave to `ReadRequest.saw`. A transaction that all of them saw is left out. */
  readonly views: readonly string[];
  /** Whether every row that changes is read again by its key, as one with an unknown value is. */
  readonly rereads: boolean;
  /** Whether only the last state of each key counts, so that a feed may name a key which has not changed yet. */
  readonly isMirror: boolean;
}

export interface Feed {
  readonly spelling: Spelling;
  /**
   * Adds the next committed transactions to the batch, each whole and in order, and moves `batch.reached` on, also over
   * what concerns no table. Between transactions, and every 50 ms or so while none comes, it asks whether that is enough.
   * Where rows must be read again, it goes on to the present, so that they are read as the batch leaves them.
   */
  collect(batch: ChangeBatch, isEnough: () => boolean): Promise<void>;
  /** The server may forget all before this position. It has been told by the time that `follow` ends. */
  confirm(position: string): void;
}
