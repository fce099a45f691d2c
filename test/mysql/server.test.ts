import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type MysqlServer, QUICK_MYSQL, startMysql } from '../../harness/mysql';
import { until } from '../../harness/process';
import { mysql } from '../contract/drivers/mysql';
import { formatContract } from '../contract/suite';
import { syncing } from '../databases/cursors';
import { allowing, inDb } from '../databases/setting';
import { leftoversOf } from '../databases/system';
import { localhostCertificate } from '../outbound/support';
import { uniqueName } from '../support/database';
import { failedWith, fromTable, SUCCEEDED, toTable, useDevWorkspace } from '../support/dev-workspace';
import { TestMysql } from '../support/mysql';
import { notesOf, outputOf } from '../support/workspace';

// Unlike the shared server, this one forbids LOAD DATA LOCAL, as MySQL does by default, and tables without a key.
const folder = mkdtempSync(join(tmpdir(), 'penstock-tls-'));
const [pem, otherPem] = ['server.pem', 'other.pem'].map((name) => join(folder, name));
let server: MysqlServer;
let db: TestMysql;

beforeAll(async () => {
  writeFileSync(pem, localhostCertificate().cert);
  writeFileSync(otherPem, localhostCertificate().cert);
  server = await startMysql({ ...QUICK_MYSQL, 'ssl-cert': pem, 'ssl-key': pem, 'sql-require-primary-key': 'on' });
  db = await TestMysql.create(server);
});
afterAll(async () => {
  await server.stop();
  rmSync(folder, { recursive: true });
});

describe('with batched INSERTs', () => formatContract(mysql(() => server)));

describe('through the API', () => {
  const setting = useDevWorkspace();
  const use = (url) => setting.workspace.addDataSources({ db: { type: 'mysql', url } });
  const runNode = (type, sql) =>
    setting.workspace.run('one', { activities: [{ name: 'it', type, dataSource: 'db', sql }] });
  beforeEach(() => use(db.url));

  test('INSERTs carry bytes, bits and awkward text, and set a refused row aside', async () => {
    await setting.source.sql(String.raw`create table mixed (id int, bytes bytea, bits int, note text);
      insert into mixed values (1, '\x0a27', 53, E'),(\n''\\'), (2, null, null, '📦'), (3, null, null, null)`);
    await db.sql('create table mixed (id int primary key, bytes blob, bits bit(8), note text character set latin1)');
    const run = await setting.workspace.copy({ from: fromTable('mixed'), to: inDb('mixed'), operator: allowing(1) });
    expect(await setting.workspace.dirtyRows(run.id)).toMatchObject([{ column: 'note', record: { note: '📦' } }]);
    expect(await db.rows('select id, hex(bytes), bits + 0, note from mixed')).toEqual([
      ['1', '0A27', '53', "),(\n'\\"],
      ['3', null, null, null],
    ]);
  });

  test.each([
    ['localhost', `ssl-mode=VERIFY_IDENTITY&ssl-ca=${pem}`],
    ['127.0.0.1', `ssl-ca=${pem}`],
    ['127.0.0.1', 'ssl-mode=required'],
    ['127.0.0.1', ''],
  ])('TLS is used for %s, case %#', async (host, options) => {
    use(`${db.url.replace('127.0.0.1', host)}?${options}`);
    expect(outputOf(await runNode('lookup', "show status like 'Ssl_version'"), 'it').first.Value).toMatch(/^TLS/);
    const name = uniqueName('secure');
    await db.sql(`create table ${name} (id int primary key); insert into ${name} values (1)`);
    await setting.workspace.copy({ from: inDb(name), to: inDb(`${name}_copy`) });
    expect(await db.sql(`select * from ${name}_copy`)).toBe('1');
  });

  test.each([
    ['a certificate of another authority', () => `${db.url}?ssl-ca=${otherPem}`, /certificate/],
    ['a certificate for another name', () => `${db.url}?ssl-mode=VERIFY_IDENTITY&ssl-ca=${pem}`, /cert/],
    ['an option of another driver', () => `${db.url}?useSSL=true`, /"useSSL".*ssl-mode/],
    ['a wrong password', () => db.urlFor('root', 'not-the-password'), /Access denied/],
    [
      'a login that is unsafe',
      () => `${db.urlFor('root', 'not-the-password')}?ssl-mode=DISABLED`,
      /get-server-public-key/,
    ],
    ['a missing database', () => `${db.url}_gone`, /Unknown database/],
  ])('%s fails at once', async (_title, url, message) => {
    use(url());
    const run = await runNode('lookup', 'select 1');
    expect(run).toMatchObject({ ...failedWith(message), nodes: [{ attempts: 1 }] });
    expect(JSON.stringify(run)).not.toContain('not-the-password');
  });

  test('the documented privileges are enough', async () => {
    const password = 'p@ss/w#rd%';
    await db.sql(`create table granted (id int primary key); insert into granted values (1), (2), (3);
      create user reader identified by '${password}'; grant select on granted to reader;
      create user writer identified by '${password}';
      grant select, insert, update, delete, create, drop, alter, create temporary tables on ${db.name}.* to writer`);
    setting.workspace.addDataSources({ reader: { type: 'mysql', url: db.urlFor('reader', password) } });
    use(db.urlFor('writer', password));
    for (const writeMode of ['directlyInsert', 'overwrite', 'upsert']) {
      const parts = { from: { dataSourceName: 'reader', tableName: 'granted' }, to: inDb('by_writer', { writeMode }) };
      expect(await setting.workspace.copy({ ...parts, operator: { splitRows: 2 } })).toMatchObject(SUCCEEDED);
    }
    expect(await db.sql('select sum(id) from by_writer')).toBe('6');
  });

  test('a cursor waits for a prepared XA transaction, and for a statement that has not begun to write', async () => {
    const tasks = ['prepared', 'waiting'].map((name) => syncing(setting, name, name, 'at'));
    await db.sql(`create table prepared (id int primary key, at timestamp(6) default now(6));
      create table waiting like prepared; create table gate (id int primary key); insert into gate values (1)`);
    const commit = await db.begin("insert into prepared (id) values (1); xa end 'x'; xa prepare 'x'", {
      start: "xa start 'x'",
      end: "xa commit 'x'",
    });
    const unlock = await db.begin('lock tables gate write', { end: 'unlock tables' });
    const inserting = db.begin('insert into waiting (id) select id from gate');
    await until('the insert to wait', async () => /metadata lock/.test(await db.sql('show processlist')));
    await db.sql('insert into prepared (id) values (2); insert into waiting (id) values (2)');
    const held = await Promise.all(tasks.map((task) => task.run())).finally(() => commit().then(unlock));
    expect(held).toMatchObject([{ rowsWritten: 0 }, { rowsWritten: 0 }]);
    expect(notesOf(held[0])).toMatch(/XA RECOVER/);
    // The statement has become a transaction, which must be known for the same writer.
    expect(await tasks[1].run().finally(await inserting)).toMatchObject({ rowsWritten: 0 });
    await Promise.all(tasks.map((task) => task.run()));
    expect(await Promise.all(tasks.map((task) => task.values()))).toEqual(['1,2', '1,2']);
  });

  test('where open writers cannot be seen, a cursor needs a lookback', async () => {
    await db.sql(`create table unseen (id bigint unsigned primary key); insert into unseen values (18446744073709551615);
      create user watcher identified by 'watching'; grant select on unseen to watcher`);
    const task = (incremental = {}) => syncing(setting, 'unseen', 'unseen', 'id', { incremental });
    await db.sql('set global read_only = on');
    const onReplica = await task().attempt();
    await db.sql('set global read_only = off');
    expect(onReplica).toMatchObject(failedWith(/replica.*lookback/s));
    use(db.urlFor('watcher', 'watching'));
    expect(await task().attempt()).toMatchObject(failedWith(/PROCESS.*lookback/s));
    await task({ lookback: 10 }).run();
    expect([await task().values(), await task().cursor()]).toEqual(['18446744073709551615', '18446744073709551615']);
  });

  test('a server that is killed in the middle of a load gets every row once', async () => {
    await setting.source.sql('create table many as select n as id from generate_series(1, 3000) n');
    await db.sql('create table many (id int primary key)');
    const operator = { splitRows: 500, throttle: { rowsPerSecond: 1000 } };
    const before = await leftoversOf(db);
    const running = setting.workspace.copy({ from: fromTable('many'), to: inDb('many'), operator });
    await until('a staged split', async () => (await leftoversOf(db)).length > before.length + 1);
    await server.crash();
    expect(await running).toMatchObject({ ...SUCCEEDED, rowsWritten: 3000 });
    expect(await db.sql('select count(*), sum(id) from many')).toBe('3000|4501500');
  });

  test("no file of the worker's is sent, whatever a statement asks for", async () => {
    await db.sql('set global local_infile = on; create table stolen (line varchar(200) primary key)');
    const run = await runNode('sql', `load data local infile '${pem}' into table stolen`);
    await db.sql('set global local_infile = off');
    expect([run.status, await db.sql('select count(*) from stolen')]).toEqual(['failed', '0']);
  });

  test('a table without transactions is refused', async () => {
    await db.sql('create table plain (id int primary key) engine MyISAM; insert into plain values (1)');
    expect(await setting.workspace.copy({ from: inDb('plain'), to: toTable('plain') })).toMatchObject(SUCCEEDED);
    const run = await setting.workspace.copy({ from: toTable('plain'), to: inDb('plain', { writeMode: 'overwrite' }) });
    expect(run).toMatchObject(failedWith(/MyISAM table, which cannot roll/));
  });

  test.each(['truncate table t', 'analyze table t', 'set autocommit = 1', '/*!80000 commit */'])(
    'validation refuses "%s" in preSqls',
    async (sql) => {
      const file = setting.workspace.task('commits', { from: fromTable('t'), to: inDb('t', { preSqls: [sql] }) });
      const { code, stderr } = await setting.workspace.cli('validate', file);
      expect([code, stderr]).toEqual([2, expect.stringMatching(/MySQL would commit.*"overwrite"/)]);
    },
  );

  test('a procedure with a body of several statements is made and called', async () => {
    const script = `create table calls (id int primary key);
      create procedure two() begin insert into calls values (1); insert into calls values (2); end; call two()`;
    expect(await runNode('sql', script)).toMatchObject(SUCCEEDED);
    expect(await db.sql('select count(*) from calls')).toBe('2');
  });

  test("a condition needs the server to know the workspace's summer time, and an instant does not", async () => {
    await db.sql(`create table instants (at timestamp primary key);
      insert into instants values ('2025-11-02 05:30:00'), ('2025-11-02 06:30:00'), ('2025-11-02 12:00:00')`);
    setting.workspace.configure({ timezone: 'America/New_York' });
    const copy = (more) =>
      setting.workspace.copy({
        from: inDb('instants', more),
        to: toTable('instants', { writeMode: 'overwrite' }),
        operator: { splitRows: 1 },
      });
    const early = { condition: "at < '2025-11-02 03:00:00'" };
    expect(await copy({})).toMatchObject({ ...SUCCEEDED, rowsWritten: 3 });
    expect(await copy(early)).toMatchObject(failedWith(/America\/New_York.*mysql_tzinfo_to_sql/));

    await db.sql(`insert into mysql.time_zone values (1, 'N'); insert into mysql.time_zone_name values ('America/New_York', 1);
      insert into mysql.time_zone_transition_type values (1, 0, -18000, 0, 'EST'), (1, 1, -14400, 1, 'EDT');
      insert into mysql.time_zone_transition values (1, 1741503600, 1), (1, 1762063200, 0)`);
    await server.crash();
    expect(await copy(early)).toMatchObject(SUCCEEDED);
    expect(await setting.target.sql('table instants order by at')).toBe(
      '2025-11-02 05:30:00+00\n2025-11-02 06:30:00+00',
    );
  });

  describe('in the hour that summer time repeats', () => {
    beforeAll(() =>
      db.sql(`create table night (at timestamp primary key, n int); insert into night with recursive numbers (n) as
        (select 0 union all select n + 1 from numbers where n < 35) select timestamp '2025-11-02 04:30:00' + interval 5 * n minute, n from numbers`),
    );

    test('splits lose no row', async () => {
      const from = inDb('night', { columns: [{ name: 'at' }, { name: 'n + 1 as next' }] });
      const run = await setting.workspace.copy({ from, to: toTable('night'), operator: { splitRows: 7 } });
      expect(run).toMatchObject(SUCCEEDED);
      expect(await setting.target.sql('select count(distinct at), sum(next) from night')).toBe('36|666');
    });

    test('a cursor tells the two passes apart', async () => {
      await db.sql('create table growing like night');
      const task = syncing(setting, 'growing', 'growing', 'at', { from: { condition: 'n >= 0' } });
      for (const [last, time, rowsWritten] of [
        [14, '05:40', 15],
        [20, '06:10', 6],
        [35, '07:25', 15],
      ]) {
        await db.sql(`insert ignore into growing select * from night where n <= ${last}`);
        expect([await task.run(), await task.cursor()]).toMatchObject([{ rowsWritten }, `2025-11-02 ${time}:00+00`]);
      }
    });

    test('an upsert beside postSqls moves no instant', async () => {
      await db.sql('create table night_copy like night');
      const to = inDb('night_copy', { writeMode: 'upsert', postSqls: ['do 1'] });
      expect(await setting.workspace.copy({ from: inDb('night'), to })).toMatchObject(SUCCEEDED);
      expect(await db.sql('table night_copy')).toBe(await db.sql('table night'));
    });

    test("a view runs in the workspace's zone", async () => {
      await db.sql('create view hours as select hour(at) as hour from night where n = 0');
      await setting.workspace.copy({ from: inDb('hours'), to: toTable('hours') });
      expect(await setting.target.sql('table hours')).toBe('0');
    });
  });
});
