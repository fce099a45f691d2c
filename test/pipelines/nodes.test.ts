import { failedWith, fromTable, SUCCEEDED, toTable, useDevWorkspace } from '../support/dev-workspace';

const setting = useDevWorkspace({ timezone: 'Asia/Shanghai' });

beforeEach(() =>
  setting.target.sql(`
    drop table if exists log; drop sequence if exists tries; create sequence tries;
    create table log (position serial, entry text, began timestamptz default now(), ended timestamptz default clock_timestamp())`),
);

let count = 0;
async function run(content, request = {}) {
  const name = `pipeline_${++count}`;
  setting.workspace.pipeline(name, content);
  return setting.workspace.finished((await setting.workspace.begin('pipeline', name, request)).id);
}

const sql = (name, text, more = {}) => ({ name, type: 'sql', dataSource: 'target', sql: text, ...more });
const log = (name, entry = `'${name}'`, more = {}) => sql(name, `insert into log (entry) values (${entry})`, more);
const entries = (order = 'position') => setting.target.sql(`select string_agg(entry, ' ' order by ${order}) from log`);
const statuses = ({ nodes }) => Object.fromEntries(nodes.map(({ path, status }) => [path, status]));

/** Goes on only once `others` more nodes are at the same point, so it ends only if they run side by side. */
const meet = (others) => `select nextval('tries');
  do $$ begin for i in 1..600 loop exit when (select last_value from tries) > ${others}; perform pg_sleep(0.05); end loop; end $$;
  insert into log (entry) select 'met' where (select last_value from tries) > ${others}`;

test('nodes run side by side unless dependsOn orders them', async () => {
  const activities = [
    log('last', undefined, { dependsOn: ['left', 'right'] }),
    ...['left', 'right'].map((name) => sql(name, meet(1), { dependsOn: ['first'] })),
    log('first'),
  ];
  expect(await run({ activities })).toMatchObject(SUCCEEDED);
  expect(await entries()).toBe('first met met last');
});

test('a failure stops only what depends on it, and a resume runs only what is left', async () => {
  const activities = [
    log('apart'),
    sql('broken', 'insert into later values (1)'),
    log('after', undefined, { dependsOn: ['broken'] }),
  ];
  const failed = await run({ activities });
  expect(failed).toMatchObject(failedWith(/^broken: data source "target": relation "later" does not exist/));
  expect(statuses(failed)).toEqual({ apart: 'succeeded', broken: 'failed' });
  await setting.target.sql('create table later (id int)');
  expect(await setting.workspace.resume(failed.id)).toMatchObject({ ...SUCCEEDED, resumes: 1 });
  expect(await entries()).toBe('apart after');
});

test('maxRetries 3 is four attempts, at least the interval apart, and by default there is one', async () => {
  const failing = (until, more?) => ({
    activities: [sql('flaky', `select 1 / (nextval('tries') >= ${until})::int`, more)],
  });
  const retryPolicy = { maxRetries: 3, minRetryIntervalMillis: 300 };
  const failed = await run(failing(99, { retryPolicy }));
  expect(failed).toMatchObject({ ...failedWith(/division by zero/), nodes: [{ attempts: 4 }] });
  expect(Date.parse(failed.finishedAt) - Date.parse(failed.startedAt)).toBeGreaterThanOrEqual(900);
  expect(await run(failing(99))).toMatchObject({ status: 'failed' });
  expect(await setting.target.sql('select last_value from tries')).toBe('5');
  expect(await run(failing(7, { retryPolicy }))).toMatchObject({ ...SUCCEEDED, nodes: [{ attempts: 2, error: null }] });
});

test('the statements of one node commit together, and one that cannot be in a transaction runs without', async () => {
  const script = "insert into log (entry) values ('half'); select 1 / 0";
  expect(await run({ activities: [sql('plain', script), sql('wrapped', `begin; ${script}; commit`)] })).toMatchObject(
    failedWith(/division by zero/),
  );
  expect(
    await run({ activities: [sql('vacuum', "insert into log (entry) values ('once'); vacuum log")] }),
  ).toMatchObject(SUCCEEDED);
  expect(await entries()).toBe('once');
});

test('for_each keeps to its concurrency', async () => {
  const activities = [
    sql('wait', `${meet(2)}; select pg_sleep(0.1); update log set ended = clock_timestamp() where began = now()`),
  ];
  expect(
    await run({
      activities: [{ name: 'each', type: 'for_each', items: [1, 2, 3, 4, 5, 6, 7], concurrency: 3, activities }],
    }),
  ).toMatchObject(SUCCEEDED);
  const mostAtOnce =
    'select count(*), max((select count(*) from log where began <= this.began and ended > this.began)) from log as this';
  expect(await setting.target.sql(mostAtOnce)).toBe('7|3');
});

test.each([
  [false, '4'],
  [true, '4 2'],
])('with continueOnError %s, for_each writes %s around a failing item, and fails', async (continueOnError, written) => {
  const each = {
    name: 'each',
    type: 'for_each',
    items: [1, 0, 2],
    continueOnError,
    activities: [log('divide', '4 / {{item}}')],
  };
  expect(await run({ activities: [each] })).toMatchObject(failedWith(/^each\[1\]\/divide: .*division by zero/));
  expect(await entries()).toBe(written);
});

test('a long list runs in pages, each item once', async () => {
  const items = Array.from({ length: 520 }, (_, index) => index);
  const each = {
    name: 'each',
    type: 'for_each',
    items: '{{pipeline.parameters.items}}',
    concurrency: 16,
    activities: [log('note', '{{item}}')],
  };
  expect(await run({ parameters: { items: [] }, activities: [each] }, { parameters: { items } })).toMatchObject(
    SUCCEEDED,
  );
  expect(await entries('entry::int')).toBe(items.join(' '));
});

test('loops and branches nest, and references reach parameters, variables, items and outputs', async () => {
  await setting.source.sql(
    'create table a as select generate_series(1, 3) as id; create table b as select 1 as id where false',
  );
  setting.workspace.task('by_item', {
    from: fromTable('{{item.table}}'),
    to: toTable('{{variables.prefix}}_${src_table_name}'),
  });
  const branch = {
    ...{ name: 'any', type: 'if_else', dependsOn: ['copy'] },
    condition: 'AND({{activities.copy.output.rowsWritten}} >= {{pipeline.parameters.least}}, {{item.table}} != "skip")',
    then: [
      {
        name: 'tags',
        type: 'for_each',
        items: '{{item.tags}}',
        activities: [log('tag', "'{{item}}:{{activities.copy.output.rowsWritten}}'")],
      },
    ],
    else: [log('empty', "'empty:{{item.table}}'")],
  };
  const items = [
    { table: 'a', tags: ['x', "o'k"] },
    { table: 'b', tags: ['never'] },
  ];
  const result = await run(
    {
      parameters: { least: 1, layer: 'raw' },
      variables: { prefix: '{{pipeline.parameters.layer}}_${date}' },
      activities: [
        {
          name: 'each',
          type: 'for_each',
          items,
          activities: [{ name: 'copy', type: 'dts_batch', taskName: 'by_item' }, branch],
        },
      ],
    },
    { date: '2025-05-06', parameters: { layer: 'ods' } },
  );
  expect(result).toMatchObject({ ...SUCCEEDED, rowsWritten: 3 });
  expect(await entries()).toBe("x:3 o'k:3 empty:b");
  expect(await setting.target.sql('select count(*) from ods_20250506_a')).toBe('3');
  expect(statuses(result)['each[0]/any/tags[1]/tag']).toBe('succeeded');
});

test("SQL reads a date in the workspace's zone, and a resume keeps the business time", async () => {
  const activities = [
    sql('gate', "select 1 / (nextval('tries') - 1)"),
    log('day', "${DATE}::timestamptz at time zone 'UTC'", { dependsOn: ['gate'] }),
  ];
  const { id } = await run({ activities }, { date: '2024-02-29' });
  expect(await setting.workspace.resume(id)).toMatchObject({ ...SUCCEEDED, date: '2024-02-29' });
  expect(await entries()).toBe('2024-02-28 16:00:00');
});

test.each([
  [
    'items that are no list',
    { type: 'for_each', items: '{{pipeline.parameters.value}}', activities: [log('a')] },
    /^node: "items" must be a list/,
  ],
  [
    'a field that an item lacks',
    { type: 'for_each', items: [{ table: 'a' }], activities: [log('a', '{{item.tabel}}')] },
    /Did you mean "table"/,
  ],
  [
    'text compared with a number',
    { type: 'if_else', condition: '{{pipeline.parameters.value}} > 1' },
    /^node: .*number/,
  ],
])('%s fails the run with the cause', async (_mistake, node, message) => {
  expect(await run({ parameters: { value: 'text' }, activities: [{ name: 'node', ...node }] })).toMatchObject(
    failedWith(message),
  );
});
