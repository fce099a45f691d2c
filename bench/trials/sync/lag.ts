import { setTimeout as sleep } from 'node:timers/promises';
import { percentile } from '../../figures';
import type { LagResult } from '../../results';
import { withClient } from '../../rig/database';
import type { Loaded, Rig } from '../../rig/rig';
import { settleDisk } from '../../rig/target';
import { dropCopies, requireCopies, writeSyncTask } from './copies';
import { change, planChanges } from './workload';

export const CHANGES_PER_SECOND = 5000;
export const TRANSACTION_CHANGES = 50;
export const POLL_MILLIS = 10;

/** So that the load lasts a minute by default. */
const CHANGES_PER_ROW = 0.3;
const MIRROR = 'followed';
const RUN_ID = 'following';

interface Commit {
  readonly lastKey: bigint;
  readonly at: number;
}

/** One client commits at a steady pace, and another watches the mirror's highest key, which every commit raises. */
export function measureLag(rig: Rig, { source }: Loaded): Promise<LagResult> {
  const { workspace, target } = rig;
  const count = Math.ceil((source.rows * CHANGES_PER_ROW) / TRANSACTION_CHANGES);
  const run = (operator: object, ...more: string[]): Promise<string> =>
    workspace.penstock(['run', writeSyncTask(rig, MIRROR, source, { operator }), ...more]);
  const commits: Commit[] = [];
  const lags: number[] = [];
  const ended = new AbortController();

  const commit = (from: number, to: number): Promise<void> =>
    withClient(source.address, async (client) => {
      const start = performance.now();
      for (let n = from; n <= to && !ended.signal.aborted; n++) {
        const early = start + ((n - from) * TRANSACTION_CHANGES * 1000) / CHANGES_PER_SECOND - performance.now();
        await (early > 0 && sleep(early));
        const { rows } = await client.query(`select ${change(n)} as key`);
        commits.push({ lastKey: BigInt(rows[0].key), at: performance.now() });
      }
    });
  const watch = (wanted: number): Promise<void> =>
    withClient(target, async (client) => {
      for (; lags.length < wanted; await sleep(POLL_MILLIS)) {
        ended.signal.throwIfAborted();
        const highest = BigInt((await client.query(`select max(id) from ${MIRROR}`)).rows[0].max);
        const visible = commits.slice(lags.length).filter(({ lastKey }) => lastKey <= highest);
        lags.push(...visible.map(({ at }) => (performance.now() - at) / 1000));
      }
    });

  return rig.withDev(async () => {
    await planChanges(source, new Array<number>(count + 1).fill(TRANSACTION_CHANGES));
    await run({ syncMode: 'cdc' });
    await settleDisk(target);
    const following = run({ syncMode: 'cdc', continuous: true }, '--id', RUN_ID).then(
      () => ended.abort(new Error('the continuous run ended by itself')),
      (error) => ended.abort(error),
    );
    // The first commit only shows that the run has started.
    await Promise.all([commit(1, 1), watch(1)]);
    await Promise.all([commit(2, count + 1), watch(count + 1)]);
    await workspace.penstock(['cancel', RUN_ID]);
    await following;
    await requireCopies(rig, source, MIRROR);
    await dropCopies(rig, MIRROR);
    const measured = lags.slice(1);
    return {
      changes: count * TRANSACTION_CHANGES,
      seconds: ((commits.at(-1)?.at ?? 0) - (commits[1]?.at ?? 0)) / 1000,
      median: percentile(measured, 50),
      p99: percentile(measured, 99),
      most: percentile(measured, 100),
    };
  });
}
