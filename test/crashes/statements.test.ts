import { until } from '../../harness/process';
import { useCluster } from '../support/cluster';
import { failedWith, SUCCEEDED } from '../support/dev-workspace';

const cluster = useCluster('SQLite');

const UNKNOWN = failedWith(/the outcome of the commit is unknown/);

/** Starts a pipeline of one `sql` node. The pipeline, the node and the run all have the name. */
function begin(name, sql = `insert into log values ('${name}')`) {
  const retryPolicy = { maxRetries: 2, minRetryIntervalMillis: 0 };
  cluster.workspace.pipeline(name, { activities: [{ name, type: 'sql', dataSource: 'target', sql, retryPolicy }] });
  return cluster.workspace.begin('pipeline', name, { id: name });
}

const timesRun = async (name) => Number(await cluster.target.sql(`select count(*) from log where name = '${name}'`));
const resume = async (name, ...options) => (await cluster.workspace.cli('resume', name, '--json', ...options)).json;

beforeAll(() => cluster.target.sql('create table log (name text)'));

describe('where the worker is killed', () => {
  beforeAll(async () => {
    const { trips, target } = cluster;
    const { hostname, port, username, password } = new URL(target.url);
    await target.sql(`
      create extension postgres_fdw;
      create server itself foreign data wrapper postgres_fdw
        options (host '${hostname}', port '${port}', dbname '${target.name}');
      create user mapping for public server itself options (user '${username}', password '${password}');
      create foreign table remote_log (name text) server itself options (table_name 'log')`);
    for (const point of ['executed', 'announced', 'committed'] as const) {
      trips.set(point, point);
      await begin(point);
    }
    trips.set('remote', 'committed');
    await begin('remote', "insert into remote_log values ('remote')");
    await trips.kill(cluster.worker, 'executed', 'announced', 'committed', 'remote');
    await cluster.startWorker();
  });

  test('before the commit, the SQL takes effect once', async () => {
    expect(await cluster.workspace.finished('executed')).toMatchObject(SUCCEEDED);
    expect(await timesRun('executed')).toBe(1);
  });

  test.each([
    ['announced', 'aborted', 'rolled-back', 0],
    ['committed', 'committed', 'committed', 1],
  ])('with the commit %s, nothing runs it again until a person has looked', async (name, status, assumed, times) => {
    const run = await cluster.workspace.finished(name);
    expect(run).toMatchObject({ ...UNKNOWN, nodes: [{ attempts: 1 }] });
    expect(await resume(name)).toMatchObject({ status: 'failed', error: run.error });
    expect(await timesRun(name)).toBe(times);

    const [question] = /select txid_status\(\d+\)/.exec(run.error);
    expect(await cluster.target.sql(question)).toBe(status);
    expect(await resume(name, '--assume', assumed)).toMatchObject(SUCCEEDED);
    expect(await timesRun(name)).toBe(1);
  });

  test('a write to a foreign table, which takes no transaction id, is not repeated either', async () => {
    expect(await cluster.workspace.finished('remote')).toMatchObject(UNKNOWN);
    expect(await timesRun('remote')).toBe(1);
  });
});

test('a frozen worker cannot commit after its retry, or after a person has assumed a rollback', async () => {
  const { trips, workspace } = cluster;
  trips.set('retried', 'executed');
  trips.set('assumed', 'announced');
  await begin('retried');
  await begin('assumed');
  const frozen = cluster.worker;
  const wake = await trips.freeze(frozen, 'retried', 'assumed');
  await cluster.startWorker();
  expect(await workspace.finished('retried')).toMatchObject(SUCCEEDED);
  expect(await workspace.finished('assumed')).toMatchObject(UNKNOWN);
  expect(await resume('assumed', '--assume', 'rolled-back')).toMatchObject(SUCCEEDED);
  await wake();
  await frozen.kill();
  expect([await timesRun('retried'), await timesRun('assumed')]).toEqual([1, 1]);
});

describe('at the commit', () => {
  /** A table whose inserts run this code when they commit. */
  const atCommit = (name, code) =>
    cluster.target.sql(`
      create table ${name} (id int); create sequence ${name}_tries;
      create function ${name}() returns trigger language plpgsql as $$ begin ${code}; return null; end $$;
      create constraint trigger ${name} after insert on ${name} initially deferred
        for each row execute function ${name}()`);

  test.each([
    ['a constraint', 'check_violation'],
    ['a conflict', 'serialization_failure'],
  ])('a refusal for %s is a known outcome, so the SQL is tried again', async (_cause, name) => {
    await atCommit(name, `if nextval('${name}_tries') = 1 then raise ${name}; end if`);
    await begin(name, `insert into ${name} values (1)`);
    expect(await cluster.workspace.finished(name)).toMatchObject(SUCCEEDED);
    expect(await cluster.target.sql(`select count(*) from ${name}`)).toBe('1');
  });

  test('a lost connection is an unknown outcome', async () => {
    await atCommit('cut', 'perform pg_sleep(600)');
    await begin('cut', 'insert into cut values (1)');
    const cut = `select pg_terminate_backend(pid) from pg_stat_activity
      where datname = current_database() and wait_event = 'PgSleep'`;
    await until('the commit', () => cluster.target.sql(cut));
    expect(await cluster.workspace.finished('cut')).toMatchObject(UNKNOWN);
  });
});
