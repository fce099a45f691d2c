import { DEFAULT_PARTITION } from '../files/partition-folders';
import { sqlValue } from './words';

/** All that Apache Hive and Spark's Thrift Server do not share. */
export interface Dialect {
  /** Statements that every session begins with. The first keeps the server from filling in `${…}` inside names. */
  readonly setUp: readonly string[];
  /** Gives the zone in which the server turns timestamps into the instants of its files, perhaps after a `=`. */
  readonly zoneQuery: string;
  /** Whether it takes every timestamp in a Parquet file for an instant, whatever the file says of itself. */
  readonly ignoresWriterZone: boolean;
  /** The digits after the second in a timestamp. */
  readonly timestampDigits: number;
  /** Whether CAST reaches into arrays, maps and structs. */
  readonly castsNested: boolean;
  /** Whether DESCRIBE QUERY exists. */
  readonly describesQueries: boolean;
  /** Whether it answers `count(*)` on a managed table from statistics, which new files make wrong. */
  readonly trustsStatistics: boolean;
  /** Whether it heeds `skip.header.line.count` and `skip.footer.line.count`. */
  readonly skipsHeaders: boolean;
  /** Whether DESCRIBE leaves out a table's empty properties. */
  readonly hidesEmptyProperties: boolean;
  /** Whether it takes a partition's folder for a hidden one where the column's name starts with `_`. */
  readonly hidesUnderscores: boolean;
  /** An expression that the server prints as JSON, or nearly so. */
  nestedText(sql: string): string;
  /** How to make a table that is not transactional, and whose files go when it is dropped. */
  readonly ownTable: { readonly create: string; readonly properties: Readonly<Record<string, string>> };
  /** Starts the statement that makes a table like another, over a folder that it does not own. */
  readonly createLike: string;
  /** Ends ADD COLUMNS on a partitioned table. */
  readonly cascade: string;
  /** NULL in a PARTITION clause. */
  readonly nullPartition: string;
  /** Statements that a session needs before it can add the partition of NULL. */
  readonly beforeNullPartition: readonly string[];
}

/** Sent with the request for a session, before the server has said what it is. */
export const SESSION_SETTINGS = {
  'hive.exec.dynamic.partition.mode': 'nonstrict',
  'hive.exec.max.dynamic.partitions': '100000',
  'hive.exec.max.dynamic.partitions.pernode': '100000',
};

const APACHE_HIVE: Dialect = {
  setUp: [
    'set hive.variable.substitute=false',
    'set hive.resultset.use.unique.column.names=false',
    'set hive.compute.query.using.stats=false',
  ],
  zoneQuery: 'set system:user.timezone',
  ignoresWriterZone: false,
  timestampDigits: 9,
  castsNested: false,
  describesQueries: false,
  trustsStatistics: true,
  skipsHeaders: true,
  hidesEmptyProperties: false,
  hidesUnderscores: true,
  nestedText: (sql) => sql,
  ownTable: { create: 'create external table', properties: { 'external.table.purge': 'true' } },
  createLike: 'create external table',
  cascade: 'cascade',
  nullPartition: sqlValue(DEFAULT_PARTITION),
  // It refuses the name that this setting holds, and takes any other.
  beforeNullPartition: [
    'set hive.exec.default.partition.name=__PENSTOCK_UNUSED__',
    'set hive.typecheck.on.insert=false',
  ],
};

const SPARK: Dialect = {
  setUp: [
    'set spark.sql.variable.substitute=false',
    // DESCRIBE would cut a struct of more than 25 fields short.
    'set spark.sql.debug.maxToStringFields=100000',
    // An overwrite would also empty the partitions that it has no rows for.
    'set spark.sql.sources.partitionOverwriteMode=dynamic',
  ],
  zoneQuery: 'select current_timezone()',
  ignoresWriterZone: true,
  timestampDigits: 6,
  castsNested: true,
  describesQueries: true,
  trustsStatistics: false,
  skipsHeaders: false,
  hidesEmptyProperties: true,
  hidesUnderscores: false,
  // Its own text for such a value leaves the quotes in strings unescaped.
  nestedText: (sql) => `to_json(${sql}, map('ignoreNullFields', 'false'))`,
  ownTable: { create: 'create table', properties: {} },
  createLike: 'create table',
  cascade: '',
  nullPartition: 'null',
  beforeNullPartition: [],
};

/** `product` is what the server calls itself. */
export function dialectOf(product: string): Dialect {
  return /spark|kyuubi/i.test(product) ? SPARK : APACHE_HIVE;
}
