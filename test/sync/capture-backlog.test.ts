import { until } from '../../harness/process';
import { useCluster } from '../support/cluster';
import type { TestDatabase } from '../support/database';
import { fromTable, SUCCEEDED, toTable } from '../support/dev-workspace';
import { describeSlow } from '../support/slow';
import { cancel, syncTask, untilSame, useLogicalServer } from './setting';

const logical = useLogicalServer({ logging_collector: 'on' });
const cluster = useCluster('SQLite');
let source: TestDatabase;

beforeAll(async () => {
  source = await logical.create();
  cluster.workspace.addDataSources({ source: { type: 'pg', url: source.url } });
});

async function captured(name, operator = {}) {
  await source.sql(`create table ${name} (id int primary key, note text, body text);
    insert into ${name} select n, 'first', null from generate_series(1, 1000) n`);
  const parts = { from: fromTable(name), to: toTable(name), operator: { syncMode: 'cdc', ...operator } };
  return syncTask(cluster.workspace, name, parts);
}

describeSlow('a transaction of wide rows', () => {
  test.each([
    ['124 MB, which DuckDB sorts', 'large', 1550],
    ['800 MB, which it cannot sort', 'huge', 10_000],
  ])('arrives with %s', async (_, name, rows) => {
    const task = await captured(name);
    expect(await task.run()).toMatchObject(SUCCEEDED);
    await source.sql(
      `insert into ${name} select n, 'large', repeat(md5(n::text), 2500) from generate_series(1001, ${1000 + rows}) n`,
    );
    expect(await task.run()).toMatchObject(SUCCEEDED);
    const sum = `select count(*), sum(hashtext(id || body)) from ${name}`;
    expect(await cluster.target.sql(sum)).toBe(await source.sql(sum));
  });
});

test('a backlog that is read through SQL outlives its worker, and leaves no slot', async () => {
  const { target, trips, workspace } = cluster;
  const task = await captured('behind');
  await task.run();
  await source.sql(`alter table behind alter body set storage external;
    update behind set body = repeat(md5(id::text), 100) where id % 100 = 0;
    select format('insert into behind select n, md5(n::text) from generate_series(%s + 1, %1$s + 1000) n', first),
        format('update behind set note = ''again'' where id between %s - 50 and %1$s + 50', first),
        format('delete from behind where id between %s + 60 and %1$s + 90', first)
      from generate_series(1000, 150000, 1000) first \\gexec
    update behind set id = -id where id <= 1000`);
  trips.set('behind', 'committed');
  const { id } = await task.begin();
  await trips.kill(cluster.worker, 'behind');
  await cluster.startWorker();
  expect(await workspace.finished(id)).toMatchObject(SUCCEEDED);
  expect(await target.checksum('behind')).toBe(await source.checksum('behind'));
  const [{ stream }] = await task.cursors();
  expect(await source.sql('select pg_read_file(pg_current_logfile())')).toContain(`slot "${stream}_backlog"`);
  expect(await source.sql('select slot_name from pg_replication_slots where temporary')).toBe('');
});

test('a frozen worker loses its slot, and undoes nothing when it wakes', async () => {
  const { target, trips, workspace } = cluster;
  const run = await (await captured('frozen', { continuous: true, interval: '50ms' })).begin();
  await untilSame(source, target, 'frozen');
  const frozen = cluster.worker;
  trips.set('frozen', 'publishing');
  await source.sql("update frozen set note = 'stale' where id < 10");
  const wake = await trips.freeze(frozen, 'frozen');
  await cluster.startWorker();
  await source.sql("update frozen set note = 'new' where id < 10; delete from frozen where id = 5");
  await untilSame(source, target, 'frozen');
  await wake();
  await frozen.kill('SIGTERM');
  expect(await target.checksum('frozen')).toBe(await source.checksum('frozen'));
  await source.sql('insert into frozen values (0)');
  await untilSame(source, target, 'frozen');
  expect(await cancel(workspace, run)).toMatchObject({ status: 'cancelled' });
  await until('no staging', async () => (await target.stagingTables()).length === 0);
});
