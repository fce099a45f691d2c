import type { DataSourceKind } from '../../definitions/capabilities';
import type { JsonObject } from '../../definitions/json';
import type { ReaderParameters, WriterParameters } from '../../definitions/task';
import type { ChangeLog } from './changes';
import type { Source, SourceTable } from './reading';
import type { Sink } from './writing';

/**
 * One line of the registry. It stays light, so that validation loads no driver.
 *
 * Every method of a connector throws a `Failure` whose kind says what may be done about it. Each step of a load may
 * run in another process, so a connector keeps nothing in memory from one step to the next.
 */
export interface ConnectorSpec extends DataSourceKind {
  load(): Promise<Connector>;
}

/** A data source of `penstock.yaml`, with its environment variables filled in. */
export interface DataSource {
  readonly name: string;
  readonly type: string;
  /** Fits the spec's `settings`. */
  readonly settings: Readonly<Record<string, unknown>>;
  /** The folder that relative paths start from. */
  readonly workspace: string;
  /** The workspace's zone, in which users' SQL is read. */
  readonly timezone: string;
  /** The file data sources that the spec's `storages` names. */
  readonly storages?: readonly DataSource[];
}

/** Parameters reach a connector with their references filled in. None of these four opens a connection to be built. */
export interface Connector {
  /** The tables that the reader names, in a stable order. Finding none is an error. Files are one table. */
  list(dataSource: DataSource, reader: ReaderParameters): Promise<SourceTable[]>;
  /** Several tables are shards with the same columns, read as one. */
  source(dataSource: DataSource, reader: ReaderParameters, tables: readonly SourceTable[]): Source;
  sink(dataSource: DataSource, writer: WriterParameters): Sink;
  /** `stream` names what the server keeps for one task: lower-case letters, digits and `_`. Opens no connection. */
  changes?(dataSource: DataSource, stream: string): ChangeLog;
  /**
   * Runs an `sql` node. `beforeCommit` is awaited before anything can become permanent, and nothing does if it throws.
   * Once it has been called, any failure means that the outcome is unknown, unless `rolledBack` is called too.
   */
  execute?(dataSource: DataSource, request: StatementRequest): Promise<{ readonly rowsAffected: number }>;
  /** The first rows of one query, which can change nothing. A number that a double would change is its text. */
  query?(dataSource: DataSource, request: QueryRequest): Promise<JsonObject[]>;
  /** Whether files are at a path and no publish is changing them, or whether a partition below it is complete. */
  has?(dataSource: DataSource, place: AwaitedPlace): Promise<boolean>;
}

export interface QueryRequest {
  readonly sql: string;
  readonly limit: number;
  /** Rows that take more than this as JSON are a `permanent` failure. */
  readonly mostBytes: number;
  readonly signal: AbortSignal;
}

export interface AwaitedPlace {
  readonly path: string;
  readonly partition: readonly { readonly name: string; readonly value: string | null }[];
}

export interface StatementRequest extends Attempt {
  readonly sql: string;
  beforeCommit(evidence: string): Promise<void>;
  rolledBack(): Promise<void>;
}

/** One try at one step. An attempt that timed out may still be running beside its retry. */
export interface Attempt {
  /** Names the load (one generation of it) or the statement. Lower-case letters, digits and `_`; at most 24. */
  readonly key: string;
  /** Rises with each attempt at the same step. */
  readonly attempt: number;
  /** Stops the work, a query on the server included. */
  readonly signal: AbortSignal;
}
