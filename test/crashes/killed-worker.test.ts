import { useCluster } from '../support/cluster';
import { atEveryStep } from './every-step';

const cluster = useCluster('SQLite');

atEveryStep(cluster, async (names, finished) => {
  await cluster.trips.kill(cluster.worker, ...names);
  await cluster.startWorker();
  await finished();
});
