import { until } from '../../../harness/process';
import type { DrainResult, Run } from '../../results';
import { addKey, createTable, query, withClient } from '../../rig/database';
import { pipe } from '../../rig/psql';
import type { Loaded, Rig } from '../../rig/rig';
import { selectRanges } from '../../rig/source';
import { settleDisk } from '../../rig/target';
import { watchCpu, watchMemory } from '../../rig/usage';
import { time } from '../time';
import { dropCopies, requireCopies, writeSyncTask } from './copies';
import { makeChanges, planChanges } from './workload';

/** Half of a backlog is in transactions of so many changes, and the other half in so many transactions. */
export const SMALL_CHANGES = 10;
export const LARGE_TRANSACTIONS = 10;

const PATIENCE_MILLIS = 3_600_000;

/** Each round commits as many changes as the table had rows. Penstock and a subscription then drain them in turn. */
export async function drainBacklogs(rig: Rig, { shape, source }: Loaded, rounds: number): Promise<DrainResult> {
  const { address, table } = source;
  const { target, workspace } = rig;
  const mirror = `mirror_${shape}`;
  const task = writeSyncTask(rig, mirror, source, { operator: { syncMode: 'cdc' } });
  const sizes = backlogOf(source.rows);
  const result: DrainResult = { changes: sizes.reduce((sum, size) => sum + size), penstock: [], subscription: [] };

  await query(target, createTable(table, source.columns));
  await pipe(address, selectRanges(source), target, table);
  await query(
    address,
    `create publication native for table ${table}`,
    "select pg_create_logical_replication_slot('native', 'pgoutput')",
  );
  await query(
    target,
    ...addKey(table, source.key),
    `create subscription native connection '${address.url}' publication native
     with (create_slot = false, copy_data = false, enabled = false, binary = true)`,
  );
  const drains = {
    penstock: () => workspace.penstock(['run', task]),
    subscription: (lastKey: string) =>
      withClient(target, async (client) => {
        await client.query('alter subscription native enable');
        const isDrained = async (): Promise<number | null> =>
          (await client.query(`select from ${table} where id = $1`, [lastKey])).rowCount;
        await until('the subscription', isDrained, PATIENCE_MILLIS);
      }),
  };
  const measure = async (drain: () => Promise<unknown>): Promise<Run> => {
    await settleDisk(address);
    await settleDisk(target);
    const [cpu, memory] = [watchCpu(rig.processIds), watchMemory(rig.processIds.worker)];
    return { seconds: await time(drain), cpu: cpu(), workerMegabytes: memory() };
  };

  await rig.withDev(async () => {
    await drains.penstock();
    for (let round = 0; round < rounds; round++) {
      await query(address, `vacuum (analyze) ${table}`);
      await query(target, `vacuum (analyze) ${table}, ${mirror}`);
      await planChanges(source, sizes);
      // Both start at the backlog, and not at the log of the last round's writes.
      await drains.penstock();
      await query(address, "select pg_replication_slot_advance('native', pg_current_wal_lsn())");

      const lastKey = await makeChanges(source, sizes.length);
      for (const tool of round % 2
        ? (['penstock', 'subscription'] as const)
        : (['subscription', 'penstock'] as const)) {
        const run = await measure(() => drains[tool](lastKey));
        await query(target, 'alter subscription native disable');
        result[tool].push(run);
        console.error(`${shape}/drain: ${tool} ${run.seconds.toFixed(2)} s`);
      }
      await requireCopies(rig, source, table, mirror);
      const idle = "select from pg_replication_slots where slot_name = 'native' and not active";
      await until('the subscription to stop', async () => (await query(address, idle)).length);
    }
  });
  await query(target, 'drop subscription native');
  await query(address, 'drop publication native');
  await dropCopies(rig, table, mirror);
  return result;
}

function backlogOf(changes: number): number[] {
  const smalls = Math.max(1, Math.floor(changes / 2 / LARGE_TRANSACTIONS / SMALL_CHANGES));
  const stretch = [smalls * SMALL_CHANGES, ...Array.from({ length: smalls }, () => SMALL_CHANGES)];
  return Array.from({ length: LARGE_TRANSACTIONS }, () => stretch).flat();
}
