import { setTimeout as sleep } from 'node:timers/promises';
import { PostgresFailure } from '../../connectors/postgres/errors';
import { startPostgres } from '../../harness/postgres';
import { until } from '../../harness/process';
import { beginCopy, IN_THREE_SPLITS, LIKE_ORDERS, useCluster } from '../support/cluster';
import { TestDatabase } from '../support/database';
import { fromTable, onDisk, SUCCEEDED, toTable } from '../support/dev-workspace';
import { notesOf } from '../support/workspace';

const cluster = useCluster('SQLite', { heartbeatTimeoutSeconds: 600 });

describe('a crash of the target', () => {
  let server: Awaited<ReturnType<typeof startPostgres>>;
  let fragile: TestDatabase;
  const copyTo = (name) => ({
    from: fromTable('orders'),
    to: toTable(name, { dataSourceName: 'fragile' }),
    operator: IN_THREE_SPLITS,
  });

  beforeAll(async () => {
    // With these settings a crash forgets the commits of the last ten seconds, unless a session asks for more.
    server = await startPostgres({ fsync: 'off', synchronous_commit: 'off', wal_writer_delay: '10s' });
    fragile = await TestDatabase.create(server.url);
    // The view keeps staging from becoming the target, so that it is unlogged.
    await fragile.sql(`create table emptied ${LIKE_ORDERS}; create view viewed as table emptied;
      create table log (id int); checkpoint`);
    cluster.workspace.addDataSources({ fragile: { type: 'pg', url: fragile.url } });
  });
  afterAll(() => server.stop());

  test('empties unlogged staging, which is noticed and staged again', async () => {
    const { workspace, trips, source } = cluster;
    trips.set('emptied', 'writing');
    await beginCopy(workspace, copyTo('emptied'));
    await trips.reached('emptied');
    await server.crash();
    trips.release('emptied');
    const run = await workspace.finished('emptied');
    expect(run).toMatchObject(SUCCEEDED);
    expect(notesOf(run)).toMatch(/started over: the staging table .* has lost rows/);
    expect(await fragile.checksum('emptied')).toBe(await source.checksum('orders'));
    expect(await fragile.stagingTables()).toEqual([]);
  });

  test('takes back no publish, even where the server commits asynchronously', async () => {
    const { workspace, source } = cluster;
    expect(await workspace.copy(copyTo('durable'))).toMatchObject(SUCCEEDED);
    await server.crash();
    expect(await fragile.checksum('durable')).toBe(await source.checksum('orders'));
  });

  test('takes back no sql node either', async () => {
    const { workspace } = cluster;
    const node = { name: 'log', type: 'sql', dataSource: 'fragile', sql: 'insert into log values (1)' };
    workspace.pipeline('log', { activities: [node] });
    expect(await workspace.finished((await workspace.begin('pipeline', 'log')).id)).toMatchObject(SUCCEEDED);
    await server.crash();
    expect(await fragile.sql('table log')).toBe('1');
  });
});

describe('a connection that is cut in the middle of COPY', () => {
  // Too much for the sockets' buffers, so that the server is still in COPY while the worker is halted.
  beforeAll(() =>
    cluster.source.sql(`create table wide as
      select n as id, repeat(md5(n::text), 40) as filler from generate_series(1, 20000) as n`),
  );

  test.each([
    ['source', 'a table', toTable('cut_source')],
    ['target', 'a table', toTable('cut_target')],
    ['source', 'files', onDisk('cut_files')],
  ])('at the %s, on the way to %s, costs one attempt and not the worker', async (side, _kind, to) => {
    const { workspace, trips, worker, source, target, disk } = cluster;
    const name = to.tableName ?? to.path;
    trips.set(name, 'reading', 0);
    await beginCopy(workspace, { from: fromTable('wide'), to, operator: { splitRows: 1e6 } });
    await trips.reached(name);
    const cut = `select pg_terminate_backend(pid, 60000) from pg_stat_activity
      where datname = current_database() and query like 'copy %' and state = 'active'`;
    await until('a COPY to cut', () => cluster[side].sql(cut));
    trips.release(name);
    expect(await workspace.finished(name)).toMatchObject({ ...SUCCEEDED, nodes: [{ loads: [{ splitAttempts: 2 }] }] });
    expect(worker.code).toBeNull();
    if (to.path) {
      expect(await disk.parquetRows(name, { columns: ['id'] })).toHaveLength(20_000);
    } else {
      expect(await target.checksum(name)).toBe(await source.checksum('wide'));
    }
  });
});

test('a TLS error is final while connecting, and a broken connection later on', () => {
  const error = new Error('SSL routines::decryption failed or bad record mac');
  expect(new PostgresFailure('shop', error, { connecting: true }).kind).toBe('permanent');
  expect(new PostgresFailure('shop', error).kind).toBe('transient');
});

test('many loads under a small maxConnections all finish, and never pass it', async () => {
  const { workspace, source, target } = cluster;
  const limited = (database, maxConnections) => {
    const role = `${database.name}_limited`;
    return { role, settings: { type: 'pg', url: database.urlFor(role, 'limited'), maxConnections } };
  };
  const [from, to] = [limited(source, 3), limited(target, 2)];
  await source.sql([from, to].map(({ role }) => `create role ${role} superuser login password 'limited';`).join(''));
  workspace.addDataSources({ narrow_source: from.settings, narrow_target: to.settings });

  const most = { [from.role]: 0, [to.role]: 0 };
  let running = true;
  const counting = (async () => {
    for (; running; await sleep(10)) {
      const counts = `select usename, count(*) from pg_stat_activity where usename in ('${from.role}', '${to.role}') group by 1`;
      for (const [role, count] of (await source.sql(counts)).split('\n').map((line) => line.split('|'))) {
        most[role] = Math.max(most[role], Number(count));
      }
    }
  })();
  const names = Array.from({ length: 10 }, (_, index) => `crowded_${index}`);
  const copy = (name, index) =>
    workspace.copy({
      from: fromTable('orders', { dataSourceName: 'narrow_source' }),
      to: toTable(name, { dataSourceName: 'narrow_target' }),
      operator: index % 3 === 0 ? {} : { splitRows: 200, expectedMaxParallelism: 4 },
    });
  const runs = await Promise.all(names.map(copy)).finally(() => {
    running = false;
  });
  await counting;
  expect(runs).toMatchObject(names.map(() => SUCCEEDED));
  expect(most[from.role]).toBeLessThanOrEqual(3);
  expect(most[to.role]).toBeLessThanOrEqual(2);
  for (const name of names) {
    expect(await target.checksum(name)).toBe(await source.checksum('orders'));
  }
});
