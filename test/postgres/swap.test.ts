import { Client } from 'pg';
import { fromTable, SUCCEEDED, toTable, useDevWorkspace } from '../support/dev-workspace';

const setting = useDevWorkspace();

beforeAll(() =>
  setting.source.sql("create table orders as select n as id, 'c' || n as code from generate_series(1, 500) as n"),
);

beforeEach(() =>
  setting.target.sql(`
    drop table if exists "Orders" cascade;
    create table "Orders" (id int constraint the_key primary key, code text not null unique);
    create index "by USING code" on "Orders" (lower(code) desc) where id > 0;
    insert into "Orders" values (0, 'old')`),
);

const identity = () => setting.target.sql(`select '"Orders"'::regclass::oid`);
const definition = () => setting.target.sql('\\d+ "Orders"\n\\dp "Orders"');

/** Whether the table is another one afterwards. Either way it has the new rows and its old definition. */
async function overwriteSwaps() {
  const { workspace, source, target } = setting;
  const [oid, before] = [await identity(), await definition()];
  const parts = {
    from: fromTable('orders'),
    to: toTable('Orders', { writeMode: 'overwrite' }),
    operator: { splitRows: 200 },
  };
  expect(await workspace.copy(parts)).toMatchObject({ ...SUCCEEDED, rowsWritten: 500 });
  expect(await target.checksum('"Orders"')).toBe(await source.checksum('orders'));
  expect(await definition()).toBe(before);
  expect(await target.stagingTables()).toEqual([]);
  return (await identity()) !== oid;
}

test('a table with nothing but keys and indexes is swapped, and keeps them under their names', async () => {
  // An open transaction anywhere on the server holds every snapshot back, which rightly rules a swap out.
  let swapped = false;
  for (let tries = 0; tries < 30 && !swapped; tries++) {
    swapped = await overwriteSwaps();
  }
  expect(swapped).toBe(true);
});

test.each([
  'grant select on "Orders" to public',
  'grant select (id) on "Orders" to public',
  'create view one as select 1 from "Orders"',
  `comment on column "Orders".code is 'kept'`,
  `alter table "Orders" alter code set default 'none'`,
  'alter table "Orders" alter code type text collate "POSIX"',
  'alter table "Orders" set (fillfactor = 80)',
  'alter table "Orders" enable row level security',
  'alter table "Orders" replica identity full',
  `create function code_of("Orders") returns text language sql as 'select $1.code'`,
])('after %s, the rows are replaced in the same table', async (sql) => {
  await setting.target.sql(sql);
  expect(await overwriteSwaps()).toBe(false);
});

test.each([
  ['has read the table', 'select from "Orders"'],
  ['has only taken its snapshot', 'select 1'],
])('a reader that %s goes on seeing the old rows', async (_state, first) => {
  const reader = new Client(setting.target.url);
  await reader.connect();
  try {
    await reader.query(`begin isolation level repeatable read; ${first}`);
    expect(await overwriteSwaps()).toBe(false);
    expect((await reader.query('select code from "Orders"')).rows).toEqual([{ code: 'old' }]);
  } finally {
    await reader.end();
  }
});

test('repeated keys are dirty rows, as in any other overwrite', async () => {
  const from = fromTable(undefined, { querySql: "select * from orders union all select 7, 'again'" });
  const operator = { dirtyRecordsCleansing: { maxCount: 2 } };
  const run = await setting.workspace.copy({ from, to: toTable('Orders', { writeMode: 'overwrite' }), operator });
  expect(run).toMatchObject({ ...SUCCEEDED, rowsWritten: 499, rowsDirty: 2 });
  expect(await setting.target.sql('select count(*), min(id) from "Orders"')).toBe('499|1');
});

describe('a large append', () => {
  const ROWS = 100_000;

  beforeAll(() => setting.source.sql(`create table many as select n as id from generate_series(1, ${ROWS}) as n`));

  async function appendSwaps(prepare = '') {
    const { workspace, target } = setting;
    await target.sql(`drop table "Orders"; create table "Orders" (id int constraint the_key primary key); ${prepare}`);
    const [oid, before] = [await identity(), await definition()];
    const run = await workspace.copy({ from: fromTable('many'), to: toTable('Orders') });
    expect(run).toMatchObject({ ...SUCCEEDED, rowsWritten: ROWS });
    expect(await target.checksum('(select * from "Orders" where id > 0)')).toBe(await setting.source.checksum('many'));
    expect(await definition()).toBe(before);
    return (await identity()) !== oid;
  }

  test('to an empty table is swapped in', async () => {
    let swapped = false;
    for (let tries = 0; tries < 30 && !swapped; tries++) {
      swapped = await appendSwaps();
    }
    expect(swapped).toBe(true);
  });

  test('to a table with a row keeps that row', async () => {
    expect(await appendSwaps('insert into "Orders" values (0)')).toBe(false);
    expect(await setting.target.sql('select min(id) from "Orders"')).toBe('0');
  });
});
