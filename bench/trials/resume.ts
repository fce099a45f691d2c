import { setTimeout as sleep } from 'node:timers/promises';
import { check, requireExact } from '../checks/check';
import type { ResumeResult } from '../results';
import { type Address, query, queryValue, withClient } from '../rig/database';
import type { Loaded, Rig } from '../rig/rig';
import { awaitStatistics, type Source } from '../rig/source';
import { prepareTarget } from '../rig/target';
import { ROUTES } from '../routes';
import type { Job } from '../tool';
import { writeTask } from '../tools/penstock';

const KILL_AT = 0.8;
const POLL_MILLIS = 10;
const RUN_ID = 'killed';

/** What the source's server saw. */
interface Reading {
  readonly rows: number;
  /** The text of each COPY, which names a split's bounds. */
  readonly splits: readonly string[];
}

/** Copies a keyed table undisturbed, then again with a `kill -9` and a resume, and compares what the server read. */
export async function killAndResume(rig: Rig, loaded: Loaded): Promise<ResumeResult> {
  const job = await rig.jobFor(loaded, ROUTES['new-table']);
  const task = writeTask('resume', job, rig);
  const { address, rows } = job.source;
  await query(address, `alter database ${address.name} set log_statement = 'all'`);

  const undisturbed = await observe(job, () => rig.withDev(() => rig.workspace.penstock(['run', task])));
  let rowsAtKill = 0;
  const disturbed = await observe(job, async () => {
    await rig.workspace.startDev();
    const command = new AbortController();
    const running = rig.workspace.penstock(['run', task, '--id', RUN_ID], command.signal);
    const ended = Promise.allSettled([running]).then(() => command.abort());
    rowsAtKill = await waitForRows(address, rows * KILL_AT, command.signal);
    command.abort();
    await rig.workspace.stopDev('SIGKILL');
    await ended;
    await rig.workspace.penstock(['resume', RUN_ID]);
  });

  await query(address, `alter database ${address.name} reset log_statement`);
  requireExact('the resumed copy', job, await check(rig, loaded, job, 'penstock'));
  return {
    rows,
    rowsAtKill,
    rowsReadAgain: disturbed.rows - undisturbed.rows,
    splits: undisturbed.splits.length,
    splitsReadAgain: disturbed.splits.length - undisturbed.splits.length,
    streams: job.streams,
  };
}

async function observe(job: Job, work: () => Promise<unknown>): Promise<Reading> {
  await prepareTarget(job);
  const before = await readSoFar(job);
  await work();
  const after = await readSoFar(job);
  return { rows: after.rows - before.rows, splits: after.splits.slice(before.splits.length) };
}

async function readSoFar({ source, target }: Job): Promise<Reading> {
  await awaitStatistics(source.address, target);
  const log = await queryValue(target, "select pg_read_file(pg_current_logfile('jsonlog'))");
  const messages = log.split('\n').flatMap((line) => (line ? (JSON.parse(line) as { message: string }).message : []));
  return {
    rows: await rowsRead(source),
    splits: messages.filter((message) => /^(statement|execute).*\bcopy\b.*\bto stdout\b/is.test(message)),
  };
}

async function rowsRead({ address, table }: Source): Promise<number> {
  const counts = `select seq_tup_read + idx_tup_fetch from pg_stat_user_tables where relname = '${table}'`;
  return Number(await queryValue(address, counts));
}

/** Waits until the COPY statements of a database have sent so many rows between them, and gives their count. */
function waitForRows(address: Address, wanted: number, runEnded: AbortSignal): Promise<number> {
  const progress = `select pid || ' ' || query_start as statement, tuples_processed as rows
    from pg_stat_progress_copy as progress join pg_stat_activity using (pid)
    where progress.datname = current_database()`;
  return withClient(address, async (client) => {
    await client.query("set log_statement = 'none'");
    const sent = new Map<string, number>();
    for (; !runEnded.aborted; await sleep(POLL_MILLIS)) {
      for (const { statement, rows } of (await client.query<{ statement: string; rows: string }>(progress)).rows) {
        sent.set(statement, Number(rows));
      }
      const total = [...sent.values()].reduce((sum, rows) => sum + rows, 0);
      if (total >= wanted) {
        return total;
      }
    }
    throw new Error('the run ended before it could be killed. Give it more rows');
  });
}
