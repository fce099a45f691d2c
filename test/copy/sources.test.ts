import { failedWith, fromTable, onDisk, SUCCEEDED, toTable, useDevWorkspace } from '../support/dev-workspace';
import { loadsOf } from '../support/workspace';

const setting = useDevWorkspace();

beforeAll(() =>
  setting.source.sql(`
    create table items (id int primary key, name text, price numeric(6,2), day date);
    insert into items values (1, 'O''Brien', 1.50, '2025-01-01'), (2, 'oak', 2.25, '2025-01-02'),
      (3, null, 10, '2025-01-02'), (4, E'two\\nlines\\tand a tab', 0, '2025-01-03');
    create table shard_1 (id int primary key, name text); insert into shard_1 values (1, 'a'), (2, 'b');
    create table shard_2 (name text, id int primary key); insert into shard_2 values ('c', 1), ('d', 3);
    create table shard_2_backup (id int primary key, name text, note text); insert into shard_2_backup values (9);
    create table many as select n as id, repeat('x', 1000) as filler from generate_series(1, 2000) as n;
    alter table many add primary key (id)`),
);

const fromSource = (more) => ({ dataSourceName: 'source', ...more });
const SHARDS = fromSource({ tableNamePattern: 'shard_\\d' });

test('a pattern copies each table whose whole name matches into a target of its own', async () => {
  const { workspace, target } = setting;
  const run = await workspace.copy({ from: SHARDS, to: toTable('', { tableSchema: 'each' }) });
  expect(run).toMatchObject({ ...SUCCEEDED, rowsWritten: 4 });
  expect(await target.sql('select name from each.shard_1 union all select name from each.shard_2')).toBe('a\nb\nc\nd');
  expect(await target.exists('each.shard_2_backup')).toBe(false);
});

test('of many tables, one that fails holds no other up, and a resume copies only that one', async () => {
  const { workspace, target } = setting;
  await target.sql('create schema listed; create table listed.shard_1 (id int check (id > 1), name text)');
  const failed = await workspace.copy({
    from: fromSource({ tableNames: ['shard_1', 'shard_2', 'items'] }),
    to: toTable('', { tableSchema: 'listed', keyColumns: [] }),
  });
  const counts = ['shard_1', 'shard_2', 'items'].map((name) => `(select count(*) from listed.${name})`);
  expect(failed).toMatchObject(failedWith(/shard_1/));
  expect(await target.sql(`select ${counts}`)).toBe('0|2|4');
  await target.sql('alter table listed.shard_1 drop constraint shard_1_id_check');
  expect(await workspace.resume(failed.id)).toMatchObject({ ...SUCCEEDED, rowsWritten: 8, rowsDirty: 0 });
  expect(await target.sql(`select ${counts}`)).toBe('2|2|4');
});

test.each([
  [{ tableNames: ['items', 'itms'] }, /table "itms" does not exist.*Did you mean "items"/],
  [{ tableNamePattern: 'nothing_.*' }, /no table of the search path matches/],
  [{ tableNamePattern: 'shard_.*' }, /go into one target.*"note"/],
])('%j is an error, and writes nothing', async (tables, message) => {
  const { workspace, target } = setting;
  expect(await workspace.copy({ from: fromSource(tables), to: toTable('never') })).toMatchObject(failedWith(message));
  expect(await target.exists('never')).toBe(false);
});

test('shards are one load, so an overwrite keeps the rows of all, whatever their column order and ids', async () => {
  const { workspace, target } = setting;
  const parts = { from: SHARDS, to: toTable('merged', { writeMode: 'overwrite' }) };
  const runs = [await workspace.copy(parts), await workspace.copy(parts)];
  expect(runs).toMatchObject([SUCCEEDED, SUCCEEDED]);
  expect(loadsOf(runs[1])).toHaveLength(1);
  expect(await target.sql('select * from merged order by name')).toBe('1|a\n2|b\n1|c\n3|d');
});

test("a row of a shard never gets another shard's name", async () => {
  const { workspace, target } = setting;
  const copy = (shard) =>
    workspace.copy({ from: { ...SHARDS, columns: [{ name: 'name' }, { name: shard }] }, to: toTable('named') });
  expect(await copy("'${src_table_name}' as shard")).toMatchObject(failedWith(/src_table_name.*tableoid/));
  expect(await copy('tableoid::regclass::text as shard')).toMatchObject(SUCCEEDED);
  expect(await target.sql('select shard from named order by name')).toBe('shard_1\nshard_1\nshard_2\nshard_2');
});

test('querySql is read with its types, its variables and a splitKey', async () => {
  const { workspace, target } = setting;
  const querySql = `with chosen as (select * from items where day >= \${DATE})
    select id, price, price * 2 as twice from chosen order by id; -- the last days`;
  const run = await workspace.copy(
    { from: fromSource({ querySql, splitKey: 'id' }), to: toTable('queried'), operator: { splitRows: 1 } },
    { date: '2025-01-02' },
  );
  expect(run).toMatchObject(SUCCEEDED);
  expect(loadsOf(run)[0].splits).toBeGreaterThan(1);
  expect(await target.sql('select * from queried order by id')).toBe('2|2.25|4.50\n3|10.00|20.00\n4|0.00|0.00');
  expect(await target.columns('queried')).toEqual(['id integer', 'price numeric(6,2)', 'twice numeric']);
});

describe.each(['table', 'file'])('filters over a %s', (kind) => {
  beforeAll(() =>
    setting.disk.write(
      'items.csv',
      "id,name,price,day\n1,O'Brien,1.50,2025-01-01\n2,oak,2.25,2025-01-02\n3,,10,2025-01-02\n4,two,0,2025-01-03\n",
    ),
  );

  test.each([
    [[['NAME', '=', "O'Brien"]], '1'],
    [[['name', '=', "x' or true --"]], ''],
    [
      [
        ['price', '>', 1.5],
        ['day', '<=', '${DATE}'],
      ],
      '2,3',
    ],
    [
      [
        ['price', '>=', '2.25'],
        ['price', '<', 10],
        ['id', '!=', 1],
      ],
      '2',
    ],
    [
      [
        ['id', 'in', [1, 2, 4]],
        ['id', 'not in', [2]],
        ['name', 'is not null'],
      ],
      '1,4',
    ],
    [
      [
        ['name', 'like', '%o%'],
        ['name', 'not like', 'o_k'],
      ],
      '4',
    ],
    [[['name', 'is null']], '3'],
  ])('%j choose the rows %j', async (conditions, ids) => {
    const { workspace, target } = setting;
    const filters = conditions.map(([column, operator, value]) => ({ column, operator, value }));
    const from = kind === 'table' ? fromTable('items', { filters }) : onDisk('items.csv', { filters });
    const to = toTable(`filtered_${kind}`, { writeMode: 'overwrite', allowEmpty: true });
    const run = await workspace.copy({ from, to }, { date: '2025-01-02' });
    expect(run).toMatchObject({ ...SUCCEEDED, rowsRead: run.rowsWritten });
    expect(await target.sql(`select string_agg(id::text, ',' order by id) from filtered_${kind}`)).toBe(ids);
  });
});

test('limit counts the rows that the condition lets through, whatever the size of a split', async () => {
  const { workspace, target } = setting;
  const run = await workspace.copy({
    from: fromTable('many', { limit: 250, condition: 'id > 1000' }),
    to: toTable('limited'),
    operator: { splitRows: 100 },
  });
  expect(run).toMatchObject({ ...SUCCEEDED, rowsRead: 250, rowsWritten: 250 });
  expect(await target.sql('select count(*), min(id), max(id) from limited')).toBe('250|1001|1250');
});

test('replaceCharacters changes every text column, in order', async () => {
  const { workspace, target } = setting;
  const replaceCharacters = [
    { from: '\n', to: '\t' },
    { from: '\t', to: ' ' },
    { from: '0', to: '' },
  ];
  await workspace.copy({ from: fromTable('items', { replaceCharacters, condition: 'id = 4' }), to: toTable('plain') });
  expect(await target.sql('select * from plain')).toBe('4|two lines and a tab|0.00|2025-01-03');
});

test.each([
  [{ rowsPerSecond: 1000 }, fromTable('many'), toTable('slow_rows')],
  [{ megabytesPerSecond: 1 }, fromTable('many'), onDisk('slow_bytes')],
])('the throttle %j holds for all streams together', async (throttle, from, to) => {
  const operator = { throttle, splitRows: 250, expectedMaxParallelism: 4 };
  const run = await setting.workspace.copy({ from, to, operator });
  expect(run).toMatchObject({ ...SUCCEEDED, rowsWritten: 2000 });
  expect(Date.parse(run.finishedAt) - Date.parse(run.startedAt)).toBeGreaterThan(1950);
});

test('the throttle holds for all tables of a task together', async () => {
  const operator = { throttle: { rowsPerSecond: 2 }, expectedMaxParallelism: 2 };
  const run = await setting.workspace.copy({ from: SHARDS, to: toTable('', { tableSchema: 'slow' }), operator });
  expect(run).toMatchObject({ ...SUCCEEDED, rowsWritten: 4 });
  expect(Date.parse(run.finishedAt) - Date.parse(run.startedAt)).toBeGreaterThan(1950);
});
