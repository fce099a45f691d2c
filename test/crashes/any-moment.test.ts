import { setTimeout as sleep } from 'node:timers/promises';
import { beginCopy, IN_THREE_SPLITS, spoolsOf, useCluster } from '../support/cluster';
import { fromTable, inBucket, SUCCEEDED, toTable } from '../support/dev-workspace';

const cluster = useCluster('PostgreSQL');

/** Past the timeouts of heartbeats, workflow tasks, the store's transactions and the SDK's deadlock detection. */
const LONG_FREEZE_MILLIS = 5500;

/** Twice, starts loads into tables and folders and strikes the worker at some moment of its work. */
async function struckAtRandom(prefix, strike) {
  const { workspace, source, target, bucket } = cluster;
  const names = [];
  for (let round = 0; round < 2; round++) {
    const batch = Array.from({ length: 3 }, (_, index) => `${prefix}_${round}_${index}`);
    names.push(...batch);
    await target.sql(
      batch.map((name) => `create table ${name} (id bigint, note text, amount numeric(12,3));`).join(''),
    );
    const writers = batch.flatMap((name) => [toTable(name), inBucket(`${name}_files`)]);
    await Promise.all(
      writers.map((to) => beginCopy(workspace, { from: fromTable('orders'), to, operator: IN_THREE_SPLITS })),
    );
    await sleep(Math.random() * 1000);
    await strike();
  }
  const expected = await source.checksum('orders');
  for (const name of names) {
    expect([await workspace.finished(name), await workspace.finished(`${name}_files`)]).toMatchObject([
      SUCCEEDED,
      SUCCEEDED,
    ]);
    expect(await target.checksum(name)).toBe(expected);
    const ids = (await bucket.parquetRows(`${name}_files`)).map(({ id }) => id);
    expect([ids.length, new Set(ids).size]).toEqual([900, 900]);
  }
  await cluster.trips.idle(cluster.worker);
  expect([...(await target.stagingTables()), ...(await bucket.stagingFiles()), ...spoolsOf(workspace)]).toEqual([]);
}

test(
  'a worker that is frozen at random moments lives on, and finishes its own loads exactly',
  () =>
    struckAtRandom('frozen', async () => {
      cluster.worker.child.kill('SIGSTOP');
      await sleep(LONG_FREEZE_MILLIS);
      cluster.worker.child.kill('SIGCONT');
    }),
  240_000,
);

test(
  'workers that are killed at random moments leave exact targets',
  () =>
    struckAtRandom('killed', async () => {
      await cluster.worker.kill();
      await cluster.startWorker();
    }),
  240_000,
);
