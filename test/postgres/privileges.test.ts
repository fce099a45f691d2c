import { Client } from 'pg';
import { uniqueName } from '../support/database';
import { failedWith, SUCCEEDED, useDevWorkspace } from '../support/dev-workspace';

const setting = useDevWorkspace();
const role = uniqueName('etl');

beforeAll(async () => {
  const { workspace, target } = setting;
  await target.sql(`
    create role ${role} login password 'etl-password';
    create table orders (id int primary key, code text, secret text);
    insert into orders select n, 'c' || n from generate_series(1, 300) as n;
    grant select (id, code) on orders to ${role};
    create schema work authorization ${role}`);
  const url = target.urlFor(role, 'etl-password');
  workspace.addDataSources({ plain: { type: 'pg', url }, staged: { type: 'pg', url, stagingSchema: 'work' } });
});

const copy = (to) =>
  setting.workspace.copy({
    from: { dataSourceName: 'plain', tableName: 'orders' },
    to,
    operator: { splitRows: 100 },
    mapping: { excludeColumns: ['secret'] },
  });

test.each([
  ['directlyInsert', 'insert', '301'],
  ['overwrite', 'insert, select, delete', '300'],
  ['upsert', 'insert, select, update', '301'],
])('%s needs no more than %s, beside a schema for staging', async (writeMode, privileges, rows) => {
  const tableName = writeMode.toLowerCase();
  await setting.target.sql(`
    create table ${tableName} (id int primary key, code text); insert into ${tableName} values (0, 'old');
    grant ${privileges} on ${tableName} to ${role}`);
  expect(await copy({ dataSourceName: 'plain', tableName, writeMode })).toMatchObject(failedWith(/stagingSchema/));
  expect(await copy({ dataSourceName: 'staged', tableName, writeMode })).toMatchObject(SUCCEEDED);
  expect(await setting.target.sql(`select count(*) from ${tableName}`)).toBe(rows);
});

test("a role overwrites its own table, and another role's older snapshot keeps the old rows", async () => {
  const to = { dataSourceName: 'plain', tableSchema: 'work', tableName: 'own', writeMode: 'overwrite' };
  expect([await copy(to), await copy(to)]).toMatchObject([SUCCEEDED, SUCCEEDED]);
  await setting.target.sql('delete from work.own where id > 7');
  const reader = new Client(setting.target.url);
  await reader.connect();
  try {
    await reader.query('begin isolation level repeatable read; select 1');
    expect(await copy(to)).toMatchObject(SUCCEEDED);
    expect((await reader.query('select count(*) from work.own')).rows).toEqual([{ count: '7' }]);
  } finally {
    await reader.end();
  }
  expect(await setting.target.sql('select count(*) from work.own')).toBe('300');
});
