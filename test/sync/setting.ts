import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { startPostgres } from '../../harness/postgres';
import { until } from '../../harness/process';
import { TestDatabase } from '../support/database';

const { postgres } = JSON.parse(process.env.PENSTOCK_TEST_SERVERS);

/** A transaction that stays open in a psql of its own. */
export async function openTransaction(database, sql = '', url = database.url) {
  const psql = spawn(postgres.psql, ['-XAtq', '-v', 'ON_ERROR_STOP=1', url]);
  let printed = '';
  psql.stdout.on('data', (text) => (printed += text));
  const run = async (text) => {
    printed = '';
    psql.stdin.write(`${text};\n\\echo done\n`);
    await until('psql to answer', () => printed.includes('done'));
  };
  await run(`begin; ${sql}`);
  return {
    run,
    async end(last = 'commit') {
      psql.stdin.end(`${last};\n`);
      await once(psql, 'close');
    },
  };
}

/**
 * For one test file: a server with `wal_level = logical`. It is not the shared one, where a replication slot would keep
 * every overwrite from swapping its table.
 */
export function useLogicalServer(settings = {}) {
  const logical = {} as { server; create(): Promise<TestDatabase> };
  beforeAll(async () => {
    logical.server = await startPostgres({
      ...{ fsync: 'off', wal_level: 'logical', max_replication_slots: '60', max_wal_senders: '20' },
      ...{ timezone: 'America/St_Johns', datestyle: 'SQL,DMY', ...settings },
    });
    logical.create = () => TestDatabase.create(logical.server.url);
  });
  afterAll(() => logical.server.stop());
  return logical;
}

/** Writes a task, and gives what runs it and edits its cursors. */
export function syncTask(workspace, name, parts) {
  const call = async (method, rest, body?) => (await workspace.api(method, `/tasks/${name}${rest}`, body)).body;
  const task = {
    file: workspace.task(name, parts),
    edit: (changed) => workspace.task(name, { ...parts, ...changed }),
    begin: (request = {}) => workspace.begin('task', name, request),
    run: async (request = {}) => workspace.finished((await task.begin(request)).id),
    cursors: () => call('GET', '/cursors'),
    set: (value, table?) => call('POST', '/cursors/set', { value, table }),
    reset: (table?) => call('POST', '/cursors/reset', { table }),
    call,
    async backfill(from, to = from) {
      const { id, error } = await call('POST', '/backfills', { from, to });
      return id ? workspace.finished(id, 200_000, 'backfills') : { error };
    },
  };
  return task;
}

export const wrote = (rowsWritten, more = {}) => ({ status: 'succeeded', error: null, rowsWritten, ...more });

export async function cancel(workspace, { id }) {
  await workspace.api('POST', `/runs/${id}/cancel`);
  return workspace.finished(id);
}

/** Waits until a table is the same in both databases. */
export function untilSame(source, target, table, millis = 60_000) {
  const same = async () => (await source.checksum(table)) === (await target.checksum(table));
  return until(`${table} to be the same`, same, millis);
}
