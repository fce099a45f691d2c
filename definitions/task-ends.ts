import { z } from 'zod';
import { onLossSchema, scalarSchema } from './task-mapping';

const text = z.string();
const name = z.string().min(1);
const character = z.string().regex(/^[\t\x20-\x7e]$/, 'must be one ASCII character');
export const kept = z.unknown().describe('Kept, and has no effect');

const column = {
  name,
  type: text.nullish().describe('The type, such as bigint, varchar(17) or decimal(15,2)'),
  extraType: kept.optional(),
  description: text.nullish(),
};

const readerColumn = z.strictObject({
  ...column,
  name: name.describe("A source column, a 'constant' in single quotes, or `<expression> as <name>`"),
  value: scalarSchema.optional().describe('A constant in place of a source column'),
});

const writerColumn = z.strictObject({
  ...column,
  primaryKey: z.boolean().optional().describe('Part of the key of a created table, and of an upsert'),
  onLoss: onLossSchema.optional(),
});

const filter = z.strictObject({
  column: name,
  operator: z.enum(['=', '!=', '<', '<=', '>', '>=', 'in', 'not in', 'like', 'not like', 'is null', 'is not null']),
  value: z.union([scalarSchema, z.array(scalarSchema).min(1)]).optional(),
});

const partitionValue = z.strictObject({ name, type: text.nullish(), value: scalarSchema });

export const dataSource = {
  dataSourceName: name.optional().describe('A data source of penstock.yaml'),
  dataSourceId: z.union([z.int(), name]).optional().describe('Its id, used where no data source has that name'),
  connectorType: kept.optional(),
};

export const table = {
  tableSchema: text.optional(),
  schemaName: text.optional().describe('The same as tableSchema'),
  tableName: text.optional(),
};

export const file = {
  path: name.optional().describe('Below the root of the data source'),
  format: z.enum(['csv', 'jsonl', 'parquet']).optional(),
};

const csv = {
  delimiter: character.optional().describe('CSV: between fields. A reader finds , ; | and tab by itself'),
  quote: z
    .union([character, z.literal('')])
    .optional()
    .describe('CSV: around fields; empty for none. Default "'),
  header: z.boolean().optional().describe('CSV: whether the first row names the columns. Default true'),
  nullMarker: text.optional().describe('CSV: the unquoted text that means NULL. Default: an empty field'),
};

const incremental = z.strictObject({
  column: name
    .optional()
    .describe('A timestamp, a date, an increasing id or a rowversion. Files and Iceberg take none'),
  start: z.union([z.int(), name]).optional().describe('The least value that the first load takes. Default: all rows'),
  lookback: z
    .union([z.int().nonnegative(), name])
    .optional()
    .describe('How far below the cursor a row may still arrive: a time such as 10m, or a count of ids'),
  nulls: z
    .enum(['load', 'skip'])
    .optional()
    .describe('Rows without a value in the column. Default: each is loaded once'),
  onChange: z
    .enum(['error', 'load', 'skip'])
    .optional()
    .describe('A file that has changed since it was loaded. Default: an upsert loads it again, and an append stops'),
});

export const readerParameters = z.strictObject({
  ...dataSource,
  ...table,
  tableNames: z
    .union([z.array(name).min(1), name])
    .optional()
    .describe('Many tables, or a reference to a list'),
  tableNamePattern: name.optional().describe('Many tables: a regular expression over the whole name'),
  querySql: name.optional().describe('A query in place of a table'),
  condition: text.optional().describe('A WHERE clause; over files, a formula'),
  filters: z.array(filter).optional().describe('Conditions by column; all must hold'),
  splitKey: z
    .union([text, z.array(name).min(1)])
    .optional()
    .describe('The columns to split on'),
  incremental: incremental.optional().describe('Read only what is new since the last run'),
  backfillColumn: name
    .optional()
    .describe("The time column by which a backfill finds a period's rows. Default: the cursor's"),
  limit: z.int().positive().optional().describe('The most rows to read into one target'),
  replaceCharacters: z
    .array(z.strictObject({ from: name, to: text }))
    .optional()
    .describe('Replacements in every text column, in order'),
  columns: z.array(readerColumn).optional(),
  readerMode: z.unknown().optional().describe('Hive: hdfs, through files, or jdbc, through HiveServer2. Default hdfs'),
  multiplePartitionList: z
    .array(z.array(partitionValue))
    .optional()
    .describe('The partitions to read: each inner list is one partition'),
  ...file,
  ...csv,
  encoding: name.optional().describe('CSV and JSON Lines: such as gbk or utf-16le. Default utf-8'),
  skipRows: z.int().nonnegative().optional().describe('CSV: lines above the header'),
  skipEmptyRows: z.boolean().optional().describe('CSV: whether a row of empty fields is skipped or is a row of NULLs'),
  dateFormat: name.optional().describe('How dates are spelled, such as dd/MM/yyyy'),
  timestampFormat: name.optional().describe('How timestamps are spelled, such as dd/MM/yyyy HH:mm:ss'),
  decimalSeparator: z.enum(['.', ',']).optional(),
  allowMissingColumns: z.boolean().optional().describe('Whether a file may lack a column that other files have'),
});

const partition = z.strictObject({
  name,
  type: text.nullish(),
  value: scalarSchema.optional().describe('A static value; without it, the column of this name decides'),
  expression: name.optional().describe('An expression over the source that gives the value'),
  transform: text
    .regex(
      /^(identity|year|month|day|hour|(bucket|truncate)\[[1-9]\d{0,8}\])$/,
      'must be identity, year, month, day, hour, bucket[N] or truncate[N]',
    )
    .optional()
    .describe("Iceberg: what of the column's value makes the partition"),
});

const statements = z.array(text).nullish();

export const writerParameters = z.strictObject({
  ...dataSource,
  ...table,
  writeMode: z.enum(['directlyInsert', 'overwrite', 'upsert']).default('directlyInsert'),
  keyColumns: z.array(name).optional().describe('The key for upsert, and of a created table; [] for none'),
  allowEmpty: z.boolean().optional().describe('Whether overwrite may replace rows with none'),
  preSqls: statements.describe('Run in the publish transaction, before the rows land'),
  postSqls: statements.describe('Run in the publish transaction, after the rows land'),
  columns: z.array(writerColumn).optional(),
  ...file,
  format: z
    .enum(['csv', 'jsonl', 'parquet', 'orc', 'text'])
    .optional()
    .describe('Of files, or of a Hive table that is created'),
  ...csv,
  compression: z.enum(['none', 'gzip', 'snappy', 'zstd']).optional().describe('Default: snappy for Parquet, else none'),
  partition: z.array(partition).optional(),
});
