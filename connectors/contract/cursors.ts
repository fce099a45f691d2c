import type { Json } from '../../definitions/json';
import type { SourceColumn } from '../columns';

/** How far a source has been read, in its own terms. */
export interface Position {
  /** What people see, and what they may set. One that they have set has no `detail`. */
  readonly text: string;
  readonly detail?: Json | undefined;
}

/** Every value of a cursor's column is canonical text, and an instant is in UTC. */
export interface Bound {
  readonly value: string;
  readonly inclusive: boolean;
}

/** The values between two bounds. It never holds NULL. */
export interface Interval {
  readonly from?: Bound | undefined;
  readonly to?: Bound | undefined;
}

/** The rows whose value lies in any of some intervals. */
export interface Window {
  readonly column: SourceColumn;
  readonly intervals: readonly Interval[];
  /** Whether those without a value belong to it too. */
  readonly nulls: boolean;
}

/** What a database says of a cursor's column. With an index on the column, no call reads more than a few pages. */
export interface Gauge {
  /** Whether no two rows can have one value, now or later. */
  readonly isUnique: boolean;
  /** Among the committed rows that meet the task's conditions. */
  highest(within: Interval): Promise<string | undefined>;
  lineage(): Promise<Lineage>;
  /**
   * The transactions that are open now, and could still commit a value in an interval whose upper bound was read before
   * this call. Where the server cannot show them, it gives the reason and what would mend it.
   */
  openWriters(within: Interval & { readonly to: Bound }): Promise<readonly OpenWriter[] | { readonly blind: string }>;
}

/** What tells a table from one that was emptied, restored or made anew under its name. */
export interface Lineage {
  /** Changes with any of those, and may with other things. */
  readonly storage: string;
  /** Changes only where the table or its generator is made anew, so that its numbers may have begun again. */
  readonly identity?: string | undefined;
  /** The least value that the column's generator will give, where it has one that can be seen. */
  readonly nextValue?: string | undefined;
}

export interface OpenWriter {
  /** The same for as long as the transaction lasts. */
  readonly id: string;
  /** The ids that it may have had before its transaction had one. Who waits for one of those now waits for `id`. */
  readonly formerly?: readonly string[] | undefined;
  /** Set where it may have had any other id before, as a prepared transaction has. */
  readonly isRenamed?: boolean | undefined;
  /** For people: `process 4711 of user app`. Holds no statement. */
  readonly who: string;
  /** Set where it can write no time that a clock showed before this instant, in milliseconds since 1970. */
  readonly since?: number | undefined;
}
