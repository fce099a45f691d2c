import type { Readable } from 'node:stream';
import type { Json } from '../../definitions/json';
import type { Spool } from '../bulk/spool';
import type { SourceColumn, TargetColumn } from '../columns';
import type { Attempt } from './connector';
import type { Gauge, Position, Window } from './cursors';

export interface SourceTable {
  /** What `${src_table_name}`, `${src_schema_name}` and `${src_db_name}` stand for. */
  readonly name: string;
  readonly schema: string;
  readonly database: string;
}

export interface Source {
  /** For people: `shop.public.orders`. */
  readonly label: string;
  /** A missing table, partition or path is a `permanent` failure, never an empty source. */
  describe(request: DescribeRequest): Promise<SourceSchema>;
  /** Follows `describe` on the same object, and fixes what will be read. Gives at least one split. */
  plan(request: PlanRequest): Promise<ReadPlan>;
  /** Brings one split into the spool. */
  read(request: ReadRequest, spool: Spool): Promise<Scan>;
  /** Streams one split as its schema's `piping` offers. Throws `Unfit` at a row that needs a closer look. */
  pipe?(request: ReadRequest, format: PipeFormat, consume: (bytes: Readable) => Promise<void>): Promise<number>;
  /** Keeps one consistent view open for all splits while `use` runs. Fails as `transient` when the view is lost. */
  hold?(attempt: Attempt, use: (snapshot: string) => Promise<void>): Promise<void>;
  /** Follows `describe` on the same object, and looks at a cursor's column while `use` runs. */
  gauge?<Result>(column: SourceColumn, signal: AbortSignal, use: (gauge: Gauge) => Promise<Result>): Promise<Result>;
  /**
   * Follows `describe` on the same object. Gives one split for the rows that have one of these keys, which are canonical
   * text, and meet the task's conditions.
   */
  planKeys?(key: readonly SourceColumn[], values: readonly (readonly string[])[]): Pick<ReadPlan, 'splits' | 'shared'>;
  /** Follows `describe` on the same object, of one table. Its server sums up these columns, so that no row is sent. */
  summarize?(key: readonly SourceColumn[], others: readonly SourceColumn[], signal: AbortSignal): Promise<Summary>;
  /** Ends what frozen attempts of this load still hold open. */
  release?(key: string): Promise<void>;
  /** Removes what `plan` has written for a load that is over. May be repeated. */
  discard?(key: string): Promise<void>;
}

/** The rows of a table, in buckets by their key. */
export interface Summary {
  /** Under one method and for like types, buckets with equal digests have equal rows. Equal rows may still have different digests. */
  readonly method: string;
  readonly buckets: ReadonlyMap<number, { readonly rows: number; readonly digest: string }>;
  /** For the rows of some buckets. */
  plan(buckets: readonly number[]): Pick<ReadPlan, 'splits' | 'shared'>;
}

export interface DescribeRequest {
  /** Whether text files should be scanned for the types of their columns. Without it those are text. */
  readonly inferTypes: boolean;
  /** Of the partitions in a source, which ones the task's conditions can match. */
  keepPartitions(partitions: readonly Readonly<Record<string, string | null>>[]): Promise<boolean[]>;
  /** SQL expressions whose types are wanted too, from a source that speaks SQL. */
  readonly expressions: readonly string[];
  /**
   * Set where a source without a cursor column is read incrementally: only what has come after `position` is described
   * and planned, or all without one. A position that no longer fits is a `permanent` failure that says what to check.
   */
  readonly since?: { readonly position: Position | undefined } | undefined;
  /** Opens scratch space, which the caller closes. */
  spool(): Promise<Spool>;
  readonly signal: AbortSignal;
}

export interface SourceSchema {
  /** Partition columns come last. */
  readonly columns: readonly SourceColumn[];
  /** One for each expression that was asked for. */
  readonly expressions: readonly SourceColumn[];
  readonly primaryKey: readonly string[];
  /** What a person should know, such as a title row that was skipped. */
  readonly notes: readonly string[];
  /** What `pipe` can give: any bytes, plain columns, or the CSV that its files hold, with the fields of these columns. */
  readonly piping?: 'any' | 'columns' | (CsvDialect & { readonly names: readonly string[] }) | undefined;
}

export interface PlanRequest {
  /** As `Attempt.key`. A dry run has none, and must write nothing. */
  readonly key?: string | undefined;
  /** The message of the `startOver` failure that ended the generation before. */
  readonly startedOver?: string | undefined;
  /** What each split will be asked for. */
  readonly columns: readonly SelectedColumn[];
  /** Rough rows per split. Without it the source aims at splits of some tens of megabytes. */
  readonly splitRows: number | undefined;
  readonly parallelism: number;
  readonly maxSplits: number;
  readonly signal: AbortSignal;
  /** Set where the task's conditions can rule out a file by the least and the greatest value of some columns. */
  readonly pruning?: Pruning | undefined;
  /** Columns whose values must be neither in the plan, which is stored, nor in any file that outlives a split. */
  readonly secret?: readonly string[] | undefined;
  /** For a source with a `gauge`: only these rows are read. */
  readonly window?: Window | undefined;
}

export interface Pruning {
  readonly columns: readonly string[];
  /** Takes, for each file, the range of each of these columns. */
  keep(files: readonly (readonly TextRange[])[]): Promise<boolean[]>;
}

/** Canonical text, or null for an end that is not known. */
export type TextRange = readonly (string | null)[];

export interface ReadPlan {
  readonly splits: readonly Split[];
  /** What all splits need to know. */
  readonly shared: Json;
  /** Whether a row stays in its split when it is updated, so that the load can go on under a new snapshot. */
  readonly stable: boolean;
  /** For people: `primary key (id)`. */
  readonly splitBy: string;
  /** Under `DescribeRequest.since`: where the source stands once these splits are loaded. */
  readonly reached?: Position | undefined;
  /** Under `since` or a `window`: set where the splits are known to hold no row. */
  readonly isEmpty?: boolean | undefined;
}

export interface Split {
  /** For people: `id < 500000`, `orders.csv`. */
  readonly label: string;
  /** Estimates, absent where the source cannot tell. */
  readonly rows?: number;
  readonly bytes?: number;
  readonly detail: Json;
}

/** A column to read: one of the source's, or an expression in its SQL. */
export interface SelectedColumn extends SourceColumn {
  readonly expression?: string;
}

export interface ReadRequest extends Attempt {
  readonly index: number;
  readonly split: Split;
  readonly shared: Json;
  readonly columns: readonly SelectedColumn[];
  readonly snapshot: string | undefined;
  /** Awaited for each chunk taken from the source, which is how a task is throttled and shows its progress. */
  pace(bytes: number): Promise<void> | undefined;
  /** Whether it is cheap to redo, so that it should give way at once to whoever waits to alter the source. */
  readonly isBrief?: boolean | undefined;
  /** A source that can tell which transactions this read sees calls it with that, in words that its `ChangeLog` knows. */
  readonly saw?: ((view: string) => void) | undefined;
}

/**
 * `binary` and `text` are a system's own bulk formats, and pass only between two of its databases. `columns` is a
 * stream of `PlainRows`, each column in the `plainLayout` of its type.
 */
export type PipeFormat = 'binary' | 'text' | 'columns' | CsvPipe;

/** With double quotes, and without a header. */
export interface CsvDialect {
  readonly delimiter: string;
  readonly nullMarker: string;
}

export interface CsvPipe extends CsvDialect {
  /** The load's columns, in the order of the fields. */
  readonly columns: readonly TargetColumn[];
}

/** A split in the spool. */
export interface Scan {
  /** A SELECT that gives the requested columns as `c0`, `c1`, …, each in its `form`, and the column `origin`. */
  readonly query: string;
  /** Set where a value may be beyond its DuckDB type, as NaN in a decimal is. `typed` columns are then `text`. */
  readonly asText?: boolean;
  /** How many rows the source gave, malformed ones included. */
  readonly rows: number;
  /** Turns the text of a row's `origin` into words such as `orders.csv:14`. */
  locate?(origin: string): string;
  /** The rows that `query` left out because they could not be parsed. Called once, after `query` has run. */
  malformed?(): AsyncIterable<readonly DirtyRow[]>;
  readonly notes?: readonly string[];
}

export type DirtyCategory = 'null' | 'key_conflict' | 'conversion' | 'other';

export interface DirtyRow {
  readonly category: DirtyCategory;
  /** The cause. */
  readonly message: string;
  readonly column?: string;
  /** Where the row stands in its source. */
  readonly origin?: string;
  /** Each column's text by its name, or the raw text of a line that could not be parsed. */
  readonly record: Readonly<Record<string, string | null>> | string;
}
