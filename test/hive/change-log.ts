import { inBucket } from '../support/dev-workspace';
import { syncTask, useLogicalServer, wrote } from '../sync/setting';
import { type HiveSetting, inHive } from './setting';

export function changeLog(setting: HiveSetting) {
  const logical = useLogicalServer();

  test('a created table, an existing one and a folder each get every change once', async () => {
    const { workspace, hive, bucket } = setting;
    const source = await logical.create();
    workspace.addDataSources({ logical: { type: 'pg', url: source.url } });
    await source.sql(
      `create table orders (id int primary key, note text); insert into orders values (1, 'a'), (2, 'b')`,
    );
    await hive.sql('create table log_existing (id int, note string) stored as orc');
    const tasks = [inHive('log_created'), inHive('log_existing'), inBucket('log')].map((to, index) =>
      syncTask(workspace, `log_${index}`, {
        from: { dataSourceName: 'logical', tableName: 'orders' },
        to,
        operator: { syncMode: 'cdc' },
      }),
    );
    const runAll = () => Promise.all(tasks.map((task) => task.run()));
    expect(await runAll()).toMatchObject(tasks.map(() => wrote(2)));
    await source.sql(`update orders set note = 'c' where id = 1; delete from orders where id = 2`);
    expect(await runAll()).toMatchObject(tasks.map(() => wrote(2)));
    const logs = [
      ...(await Promise.all(['log_created', 'log_existing'].map((name) => hive.rows(name, ['id', '`_op`', 'note'])))),
      (await bucket.parquetRows('log')).map(({ id, _op, note }) => [id, _op, note]),
    ];
    const expected = ['1,read,a', '1,update,c', '2,delete,', '2,read,b'];
    expect(logs.map((rows) => rows.map(String).sort())).toEqual(tasks.map(() => expected));
  });
}
