// `npm run record-histories` adds histories of the workflows as they are now. Those of a release are never deleted.
import { mkdirSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { historyToJSON } from '@temporalio/common/lib/proto-utils';
import { until } from '../../harness/process';
import { version } from '../../package.json';
import { IN_THREE_SPLITS, useCluster } from '../support/cluster';
import { fromTable, SUCCEEDED, sqlNode, toTable } from '../support/dev-workspace';
import { Receiver } from '../support/receiver';

const cluster = useCluster('SQLite', {});
const PAGED = 51;

test('records a history of each kind', async () => {
  const { workspace, source, temporal } = cluster;
  const receiver = await Receiver.start();
  workspace.configure({ allowedHosts: [receiver.host], channels: { ops: { type: 'webhook', url: receiver.url } } });
  await source.sql(
    `select format('create table small_%s as select 1 as id', n) from generate_series(1, ${PAGED}) as n \\gexec`,
  );
  workspace.task('split', { from: fromTable('orders'), to: toTable('orders'), operator: IN_THREE_SPLITS });
  workspace.task('many', {
    from: { dataSourceName: 'source', tableNamePattern: 'small_.*' },
    to: { dataSourceName: 'target' },
  });
  workspace.task('missing', { from: fromTable('missing'), to: toTable('missing') });
  const quick = [sqlNode('a', 'select 1')];
  const slow = sqlNode('slow', 'select pg_sleep(100)');
  workspace.pipeline('inner', { activities: quick });
  const set = { name: 'set', type: 'set_variable', variable: 'x', value: 1 };
  const activities = [
    ...['split', 'many'].map((name) => ({ name, type: 'dts_batch', taskName: name })),
    { name: 'find', type: 'lookup', dataSource: 'source', sql: `select generate_series(1, ${PAGED})` },
    {
      name: 'paged',
      type: 'for_each',
      items: '{{activities.find.output.rows}}',
      concurrency: 4,
      activities: [set],
      dependsOn: ['find'],
    },
    {
      name: 'each',
      type: 'for_each',
      items: [1],
      activities: [{ name: 'if', type: 'if_else', condition: true, then: quick }],
    },
    { name: 'ask', type: 'http', url: receiver.url, timeout: '1m' },
    { name: 'wait', type: 'checker', pipelineName: 'inner', interval: '100ms' },
    { name: 'call', type: 'execute_pipeline', pipelineName: 'inner' },
    { name: 'tell', type: 'notify', channel: 'ops', message: 'done', dependsOn: ['ask'], runOn: 'always' },
    sqlNode('never', 'select 1', { dependsOn: ['ask'], runOn: 'failure' }),
  ];
  expect(await workspace.run('all', { timeout: '1h', activities }, { id: 'succeeded' })).toMatchObject(SUCCEEDED);

  const failing = [
    sqlNode('done', 'select 1'),
    { name: 'copy', type: 'dts_batch', taskName: 'missing' },
    { ...slow, timeout: '200ms', retryPolicy: { maxRetries: 1, minRetryIntervalMillis: 1 } },
    sqlNode('handler', 'select 1', { dependsOn: ['slow'], runOn: 'failure' }),
  ];
  await workspace.run('failing', { activities: failing }, { id: 'failed' });
  await workspace.resume('failed');

  const backfill = async (name, id, to) =>
    workspace.api('POST', `/pipelines/${name}/backfills`, { id, from: '2025-01-01', to, concurrency: 2 });
  await backfill('inner', 'paged', '2025-02-20');
  expect(await workspace.finished('paged', 100_000, 'backfills')).toMatchObject(SUCCEEDED);
  workspace.pipeline('slow', { activities: [slow] });
  await backfill('slow', 'cancelled', '2025-01-03');
  await until('a node', async () => (await workspace.runsOf('slow'))[0].nodes.length > 0);
  await workspace.cli('cancel', 'cancelled');
  workspace.pipeline('ticks', { schedule: { every: '1s' }, activities: quick });
  await until('two rounds', async () => (await workspace.runsOf('ticks')).length > 1);
  await receiver.stop();

  workspace.task('polled', {
    from: { ...fromTable('orders'), incremental: { column: 'id' } },
    to: toTable('polled'),
    operator: { ...IN_THREE_SPLITS, continuous: true, interval: '100ms' },
  });
  workspace.pipeline('follows', { activities: [{ name: 'follow', type: 'dts_batch', taskName: 'polled' }] });
  await workspace.api('POST', '/pipelines/follows/runs', { id: 'following' });
  await until('a cursor', async () =>
    /\d/.test(JSON.parse((await workspace.cli('cursors', '--json')).stdout)[0]?.value),
  );
  await workspace.cli('cancel', 'following');
  await workspace.finished('following');

  // One for each workflow type and sequence of event types, up to a few of each type.
  const folder = join(__dirname, 'histories', version);
  mkdirSync(folder, { recursive: true });
  const kept = new Map();
  for await (const { workflowId, history } of temporal.workflow
    .list({ query: 'ExecutionStatus != "Running"' })
    .intoHistories()) {
    const type = history.events[0].workflowExecutionStartedEventAttributes.workflowType.name;
    const shape = `${type} ${[...new Set(history.events.map(({ eventType }) => eventType))].sort()} ${Math.round(Math.log2(history.events.length))}`;
    if (!kept.has(shape)) {
      kept.set(shape, type);
      const text = JSON.stringify({ workflowId, history: JSON.parse(historyToJSON(history)) }).replaceAll(
        `@${hostname()}`,
        '@worker',
      );
      writeFileSync(
        join(folder, `${type}-${[...kept.values()].filter((each) => each === type).length}.json.gz`),
        gzipSync(text),
      );
    }
  }
  expect(new Set(kept.values()).size).toBe(9);
});
