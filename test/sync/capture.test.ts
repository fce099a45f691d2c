import { rmSync } from 'node:fs';
import * as fc from 'fast-check';
import { until } from '../../harness/process';
import type { TestDatabase } from '../support/database';
import { CHECKED, failedWith, fromTable, onDisk, SUCCEEDED, toTable, useDevWorkspace } from '../support/dev-workspace';
import { loadsOf, notesOf } from '../support/workspace';
import { cancel, openTransaction, syncTask, untilSame, useLogicalServer, wrote } from './setting';

const logical = useLogicalServer({ logical_decoding_work_mem: '64kB' });
const setting = useDevWorkspace({ timezone: 'Asia/Shanghai' });
let source: TestDatabase;

beforeAll(async () => {
  source = await logical.create();
  setting.workspace.addDataSources({ source: { type: 'pg', url: source.url } });
});

const CDC = { syncMode: 'cdc' };
const FOLLOWING = { ...CDC, continuous: true, interval: '50ms' };
/** Text that is stored apart from its row. */
const LARGE = (seed) => `(select string_agg(md5(${seed} || '-' || n), '') from generate_series(1, 400) as n)`;

/** Runs a script, and makes a task that captures the table of its name. */
async function captured(name, script, { from = {}, to = toTable(name), operator = {}, mapping = undefined } = {}) {
  await source.sql(script);
  const parts = { from: fromTable(name, from), to, mapping, operator: { ...CDC, ...operator } };
  const task = syncTask(setting.workspace, name, parts);
  return {
    ...task,
    /** Changes the source, catches up, and compares. */
    async follows(changes = '', rows = name) {
      await source.sql(changes);
      const run = await task.run();
      expect(run).toMatchObject(SUCCEEDED);
      expect(await setting.target.checksum(name)).toBe(await source.checksum(rows));
      return run;
    },
    slot: async (field) =>
      source.sql(`select ${field} from pg_replication_slots where slot_name = '${(await task.cursors())[0].stream}'`),
  };
}

const logsOf = async ({ id }) => JSON.stringify((await setting.workspace.api('GET', `/runs/${id}/logs`)).body);

describe('a mirror', () => {
  test('follows inserts, updates, deletes, changes of keys, rollbacks and TRUNCATE', async () => {
    const task = await captured(
      'basic',
      `create table basic (id int, part text, note text, primary key (id, part));
      insert into basic select n, 'a', 'first' from generate_series(1, 9) n`,
    );
    expect(await task.follows()).toMatchObject(wrote(9));
    expect(await task.follows()).toMatchObject(wrote(0));
    const run = await task.follows(`
      insert into basic values (10, 'a', null), (11, 'a', ''); update basic set note = 'second' where id in (1, 10);
      delete from basic where id in (2, 11); update basic set id = 2 where id = 3; update basic set part = 'A' where id = 4;
      begin; delete from basic; rollback;
      begin; update basic set note = 'kept' where id = 5; savepoint s; delete from basic; rollback to s; commit`);
    expect(run).toMatchObject(wrote(8));
    await task.follows("update basic set note = 'lost'; truncate basic; insert into basic values (1, 'b', 'after')");
    await task.follows('truncate basic');
    expect(await setting.target.stagingTables()).toEqual([]);
    expect(await setting.target.sql('select count(*) from _penstock_ledger')).toBe('1');
  });

  test('has every value as a full load has it', async () => {
    const task = await captured(
      'typed',
      `create type mood as enum ('sad', 'glad');
      create table typed (id int primary key, big bigint, exact numeric(38,18), free numeric, cash money, real4 real, real8 float8,
        flag boolean, bytes bytea, padded char(4), words text, day date, at timestamp, instant timestamptz, clock time, span interval,
        uid uuid, loose json, tight jsonb, list text[], feeling mood, twice bigint generated always as (id * 2) stored)`,
    );
    await task.run();
    await source.sql(`insert into typed values
      (1, 9007199254740993, 12345678901234567890.123456789012345678, 0.000000000000000000007, -1234567.89, 1.1754944e-38, 0.1,
       true, '\\x00ff', 'a', E'仓库"甲"\\n📦\\\\N', '0044-03-15 BC', '1969-12-31 23:59:59.000001', '2025-06-30 23:59:59.999999+08', '24:00', '1 mon -2 days',
       '0a1b2c3d-4e5f-6071-8293-a4b5c6d7e8f9', '{"b": 1.10,  "a": 2}', '{"n": 1e400}', '{"a,b",NULL,""}', 'glad'),
      (2, null, 'NaN', 'Infinity', 0, 'NaN', '-0', false, '', '', '', 'infinity', '-infinity', '0001-01-01 00:00+00 BC', null, null, null, 'null', null, '{}', null)`);
    await task.follows();
  });

  test('has any text, through the pipe and the checked way, in few rows and in many', async () => {
    const script = 'create table texts (id text primary key, note text, n numeric(9,2))';
    const piped = await captured('texts', script);
    const checked = syncTask(setting.workspace, 'texts_checked', {
      from: fromTable('texts', CHECKED),
      to: toTable('texts_checked'),
      operator: CDC,
    });
    const unit = fc.constantFrom('\\', 'N', '134', '011', '.', '\t', '\n', '\r', ',', '"', "'", ' ', '甲', '📦');
    const texts = await fc.sample(fc.option(fc.string({ unit, maxLength: 6 })), { seed: 8, numRuns: 2500 });
    const json = Buffer.from(JSON.stringify(texts)).toString('hex');
    const insert = `insert into texts select place || coalesce(value, ''), value, place
      from json_array_elements_text(convert_from('\\x${json}', 'UTF8')::json) with ordinality as given (value, place)`;
    for (const changes of [
      '',
      insert,
      "update texts set id = id || 'x', n = case n when 7 then 'NaN' else n end",
      'delete from texts where n < 99',
    ]) {
      await piped.follows(changes);
      await checked.run();
      expect(await setting.target.checksum('texts_checked')).toBe(await source.checksum('texts'));
    }
  });

  test('keeps a large value that an update leaves out, also where the key changes', async () => {
    const task = await captured(
      'large',
      `create table large (id int primary key, n int, body text not null);
      insert into large select id, 0, ${LARGE('id')} from generate_series(1, 5) id`,
    );
    await task.follows();
    await task.follows(`update large set n = 1; update large set id = 11 where id = 1; update large set id = 1 where id = 2;
      update large set body = ${LARGE(77)} where id = 3; update large set n = 2 where id = 3; delete from large where id = 4`);
    await task.follows(
      'alter table large replica identity full; update large set n = 3; update large set id = 15 where id = 5',
    );
  });

  test('maps, filters and rejects rows as a full load does', async () => {
    const { target, workspace } = setting;
    await target.sql('create table mapped (code bigint primary key, loud varchar(5), origin text)');
    const columnNameMappingRules = [
      { sourceName: 'id', targetName: 'code' },
      { sourceName: 'upper(note) as loud', targetName: 'loud' },
      { value: 'shop', targetName: 'origin' },
    ];
    const task = await captured(
      'mapped',
      "create table mapped (id int primary key, note text, open boolean); insert into mapped values (1, 'a', true), (2, 'b', false)",
      { from: { condition: 'open' }, mapping: { columnNameMappingRules } },
    );
    const rows = "(select id, upper(note), 'shop' from mapped where open)";
    await task.follows('', rows);
    await task.follows(
      "update mapped set open = not open; insert into mapped values (3, 'c', true), (4, 'd', false)",
      rows,
    );
    await source.sql("insert into mapped values (5, 'too long', true), (6, 'f', true)");
    expect(await task.run()).toMatchObject(failedWith(/1 dirty row.*column "loud"/));
    task.edit({ operator: { ...CDC, dirtyRecordsCleansing: { maxCount: 1 } } });
    const run = await task.run();
    expect(run).toMatchObject(wrote(1, { rowsDirty: 1 }));
    expect(await workspace.dirtyRows(run.id)).toMatchObject([{ column: 'loud', record: { id: '5' } }]);
    await task.follows("update mapped set note = 'e' where id = 5", rows);
    expect((await workspace.cli('dirty', run.id, '--replay')).stderr).toMatch(/has been written since/);
  });

  test('is copied again after a rewrite, an edit of its condition, or a new target, and has no second source', async () => {
    const { target, workspace } = setting;
    const task = await captured(
      'redone',
      'create table redone (id int primary key, n int); insert into redone values (1, 5), (2, 6)',
      {
        from: { condition: 'id = 1' },
      },
    );
    await task.run();
    task.edit({ from: fromTable('redone') });
    await task.follows();
    await task.follows('alter table redone alter n type int using n * 100');
    await target.sql('drop table redone; create table redone (id bigint primary key, n bigint)');
    await task.follows('update redone set n = 0 where id = 1');
    const second = await workspace.copy({ from: fromTable('redone'), to: toTable('redone'), operator: CDC });
    expect(second).toMatchObject(failedWith(/each would delete rows of the other/));
    expect((await task.set('FF/0')).error).toMatch(/beyond the end of the log/);
    expect((await task.set('0/1')).error).toMatch(/past changes/);
  });

  test('lets rows trade a unique value', async () => {
    const ddl = 'create table traded (id int primary key, seat int unique);';
    await setting.target.sql(ddl);
    const task = await captured('traded', `${ddl} insert into traded values (1, 1), (2, 2)`);
    await task.follows();
    await task.follows(
      'update traded set seat = 0 where id = 1; update traded set seat = 1 where id = 2; update traded set seat = 2 where id = 1',
    );
  });

  test('takes added, dropped and retyped columns', async () => {
    const { target } = setting;
    const script =
      "create table evolving (id int primary key, middle text, last text); insert into evolving values (1, 'm', '1'), (2, 'm', '2')";
    const task = await captured('evolving', script, { mapping: { onNewColumn: 'add', onColumnMismatch: 'ignore' } });
    await task.follows();
    const run = await task.follows(`update evolving set last = '3' where id = 1;
      alter table evolving add tier text default 'std'; update evolving set tier = 'gold' where id = 2`);
    expect(notesOf(run)).toMatch(/Added "tier"/);
    await source.sql(
      "insert into evolving values (3, 'm', '4'); alter table evolving drop middle; insert into evolving values (4, '5')",
    );
    await task.run();
    expect(await target.sql('select id, last, tier from evolving order by 1')).toBe(
      '1|3|std\n2|2|gold\n3|4|std\n4|5|std',
    );
    await source.sql('alter table evolving alter last type int using last::int * 10');
    expect(await logsOf(await task.run())).toMatch(/is copied again: column \\"last\\" has another type/);
    expect(await target.sql('select sum(last::int) from evolving')).toBe('140');
  });

  test('follows a partitioned table, and copies it again where the log is silent', async () => {
    const task = await captured(
      'parted',
      `create table parted (id int, note text, primary key (id)) partition by range (id);
      create table parted_1 partition of parted for values from (0) to (10);
      create table parted_2 (note text, id int not null); alter table parted attach partition parted_2 for values from (10) to (20);
      insert into parted values (1, 'a'), (2, 'b'), (11, 'c')`,
    );
    await task.follows();
    const added = await task.follows(`update parted set id = 12 where id = 1;
      create table parted_3 partition of parted for values from (20) to (30); insert into parted_3 values (21, 'd')`);
    expect(added).toMatchObject(wrote(3));
    await task.follows('truncate parted_2');
    await task.follows(`create table parted_4 (like parted); insert into parted_4 values (31, 'e');
      alter table parted attach partition parted_4 for values from (30) to (40)`);
    await task.follows('drop table parted_1');
    await task.follows(`create table parted_5 partition of parted for values from (40) to (50);
      insert into parted values (41, 'f'); drop table parted_5`);
    await task.follows(`alter table parted detach partition parted_3; delete from parted_3;
      alter table parted attach partition parted_3 for values from (20) to (30)`);
  });

  test('is backfilled by a time column, which leaves its position alone', async () => {
    const script =
      "create table filled (id int primary key, at date); insert into filled values (1, '2025-06-01'), (2, '2025-06-02')";
    const task = await captured('filled', script);
    await task.follows();
    expect(JSON.stringify(await task.backfill('2025-06-01'))).toMatch(/backfillColumn/);
    task.edit({ from: fromTable('filled', { backfillColumn: 'at' }) });
    await setting.target.sql('delete from filled');
    await source.sql("update filled set at = '2025-06-03' where id = 2");
    const [{ value }] = await task.cursors();
    expect(await task.backfill('2025-06-01')).toMatchObject(wrote(1));
    expect(await task.cursors()).toMatchObject([{ value }]);
    await task.follows();
  });
});

test('a log has each change once and in order, with the values that updates left out', async () => {
  const { disk } = setting;
  const script = `create table logged (id int primary key, n int not null, body text); insert into logged values (1, 0, ${LARGE(1)})`;
  const task = await captured('logged', script, { to: onDisk('logged', { format: 'parquet' }) });
  await task.run();
  await source.sql(`update logged set n = 1; begin; insert into logged values (2, 0, ${LARGE(2)}); update logged set n = 2 where id = 2; commit;
    update logged set id = 3 where id = 1`);
  expect(await task.run()).toMatchObject(wrote(5));
  await source.sql('update logged set n = 4 where id = 3; truncate logged');
  await task.run();
  const [one, two] = await Promise.all([1, 2].map((seed) => source.sql(`select ${LARGE(seed)}`)));
  const rows = (await disk.parquetRows('logged')).sort(
    (a, b) => a._position.localeCompare(b._position) || Number(a._sequence - b._sequence),
  );
  expect(
    rows.map((row) => [row._op, row._sequence, row.id, row.n, { [one]: 'one', [two]: 'two' }[row.body], row._unknown]),
  ).toEqual([
    ['read', 0n, 1, 0, 'one', null],
    ['update', 1n, 1, 1, undefined, 'body'],
    ['insert', 1n, 2, 0, 'two', null],
    ['update', 2n, 2, 2, 'two', null],
    ['delete', 1n, 1, null, undefined, null],
    ['insert', 2n, 3, 1, 'one', null],
    ['update', 1n, 3, 4, undefined, 'body'],
    ['truncate', 1n, null, null, undefined, null],
  ]);
  expect(Math.abs(rows[1]._committed_at - Date.now())).toBeLessThan(120_000);
});

describe('the source', () => {
  test('is checked first, and a table without a replica identity is never published', async () => {
    const { workspace, source: plain } = setting;
    const task = await captured('bare', 'create table bare (id int, note text); insert into bare values (1)', {
      to: toTable('bare', { keyColumns: ['id'] }),
    });
    expect(await task.run()).toMatchObject(
      failedWith(/bare has no replica identity.*alter table bare replica identity full/),
    );
    expect(
      await source.sql("update bare set id = 2; select count(*) from pg_publication_tables where tablename = 'bare'"),
    ).toBe('0');
    await task.follows('alter table bare replica identity full');
    await task.follows("update bare set id = 3, note = 'moved'");
    await task.follows("insert into bare values (4, 'other'); update bare set id = 7 - id");

    await plain.sql(
      "create table t (id int primary key); create role capture_reader login password 'x'; grant select on t to capture_reader",
    );
    workspace.addDataSources({ plain: { type: 'pg', url: plain.urlFor('capture_reader', 'x') } });
    const run = await workspace.copy({
      from: { dataSourceName: 'plain', tableName: 't' },
      to: toTable('t'),
      operator: CDC,
    });
    expect(run.error).toMatch(
      /wal_level = logical.*alter role capture_reader replication.*grant create on database.*Only its owner/,
    );
  });

  test('keeps no WAL for a quiet table, and a lost slot stops the task', async () => {
    const task = await captured('quiet', 'create table quiet (id int primary key); insert into quiet values (1), (2)');
    await task.follows();
    await source.sql('create table noisy as select repeat(md5(n::text), 30) from generate_series(1, 50000) n');
    expect((await task.cursors())[0].behindBytes).toBeGreaterThan(50e6);
    await task.follows();
    expect(Number(await task.slot('pg_current_wal_lsn() - confirmed_flush_lsn'))).toBeLessThan(1e6);
    expect((await setting.workspace.cli('cursors', 'quiet')).stdout).toMatch(
      /BEHIND +RETAINED\nquiet .* [0-9A-F]{8}\/[0-9A-F]{8} +\d+\.\d s/,
    );

    await source.sql('delete from quiet where id = 1');
    await task.slot('pg_replication_slot_advance(slot_name, pg_current_wal_lsn())');
    expect(await task.run()).toMatchObject(failedWith(/past changes of "public"."quiet".*cursor quiet --reset/));
    await task.slot('pg_drop_replication_slot(slot_name)');
    for (const _twice of [1, 2]) {
      expect(await task.run()).toMatchObject(failedWith(/slot penstock_\w+ is gone/));
    }
    await task.reset();
    await task.follows();
    await source.sql('drop table quiet; create table quiet (id int primary key)');
    expect(await task.run()).toMatchObject(failedWith(/has been made anew/));
  });

  test('loses its slot and publication when the task is deleted', async () => {
    const { workspace } = setting;
    const task = await captured('deleted', 'create table deleted (id int primary key)');
    await task.follows();
    const [{ stream }] = await task.cursors();
    const left = `select slot_name from pg_replication_slots where slot_name = '${stream}' union all select pubname from pg_publication where pubname = '${stream}'`;
    expect(await source.sql(left)).toBe(`${stream}\n${stream}`);
    rmSync(workspace.path(task.file));
    expect((await workspace.cli('delete', 'deleted')).code).toBe(0);
    expect(await source.sql(left)).toBe('');
  });
});

test('a continuous run takes a table that comes later, whole transactions, a pause and a reset', async () => {
  const { workspace, target } = setting;
  await source.sql('create table live_1 (id int primary key, amount int); insert into live_1 values (1, 0)');
  const from = { dataSourceName: 'source', tableNamePattern: 'live_\\d' };
  const task = syncTask(workspace, 'live', { from, to: { dataSourceName: 'target' }, operator: FOLLOWING });
  const run = await task.begin();
  await untilSame(source, target, 'live_1');

  // It has written before its table is published.
  await source.sql('create table later (like live_1 including all)');
  await source.sql('alter table later rename to live_2');
  const open = await openTransaction(source, 'insert into live_2 values (1, 1)');
  await until('the table to be published', () =>
    source.sql("select 1 from pg_publication_tables where tablename = 'live_2'"),
  );
  await open.end('insert into live_2 values (2, 2); commit');
  await untilSame(source, target, 'live_2');

  await source.sql('insert into live_1 select n, 1 from generate_series(2, 150000) n');
  const counts = new Set();
  await until('the large transaction', async () =>
    counts.add(await target.sql('select count(*) from live_1')).has('150000'),
  );
  expect([...counts].filter((count) => count !== '1')).toEqual(['150000']);

  expect(await task.run()).toMatchObject(failedWith(/is following these changes.*penstock resume/));

  await task.call('POST', '/pause');
  const [{ stream }] = await task.cursors();
  await until('the pause', () =>
    source.sql(`select 1 from pg_replication_slots where slot_name = '${stream}' and not active`),
  );
  await source.sql('delete from live_1 where id > 5');
  await target.sql('insert into live_2 values (9, 9)');
  await task.reset('live_2');
  expect(await target.sql('select count(*) from live_1')).toBe('150000');
  await task.call('POST', '/unpause');
  await untilSame(source, target, 'live_1');
  await untilSame(source, target, 'live_2');

  const ended = await cancel(workspace, run);
  expect(ended.status).toBe('cancelled');
  expect(loadsOf(ended).length).toBeLessThan(6);
});
