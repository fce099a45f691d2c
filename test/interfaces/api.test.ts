import { rmSync } from 'node:fs';
import { until } from '../../harness/process';
import { fromTable, SUCCEEDED, toTable, useDevWorkspace } from '../support/dev-workspace';

const setting = useDevWorkspace();
const api = (...request) => setting.workspace.api(...request);

beforeAll(async () => {
  await setting.source.sql('create table numbers as select generate_series(1, 5) as id');
  await setting.target.sql('create table log (entry text)');
});

const logging = (name, entry, more = '') =>
  `name: ${name}\n${more}\nactivities:\n  - name: note\n    type: sql\n    dataSource: target\n    sql: insert into log values (${entry})\n`;
const logged = (entry) => setting.target.sql(`select count(*) from log where entry = '${entry}'`);

test('every route under /api needs the token, and /healthz does not', async () => {
  const { url, token } = setting.workspace;
  const status = async (path, authorization?, method = 'GET') =>
    (await fetch(url + path, { method, headers: authorization ? { authorization } : {} })).status;
  const refused = [
    status('/api/runs'),
    status('/api/runs', 'Bearer wrong'),
    status('/api/runs', token),
    status('/api/pipelines', '', 'POST'),
    status('/api/nothing'),
  ];
  expect(await Promise.all(refused)).toEqual(Array(5).fill(401));
  expect([await status('/healthz'), await status('/api/runs', `Bearer ${token}`)]).toEqual([200, 200]);
  expect(new URL(url).hostname).toBe('127.0.0.1');
});

test('a task and a pipeline are stored, run and listed', async () => {
  const task = setting.workspace.taskText({ from: fromTable('numbers'), to: toTable('copied') });
  expect(await api('PUT', '/tasks/数字', JSON.parse(task))).toMatchObject({
    status: 200,
    body: { name: '数字', version: 1 },
  });
  const pipeline = 'name: stored\nactivities: [{ name: copy, type: dts_batch, taskName: 数字 }]';
  expect(await api('POST', '/pipelines', pipeline)).toMatchObject({
    status: 201,
    body: { name: 'stored', version: 1 },
  });
  expect((await api('POST', '/pipelines', `${pipeline} # changed`)).body.version).toBe(2);

  const started = await api('POST', '/pipelines/stored/runs');
  expect(started).toMatchObject({
    status: 201,
    body: { status: 'running', rowsRead: 0, rowsWritten: 0, rowsDirty: 0, error: null },
  });
  const run = await setting.workspace.finished(started.body.id);
  expect(run).toMatchObject({
    ...SUCCEEDED,
    rowsRead: 5,
    rowsWritten: 5,
    nodes: [{ name: 'copy', type: 'dts_batch', status: 'succeeded' }],
  });
  expect((await api('GET', '/runs?limit=1')).body).toEqual([run]);
  expect(await setting.target.sql('select sum(id) from copied')).toBe('15');
});

test('the same id is one run, also when it is sent many times at once', async () => {
  await api('POST', '/pipelines', logging('once', "'once'"));
  await api('POST', '/pipelines', logging('other', "'other'"));
  const start = () => api('POST', '/pipelines/once/runs', { id: 'same' });
  expect((await Promise.all([start(), start(), start()])).map(({ status }) => status).sort()).toEqual([200, 200, 201]);
  await setting.workspace.finished('same');
  expect([await start(), await api('POST', '/runs/same/resume'), await api('POST', '/runs/same/cancel')]).toMatchObject(
    Array(3).fill({ body: SUCCEEDED }),
  );
  expect(await logged('once')).toBe('1');
  expect((await api('POST', '/pipelines/other/runs', { id: 'same' })).status).toBe(409);
});

test('a number in a request keeps every digit, in the target and in the answer', async () => {
  await api(
    'POST',
    '/pipelines',
    logging('digits', '{{pipeline.parameters.id}}::numeric + 0', 'parameters: { id: 0 }'),
  );
  const { body } = await api('POST', '/pipelines/digits/runs', '{ "parameters": { "id": 9007199254740993 } }');
  expect(await setting.workspace.finished(body.id)).toMatchObject({
    ...SUCCEEDED,
    parameters: { id: '9007199254740993' },
  });
  expect(await logged('9007199254740993')).toBe('1');
});

test("a workspace's file runs as it is now, and neither a broken nor a deleted one runs as it was", async () => {
  const { workspace } = setting;
  for (const entry of ['first', 'second']) {
    workspace.pipeline('file', logging('edited', `'${entry}'`));
    await workspace.finished((await workspace.begin('pipeline', 'edited')).id);
  }
  expect([await logged('first'), await logged('second')]).toEqual(['1', '1']);
  workspace.pipeline('file', 'name: edited\nactivities: [');
  expect(await api('POST', '/pipelines/edited/runs')).toMatchObject({
    status: 400,
    body: { problems: [{ file: 'file.pipeline.yaml', line: 2 }] },
  });
  rmSync(workspace.path('file.pipeline.yaml'));
  expect((await api('POST', '/pipelines/edited/runs')).status).toBe(404);
});

test('while penstock.yaml has a mistake, a running run goes on and a new one is refused', async () => {
  const { workspace, target } = setting;
  await target.sql('create sequence gate');
  const wait = 'do $$ begin while not (select is_called from gate) loop perform pg_sleep(0.02); end loop; end $$';
  const node = (name, sql, dependsOn) => ({ name, type: 'sql', dataSource: 'target', sql, dependsOn });
  workspace.pipeline('gated', {
    activities: [node('wait', wait), node('note', "insert into log values ('through')", ['wait'])],
  });
  const { id } = await workspace.begin('pipeline', 'gated');
  workspace.write('penstock.yaml', 'dataSources: [');
  expect(await api('POST', '/pipelines/gated/runs')).toMatchObject({
    status: 400,
    body: { problems: [{ file: 'penstock.yaml' }] },
  });
  await target.sql("select nextval('gate')");
  expect(await workspace.finished(id)).toMatchObject(SUCCEEDED);
  expect(await logged('through')).toBe('1');
  workspace.addDataSources({});
});

test('cancel stops the query, and resume finishes the run', async () => {
  await setting.target.sql('create sequence naps');
  await api(
    'POST',
    '/pipelines',
    logging('slow', "'woke' || pg_sleep(case nextval('naps') when 1 then 600 else 0 end)"),
  );
  const { id } = await setting.workspace.begin('pipeline', 'slow');
  const sleepers = () =>
    setting.target.sql(
      "select count(*) from pg_stat_activity where wait_event = 'PgSleep' and datname = current_database()",
    );
  await until('the query to start', async () => (await sleepers()) === '1');
  expect((await api('POST', `/runs/${id}/cancel`)).body.id).toBe(id);
  expect(await setting.workspace.finished(id)).toMatchObject({ status: 'cancelled', nodes: [{ status: 'cancelled' }] });
  await until('the query to stop', async () => (await sleepers()) === '0');
  expect(await setting.workspace.resume(id)).toMatchObject(SUCCEEDED);
  expect(await logged('woke')).toBe('1');
});

test.each([
  ['POST', '/pipelines', 'name: a\n\tactivities: []', 400, /^pipeline.yaml:2: is not valid YAML/],
  ['POST', '/pipelines', logging('a', '1').replace('target', 'traget'), 400, /^pipeline.yaml:6: data source "traget"/],
  ['POST', '/pipelines', logging('a', "'${env.HOME}'"), 400, /^pipeline.yaml:7: .*not a variable/],
  [
    'POST',
    '/pipelines',
    'name: a\nactivities:\n- { name: a, type: dts_batch, taskName: nope }',
    400,
    /^pipeline.yaml:3: there is no task "nope"/,
  ],
  ['POST', '/pipelines', '#'.repeat(2_000_000), 413, /larger than the limit/],
  ['PUT', '/tasks/a', '{\n"configuration": }', 400, /^a.copydata.json:2: /],
  ['POST', '/pipelines/onse/runs', {}, 404, /Did you mean "once"/],
  ['POST', '/pipelines/once/runs', '{', 400, /not valid JSON/],
  ['POST', '/pipelines/once/runs', { params: {} }, 400, /unknown key "params"/],
  ['POST', '/pipelines/once/runs', { date: '2025-13-01' }, 400, /is not a date/],
  ['POST', '/pipelines/once/runs', { parameters: { a: 1 } }, 400, /has no parameter "a"/],
  ['POST', '/pipelines/once/runs', { id: '../a' }, 400, /"id" may hold/],
  ['GET', '/runs/nope', undefined, 404, /no run "nope"/],
  ['GET', '/runs/%00', undefined, 404, /no run/],
  ['GET', '/runs?limit=many', undefined, 400, /"limit" must be a number/],
])('%s %s is refused before anything runs (%#)', async (method, path, body, status, error) => {
  const latest = async () => (await api('GET', '/runs?limit=1')).body[0].id;
  const before = await latest();
  expect(await api(method, path, body)).toMatchObject({ status, body: { error: expect.stringMatching(error) } });
  expect(await latest()).toBe(before);
});
