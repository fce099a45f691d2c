import { databaseBehaviour } from '../databases/behaviour';
import { syncing } from '../databases/cursors';
import { allowing, inDb, useDatabase } from '../databases/setting';
import { failedWith, fromTable, onDisk, SUCCEEDED, toTable } from '../support/dev-workspace';
import { MYSQL, type TestMysql } from '../support/mysql';

const setting = useDatabase(MYSQL);

databaseBehaviour(MYSQL, setting);

describe('in MySQL', () => {
  const copy = (from, to, operator = {}) => setting.workspace.copy({ from, to, operator });

  test('a filter takes true for 1', async () => {
    await setting.db.sql('create table codes (id int, active boolean); insert into codes values (1, true), (2, false)');
    await copy(inDb('codes', { filters: [{ column: 'active', operator: '=', value: true }] }), toTable('codes'));
    expect(await setting.target.sql('select id from codes')).toBe('1');
  });

  test.each([{ tableName: 'legacy' }, { querySql: 'select * from legacy' }])(
    'a character that Unicode lacks is dirty, and a question mark is not: %j',
    async (from) => {
      await setting.db.sql(`create table if not exists legacy (id int primary key, name varchar(9) character set gbk);
        replace into legacy values (1, '仓?'), (2, _gbk x'AAA1'), (3, null)`);
      const run = await copy(
        { dataSourceName: 'db', ...from },
        toTable('legacy', { writeMode: 'overwrite' }),
        allowing(1),
      );
      expect(await setting.workspace.dirtyRows(run.id)).toMatchObject([
        { column: 'name', record: '{"id":"2","name":"0xAAA1"}' },
      ]);
      expect(await setting.target.sql('table legacy order by id')).toBe('1|仓?\n3|');
    },
  );

  test('an upsert takes the spelling of a key that its collation matches, in a table of any name', async () => {
    await setting.db.sql(`create table staged (id varchar(9) collate utf8mb4_0900_ai_ci primary key, n int);
      insert into staged values ('resume', 1)`);
    await setting.source.sql("create table spelled as select 'Résumé' as id, 2 as n");
    await copy(fromTable('spelled'), inDb('staged', { writeMode: 'upsert' }));
    expect(await setting.db.sql('table staged')).toBe('Résumé|2');
  });

  test("a key made from a query's text keeps letter cases apart", async () => {
    const from = { dataSourceName: 'db', querySql: "select 'a' as id union all select 'A'" };
    expect(await copy(from, inDb('queried', { keyColumns: ['id'] }))).toMatchObject({ ...SUCCEEDED, rowsWritten: 2 });
  });

  test('a declared timestamp is an instant only if the source has one', async () => {
    await setting.source.sql("create table declared as select timestamp '2050-01-01' as local, now() as instant");
    const columns = ['local', 'instant'].map((name) => ({ name, type: 'timestamp(6)' }));
    expect(await copy(fromTable('declared'), inDb('declared', { columns }))).toMatchObject(SUCCEEDED);
    expect(await (setting.db as TestMysql).columns('declared')).toEqual(['local datetime(6)', 'instant timestamp(6)']);
  });

  test("a view's values are read as the server sends them, whatever it has described", async () => {
    await setting.db.sql(`create table parts (id int, price decimal(10,2), bits bit(8), flag bit(1));
      insert into parts values (1, null, 49, 1), (2, 1.5, 55, 0);
      create view chosen as select if(price is null, -1, price) as price, if(id > 0, bits, null) as bits,
        case when id = 1 then flag end as flag from parts`);
    expect(await copy(inDb('chosen'), toTable('chosen'))).toMatchObject(SUCCEEDED);
    expect(await setting.target.sql('table chosen order by 1')).toBe('-1.00|49|t\n1.50|55|');
  });

  test('neither a day that no calendar has nor a writer of another table holds a cursor', async () => {
    await setting.db.sql(`create table odd (id int primary key, day date); create table unrelated (id int);
      insert into odd values (1, '0000-00-00'), (2, '2025-02-28'), (3, '2025-02-30')`);
    await setting.target.sql('create table odd (id int, day text)');
    const task = syncing(setting, 'odd', 'odd', 'day');
    await task.run().finally(await setting.db.begin('insert into unrelated values (1)'));
    expect([await task.values(), await task.cursor()]).toEqual(['1,2', '2025-02-28']);
    await setting.db.sql("insert into odd values (4, '2025-03-01')");
    await task.run();
    expect(await task.values()).toBe('1,2,3,4');
  });

  test('a view is no target', async () => {
    await setting.db.sql('create table beneath (id int); create view above as select * from beneath');
    expect(await copy(inDb('beneath'), inDb('above'))).toMatchObject(failedWith(/is a view/));
  });

  test('a file of 250 text columns becomes a table, and a refused row of one is found', async () => {
    const names = Array.from({ length: 250 }, (_, index) => `c${index}`);
    await setting.disk.write('wide.csv', `${names}\n${names}\n📦,${names.slice(1)}\n`);
    expect(await copy(onDisk('wide.csv'), inDb('wide'))).toMatchObject({ ...SUCCEEDED, rowsWritten: 2 });
    await setting.db.sql(
      `create table wide_latin (${names.map((name) => `${name} varchar(20) character set latin1`)})`,
    );
    expect(await copy(onDisk('wide.csv'), inDb('wide_latin'), allowing(1))).toMatchObject({
      rowsWritten: 1,
      rowsDirty: 1,
    });
  });
});
