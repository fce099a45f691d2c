import { join } from 'node:path';
import { until } from '../../harness/process';
import { asPlain, isFile, type Route } from '../routes';
import { SHAPES, type ShapeName } from '../shapes';
import { STREAMS } from '../tool';
import { type Address, type Column, columnsOf, keyOf, query, queryValue } from './database';
import { BENCH_FOLDER } from './folders';
import { runSqlFile } from './psql';

/** A shape's data, as it was generated. All its tables are like the first. */
export interface Source {
  readonly address: Address;
  readonly table: string;
  readonly tables: readonly string[];
  readonly columns: readonly Column[];
  readonly key: string | undefined;
  /** Of each table. */
  readonly rows: number;
  readonly megabytes: number;
  /** A condition for each stream. Ranges of pages are the cheapest way to share a table out. */
  readonly ranges: readonly string[];
}

export async function generateSource(address: Address, shape: ShapeName, mainRows: number): Promise<Source> {
  const rows = SHAPES[shape].rows(mainRows);
  await runSqlFile(address, join(BENCH_FOLDER, SHAPES[shape].script), rows);
  const found = await query<{ name: string; bytes: string }>(
    address,
    'select relname as name, pg_table_size(relid) as bytes from pg_stat_user_tables order by relid',
  );
  const tables = found.map(({ name }) => name);
  const [table = ''] = tables;
  const pages = Number(await queryValue(address, `select relpages from pg_class where oid = '${table}'::regclass`));
  const boundary = (stream: number): string => `'(${Math.ceil((pages * stream) / STREAMS)},0)'`;
  return {
    address,
    table,
    tables,
    columns: await columnsOf(address, table),
    key: await keyOf(address, table),
    rows,
    megabytes: found.reduce((sum, { bytes }) => sum + Number(bytes), 0) / 1e6,
    ranges: Array.from(
      { length: STREAMS },
      (_, stream) => `ctid >= ${boundary(stream)} and ctid < ${boundary(stream + 1)}`,
    ),
  };
}

/** A session adds its counts to the statistics when it ends, at the latest. `other` is a database on the same server. */
export async function awaitStatistics({ name }: Address, other: Address): Promise<void> {
  const sessions = `select count(*) from pg_stat_activity where datname = '${name}'`;
  await until("the source's sessions to end", async () => (await queryValue(other, sessions)) === '0');
}

/** The same rows in another database, where streams share them out by their key, which counts up from 1. */
export function movedTo(address: Address, origin: Source): Source {
  const { key, rows } = origin;
  const boundary = (stream: number): number => Math.ceil((rows * stream) / STREAMS);
  return {
    ...origin,
    address,
    ranges: origin.ranges.map((_, stream) => `${key} > ${boundary(stream)} and ${key} <= ${boundary(stream + 1)}`),
  };
}

/** Files have no key, so a table that is created from them gets none. */
export function asCreated(route: Route, source: Source): Source {
  const { from, existing } = asPlain(route);
  return isFile(from) && !existing ? { ...source, columns: source.columns.map(asInFiles), key: undefined } : source;
}

/** A query for each stream. */
export function selectRanges({ table, ranges }: Source, list = '*', condition = 'true'): string[] {
  return ranges.map((range) => `select ${list} from ${table} where ${range} and ${condition}`);
}

/** For a database that does not read PostgreSQL's `t` and `f`. */
export function selectWithNumericBooleans(source: Source): string[] {
  const values = source.columns.map(({ name, type }) => (type === 'boolean' ? `${name}::int` : name));
  return selectRanges(source, values.join(', '));
}

/** The input files hold these types as plain strings, which every tool can read. */
export function asInFiles({ name, type }: Column): Column {
  return { name, type: /^(character varying|uuid|jsonb)/.test(type) ? 'text' : type };
}
