import type { IncrementalResult, Probing } from '../../results';
import { query } from '../../rig/database';
import type { Loaded, Rig } from '../../rig/rig';
import { awaitStatistics } from '../../rig/source';
import { settleDisk } from '../../rig/target';
import { time } from '../time';
import { dropCopies, requireCopies, writeSyncTask } from './copies';

const COLUMN = 'updated_at';

/** A full and a first incremental load in turn, and then what the source reads for a run that finds nothing new. */
export async function measureIncremental(rig: Rig, { source }: Loaded, rounds: number): Promise<IncrementalResult> {
  const { address, table } = source;
  const readSoFar = async (): Promise<Omit<Probing, 'seconds'>> => {
    await awaitStatistics(address, rig.maintenance);
    const [counts = { blocks: 0, rows: 0 }] = await query<Omit<Probing, 'seconds'>>(
      address,
      `select (heap_blks_read + heap_blks_hit + idx_blks_read + idx_blks_hit)::float8 as blocks,
         (seq_tup_read + (select sum(idx_tup_read) from pg_stat_user_indexes where relid = own.relid))::float8 as rows
       from pg_stat_user_tables as own join pg_statio_user_tables using (relid) where own.relname = '${table}'`,
    );
    return counts;
  };
  const observe = async (work: () => Promise<unknown>): Promise<Probing> => {
    const [before, seconds, after] = [await readSoFar(), await time(work), await readSoFar()];
    return { seconds, blocks: after.blocks - before.blocks, rows: after.rows - before.rows };
  };
  const runner = (name: string, reader = {}): (() => Promise<unknown>) => {
    const task = writeSyncTask(rig, name, source, { reader });
    return () => rig.workspace.penstock(['run', task]);
  };

  await query(address, `create index by_cursor on ${table} (${COLUMN})`);
  const probe = await observe(() => query(address, `select max(${COLUMN}) from ${table}`));
  const result: IncrementalResult = { rows: source.rows, probe, full: [], first: [], idle: [] };
  await rig.withDev(async () => {
    await runner('warm_up')();
    await dropCopies(rig, 'warm_up');
    for (let round = 0; round < rounds; round++) {
      const names = { full: `full_${round}`, first: `incremental_${round}` };
      const runs = { full: runner(names.full), first: runner(names.first, { incremental: { column: COLUMN } }) };
      for (const kind of ['full', 'first'] as const) {
        await settleDisk(rig.target);
        result[kind].push(await time(runs[kind]));
      }
      result.idle.push(await observe(runs.first));
      await requireCopies(rig, source, names.full, names.first);
      await dropCopies(rig, names.full, names.first);
    }
  });
  await query(address, 'drop index by_cursor');
  return result;
}
