import { until } from '../../harness/process';
import { beginCopy, IN_THREE_SPLITS, LIKE_ORDERS, useCluster } from '../support/cluster';
import { uniqueName } from '../support/database';
import { failedWith, fromTable, inBucket, SUCCEEDED, toTable } from '../support/dev-workspace';
import { loadsOf, notesOf } from '../support/workspace';

// Patient, so that no attempt is repeated because the machine is busy.
const cluster = useCluster('SQLite', { heartbeatTimeoutSeconds: 600 });

const copyTo = (to, from = fromTable('orders')) => ({ from, to, operator: IN_THREE_SPLITS });

/** Starts a copy, and cancels it when one split is staged and the second is not. */
async function cancelledHalfway(parts) {
  const { workspace, trips } = cluster;
  const name = parts.to.tableName ?? parts.to.path;
  trips.set(name, 'reading');
  await beginCopy(workspace, parts);
  await trips.reached(name);
  await workspace.api('POST', `/runs/${name}/cancel`);
  const holders = `select count(*) from pg_stat_activity
    where datname = current_database() and application_name like 'penstock % #%'`;
  await until('the cancel to reach the worker', async () => (await cluster.source.sql(holders)) === '0');
  trips.release(name);
  expect(await workspace.finished(name)).toMatchObject({ status: 'cancelled' });
}

async function expectExact(table, source = 'orders') {
  expect(await cluster.target.checksum(table)).toBe(await cluster.source.checksum(source));
  expect(await cluster.target.stagingTables()).toEqual([]);
}

test('cancel stops the query on the server, and a resume keeps the finished split', async () => {
  const { workspace, source, target } = cluster;
  await source.sql(`
    create sequence stalls;
    create function stall(id bigint) returns boolean language plpgsql as $$ begin
      if id = 450 and current_query() like 'copy%' and (select last_value from stalls) = 1 then
        perform pg_sleep(600);
      end if;
      return true;
    end $$`);
  const sleepers = () =>
    source.sql("select count(*) from pg_stat_activity where datname = current_database() and wait_event = 'PgSleep'");
  await beginCopy(workspace, copyTo(toTable('cancelled'), fromTable('orders', { condition: 'stall(id)' })));
  await until('the query to stall', async () => (await sleepers()) === '1');
  expect((await workspace.cli('cancel', 'cancelled', '--json')).json).toMatchObject({ status: 'cancelled' });
  await until('the query to stop', async () => (await sleepers()) === '0');
  expect(await target.exists('cancelled')).toBe(false);

  await source.sql("select setval('stalls', 2)");
  const run = await workspace.resume('cancelled');
  expect(run).toMatchObject(SUCCEEDED);
  expect(loadsOf(run)).toMatchObject([{ generation: 1, splits: 3, splitAttempts: 4 }]);
  await expectExact('cancelled');
});

test('a mended password keeps the finished splits, and shows nowhere', async () => {
  const { workspace, source } = cluster;
  const [role, first, second] = ['reader', 'first', 'second'].map(uniqueName);
  await source.sql(`create role ${role} login password '${first}'; grant select on orders to ${role}`);
  const connectWith = (password) =>
    workspace.addDataSources({ guarded: { type: 'pg', url: source.urlFor(role, password) } });
  connectWith(first);
  await cancelledHalfway(copyTo(toTable('guarded'), fromTable('orders', { dataSourceName: 'guarded' })));
  await source.sql(`alter role ${role} password '${second}';
    select pg_terminate_backend(pid, 60000) from pg_stat_activity where usename = '${role}'`);
  const refused = await workspace.resume('guarded');
  expect(refused).toMatchObject(failedWith(/password authentication failed/));

  connectWith(second);
  const run = await workspace.resume('guarded');
  expect(run).toMatchObject(SUCCEEDED);
  expect(loadsOf(run)).toMatchObject([{ generation: 1, splitAttempts: 4 }]);
  await expectExact('guarded');

  const histories = await cluster.histories();
  expect(histories).toContain('password authentication failed');
  expect(histories + cluster.worker.stderr + refused.error).not.toMatch(new RegExp(`${first}|${second}|order \\d`));
});

test('a task that now reads other rows starts over, and none of the old ones land', async () => {
  const { workspace } = cluster;
  await cancelledHalfway(copyTo(toTable('mended')));
  workspace.task('mended', copyTo(toTable('mended'), fromTable('orders', { condition: 'id % 2 = 0' })));
  const run = (await workspace.cli('resume', 'mended', '--json')).json;
  expect(run).toMatchObject({ ...SUCCEEDED, rowsRead: 450, rowsWritten: 450 });
  expect(notesOf(run)).toMatch(/started over: the task, the source or the target has changed/);
  await expectExact('mended', '(select * from orders where id % 2 = 0)');
});

test('a task that now names another target leaves nothing at the first', async () => {
  const { workspace, target } = cluster;
  await cancelledHalfway(copyTo(toTable('misspelt')));
  workspace.task('misspelt', copyTo(toTable('spelt')));
  expect((await workspace.cli('resume', 'misspelt', '--json')).json).toMatchObject({ ...SUCCEEDED, rowsWritten: 900 });
  expect(await target.exists('misspelt')).toBe(false);
  await expectExact('spelt');
});

test('a task that now spells its target another way does not append to it again', async () => {
  const { workspace, target, trips } = cluster;
  await target.sql('create table respelt (id bigint, note text, amount numeric(12,3))');
  trips.set('respelt', 'committed');
  await beginCopy(workspace, copyTo(toTable('respelt')));
  await trips.kill(cluster.worker, 'respelt');
  workspace.task('respelt', copyTo(toTable('respelt', { tableSchema: 'public' })));
  await cluster.startWorker();
  expect((await workspace.cli('resume', 'respelt', '--json')).json).toMatchObject({ ...SUCCEEDED, rowsWritten: 900 });
  await expectExact('respelt');
});

test.each([
  ['table', toTable('monday_table', { writeMode: 'overwrite' })],
  ['folder', inBucket('monday_folder', { writeMode: 'overwrite' })],
])('an older overwrite of a %s refuses to resume after a later one', async (kind, to) => {
  const { workspace, target, bucket } = cluster;
  await cancelledHalfway(copyTo(to));
  const tuesday = await workspace.copy({ from: fromTable('orders', { condition: 'id <= 5' }), to });
  expect(await workspace.resume(`monday_${kind}`)).toMatchObject(failedWith(`the later run ${tuesday.id} has written`));
  expect(await (kind === 'table' ? target.rows('table monday_table') : bucket.parquetRows(to.path))).toHaveLength(5);
  expect([...(await target.stagingTables()), ...(await bucket.stagingFiles())]).toEqual([]);
});

test('an older upsert reads its rows again after a later one', async () => {
  const { workspace, source, target } = cluster;
  await source.sql(`create table prices ${LIKE_ORDERS}; insert into prices select * from orders`);
  await target.sql(`create table prices ${LIKE_ORDERS}`);
  const parts = copyTo(toTable('prices', { writeMode: 'upsert' }), fromTable('prices'));
  await cancelledHalfway(parts);
  await source.sql('update prices set amount = amount + 1');
  await workspace.copy(parts);
  expect(await workspace.resume('prices')).toMatchObject(SUCCEEDED);
  await expectExact('prices', 'prices');
});

test('staging that no resume came for is swept, and a resume after that starts over', async () => {
  const { workspace, target, bucket } = cluster;
  await cancelledHalfway(copyTo(toTable('expired')));
  await cancelledHalfway(copyTo(inBucket('expired_files')));
  const staged = async () => [...(await target.stagingTables()), ...(await bucket.stagingFiles())];
  expect((await staged()).length).toBeGreaterThan(1);

  await cluster.worker.kill();
  workspace.settings.stagingRetentionHours = 0;
  workspace.addDataSources({});
  await cluster.startWorker();
  await until('the sweep', async () => (await staged()).length === 0);
  expect(notesOf(await workspace.resume('expired'))).toMatch(/started over: its staging had been discarded/);
  await expectExact('expired');
});

test.each([
  ['created', '', {}],
  ['swapped', LIKE_ORDERS, { writeMode: 'overwrite' }],
  ['appended', LIKE_ORDERS, {}],
])('a %s table is not published from staging that has lost a row', async (way, definition, writer) => {
  const { workspace, trips, target } = cluster;
  const name = `short_${way}`;
  await target.sql(definition ? `create table ${name} ${definition}` : 'select');
  trips.set(name, 'sealed');
  await beginCopy(workspace, copyTo(toTable(name, writer)));
  await trips.reached(name);
  await target.sql(`delete from ${await target.stagingTables()} where id = 7`);
  trips.release(name);
  const run = await workspace.finished(name);
  expect(run).toMatchObject(SUCCEEDED);
  expect(loadsOf(run)).toMatchObject([{ generation: 2 }]);
  await expectExact(name);
});
