import { readFileSync } from 'node:fs';
import { globSync } from 'tinyglobby';
import { until } from '../../harness/process';
import { beginCopy, ORDERS, spoolsOf, useCluster } from '../support/cluster';
import { TestDatabase } from '../support/database';
import { failedWith, fromTable, SUCCEEDED, toTable } from '../support/dev-workspace';
import { loadsOf } from '../support/workspace';
import { masks, replay } from './setting';

const cluster = useCluster('PostgreSQL', { heartbeatTimeoutSeconds: 2 });
const CLEAR = /SECRET|1385551/;

/** All that the metadata store holds, with its parcels as they are. */
async function dumpStore() {
  const store = new TestDatabase(cluster.storeName);
  const tables = (await store.sql("select schemaname || '.' || relname from pg_stat_user_tables")).split('\n');
  expect(tables.length).toBeGreaterThan(20);
  return store.sql(`set bytea_output = 'escape'; ${tables.map((table) => `table ${table};`).join('\n')}`);
}

const spooled = () =>
  globSync('**', { cwd: cluster.workspace.path('.penstock/spool'), absolute: true })
    .map((file) => readFileSync(file, 'latin1'))
    .join();

test('a masked run with dirty rows and a kill leaves no clear value anywhere', async () => {
  const { source, target, workspace, trips } = cluster;
  await source.sql(`create table patients (mail text primary key, phone text, profile jsonb, age text);
    insert into patients select 'SECRET' || n || '@x.cn', 13855510000 + n, jsonb_build_object('name', 'SECRET' || n),
      case n % 300 when 0 then 'old' when 1 then '-1' else '1' end from generate_series(1, 900) n; analyze patients`);
  await target.sql(
    'create table patients (mail text primary key, phone text, age int check (age > 0), name text, both_ text)',
  );
  const parts = {
    from: fromTable('patients'),
    to: toTable('patients'),
    mapping: { excludeColumns: ['profile'] },
    operator: {
      masking: masks({ mail: 'hash', phone: 'phone', name: 'name' }),
      computedColumns: [
        { name: 'name', column: 'profile', jsonPath: '$.name' },
        { name: 'both_', formula: 'CONCAT(name, phone)' },
      ],
      ...{ splitRows: 300, expectedMaxParallelism: 1 },
      dirtyRecordsCleansing: { maxCount: 6, table: toTable('rejected') },
    },
  };
  const killed = cluster.worker;
  trips.set('patients', 'writing');
  await beginCopy(workspace, parts);
  await trips.reached('patients');
  expect(spooled()).toMatch(CLEAR);
  const [staging] = await target.stagingTables();
  const staged = await target.sql(`table ${staging}`);
  await trips.kill(killed, 'patients');
  await until('the spool to go with its worker', () => spoolsOf(workspace).length === 0, 5000);

  await cluster.startWorker();
  const run = await workspace.finished('patients');
  expect(run).toMatchObject({ ...SUCCEEDED, rowsWritten: 894, rowsDirty: 6 });
  await source.sql("update patients set age = '2' where age <> '1'");
  expect(await replay(cluster, run)).toMatchObject({ ...SUCCEEDED, rowsWritten: 6 });
  const failing = await workspace.copy({ ...parts, from: fromTable('patients', { condition: 'mail::int > 0' }) });
  expect(failing).toMatchObject(failedWith(/invalid input syntax/));

  const places = {
    staged,
    store: await dumpStore(),
    history: await cluster.histories(),
    logs: [killed, cluster.worker, cluster.server].map(({ stdout, stderr }) => stdout + stderr).join(),
    target: await target.sql('table patients; table rejected'),
    answers: JSON.stringify([run, failing]),
  };
  expect(Object.entries(places).flatMap(([place, text]) => (CLEAR.test(text) || text === '' ? place : []))).toEqual([]);
  expect(places.store).toContain('138****0300');
  expect(spooled()).toBe('');
});

test('a group-by and a join go on from their finished splits, on a worker that shares no disk', async () => {
  const { source, target, workspace, trips } = cluster;
  await source.sql(
    "create table kinds as select n as kind, 'kind ' || n % 3 as label from generate_series(0, 6) n; analyze",
  );
  const operator = {
    computedColumns: [{ name: 'kind', formula: 'id % 7' }],
    transforms: [
      { type: 'join', table: fromTable('kinds'), on: ['kind'] },
      { type: 'aggregate', groupBy: ['label'], aggregates: [{ name: 'total', function: 'sum', column: 'amount' }] },
    ],
    ...{ splitRows: ORDERS / 3, expectedMaxParallelism: 1 },
  };
  // The split that combines is the first, and the table's three follow.
  trips.set('totals', 'staged', 2);
  await beginCopy(workspace, { from: fromTable('orders'), to: toTable('totals'), operator });
  await trips.kill(cluster.worker, 'totals');
  workspace.env.PENSTOCK_SPOOL_DIR = workspace.path('second-disk');
  await cluster.startWorker();
  const run = await workspace.finished('totals');
  expect(run).toMatchObject(SUCCEEDED);
  expect(loadsOf(run)).toMatchObject([{ generation: 1, splits: 5 }]);
  const store = new TestDatabase(cluster.storeName);
  const attempts =
    "select splits.attempts > 1 from penstock.splits join penstock.loads on key = load_key where task = 'totals'";
  expect(await store.sql(`${attempts} and position in (1, 2, 4) order by position`)).toBe('f\nt\nf');
  expect(await target.checksum('totals')).toBe(
    await source.checksum('(select label, sum(amount) from orders join kinds on kind = id % 7 group by 1)'),
  );
  expect(await store.sql('select count(*) from penstock.parcels')).toBe('0');
});
