import { Client, Connection } from '@temporalio/client';
import { failedWith, fromTable, inBucket, onDisk, SUCCEEDED, toTable, useDevWorkspace } from '../support/dev-workspace';

const setting = useDevWorkspace();

beforeAll(() =>
  setting.source.sql(
    "create table orders (id text primary key, note text); insert into orders select 'key-' || n, 'row-' || n from generate_series(1, 90) as n",
  ),
);

/** Every event of every workflow of a run, as text, and the summaries that Temporal's UI shows. */
async function historyOf(id) {
  const connection = await Connection.connect({ address: setting.workspace.temporalAddress });
  const client = new Client({ connection });
  const { body } = await setting.workspace.api('GET', `/runs/${id}`);
  const workflowIds = [decodeURIComponent(body.temporalUrl.split('/').at(-1))];
  const events = [];
  for (const workflowId of workflowIds) {
    const history = await client.workflow.getHandle(workflowId).fetchHistory();
    events.push(...history.events);
    workflowIds.push(
      ...history.events.flatMap((event) => event.startChildWorkflowExecutionInitiatedEventAttributes?.workflowId ?? []),
    );
  }
  await connection.close();
  const texts = (value) =>
    value instanceof Uint8Array || typeof value !== 'object'
      ? [String(value instanceof Uint8Array ? Buffer.from(value) : value)]
      : Object.values(value ?? {}).flatMap(texts);
  return {
    text: texts(events).join('\n'),
    summaries: events.flatMap(({ userMetadata }) =>
      userMetadata?.summary ? JSON.parse(userMetadata.summary.data) : [],
    ),
  };
}

async function runWithRetries(name, parts, minRetryIntervalMillis = 600_000) {
  const { workspace } = setting;
  workspace.task(name, parts);
  const copy = {
    name: 'copy',
    type: 'dts_batch',
    taskName: name,
    retryPolicy: { maxRetries: 1, minRetryIntervalMillis },
  };
  workspace.pipeline(name, { activities: [{ name: 'each', type: 'for_each', items: ['orders'], activities: [copy] }] });
  return workspace.finished((await workspace.begin('pipeline', name)).id);
}

test.each([
  ['table', { from: fromTable('ordres'), to: toTable('a') }, /table "ordres" does not exist.* Did you mean "orders"/],
  ['file', { from: onDisk('nowhere.csv'), to: toTable('a') }, /nowhere\.csv/],
  ['column', { from: fromTable('orders', { condition: 'nope = 1' }), to: toTable('a') }, /"nope" does not exist/],
])('a missing %s fails at once with its cause, whatever the retryPolicy', async (name, parts, message) => {
  expect(await runWithRetries(name, parts)).toMatchObject(failedWith(message));
});

test.each([
  [
    'password',
    () => ({ type: 'pg', url: setting.source.urlFor('postgres', 'not-the-s3cret') }),
    fromTable('orders'),
    /password authentication failed/,
  ],
  [
    'key',
    () => ({ ...setting.bucket.dataSource, secretAccessKey: 'not-the-s3cret' }),
    inBucket('a.csv'),
    /key|signature/i,
  ],
])('a wrong %s fails at once with its cause, and shows nowhere', async (name, dataSource, from, message) => {
  const { workspace, dev } = setting;
  workspace.addDataSources({ locked: dataSource() });
  const run = await runWithRetries(name, { from: { ...from, dataSourceName: 'locked' }, to: toTable('a') });
  expect(run).toMatchObject(failedWith(message));
  const { text } = await historyOf(run.id);
  expect(text).toMatch(message);
  expect([JSON.stringify(run), text, dev.stderr].join()).not.toContain('s3cret');
});

test("Temporal's UI tells the node, table and split of each entry and why it was retried, and holds no row", async () => {
  await setting.target.sql('create sequence tries');
  const to = toTable('labelled', { postSqls: ["select 1 / (nextval('tries') - 1)"] });
  const run = await runWithRetries('labelled', { from: fromTable('{{item}}'), to, operator: { splitRows: 30 } }, 0);
  expect(run).toMatchObject(SUCCEEDED);
  const { summaries, text } = await historyOf(run.id);
  const load = 'each[0]/copy · source.public.orders to target.labelled';
  expect(summaries).toEqual(
    expect.arrayContaining([
      '`each[0] · orders`',
      `\`${load} · open\``,
      `\`${load} · split 2/3 · id range 2 of 3\``,
      `\`${load} · publish\``,
      expect.stringMatching(/^`each\[0\]\/copy · retry 1 of 1 · .*division by zero`$/),
    ]),
  );
  expect(text).not.toMatch(/row-\d|key-\d/);
  expect((await fetch(run.temporalUrl)).status).toBe(200);
});
