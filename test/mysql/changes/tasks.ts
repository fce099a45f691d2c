import * as fc from 'fast-check';
import { until } from '../../../harness/process';
import { inDb } from '../../databases/setting';
import { useCluster } from '../../support/cluster';
import { onDisk, SUCCEEDED, toTable } from '../../support/dev-workspace';
import { TestMysql } from '../../support/mysql';
import { cancel, syncTask } from '../../sync/setting';
import { type Setting, WITHOUT_TLS } from './setting';

const CDC = { syncMode: 'cdc' };

export function tasks(setting: Setting) {
  const cluster = useCluster('SQLite');
  const sql = (text) => setting.db.sql(text);
  const capture = (table, to, operator = {}) =>
    syncTask(cluster.workspace, `${table}_${to.dataSourceName}`, {
      from: inDb(table),
      to,
      operator: { ...CDC, ...operator },
    });
  const runs = async (...each) => {
    for (const task of each) {
      expect(await task.run()).toMatchObject(SUCCEEDED);
    }
  };
  let twin: TestMysql;
  beforeAll(async () => {
    twin = await TestMysql.create();
    cluster.workspace.addDataSources({
      db: setting.db.dataSource,
      twin: { type: 'mysql', url: twin.url + WITHOUT_TLS },
    });
  });

  test('mirrors in PostgreSQL and MySQL follow rows, keys, columns and a replaced table', async () => {
    await sql(`create table goods (code varchar(9) primary key, price decimal(40,20), at timestamp(6) null, data json,
        note text character set gbk, bytes varbinary(9), sold bit(1), weight float);
      insert into goods (code, note) values ('a', 'first'), ('b', '仓库'), ('c', null)`);
    const mirrors = [
      capture('goods', toTable('goods')),
      capture('goods', { dataSourceName: 'twin', tableName: 'goods' }),
    ];
    const mirrored = async (statements) => {
      await sql(statements);
      await runs(...mirrors);
      const all = 'select code, price, at, data, note, hex(bytes), sold + 0, weight * 1e0 from goods order by code';
      expect(await twin.rows(all)).toEqual(await setting.db.rows(all));
      return cluster.target.sql('select * from goods order by lower(code)');
    };
    await mirrored('do 1');
    expect(
      await mirrored(`update goods set code = 'A' where code = 'a'; delete from goods where code = 'c';
        insert into goods values ('d', 12345678901234567890.12345678901234567891, '2025-06-30 23:59:59.999999',
          '{"n": 18446744073709551615}', '甲', x'00ff', 1, 1.2345678);
        set binlog_row_image = MINIMAL; update goods set sold = 0 where code = 'b'`),
    ).toBe(
      'A||||first|||\nb||||仓库||f|\nd|12345678901234567890.12345678901234567891|2025-06-30 23:59:59.999999+00|{"n": 18446744073709551615}|甲|\\x00ff|t|1.2345678',
    );
    expect(
      await mirrored(`truncate goods; insert into goods (code, note) values ('e', 'before');
        alter table goods add skipped int first; insert into goods (code, note) values ('f', 'after')`),
    ).toBe('e||||before|||\nf||||after|||');
    await sql(`create table goods_new like goods; insert into goods_new (code) values ('g');
      rename table goods to goods_old, goods_new to goods; insert into goods (code) values ('h')`);
    await runs(mirrors[0]);
    expect(await cluster.target.sql('select code from goods order by 1')).toBe('g\nh');
    expect(await mirrors[0].cursors()).toMatchObject([{ value: expect.stringMatching(/^\d{10}:\d{12}$/) }]);
    expect(JSON.stringify(await mirrors[0].set('binlog.999999:4'))).toMatch(/is beyond the end of the log/);
  });

  test('a change log has every change once', async () => {
    await sql("create table notes (id int primary key, n int, body text); insert into notes values (1, 0, 'one')");
    const task = capture('notes', onDisk('notes'));
    await runs(task);
    await sql(`begin; insert into notes values (2, 0, 'two'); update notes set id = 3 where id = 2; commit;
      set binlog_row_image = NOBLOB; update notes set n = 1 where id = 1; delete from notes where id = 3`);
    await runs(task, task);
    const rows = await cluster.disk.parquetRows('notes');
    const order = ({ _position, _sequence }) => `${_position} ${_sequence}`;
    expect(
      rows
        .sort((one, other) => order(one).localeCompare(order(other)))
        .map(({ _op, id, n, body }) => `${_op} ${id} ${n} ${body}`),
    ).toEqual([
      'read 1 0 one',
      'insert 2 0 two',
      'delete 2 0 two',
      'insert 3 0 two',
      'update 1 1 one',
      'delete 3 0 null',
    ]);
  });

  test('a seeded workload during the first copy and after it arrives whole, though the worker is killed', async () => {
    await sql(`create table accounts (id int primary key, balance int not null, note varchar(20));
      insert into accounts with recursive numbers (n) as (select 1 union all select n + 1 from numbers where n < 900)
      select n, 0, 'first' from numbers`);
    // Each transaction leaves the sum of the balances at 0, and the accounts up to 100 in their place.
    const id = fc.integer({ min: 101, max: 1000 });
    const step = fc.oneof(
      fc.tuple(id, fc.integer({ min: 1, max: 100 })).map(
        ([one, other]) => `update accounts set balance = balance + 7 where id = ${one}; set @moved = row_count();
          update accounts set balance = balance - 7 * @moved where id = ${other};`,
      ),
      fc.tuple(id, id).map(([one, other]) => `update ignore accounts set id = ${other} where id = ${one};`),
      id.map((one) => `delete from accounts where id = ${one} and balance = 0;`),
      id.map((one) => `insert ignore into accounts values (${one}, 0, 'later');`),
    );
    const transaction = fc
      .tuple(fc.array(step, { minLength: 1, maxLength: 4 }), fc.constantFrom('commit', 'commit', 'rollback'))
      .map(([steps, end]) => `begin; ${steps.join(' ')} ${end}; do sleep(0.02);`);
    let isWorking = true;
    const sums = new Set();
    const workload = (async () => {
      for (let seed = 0; isWorking; seed++) {
        const script = await fc.sample(transaction, { seed, numRuns: 25 });
        await sql(`set binlog_row_image = ${seed % 2 ? 'MINIMAL' : 'FULL'}; ${script.join('\n')}`);
        sums.add(await cluster.target.sql('select sum(balance) from accounts').catch(() => '0'));
      }
    })();
    const listed = 'select id, balance, note from accounts order by id';
    const task = capture('accounts', toTable('accounts'), {
      continuous: true,
      splitRows: 200,
      expectedMaxParallelism: 1,
    });
    try {
      cluster.trips.set('accounts', 'staged', 2);
      const run = await task.begin();
      await cluster.trips.kill(cluster.worker, 'accounts');
      await cluster.startWorker();
      for (const point of ['publishing', 'committed'] as const) {
        await until('the first copy', () => cluster.target.sql(listed));
        cluster.trips.set('accounts', point);
        await cluster.trips.kill(cluster.worker, 'accounts');
        await cluster.startWorker();
      }
      isWorking = false;
      await workload;
      const expected = await sql(listed);
      await until('the mirror to catch up', async () => (await cluster.target.sql(listed)) === expected);
      expect(await cancel(cluster.workspace, run)).toMatchObject({ status: 'cancelled' });
      expect([...sums]).toEqual(['0']);
    } finally {
      isWorking = false;
    }
  });
}
