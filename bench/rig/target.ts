import { ENGINES } from '../engines/engines';
import type { ExistingTable } from '../routes';
import type { Job } from '../tool';
import { runCommand } from './command';
import { type Address, addKey, createTable, query } from './database';
import { emptyFolder } from './folders';
import { dropWrittenTable } from './lake';
import { pipe } from './psql';
import { type Source, selectRanges } from './source';

/** They have negative keys. */
export const EARLIER_ROWS = 1000;

/** Clears what the last run left, sets up what the route starts from, and lets no dirty page wait for the next. */
export async function prepareTarget(job: Job): Promise<void> {
  const { route, origin, target, output, scratch } = job;
  await Promise.all([emptyFolder(output), emptyFolder(scratch)]);
  await (target.database === 'postgres' ? preparePostgres(job) : ENGINES[target.database].prepare(target, route));
  await (job.iceberg && dropWrittenTable(job.iceberg, origin.table));
  await settleDisk(origin.address);
}

export async function settleDisk(postgres: Address): Promise<void> {
  await query(postgres, 'checkpoint');
  await runCommand('sync', []);
}

async function preparePostgres({ route, source, target }: Job): Promise<void> {
  await query(
    target,
    // The statements of a tool that was stopped may still be running.
    `select pg_terminate_backend(pid, 10000) from pg_stat_activity
     where backend_type = 'client backend' and state <> 'idle' and pid <> pg_backend_pid()`,
    'drop schema if exists public, public_staging cascade',
    'create schema public',
  );
  if (route.existing) {
    await query(target, createTable(source.table, source.columns));
    await pipe(source.address, existingRows(source, route.existing), target, source.table);
    await query(
      target,
      ...addKey(source.table, route.existing.hasKey ? source.key : undefined),
      `vacuum (analyze) ${source.table}`,
    );
  }
}

function existingRows(source: Source, { holds }: ExistingTable): string[] {
  const replacing = (column: string, expression: string): string =>
    source.columns.map(({ name }) => (name === column ? expression : name)).join(', ');
  const stale = replacing('linenumber', '0');
  switch (holds) {
    case 'nothing':
      return [];
    case 'earlier':
      return [`select ${replacing('id', '-id')} from ${source.table} where id <= ${EARLIER_ROWS}`];
    case 'stale':
      return selectRanges(source, stale);
    case 'half stale':
      return selectRanges(source, stale, 'id % 2 = 0');
  }
}
