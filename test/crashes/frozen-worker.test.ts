import { useCluster } from '../support/cluster';
import { atEveryStep } from './every-step';

const cluster = useCluster('PostgreSQL');

atEveryStep(cluster, async (names, finished) => {
  const frozen = cluster.worker;
  const wake = await cluster.trips.freeze(frozen, ...names);
  await cluster.startWorker();
  await finished();
  await wake();
  await frozen.kill('SIGTERM');
  expect(frozen.code).toBe(0);
});
