import { uniqueName } from '../support/database';
import { failedWith, fromTable, onDisk, SUCCEEDED, toTable, useDevWorkspace } from '../support/dev-workspace';
import { notesOf } from '../support/workspace';

const setting = useDevWorkspace();

const LISTED = { columns: ['id', 'city', 'score'].map((name) => ({ name })) };

/** Syncs a table once. Gives a function that alters the source and syncs again, with what the target then holds. */
async function synced({ mapping = {}, columns = undefined } = {}) {
  const { workspace, source, target } = setting;
  const name = uniqueName('members');
  const sync = async (sql, more = {}) => {
    await source.sql(sql.replaceAll('members', name));
    const ends = { from: fromTable(name, { columns }), to: toTable(name, { writeMode: 'upsert', columns }) };
    const run = await workspace.copy({ ...ends, mapping: { ...mapping, ...more } }, { name });
    return { ...run, notes: notesOf(run), rows: await target.sql(`select * from ${name} order by id`) };
  };
  const first = await sync(`create table members (id int primary key, city text, score int);
    insert into members values (1, 'Oslo', 10), (2, 'Lima', 20)`);
  expect(first).toMatchObject({ ...SUCCEEDED, rows: BEFORE });
  return sync;
}

const BEFORE = '1|Oslo|10\n2|Lima|20';
const ADD_TIER =
  "alter table members add column tier text not null default 'std'; update members set tier = 'gold' where id = 2";

describe.each([
  ['matches by name', {}],
  ['lists its columns', LISTED],
])('where a task %s, a new column', (_how, listed) => {
  test('is skipped and reported on every run, until it is excluded', async () => {
    const sync = await synced(listed);
    const skipped = { ...SUCCEEDED, rows: BEFORE, notes: expect.stringContaining('Skipped "tier", new in the source') };
    expect([await sync(ADD_TIER), await sync('')]).toMatchObject([skipped, skipped]);
    expect(await sync('', { excludeColumns: ['tier'] })).toMatchObject({ ...SUCCEEDED, notes: '' });
  });

  test('stops the run under onNewColumn: error', async () => {
    const sync = await synced({ ...listed, mapping: { onNewColumn: 'error' } });
    expect(await sync(ADD_TIER)).toMatchObject({ ...failedWith(/"tier" is new in source.*onNewColumn/), rows: BEFORE });
  });

  test('is added under onNewColumn: add, and is copied from then on', async () => {
    const sync = await synced({ ...listed, mapping: { onNewColumn: 'add' } });
    expect(await sync(ADD_TIER)).toMatchObject({
      rows: '1|Oslo|10|std\n2|Lima|20|gold',
      notes: expect.stringMatching(/Added "tier".*backfill/),
    });
    expect(await sync("update members set tier = 'tin'")).toMatchObject({ rows: '1|Oslo|10|tin\n2|Lima|20|tin' });
  });
});

test('a dropped middle column stops the run, and once it is ignored no value shifts', async () => {
  const sync = await synced();
  expect(await sync('alter table members drop column city; insert into members values (3, 30)')).toMatchObject({
    ...failedWith(/"city" is no longer in source.*onColumnMismatch/),
    rows: BEFORE,
  });
  expect(await sync('', { onColumnMismatch: 'ignore' })).toMatchObject({
    rows: `${BEFORE}\n3||30`,
    notes: expect.stringContaining('no longer has "city"'),
  });
});

test.each([
  [{}, /"city" is no longer in source/],
  [{ mapping: { onNewColumn: 'add' } }, /"city" is no longer in source/],
  [LISTED, /"city" is not in source/],
])('a renamed column stops the run of %j', async (task, message) => {
  const sync = await synced(task);
  expect(await sync('alter table members rename city to town')).toMatchObject({ ...failedWith(message), rows: BEFORE });
});

test('a retyped column is converted exactly, or its rows are dirty', async () => {
  const sync = await synced();
  expect(
    await sync('alter table members alter score type numeric(6,2); update members set score = score + 1'),
  ).toMatchObject({
    rows: '1|Oslo|11\n2|Lima|21',
  });
  expect(await sync('update members set score = 1.5 where id = 1')).toMatchObject({
    ...failedWith(/1 dirty row.*column "score"/),
    rows: '1|Oslo|11\n2|Lima|21',
  });
});

test("each day's file or table counts as the same source", async () => {
  const { workspace, source, disk } = setting;
  await disk.write('daily/20250101.csv', 'id,city\n1,Oslo\n');
  await disk.write('daily/20250102.csv', 'id,town\n2,Lima\n');
  await source.sql('create table day_20250101 (id int, city text); create table day_20250102 (id int, town text)');
  for (const [name, from] of Object.entries({ files: onDisk('daily/${date}.csv'), tables: fromTable('day_${date}') })) {
    const sync = (date) => workspace.copy({ from, to: toTable(name) }, { name, date });
    expect([await sync('2025-01-01'), await sync('2025-01-02')]).toMatchObject([
      SUCCEEDED,
      failedWith(/"city" is no longer in/),
    ]);
  }
});

test('a folder gets a new column only when the task says so, and a renamed one stops the run', async () => {
  const { workspace, source, disk } = setting;
  const sync = async (sql, mapping = {}) => {
    await source.sql(sql);
    const parts = { from: fromTable('laked'), to: onDisk('laked', { writeMode: 'overwrite' }), mapping };
    return { ...(await workspace.copy(parts, { name: 'laked' })), rows: await disk.parquetRows('laked') };
  };
  await sync('create table laked (id int); insert into laked values (1)');
  expect((await sync("alter table laked add column tier text default 'std'")).rows).toEqual([{ id: 1 }]);
  expect((await sync('', { onNewColumn: 'add' })).rows).toEqual([{ id: 1, tier: 'std' }]);
  expect(await sync('alter table laked rename tier to level')).toMatchObject({
    ...failedWith(/"tier" is no longer in/),
    rows: [{ id: 1, tier: 'std' }],
  });
});

test('a column that is written into a query is no surprise, and is copied', async () => {
  const { workspace, disk } = setting;
  for (const querySql of ['select 1 as id', 'select 2 as number']) {
    const parts = { from: { dataSourceName: 'source', querySql }, to: onDisk('queried', { writeMode: 'overwrite' }) };
    expect(await workspace.copy(parts, { name: 'queried' })).toMatchObject(SUCCEEDED);
  }
  expect(await disk.parquetRows('queried')).toEqual([{ number: 2 }]);
});
