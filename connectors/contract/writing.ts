import type { Readable } from 'node:stream';
import type { Json } from '../../definitions/json';
import type { WriteMode } from '../../definitions/task';
import type { Spool } from '../bulk/spool';
import type { Column, TargetColumn } from '../columns';
import type { Attempt } from './connector';
import type { CsvDialect, DirtyRow, PipeFormat } from './reading';

export interface Sink {
  /** For people: `dw.public.orders`. */
  readonly label: string;
  /** Whether the target keeps types. Where it does not, a file source is not scanned for them. */
  readonly typed: boolean;
  /** Whether it stores every value as text. */
  readonly prints?: boolean;
  /** The target as it is now. Writes nothing. */
  describe(): Promise<Target>;
  /** The columns that a created target gets for these. Writes nothing. */
  design(columns: readonly WantedColumn[]): Promise<TargetColumn[]>;
  /** What publishing would change, for a dry run. Writes nothing. */
  preview(load: Load): Promise<Preview>;
  /** Chooses what all steps of a load must agree on, as its plan is stored. They get it as `Load.fixed`. */
  fix?(load: Load): Promise<Json>;
  /** Makes the staging area, which readers of the target do not see. May be repeated. */
  prepare(load: Load): Promise<void>;
  /** The receipt of a split that an earlier attempt committed, in a target that keeps a ledger. */
  receipt?(load: Load, split: number): Promise<Receipt | undefined>;
  /**
   * Stages one split. Of all attempts exactly one may count: a target with a ledger returns the winner's receipt,
   * and any other keeps each attempt apart, so that the first receipt that the engine stores wins.
   */
  stage(load: Load, batch: Batch, attempt: StageAttempt): Promise<Receipt>;
  /** As `stage`, from the bytes that `feed` hands to its argument. Throws `Unfit` where the target rejects a row. */
  stagePipe?(load: Load, format: PipeFormat, feed: PipeFeed, attempt: StageAttempt): Promise<Receipt>;
  /** The parts of the target that these receipts write, as paths; `''` is all of it. Default: all of it. */
  partitions?(load: Load, receipts: readonly Receipt[]): string[];
  /**
   * Makes the staged rows visible, once: a repeated call returns the first outcome and changes nothing. Where staging
   * is missing or short, or the target's columns have changed, it fails with `startOver` and changes nothing.
   * The engine lets one load at a time call it for one `Target.identity`.
   */
  publish(load: Load, receipts: readonly Receipt[], turn: Turn): Promise<Outcome>;
  /**
   * Settles a publish whose answer was lost: finishes it if it has begun to show, or else makes sure that no earlier
   * attempt can still land. Gives the outcome if the load is published.
   */
  conclude(load: Load, turn: Turn): Promise<Outcome | undefined>;
  /** Removes the staging area with all that any attempt left in it. May be repeated. */
  discard(load: Load, published?: Published): Promise<void>;
}

/** How a load was published, for a target that leaves the winners' files where they were staged. */
export interface Published {
  readonly outcome: Outcome;
  readonly intent: Json | undefined;
}

export interface WantedColumn extends Column {
  /** A type that the task asks for. */
  readonly declared?: string;
  readonly isKey?: boolean;
}

export interface Target {
  /** The same for every task that writes this table or folder, whatever the partition. Holds no secret. */
  readonly identity: string;
  /** Absent where the target is missing, or takes its columns from each load, as a folder does. */
  readonly table?: { readonly columns: readonly TargetColumn[]; readonly primaryKey: readonly string[] };
  readonly exists: boolean;
  /** Where it can be told: another once the table has been dropped and made again. */
  readonly incarnation?: string | undefined;
  /** Whether the value of a static partition is stored in each row, so that the load has a column for it. */
  readonly storesPartitions?: boolean;
  /** What `stagePipe` can take: any format, or only the CSV that it writes. */
  readonly piping?: 'any' | CsvDialect | undefined;
}

/** One generation of one load, as the target sees it. */
export interface Load {
  /** As `Attempt.key`. */
  readonly key: string;
  readonly mode: WriteMode;
  /** What is written, in the order of a batch. The columns of dynamic partitions are among them. */
  readonly columns: readonly TargetColumn[];
  /** Whether the target was missing when the load was planned. */
  readonly creates: boolean;
  /** Those of `columns` that publishing adds to the target. */
  readonly addedColumns: readonly string[];
  /** The key of an upsert, and the primary key of a created table. */
  readonly keyColumns: readonly string[];
  /** What `Sink.fix` gave. */
  readonly fixed?: Json | undefined;
  /**
   * Of an upsert. Among staged rows with one key, those below the greatest value of `column` give way, and are neither
   * written nor dirty; NULL is the least. With `keepsNewer`, so does a row whose key has a greater value in the target.
   */
  readonly version?: { readonly column: string; readonly keepsNewer: boolean } | undefined;
  /**
   * Set where the load keeps a mirror of a table, by `keyColumns`. Its receipts may then include those of parts. An
   * overwrite replaces every row, whatever the partition, and may leave none.
   *
   * - `changes`: an upsert first deletes the target's rows that have a `removed` key.
   * - `copy`: staged rows that have a `removed` key, or that of a `corrected` row, give way. The corrected rows then
   *   join the others, and an upsert deletes the target's rows as above.
   */
  readonly mirror?: 'copy' | 'changes' | undefined;
  /** Whether it is one of a continuous run's many loads. Once it is discarded, the target need not remember it. */
  readonly isFleeting?: boolean | undefined;
  /** Set in what `partOf` gives, which is prepared, staged and discarded as a load is, but never published by itself. */
  readonly part?: Part['kind'] | undefined;
}

/** Rows of a mirror's load that are staged apart from the others. A load has at most one of each kind. */
export interface Part {
  /** A `removed` part has only the key's columns. */
  readonly kind: 'removed' | 'corrected';
  /** As `Attempt.key`. */
  readonly key: string;
}

export interface Preview {
  readonly ddl: readonly string[];
  /** For people: what an overwrite would replace. */
  readonly replaces?: string;
}

/** The converted and checked rows of one split. */
export interface Batch {
  readonly spool: Spool;
  /** Whether a value may be beyond its DuckDB type. In `typed` form its row would be dirty. */
  readonly needsText: boolean;
  /** A SELECT that gives the load's columns as `v0`, `v1`, …, each in the form asked for. Only the last one counts. */
  query(form: (column: TargetColumn) => 'typed' | 'text', refuse?: Refuse): string;
}

/** Names the values that a target would change without a word, so that their rows are dirty. `value` is DuckDB's SQL. */
export type Refuse = (column: TargetColumn, value: string) => Refusal | undefined;

export interface Refusal {
  /** A condition in DuckDB's SQL. */
  readonly when: string;
  readonly message: string;
}

/** Resolves to the number of rows that it sent. */
export type PipeFeed = (consume: (bytes: Readable) => Promise<void>) => Promise<number>;

export interface Rejections {
  /** Stores rows that the target refuses, keyed by target column. Throws once a dirty limit is well passed. */
  reject(rows: readonly DirtyRow[]): Promise<void>;
}

export interface StageAttempt extends Attempt, Rejections {
  readonly split: number;
  /** Scratch space, which the engine closes. */
  spool(): Promise<Spool>;
  /** Called before the attempt commits. Throws unless every row that was read is staged or rejected. */
  account(rowsStaged: number): Promise<Receipt>;
}

export interface Receipt {
  readonly attempt: number;
  readonly rowsRead: number;
  readonly rowsStaged: number;
  readonly rowsDirty: number;
  /** The sink's own, such as the names of staged files. */
  readonly detail?: Json;
  /** These two are the engine's: the part that the rows belong to, and what the source gave to `ReadRequest.saw`. */
  readonly part?: Part | undefined;
  readonly view?: string | undefined;
}

/** The right to publish to one target. It is a lease, so a frozen process can lose it without knowing. */
export interface Turn extends Attempt, Rejections {
  /** Scratch space, which the caller closes. */
  spool(): Promise<Spool>;
  /** Whether this attempt still has the turn. Asking renews it. */
  held(): Promise<boolean>;
  /** Throws if the rejected rows pass a dirty limit. A sink that has rejected any calls it before it commits. */
  checkLimits(): Promise<void>;
  /** What an earlier attempt passed to `remember`. */
  readonly intent: Json | undefined;
  /**
   * Durably records how a target without transactions is about to change, or throws if the turn is lost. From then
   * on the load counts as published, and it is rolled forward before any other load gets the turn.
   */
  remember(intent: Json): Promise<void>;
}

export interface Outcome {
  readonly attempt: number;
  /** With the `removed` keys of a batch of `changes`. */
  readonly rowsWritten: number;
  /** Rejected while publishing. */
  readonly rowsDirty: number;
}
