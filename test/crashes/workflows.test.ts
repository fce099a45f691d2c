import { Client } from 'pg';
import { until } from '../../harness/process';
import { beginCopy, IN_THREE_SPLITS, spoolsOf, useCluster } from '../support/cluster';
import { failedWith, fromTable, onDisk, SUCCEEDED, toTable } from '../support/dev-workspace';
import { loadsOf } from '../support/workspace';

const cluster = useCluster('PostgreSQL');

const copyTo = (to) => ({ from: fromTable('orders'), to, operator: IN_THREE_SPLITS });

async function haltedAt(point, name) {
  cluster.trips.set(name, point);
  const run = await beginCopy(cluster.workspace, copyTo(toTable(name)));
  await cluster.trips.reached(name);
  return run;
}

async function expectExact(table) {
  expect(await cluster.target.checksum(table)).toBe(await cluster.source.checksum('orders'));
  expect(await cluster.target.stagingTables()).toEqual([]);
}

test('a workflow that is terminated in Temporal fails its run, which resumes', async () => {
  const { workspace, trips, temporal } = cluster;
  const { temporalUrl } = await haltedAt('writing', 'terminated');
  await temporal.workflow.getHandle(temporalUrl.split('/').at(-1)).terminate('by hand');
  const run = await workspace.finished('terminated');
  expect(run).toMatchObject({ ...failedWith(/terminated.*penstock resume/), nodes: [{ status: 'failed' }] });
  trips.release('terminated');
  expect(await workspace.resume('terminated')).toMatchObject(SUCCEEDED);
  await expectExact('terminated');
});

test('SIGTERM of a worker is not a cancel: the next worker carries on', async () => {
  const { workspace, worker, disk } = cluster;
  const parts = copyTo(onDisk('restarted'));
  await beginCopy(workspace, { ...parts, operator: { ...parts.operator, throttle: { rowsPerSecond: 200 } } });
  const current = async () => (await workspace.api('GET', '/runs/restarted')).body;
  await until('a finished split', async () => loadsOf(await current())[0].splitsDone > 0);
  await worker.kill('SIGTERM');
  expect(worker.code).toBe(0);
  expect(spoolsOf(workspace)).toEqual([]);
  expect(await current()).toMatchObject({ status: 'running' });

  await cluster.startWorker();
  expect(await workspace.finished('restarted')).toMatchObject({ ...SUCCEEDED, nodes: [{ attempts: 1 }] });
  expect(await disk.parquetRows('restarted')).toHaveLength(900);
});

test('a run whose worker dies before it hears of the cancel ends as cancelled', async () => {
  const { workspace, trips, target } = cluster;
  await haltedAt('sealed', 'cancelled');
  await workspace.api('POST', '/runs/cancelled/cancel');
  await until('the cancel to reach the activity', async () =>
    (await cluster.histories()).includes('activityTaskCancelRequestedEventAttributes'),
  );
  await trips.kill(cluster.worker, 'cancelled');
  await cluster.startWorker();
  expect(await workspace.finished('cancelled')).toMatchObject({
    status: 'cancelled',
    nodes: [{ status: 'cancelled' }],
  });
  expect(await target.exists('cancelled')).toBe(false);
  expect(await workspace.resume('cancelled')).toMatchObject(SUCCEEDED);
  await expectExact('cancelled');
});

test('a frozen worker cannot begin a node of an execution that has ended', async () => {
  const { workspace, trips, temporal } = cluster;
  workspace.pipeline('stale', { activities: [{ name: 'late', type: 'sql', dataSource: 'target', sql: 'select' }] });
  trips.set('late', 'beginning');
  const { temporalUrl } = await workspace.begin('pipeline', 'stale', { id: 'stale' });
  const wake = await trips.freeze(cluster.worker, 'late');
  await temporal.workflow.getHandle(temporalUrl.split('/').at(-1)).terminate('by hand');
  await workspace.finished('stale');
  await wake();
  expect(await workspace.finished('stale')).toMatchObject({ status: 'failed', nodes: [] });
  expect(await workspace.resume('stale')).toMatchObject(SUCCEEDED);
});

test('a frozen worker takes so few tasks with it that one step does not run out of attempts', async () => {
  const { workspace, trips } = cluster;
  await haltedAt('sealed', 'alone');
  const frozen = cluster.worker;
  await trips.freeze(frozen, 'alone');
  await cluster.startWorker();
  expect(await workspace.finished('alone')).toMatchObject(SUCCEEDED);
  await frozen.kill();
  await expectExact('alone');
});

test('postSqls that empty the source do not wait for a frozen snapshot holder', async () => {
  const { workspace, trips, source } = cluster;
  await source.sql('create table inbox as table orders');
  trips.set('archive', 'staged', 2);
  const to = toTable('archive', { dataSourceName: 'source', postSqls: ['truncate inbox'] });
  await beginCopy(workspace, { ...copyTo(to), from: fromTable('inbox') });
  await trips.reached('archive');
  // Stands for a holder whose own retry found every split done, and so had no session to end.
  const holder = new Client(source.url);
  await holder.connect();
  holder.on('error', () => {});
  const name = await source.sql(`select application_name from pg_stat_activity
    where datname = current_database() and application_name like 'penstock % hold %'`);
  await holder.query(`begin; set local application_name = '${name}'; lock inbox in access share mode`);
  trips.release('archive');
  expect(await workspace.finished('archive')).toMatchObject(SUCCEEDED);
  expect(await source.checksum('archive')).toBe(await source.checksum('orders'));
  expect(await source.sql('table inbox')).toBe('');
});

test('a run outlives its server, and the loss of every connection to the store', async () => {
  const { workspace, trips, source, worker } = cluster;
  await haltedAt('publishing', 'outliving');
  await cluster.server.kill();
  await source.sql(`select pg_terminate_backend(pid) from pg_stat_activity where datname = '${cluster.storeName}'`);
  trips.release('outliving');
  await cluster.startServer();
  expect(await workspace.finished('outliving')).toMatchObject(SUCCEEDED);
  expect(worker.code).toBeNull();
  await expectExact('outliving');
});
