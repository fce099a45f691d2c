import { until } from '../../harness/process';
import { databaseBehaviour } from '../databases/behaviour';
import { syncing } from '../databases/cursors';
import { SQL_SERVER, withSqlServer } from '../support/sql-server';
import { useSqlServer } from './setting';

withSqlServer('SQL Server', () => {
  const setting = useSqlServer();

  databaseBehaviour(SQL_SERVER, setting);

  test('cursors of its clocks keep every digit', async () => {
    const values = {
      datetime: ['2025-06-30T10:00:00.003', '2025-06-30T10:00:00.007', '2025-06-30 10:00:00.007'],
      smalldatetime: ['2025-06-30T10:00:00', '2025-06-30T10:01:00', '2025-06-30 10:01:00'],
      datetimeoffset: ['2025-06-30 18:00:00.5 +08:00', '2025-06-30 06:30:00.6 -03:30', '2025-06-30 10:00:00.6+00'],
      datetime2: setting.db.isBabelfish
        ? ['2025-06-30 10:00:00.000003', '2025-06-30 10:00:00.000008', '2025-06-30 10:00:00.000008']
        : ['2025-06-30 10:00:00.0000003', '2025-06-30 10:00:00.0000008', '2025-06-30 10:00:00.0000008'],
    };
    const types = Object.keys(values);
    await setting.db.sql(`create table clocks (id int primary key, ${types.map((type) => `a_${type} ${type}`)})`);
    const tasks = types.map((type) => syncing(setting, `by_${type}`, 'clocks', `a_${type}`));
    for (const id of [0, 1]) {
      await setting.db.sql(`insert into clocks values (${id}, ${types.map((type) => `'${values[type][id]}'`)})`);
      expect(await Promise.all(tasks.map((task) => task.run()))).toMatchObject(types.map(() => ({ rowsWritten: 1 })));
    }
    expect(await Promise.all(tasks.map((task) => task.run()))).toMatchObject(types.map(() => ({ rowsWritten: 0 })));
    expect(await Promise.all(tasks.map((task) => task.cursor()))).toEqual(types.map((type) => values[type][2]));
  });

  test('a rowversion brings inserts and updates, also one that commits late', async () => {
    await (setting.db.isBabelfish && setting.db.sql("exec sp_babelfish_configure 'escape_hatch_rowversion', 'ignore'"));
    await setting.db.sql('create table versioned (id int primary key, n int, version rowversion)');
    await setting.db.sql('insert into versioned (id, n) values (1, 1), (2, 2)');
    const task = syncing(setting, 'versioned', 'versioned', 'version', { to: { writeMode: 'upsert' } });
    // On Babelfish, an open transaction of any other test holds the cursor back.
    const syncUntil = (values) => until(values, async () => (await task.run()) && (await task.values('n')) === values);
    await syncUntil('1,2');
    const commit = await setting.db.begin('update versioned set n = 10 where id = 1');
    await setting.db.sql('insert into versioned (id, n) values (3, 3)');
    expect(await task.run().finally(commit)).toMatchObject({ rowsWritten: 0 });
    await syncUntil('10,2,3');
    expect(await task.run()).toMatchObject({ rowsRead: 0 });
    expect(await task.cursor()).toBe(await setting.db.sql('select version from versioned where id = 3'));
  });
});
