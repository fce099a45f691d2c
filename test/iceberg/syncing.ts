import { utimesSync } from 'node:fs';
import { join } from 'node:path';
import { until } from '../../harness/process';
import { failedWith, onDisk, toTable } from '../support/dev-workspace';
import { inLake } from '../support/iceberg';
import { cancel, syncTask, useLogicalServer, wrote } from '../sync/setting';

export function syncTests(setting, lake) {
  const logical = useLogicalServer();

  test('new files are upserted into a table, whose appends go on into a database', async () => {
    const { workspace, disk, target } = setting;
    const from = onDisk('inbox/${DATE}', { incremental: {}, condition: '${id} + 1 > 1' });
    const files = syncTask(workspace, 'files', {
      from,
      to: inLake('landed', { writeMode: 'upsert', keyColumns: ['id'] }),
    });
    const appends = syncTask(workspace, 'appends', {
      from: inLake('landed', { incremental: {} }),
      to: toTable('landed'),
    });
    const drop = async (path, rows) => {
      await disk.write(`inbox/${path}`, `id,note\n${rows}\n`);
      utimesSync(join(disk.directory, 'inbox', path), 1, 1);
    };
    await disk.write('inbox/2025-01-01/.keep', '');
    expect(await files.run({ date: '2025-01-01' })).toMatchObject(wrote(0));
    expect(await files.call('POST', '/plan', { date: '2025-01-01' })).not.toHaveProperty('error');
    expect(await files.run({ date: '2025-01-02' })).toMatchObject(failedWith(/no file is there/));
    await drop('2025-01-01/b.csv', '1,a\n2,b');
    expect([await files.run({ date: '2025-01-01' }), await appends.run()]).toMatchObject([wrote(2), wrote(2)]);
    await drop('2025-01-02/a.csv', '3,c');
    expect([await files.run({ date: '2025-01-02' }), await appends.run()]).toMatchObject([wrote(1), wrote(1)]);
    expect([await files.run({ date: '2025-01-01' }), await appends.run()]).toMatchObject([wrote(0), wrote(0)]);
    expect(await files.cursors()).toMatchObject([{ value: '2 files' }]);

    await drop('2025-01-01/b.csv', '1,changed');
    expect(await files.run({ date: '2025-01-01' })).toMatchObject(wrote(1));
    const refused = await appends.run();
    expect(refused).toMatchObject(failedWith(/has changed or deleted rows/));
    await appends.set(/--set (\d+)/.exec(refused.error)[1]);
    await drop('2025-01-01/a.csv', '4,d');
    expect([await files.run({ date: '2025-01-01' }), await appends.run()]).toMatchObject([wrote(1), wrote(1)]);
    expect((await lake.rows('landed')).join(' ')).toBe('1,changed 2,b 3,c 4,d');
    expect((await target.rows('select * from landed order by 1')).join(' ')).toBe('1,a 2,b 3,c 4,d');
  });

  test('a partitioned mirror follows a table through new keys, deletes, a new column and a truncation', async () => {
    const source = await logical.create();
    setting.workspace.addDataSources({ logical: { type: 'pg', url: source.url } });
    await source.sql(`create table stock (note text, id int primary key, shelf text);
      insert into stock select 'first', n, 's' || n % 2 from generate_series(1, 50) n`);
    const task = syncTask(setting.workspace, 'mirror', {
      from: { dataSourceName: 'logical', tableName: 'stock' },
      to: inLake('followed', { partition: [{ name: 'shelf' }] }),
      operator: { syncMode: 'cdc', continuous: true, interval: '100ms' },
      mapping: { onNewColumn: 'add' },
    });
    const run = await task.begin();
    for (const sql of [
      'select',
      `update stock set shelf = 'moved' where id < 5; update stock set id = 99 where id = 6; delete from stock where id > 40 and id < 45`,
      `alter table stock add size int; update stock set size = 1 where id = 7`,
      `truncate stock; insert into stock values ('last', 1, null, 2)`,
      'delete from stock',
    ]) {
      await source.sql(sql);
      const expected = (await source.rows('select * from stock')).map(String).sort().join(' ');
      await until(sql, async () => (await lake.rows('followed')).map(String).sort().join(' ') === expected, 30_000);
    }
    expect(await cancel(setting.workspace, run)).toMatchObject({ status: 'cancelled' });
    expect((await lake.strays()).filter((path) => path.includes('/followed'))).toEqual([]);
  });
}
