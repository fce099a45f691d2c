import { availableParallelism } from 'node:os';
import type { Rig, TaskEnd } from './rig';

export interface Case {
  readonly name: string;
  /** The case of the same run that this one is compared with. */
  readonly against?: string;
  /** Cases of one group run all their rounds in turn, before the next group begins. */
  readonly group: 'pipe' | 'converted' | 'others';
  readonly isBaseline?: boolean;
  /** SQL that runs before the clock starts, with `copied` dropped. */
  readonly prepare?: string;
  run(): Promise<unknown>;
  /** A query for the rows that `copied` must then hold. A case that writes files is checked by the one that reads them. */
  readonly expected?: string;
}

/** As many as Penstock uses by default. */
export const STREAMS = Math.min(4, availableParallelism());

const ALL = 'select * from lineitem';
const EMPTY = 'create table copied (like lineitem including indexes)';
const FULL = `create table copied as ${ALL}; alter table copied add primary key (id); select count(*) from copied`;
const DRAIN = 'Bare drain';
const PIPE = 'Bare pipe and index';
const CONVERTED = 'Renamed and converted';

const source: TaskEnd = { dataSourceName: 'pg', tableName: 'lineitem' };
const target: TaskEnd = { dataSourceName: 'pg', tableName: 'copied' };

export function casesOf(rig: Rig, rows: number): Case[] {
  const share = Math.ceil(rows / STREAMS);
  const ranges = Array.from(
    { length: STREAMS },
    (_, stream) => `${ALL} where id > ${stream * share} and id <= ${(stream + 1) * share}`,
  );
  const bare = (into?: string): Promise<unknown> => Promise.all(ranges.map((range) => rig.copyWithPsql(range, into)));
  const intoTable = (name: string, prepare: string, writeMode: string): Case => ({
    ...{ name, prepare, against: PIPE, group: 'others', expected: ALL },
    run: () => rig.copy(source, { ...target, writeMode }),
  });
  const roundTrip = (name: string, files: TaskEnd, prepare?: string): Case[] => [
    {
      name: `PostgreSQL to ${name}`,
      against: DRAIN,
      group: 'others',
      run: () => rig.copy(source, { ...files, writeMode: 'overwrite' }),
    },
    {
      name: `${name} to PostgreSQL`,
      against: PIPE,
      group: 'others',
      prepare,
      expected: ALL,
      run: () => rig.copy(files, target),
    },
  ];
  return [
    { name: DRAIN, group: 'pipe', isBaseline: true, run: () => bare() },
    {
      ...{ name: PIPE, group: 'pipe', isBaseline: true, prepare: 'create table copied (like lineitem)', expected: ALL },
      run: () => bare('copied').then(() => rig.sql('alter table copied add primary key (id)')),
    },
    {
      name: 'PostgreSQL to a new table',
      group: 'pipe',
      against: PIPE,
      expected: ALL,
      run: () => rig.copy(source, target),
    },
    { name: CONVERTED, against: PIPE, ...converted(rig, 'false') },
    { name: `${CONVERTED}, 0.1% dirty`, against: CONVERTED, ...converted(rig, 'id % 1000 = 0') },
    intoTable('Append to an empty table with a key', EMPTY, 'directlyInsert'),
    intoTable('Overwrite of a full table with a key', FULL, 'overwrite'),
    intoTable('Upsert of every row', FULL, 'upsert'),
    ...roundTrip('Parquet on S3', { dataSourceName: 'bucket', path: 'parquet', format: 'parquet' }),
    ...roundTrip('CSV on disk', { dataSourceName: 'disk', path: 'csv', format: 'csv' }, EMPTY),
    {
      ...{ name: 'One row', group: 'others', expected: `${ALL} where id = 1` },
      prepare: `create table if not exists one as ${ALL} where id = 1`,
      run: () => rig.copy({ ...source, tableName: 'one' }, target),
    },
  ];
}

/** Every column gets a new name. The price and a date leave the source as text, and the part key is widened. */
function converted(rig: Rig, isDirty: string): Pick<Case, 'group' | 'run' | 'expected'> {
  const names = `id orderkey partkey linenumber quantity price discount tax returnflag urgent
    shipdate receiptdate updated_at shipinstruct shipmode comment`.split(/\s+/);
  const expressions: Record<string, string> = {
    price: `case when ${isDirty} then 'n/a' else price::text end as price`,
    shipdate: 'shipdate::text as shipdate',
  };
  const types: Record<string, string> = { partkey: 'bigint', price: 'decimal(15,2)', shipdate: 'date' };
  return {
    group: 'converted',
    expected: `${ALL} where not (${isDirty})`,
    run: () =>
      rig.copy(
        { ...source, columns: names.map((name) => ({ name: expressions[name] ?? name })) },
        { ...target, columns: names.map((name) => ({ name: `l_${name}`, type: types[name] })) },
        { dirtyRecordsCleansing: { maxRatio: 0.01 } },
      ),
  };
}
