import { failedWith, fromTable, onDisk, SUCCEEDED, toTable, useDevWorkspace } from '../support/dev-workspace';

const setting = useDevWorkspace();

beforeAll(() =>
  setting.source.sql(`
    create table codes (id int primary key, code text);
    insert into codes values (1, 'ok'), (2, 'four'), (3, 'eleven long'), (4, 'no')`),
);

async function copyCodes(name, { table = undefined, maxCount = 3, columns = 'id int, code varchar(3)' } = {}) {
  await setting.target.sql(`create table ${name} (${columns})`);
  const operator = { dirtyRecordsCleansing: { maxCount, table } };
  return setting.workspace.copy({ from: fromTable('codes'), to: toTable(name), operator }, { name });
}

test('penstock dirty lists the rows for people and as JSON', async () => {
  const { workspace } = setting;
  const run = await copyCodes('listed');
  const [text, json] = await Promise.all([
    workspace.cli('dirty', run.id, '--limit', '1'),
    workspace.cli('dirty', run.id, '--json'),
  ]);
  expect(text.stdout).toMatch(
    /target.listed: column "code": conversion: .*\n {2}\{"id":"2","code":"four"\}\n1 of 2 dirty rows/,
  );
  expect(json.json.map(({ record }) => record.code)).toEqual(['four', 'eleven long']);
});

test('a replay writes each mended row once, and the others stay listed', async () => {
  const { workspace, target } = setting;
  const run = await copyCodes('replayed', { columns: "id int, code varchar(3) constraint known check (code <> 'no')" });
  const replay = () => workspace.cli('dirty', run.id, '--replay', '--json');
  const written = () => target.sql("select string_agg(id::text, ' ' order by id) from replayed");
  expect(await written()).toBe('1');

  await target.sql('alter table replayed alter code type varchar(4), drop constraint known');
  expect((await replay()).json).toMatchObject({ ...SUCCEEDED, rowsRead: 3, rowsWritten: 2, rowsDirty: 1 });
  expect(await written()).toBe('1 2 4');
  expect(await workspace.dirtyRows(run.id)).toMatchObject([{ record: { id: '3' } }]);

  await target.sql('alter table replayed alter code type text');
  await Promise.all([replay(), replay()]);
  expect(await written()).toBe('1 2 3 4');
  expect(await workspace.dirtyRows(run.id)).toEqual([]);
  expect(await replay()).toMatchObject({ stderr: expect.stringContaining('no dirty rows to replay') });
});

test('a replay is refused once a later run has overwritten the target', async () => {
  const { workspace, source, target } = setting;
  await source.sql("create table nightly (code text); insert into nightly values ('a'), ('long')");
  await target.sql('create table nightly (code varchar(1))');
  const operator = { dirtyRecordsCleansing: { maxCount: 1 } };
  const parts = { from: fromTable('nightly'), to: toTable('nightly', { writeMode: 'overwrite' }), operator };
  const monday = await workspace.copy(parts);
  await target.sql('alter table nightly alter code type text');
  await workspace.copy(parts);
  const { body } = await workspace.api('POST', `/runs/${monday.id}/dirty/replay`);
  expect((await workspace.finished(body.id)).error).toMatch(/the later run .* has written/);
  expect(await target.sql('select code from nightly order by code')).toBe('a\nlong');
});

test("a replay takes the task's current dateFormat and onLoss", async () => {
  const { workspace, disk, target } = setting;
  await disk.write('prices.csv', 'day,price\n01/02/2024,1.5\n2024-03-04,1.239\n');
  await target.sql('create table prices (day date, price numeric(5,2))');
  const parts = (reader, price) => ({
    from: onDisk('prices.csv', reader),
    to: toTable('prices', { columns: [{ name: 'day' }, { name: 'price', ...price }] }),
    operator: { dirtyRecordsCleansing: { maxRatio: 1 } },
  });
  const run = await workspace.copy(parts({}, {}), { name: 'prices' });
  expect(run).toMatchObject({ ...SUCCEEDED, rowsDirty: 2 });
  workspace.task('prices', parts({ dateFormat: 'dd/MM/yyyy' }, { onLoss: 'round' }));
  await workspace.cli('dirty', run.id, '--replay');
  expect(await target.sql('select * from prices order by day')).toBe('2024-02-01|1.50\n2024-03-04|1.24');
});

test('a load that had too many dirty rows resumes once its source is mended', async () => {
  const { workspace, source, target } = setting;
  await source.sql(`create table amounts (id int primary key, amount text);
    insert into amounts select n, case when n % 50 = 0 then '?' else n::text end from generate_series(1, 100) as n`);
  await target.sql('create table amounts (id int, amount int)');
  const failed = await workspace.copy({
    from: fromTable('amounts'),
    to: toTable('amounts'),
    operator: { splitRows: 25, dirtyRecordsCleansing: { maxCount: 1 } },
  });
  expect(failed).toMatchObject(failedWith(new RegExp(`penstock dirty ${failed.id}`)));
  expect(await workspace.dirtyRows(failed.id)).toHaveLength(2);
  await source.sql('update amounts set amount = id');
  expect(await workspace.resume(failed.id)).toMatchObject({
    ...SUCCEEDED,
    rowsRead: 100,
    rowsWritten: 100,
    rowsDirty: 0,
  });
  expect(await target.sql('select count(*), sum(amount) from amounts')).toBe('100|5050');
  expect(await workspace.dirtyRows(failed.id)).toEqual([]);
});

test('a table in a database gets the dirty rows, of a run that fails too', async () => {
  const { target } = setting;
  const table = toTable('rejects');
  const runs = [await copyCodes('passing', { table }), await copyCodes('failing', { table, maxCount: 1 })];
  expect(runs).toMatchObject([{ ...SUCCEEDED, rowsWritten: 2 }, failedWith(/maxCount/)]);
  expect(await target.rows("select * from rejects where record like '%four%' order by flow_job desc")).toEqual(
    runs.map(({ id, name, nodes, startedAt }) => [
      ...[id, `${name}:${nodes[0].path}`, startedAt.slice(0, 19).replace('T', ' ')],
      ...['{"id":"2","code":"four"}', 'conversion', expect.stringContaining('column "code"')],
    ]),
  );
  expect(await target.sql('select count(*) from rejects')).toBe('4');
});

test('an existing table for dirty rows keeps its own types', async () => {
  const { target } = setting;
  await target.sql(
    'create table typed (execid int, flow_job text, time timestamp, record jsonb, category text, msg text)',
  );
  expect(await copyCodes('into_typed', { table: toTable('typed') })).toMatchObject(SUCCEEDED);
  expect(await target.sql("select record ->> 'id' from typed where execid > 0 order by 1")).toBe('2\n3');
});

test('a folder gets the dirty rows in partitions by time and run', async () => {
  const { disk } = setting;
  const run = await copyCodes('into_folder', { table: onDisk('rejects') });
  expect(await disk.dataFiles('rejects')).toEqual([expect.stringMatching(`^rejects/time=[^/]+/execid=${run.id}/`)]);
  expect(await disk.parquetRows('rejects')).toMatchObject([
    { flow_node: `into_folder:${run.nodes[0].path}`, record: '{"id":"2","code":"four"}', category: 'conversion' },
    { record: '{"id":"3","code":"eleven long"}' },
  ]);
});
