import { existsSync, statSync } from 'node:fs';
import { until } from '../../harness/process';
import { TestDatabase } from '../support/database';
import { LocalFolder } from '../support/folders';
import { TestWorkspace } from '../support/workspace';

const workspaces = [];
afterEach(() => Promise.all(workspaces.splice(0).map((workspace) => workspace.remove())));

function open(dataSources?) {
  workspaces.push(new TestWorkspace(dataSources));
  return workspaces.at(-1);
}

async function withLog() {
  const database = await TestDatabase.create();
  await database.sql('create table log (entry text)');
  const workspace = open({ db: { type: 'pg', url: database.url } });
  const pipeline = (name, sql, parameters?) =>
    workspace.pipeline(name, { parameters, activities: [{ name: 'node', type: 'sql', dataSource: 'db', sql }] });
  return { database, workspace, pipeline };
}

test('the workspace that init writes validates and runs, with nothing started before', async () => {
  const workspace = open();
  const inside = (...args) => workspace.cli(...args, '--workspace', 'new');
  expect((await workspace.cli('init', 'new')).code).toBe(0);
  expect(await workspace.cli('init', 'new')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('overwrites nothing'),
  });
  expect((await inside('validate', '--json')).json).toMatchObject({ valid: true });

  const run = await inside(
    'run',
    'nightly.pipeline.yaml',
    '--id',
    'first',
    '--date',
    '2025-07-01',
    '--param',
    'tables=orders,audit_log',
  );
  expect(run).toMatchObject({
    code: 0,
    stderr: '',
    stdout: expect.stringMatching(/Run first succeeded after .*: 4 rows read, 4 written, 0 dirty\n$/),
  });
  expect(run.stdout).not.toContain('\x1b');
  const lake = new LocalFolder(workspace.path('new/lake'));
  expect((await lake.parquetRows('ods/orders/dt=2025-07-01'))[0]).toMatchObject({
    order_id: 9007199254740993n,
    customer_code: '007',
  });
  expect(await lake.list('ods/customers')).toEqual([]);

  expect((await inside('runs', '--json')).json).toMatchObject([{ id: 'first', status: 'succeeded', rowsWritten: 4 }]);
  expect((await inside('runs')).stdout).toMatch(/^first +nightly +2025-07-01 +succeeded/m);
  expect((await inside('status', 'first')).stdout).toContain('each_table[1]/wanted: succeeded (result false)');
  expect(statSync(workspace.path('new/.penstock/token')).mode & 0o777).toBe(0o600);
  expect(existsSync(workspace.path('new/.penstock/temporal.pid'))).toBe(false);
});

test('wrong input exits with 2 and a failed run with 1, and --json prints one document either way', async () => {
  const { workspace, pipeline } = await withLog();
  await workspace.dev();
  const cyclic = workspace.pipeline(
    'cyclic',
    'name: c\nactivities:\n- { name: a, type: sql, dataSource: db, sql: x, dependsOn: [a] }',
  );
  const failing = pipeline('failing', 'select 1 / 0');
  for (const [args, code, message] of [
    [['validate'], 2, /^cyclic.pipeline.yaml:3: dependsOn forms a cycle/],
    [['run', cyclic], 2, /^cyclic.pipeline.yaml:3: dependsOn forms a cycle/],
    [['run', 'absent.pipeline.yaml'], 2, /no such file/],
    [['run', failing, '--param', 'oops'], 2, /name=value/],
    [['run', failing, '--dat', '2025-01-01'], 2, /unknown option/],
    [['resume', 'nope'], 2, /no run "nope"/],
    [['runs', '--workspace', 'elsewhere'], 2, /not a workspace/],
    [['dev'], 2, /in use by penstock dev/],
    [['run', failing], 1, /division by zero/],
  ]) {
    const command = await workspace.cli(...args, '--json');
    expect({ args, code: command.code, error: command.json.error }).toEqual({
      args,
      code,
      error: expect.stringMatching(message),
    });
    expect(command.stderr).toMatch(new RegExp(message, 'm'));
  }
  expect((await workspace.cli('runs', '--json')).json).toHaveLength(1);
});

test('--param takes the type of the default, and stays data', async () => {
  const { database, workspace, pipeline } = await withLog();
  const values = ['text', 'count', 'flag', 'list'].map((name) => `{{pipeline.parameters.${name}}}`);
  const file = pipeline(
    'typed',
    `insert into log select concat_ws('|', ${values[0]}, ${values[1]} + 1, not ${values[2]}, ${values[3]})`,
    { text: '', count: 0, flag: true, list: [] },
  );
  const params = ["text='); drop table log; -- ${DATE}=", 'count=41', 'flag=False', 'list=[007, "a, b"]'].flatMap(
    (param) => ['--param', param],
  );
  expect((await workspace.cli('run', file, ...params)).code).toBe(0);
  expect(await database.sql('select entry from log')).toBe("'); drop table log; -- ${DATE}=|42|t|007|a, b");
});

test('several commands run at once, in one workspace and in several', async () => {
  const [one, other] = [await withLog(), await withLog()];
  const insert = ({ workspace, pipeline }, name, seconds) =>
    workspace.cli('run', pipeline(name, `insert into log select 'x' from pg_sleep(${seconds})`));
  const commands = await Promise.all([
    insert(one, 'a', 0),
    insert(one, 'b', 2),
    insert(one, 'c', 1),
    insert(other, 'a', 0),
  ]);
  expect(commands.map(({ code, stderr }) => [code, stderr])).toEqual(Array(4).fill([0, '']));
  expect([
    await one.database.sql('select count(*) from log'),
    await other.database.sql('select count(*) from log'),
  ]).toEqual(['3', '1']);
});

test('Ctrl-C cancels the run, and so does the cancel command', async () => {
  const { database, workspace, pipeline } = await withLog();
  const sleepers = () =>
    database.sql("select count(*) from pg_stat_activity where wait_event = 'PgSleep' and datname = current_database()");
  for (const stop of [(command) => command.child.kill('SIGINT'), () => workspace.cli('cancel', 'nap')]) {
    const command = workspace.start(
      (await workspace.cli('status', 'nap')).code === 0
        ? ['resume', 'nap', '--json']
        : ['run', pipeline('nap', 'select pg_sleep(600)'), '--id', 'nap', '--json'],
    );
    await until('the query to start', async () => (await sleepers()) === '1' && command.stderr);
    await stop(command);
    expect(await command.ended).toMatchObject({ code: 1, json: { status: 'cancelled' } });
    await until('the query to stop', async () => (await sleepers()) === '0');
  }
});

test('with PENSTOCK_URL, a run and its resume send their tasks to a server that has no such files', async () => {
  const { database, workspace: remote } = await withLog();
  remote.env = { PENSTOCK_TOKEN: 'shared-token' };
  await remote.dev();
  await database.sql('create table source as select 7 as id');
  const local = open();
  local.env = { PENSTOCK_URL: remote.url, PENSTOCK_TOKEN: 'shared-token' };
  const task = (tableName) =>
    local.task('copy', {
      from: { dataSourceName: 'db', tableName },
      to: { dataSourceName: 'db', tableName: 'target' },
    });
  task('sauce');
  const file = local.pipeline('remote', { activities: [{ name: 'copy', type: 'dts_batch', taskName: 'copy' }] });
  expect((await local.cli('run', file, '--id', 'far')).code).toBe(1);
  task('source');
  expect((await local.cli('resume', 'far')).code).toBe(0);
  expect(await database.sql('select id from target')).toBe('7');
  expect(existsSync(local.path('.penstock'))).toBe(false);
  expect(await local.start(['runs'], { PENSTOCK_TOKEN: 'wrong' }).ended).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Bearer'),
  });
});
