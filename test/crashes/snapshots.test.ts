import { until } from '../../harness/process';
import { beginCopy, IN_THREE_SPLITS, useCluster } from '../support/cluster';
import { fromTable, SUCCEEDED, toTable } from '../support/dev-workspace';
import { loadsOf, notesOf } from '../support/workspace';

// Patient, so that no snapshot is lost unless a test takes it.
const cluster = useCluster('PostgreSQL', { heartbeatTimeoutSeconds: 600 });

/** Starts to copy a table of its own, and halts when the first split is done and the second is not. */
async function halfway(name, like, reader = {}) {
  const { source, workspace, trips } = cluster;
  await source.sql(`create table ${name} (like orders ${like}); insert into ${name} select * from orders`);
  trips.set(name, 'reading');
  await beginCopy(workspace, { from: fromTable(name, reader), to: toTable(name), operator: IN_THREE_SPLITS });
  await trips.reached(name);
}

const loseSnapshot = () =>
  cluster.source.sql(`select pg_terminate_backend(pid, 60000) from pg_stat_activity
    where datname = current_database() and application_name like 'penstock % hold %'`);

test.each([
  ['its primary key', 'keyed', 'including all'],
  ['pages', 'keyless', ''],
])('all splits of a table that is split by %s see one snapshot', async (_way, name, like) => {
  const { source, target, workspace, trips } = cluster;
  await halfway(name, like);
  await source.sql(
    `update ${name} set note = 'changed', id = -id where id % 2 = 0; delete from ${name} where id > 800`,
  );
  trips.release(name);
  const run = await workspace.finished(name);
  expect(run).toMatchObject(SUCCEEDED);
  expect(loadsOf(run)).toMatchObject([{ splits: 3, generation: 1, notes: [] }]);
  expect(await target.checksum(name)).toBe(await source.checksum('orders'));
});

test('a load that is split by primary key goes on under a new snapshot, and says so', async () => {
  const { source, target, workspace, trips } = cluster;
  await halfway('goes_on', 'including all');
  await source.sql("update goes_on set note = 'changed'");
  await loseSnapshot();
  trips.release('goes_on');
  const run = await workspace.finished('goes_on');
  expect(run).toMatchObject(SUCCEEDED);
  expect(loadsOf(run)).toMatchObject([{ generation: 1 }]);
  expect(notesOf(run)).toMatch(/snapshot was lost/);
  const changed = "count(*) filter (where note = 'changed')";
  expect(await target.sql(`select count(distinct id), count(*), ${changed} from goes_on`)).toBe('900|900|300');
});

test.each([
  ['pages', 'by_pages', {}],
  ['a column that changes', 'by_column', { splitKey: 'amount' }],
])('a load that is split by %s starts over, so that no moved row is lost or doubled', async (_way, name, reader) => {
  const { source, target, workspace, trips } = cluster;
  await halfway(name, '', reader);
  await source.sql(`update ${name} set amount = 112.5 - amount`);
  await loseSnapshot();
  trips.release(name);
  const run = await workspace.finished(name);
  expect(run).toMatchObject({ ...SUCCEEDED, rowsRead: 900, rowsWritten: 900 });
  expect(loadsOf(run)).toMatchObject([{ generation: 2 }]);
  expect(notesOf(run)).toMatch(/started over: its snapshot was lost/);
  expect(await target.checksum(name)).toBe(await source.checksum(name));
  expect(await target.stagingTables()).toEqual([]);
});

test('the holder of a lost snapshot stops asking the store for its splits', async () => {
  const asking = `select count(*) from pg_stat_activity where datname = '${cluster.storeName}'
    and query like 'select "position" from "splits"%' and query_start > now() - interval '1 second'`;
  await halfway('forgotten', '');
  await loseSnapshot();
  cluster.trips.release('forgotten');
  await cluster.workspace.finished('forgotten');
  await until(
    'a quiet store',
    async () => (await cluster.source.sql(`${asking}; select pg_sleep(0.3); ${asking}`)) === '0\n\n0',
    20_000,
  );
});
