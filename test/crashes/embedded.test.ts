import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { hostname } from 'node:os';
import { until } from '../../harness/process';
import {
  beginCopy,
  type CrashSetting,
  crashSetting,
  IMPATIENT,
  IN_THREE_SPLITS,
  ORDERS,
  spoolsOf,
} from '../support/cluster';
import { fromTable, onDisk, SUCCEEDED, toTable } from '../support/dev-workspace';
import { loadsOf } from '../support/workspace';

let setting: CrashSetting;
afterEach(() => setting.workspace.remove());

const temporalPid = () => Number(readFileSync(setting.workspace.path('.penstock/temporal.pid'), 'utf8'));
const copyOf = (name) => ({ from: fromTable('orders'), to: toTable(name), operator: IN_THREE_SPLITS });

function refuses(address) {
  const [host, port] = address.split(':');
  return new Promise((resolve) => {
    const socket = connect(Number(port), host, () => resolve(!socket.destroy()));
    socket.on('error', () => resolve(true));
  });
}

async function expectExact(...tables) {
  const { source, target, workspace } = setting;
  for (const table of tables) {
    expect(await target.checksum(table)).toBe(await source.checksum('orders'));
  }
  expect(await target.stagingTables()).toEqual([]);
  expect(spoolsOf(workspace)).toEqual([]);
}

test('after kill -9 of everything, resume redoes only the unfinished splits and nodes', async () => {
  // Patient, so that no attempt is repeated because the machine is busy.
  setting = await crashSetting({ heartbeatTimeoutSeconds: 600 });
  const { workspace, trips, target, disk } = setting;
  await target.sql('create table log (step text)');
  const log = (name, dependsOn) => ({
    ...{ name, dependsOn, type: 'sql', dataSource: 'target' },
    sql: `insert into log values ('${name}')`,
  });
  const copy = (name, parts, dependsOn) => {
    workspace.task(name, parts);
    return { name, dependsOn, type: 'dts_batch', taskName: name };
  };
  const file = workspace.pipeline('nightly', {
    activities: [
      log('begun', []),
      copy('done', copyOf('done'), ['begun']),
      copy('halfway', copyOf('halfway'), ['done']),
      copy('landed', copyOf('landed'), ['done']),
      copy('files', { ...copyOf(''), to: onDisk('files') }, ['done']),
      log('ended', ['halfway', 'landed', 'files']),
    ],
  });
  trips.set('halfway', 'writing');
  trips.set('landed', 'committed');
  trips.set('files', 'writing', 2);
  const run = workspace.start(['run', file, '--id', 'night']);
  await trips.reached('halfway', 'landed', 'files');
  process.kill(-temporalPid(), 'SIGKILL');
  await trips.kill(run, 'halfway', 'landed', 'files');
  expect(await target.exists('halfway')).toBe(false);
  await until('the spool to go with its worker', () => spoolsOf(workspace).length === 0);
  // As a power cut leaves it.
  workspace.write(`.penstock/spool/${hostname()}-${run.child.pid}-0123abcd/duckdb/rows`, '');

  const resumed = await workspace.cli('resume', 'night', '--json');
  expect(resumed.json).toMatchObject({ ...SUCCEEDED, rowsWritten: 3600 });
  expect(resumed.code).toBe(0);
  const summary = ({ name, attempts, loads: [load] }) => [name, [attempts, load?.splitAttempts, load?.generation]];
  expect(Object.fromEntries(resumed.json.nodes.map(summary))).toEqual({
    begun: [1, undefined, undefined],
    done: [1, 3, 1],
    halfway: [2, 4, 1],
    landed: [2, 3, 1],
    files: [2, 4, 1],
    ended: [1, undefined, undefined],
  });
  expect(await target.sql('select step from log order by step')).toBe('begun\nended');
  expect(await disk.parquetRows('files')).toHaveLength(900);
  await expectExact('done', 'halfway', 'landed');
});

test('a keyed table that is killed at 80% is not read again, but for the split in flight', async () => {
  setting = await crashSetting({ heartbeatTimeoutSeconds: 600 });
  const { workspace, trips, source } = setting;
  // The server calls it for each row that a split sends. Its cost puts it after the split's own condition.
  const refuseUpTo = (last) =>
    source.sql(`create or replace function may_send(id bigint) returns boolean language plpgsql cost 10000 as $$ begin
      assert id > ${last} or current_query() not like 'copy%', 'a finished split is read again';
      return true;
    end $$`);
  await refuseUpTo(0);
  const file = workspace.task('resumed', {
    from: fromTable('orders', { condition: 'may_send(id)' }),
    to: toTable('resumed'),
    operator: { splitRows: ORDERS / 5, expectedMaxParallelism: 1 },
  });
  trips.set('resumed', 'writing', 4);
  await trips.kill(workspace.start(['run', file, '--id', 'resumed']), 'resumed');
  await refuseUpTo(ORDERS * 0.8);
  const { json: run } = await workspace.cli('resume', 'resumed', '--json');
  expect(run).toMatchObject(SUCCEEDED);
  expect(loadsOf(run)).toMatchObject([{ generation: 1, splits: 5, splitAttempts: 6 }]);
  await expectExact('resumed');
});

test('an interrupted run does not carry on beside another command, and resumes later', async () => {
  setting = await crashSetting();
  const { workspace, trips, target } = setting;
  trips.set('first', 'sealed');
  await trips.kill(workspace.start(['run', workspace.task('first', copyOf('first')), '--id', 'first']), 'first');
  expect((await workspace.cli('run', workspace.task('second', copyOf('second')))).code).toBe(0);
  expect(await target.exists('first')).toBe(false);
  expect((await workspace.cli('resume', 'first', '--json')).json).toMatchObject(SUCCEEDED);
  await expectExact('first', 'second');
});

test('after kill -9 of dev, Temporal dies with it, and the next dev finishes the run unasked', async () => {
  setting = await crashSetting(IMPATIENT);
  const { workspace, trips } = setting;
  const dev = await workspace.dev();
  trips.set('copied', 'staged');
  await beginCopy(workspace, copyOf('copied'));
  await trips.kill(dev, 'copied');
  await until('Temporal to end', () => refuses(workspace.temporalAddress));

  await workspace.dev();
  const run = await workspace.finished('copied');
  expect(run).toMatchObject({ ...SUCCEEDED, resumes: 0 });
  expect(loadsOf(run)).toMatchObject([{ generation: 1 }]);
  await expectExact('copied');
});

test('an orphaned Temporal is ended before another opens its database', async () => {
  setting = await crashSetting(IMPATIENT);
  const { workspace, trips } = setting;
  const dev = await workspace.dev();
  const orphan = { pid: temporalPid(), address: workspace.temporalAddress };
  trips.set('copied', 'reading');
  await beginCopy(workspace, copyOf('copied'));
  // The rest of its process group is the watchdog that would end it.
  process.kill(-orphan.pid, 'SIGSTOP');
  try {
    process.kill(orphan.pid, 'SIGCONT');
    await trips.kill(dev, 'copied');
    expect(await refuses(orphan.address)).toBe(false);
    expect((await workspace.cli('resume', 'copied', '--json')).json).toMatchObject(SUCCEEDED);
    expect(await refuses(orphan.address)).toBe(true);
  } finally {
    process.kill(-orphan.pid, 'SIGKILL');
  }
  await expectExact('copied');
});

test('where Temporal alone is killed, dev starts it again and the run goes on', async () => {
  setting = await crashSetting(IMPATIENT);
  const { workspace, trips } = setting;
  await workspace.dev();
  trips.set('copied', 'writing');
  await beginCopy(workspace, copyOf('copied'));
  await trips.reached('copied');
  process.kill(temporalPid(), 'SIGKILL');
  trips.release('copied');
  expect(await workspace.finished('copied')).toMatchObject({ ...SUCCEEDED, resumes: 0 });
  await expectExact('copied');
});
