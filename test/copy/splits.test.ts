import { parquetMetadata } from 'hyparquet';
import { fromTable, onDisk, SUCCEEDED, useDevWorkspace } from '../support/dev-workspace';

const setting = useDevWorkspace();

const ROWS = 8000;
const SPLIT_ROWS = 2000;

beforeAll(async () => {
  const { source } = setting;
  const hasIcu = await source.sql("select count(*) from pg_collation where collname = 'en-x-icu'");
  const table = (name, key, more = '') => `
    create table ${name} as select n, ${key} as k from generate_series(1, ${ROWS}) as n order by md5(n::text);
    ${more && `alter table ${name} add primary key (${more});`}`;
  const word = "(array['a', 'B', '_c', 'É', '仓', 'o''', '\\'])[n % 7 + 1] || md5(n::text)";
  await source.sql(`
    ${table('integers', 'n - 4000', 'k')}
    ${table('gaps', 'case when n < 7990 then n else 9223372036854775807 - n end', 'k')}
    ${table('strings', `(${word}) collate "${hasIcu === '1' ? 'en-x-icu' : 'C'}"`, 'k')}
    ${table('uuids', 'md5(n::text)::uuid', 'k')}
    ${table('instants', "'2025-01-01Z'::timestamptz + n * interval '1 microsecond'", 'k')}
    ${table('composite', 'n % 3', 'k, n')}
    ${table('half_null', 'case when n % 2 = 0 then n end', 'n')}
    ${table('one_value', 'case when n % 10 = 0 then n else 5 end', 'n')}
    ${table('keyless', 'n % 2')}
    ${table('keyless_skew', 'case when n % 10 = 0 then n when n % 2 = 0 then 5 end')}
    create view viewed as select n, k from integers;
    create table parted (n int, k int, primary key (n)) partition by range (n);
    create table parted_small partition of parted for values from (1) to (500);
    create table parted_large partition of parted default;
    insert into parted select n, k from integers;
    create table hashed (n int, k int) partition by hash (n);
    create table hashed_0 partition of hashed for values with (modulus 2, remainder 0);
    create table hashed_1 partition of hashed for values with (modulus 2, remainder 1);
    insert into hashed select n, k from integers`);
});

test.each([
  ['an integer key', 'integers'],
  ['a key with huge gaps', 'gaps'],
  ['a string key in its collation', 'strings'],
  ['a UUID key', 'uuids'],
  ['a timestamp key', 'instants'],
  ['a composite key', 'composite'],
  ['a splitKey that is half NULL', 'half_null', 'k'],
  ['a splitKey that is mostly one value', 'one_value', 'k'],
  ['no key', 'keyless'],
  ['no key but a splitKey of NULLs and repeats', 'keyless_skew', 'k'],
  ['a view and a splitKey', 'viewed', 'k'],
  ['partitions of unequal size', 'parted'],
  ['partitions and no key', 'hashed'],
])('a source with %s is split evenly, and every row is read once', async (_what, table, splitKey = undefined) => {
  const { workspace, disk } = setting;
  const run = await workspace.copy({
    from: fromTable(table, { splitKey }),
    to: onDisk(table),
    operator: { splitRows: SPLIT_ROWS },
  });
  expect(run).toMatchObject({ ...SUCCEEDED, rowsWritten: ROWS });
  expect(new Set((await disk.parquetRows(table, { columns: ['n'] })).map(({ n }) => n)).size).toBe(ROWS);
  for (const file of await disk.dataFiles(table)) {
    const rows = Number(parquetMetadata(new Uint8Array(await disk.read(file)).buffer).num_rows);
    expect(Math.abs(rows - SPLIT_ROWS)).toBeLessThan(SPLIT_ROWS / 4);
  }
});

test('a view without a splitKey is read in one statement', async () => {
  const { workspace, disk } = setting;
  const run = await workspace.copy({
    from: fromTable('viewed'),
    to: onDisk('whole'),
    operator: { splitRows: SPLIT_ROWS },
  });
  expect(run).toMatchObject({ ...SUCCEEDED, rowsWritten: ROWS });
  expect(await disk.dataFiles('whole')).toHaveLength(1);
});

test('a pattern that matches a partitioned table and its partitions reads the rows once', async () => {
  const from = { dataSourceName: 'source', tableNamePattern: 'parted.*' };
  expect(await setting.workspace.copy({ from, to: onDisk('once') })).toMatchObject({ ...SUCCEEDED, rowsWritten: ROWS });
});
