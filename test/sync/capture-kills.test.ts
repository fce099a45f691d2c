import { spawn } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import * as fc from 'fast-check';
import { until } from '../../harness/process';
import { spoolsOf, useCluster } from '../support/cluster';
import { fromTable, onDisk, toTable } from '../support/dev-workspace';
import { loadsOf } from '../support/workspace';
import { cancel, syncTask, untilSame, useLogicalServer } from './setting';

const { postgres } = JSON.parse(process.env.PENSTOCK_TEST_SERVERS);
const logical = useLogicalServer();
const cluster = useCluster('PostgreSQL', { heartbeatTimeoutSeconds: 2 });

const SEED = Number(process.env.PENSTOCK_TEST_SEED ?? 8);
const ROWS = 6000;
const KILLS = 20;

/** Every transaction leaves the sum of all amounts at zero, and adds one row to `events` unless it is rolled back. */
const WORKLOAD = `
  create procedure work() language plpgsql as $$
  declare one int; other int; moved int; dice float8;
  begin
    perform setseed(${SEED} / 1000.0);
    while not exists (select from stop) loop
      dice := random();
      select id into one from accounts where id >= (select (random() * ${ROWS})::int) order by id limit 1;
      select id into other from accounts where id >= (select (random() * ${ROWS})::int) and id <> one order by id limit 1;
      if other is not null then
        if dice < 0.2 then
          delete from accounts where id = one returning amount into moved;
          update accounts set amount = amount + moved where id = other;
        elsif dice < 0.45 then
          insert into accounts values (one - 1, 0, 'new', null) on conflict do nothing;
        elsif dice < 0.55 then
          update accounts set id = id + 1 where id = one and not exists (select from accounts where id = one + 1);
        else
          update accounts set amount = amount + 7, note = md5(dice::text) where id = one;
          update accounts set amount = amount - 7 where id = other;
        end if;
        insert into events default values;
      end if;
      if random() < 0.15 then rollback; else commit; end if;
      perform pg_sleep(0.004);
    end loop;
  end $$`;

test(`under a random workload and ${KILLS} kills, no reader sees half a transaction, and every change arrives once`, async () => {
  const { workspace, target, disk, trips } = cluster;
  const source = await logical.create();
  workspace.addDataSources({ source: { type: 'pg', url: source.url } });
  await source.sql(`
    create table accounts (id int primary key, amount int not null, note text, body text);
    alter table accounts alter body set storage external;
    insert into accounts select n, 0, 'first', case when n % 40 = 0 then repeat(md5(n::text), 100) end
      from generate_series(2, ${ROWS}, 2) as n;
    create table events (id serial primary key, at timestamptz not null default now()); create index on events (at);
    create table stop (); ${WORKLOAD}`);
  const worker = spawn(postgres.psql, ['-Xc', 'call work()', source.url], { stdio: 'ignore' });
  const following = { continuous: true, interval: '100ms' };
  const begin = (name, from, to, operator) =>
    syncTask(workspace, name, { from, to, operator: { ...following, ...operator } }).begin();

  // The first copy loses its snapshot twice, and then its worker once more in the middle of its publish.
  trips.set('accounts', 'staged', 1);
  const runs = [
    await begin('mirror', fromTable('accounts'), toTable('accounts'), {
      syncMode: 'cdc',
      splitRows: 500,
      expectedMaxParallelism: 1,
    }),
    await begin('log', fromTable('events'), onDisk('log', { format: 'parquet' }), { syncMode: 'cdc', interval: '1s' }),
    await begin(
      'polled',
      fromTable('events', { incremental: { column: 'at' } }),
      toTable('events', { keyColumns: [] }),
      {},
    ),
  ];
  const sums = new Set();
  let isReading = true;
  const reading = (async () => {
    while (isReading) {
      sums.add(await target.sql('select sum(amount) from accounts').catch(() => '0'));
      await sleep(50);
    }
  })();
  const points = ['writing', 'publishing', 'committed', 'settled', 'prepared', 'staged', 'in_turn'];
  const pauses = await fc.sample(fc.integer({ min: 0, max: 1200 }), { seed: SEED, numRuns: KILLS });
  try {
    for (const [kill, pause] of pauses.entries()) {
      const isAimed = kill < 3 || kill % 2 === 0;
      await (isAimed ? trips.reached('accounts') : sleep(pause));
      await cluster.worker.kill();
      trips.release('accounts');
      if (kill < 2 || (kill % 2 === 1 && kill < KILLS - 1)) {
        trips.set('accounts', ['staged', 'publishing'][kill] ?? points[kill % points.length], kill === 0 ? 3 : 0);
      }
      await cluster.startWorker();
    }
    await source.sql('insert into stop default values');
    await until('the workload to end', () => worker.exitCode === 0);
    await untilSame(source, target, 'accounts');
    await untilSame(source, target, 'events');
    const events = (await source.sql('select id from events order by 1')).split('\n').map(Number);
    const logged = async () => (await disk.parquetRows('log')).map(({ id }) => id).sort((one, other) => one - other);
    await until('the log', async () => (await logged()).at(-1) === events.at(-1));
    expect(await logged()).toEqual(events);
    expect(events.length).toBeGreaterThan(1000);
  } finally {
    isReading = false;
    worker.kill();
    await reading;
  }
  expect([...sums]).toEqual(['0']);

  const ended = await Promise.all(runs.map((run) => cancel(workspace, run)));
  expect(ended.map(({ status }) => status)).toEqual(['cancelled', 'cancelled', 'cancelled']);
  const [copy] = loadsOf(ended[0]);
  expect(copy).toMatchObject({ generation: 1, notes: [expect.stringMatching(/snapshot was lost/)] });
  expect(await target.stagingTables()).toEqual([]);
  expect(await disk.stagingFiles()).toEqual([]);
  expect(spoolsOf(workspace)).toEqual([]);
  const history = await cluster.histories();
  expect(history.match(/"eventId"/g).length).toBeLessThan(600);
  expect(history).not.toMatch(/first"|postgres:\/\//);
});
