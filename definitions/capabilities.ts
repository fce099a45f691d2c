import type { z } from 'zod';
import type { KeyPath } from './source-file';
import type { SqlSyntax } from './sql-syntax';
import type { ReaderParameters, WriteMode, WriterParameters } from './task';

/** What a connector can do. It is data, so that an impossible task fails at validation. */
export interface Capabilities {
  /** Whether rows are found by `tableName` or by `path`. */
  readonly addressing: 'table' | 'path';
  /** The language of `condition` and of column expressions: the source's own SQL, or formulas that the engine runs. */
  readonly expressions: 'sql' | 'formula';
  /** The keys that mean something to this connector, beside those that every connector takes. */
  readonly readerKeys: readonly (keyof ReaderParameters)[];
  readonly writerKeys: readonly (keyof WriterParameters)[];
  readonly writeModes: readonly WriteMode[];
  /** How new rows are found: by a cursor column, or by a position that the source keeps count of. */
  readonly incremental?: 'column' | 'position';
  /** Whether `syncMode: "cdc"` can read it, or else what to do instead. */
  readonly changes?: true | string;
  /** Whether a partition may be a `transform` of its column. */
  readonly transformsPartitions?: boolean;
  /** What a writer's `format` may be. */
  readonly formats?: readonly NonNullable<WriterParameters['format']>[];
  /** Of a connector that runs users' SQL, in tasks and in nodes. */
  readonly syntax?: SqlSyntax;
}

/** What validation knows of one `type` of data source. */
export interface DataSourceKind {
  readonly type: string;
  /** Types of one family are one connector, and a task may name either for a data source of the other. */
  readonly family: string;
  /** The keys of such a data source in `penstock.yaml`, beside `type`, `id` and `maxConnections`. */
  readonly settings: z.ZodObject;
  readonly capabilities: Capabilities;
  /** The file data sources through which such a one reaches its files, each with the key that names it. */
  storages?(settings: Readonly<Record<string, unknown>>): readonly (readonly [KeyPath, string])[];
}
