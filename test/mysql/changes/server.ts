import { until } from '../../../harness/process';
import { TestMysql } from '../../support/mysql';
import { Followed, type Setting, signal } from './setting';

const refusal = (pattern) => ({ kind: 'permanent', message: expect.stringMatching(pattern) });

export function logServer(setting: Setting) {
  const sql = (text) => setting.db.sql(text);
  const create = (name) => Followed.create(setting, name, '(id int primary key)');
  const check = ({ log, table, key }: Followed) => log.check(table, key, signal);
  const review = (followed: Followed) => followed.log.review([followed], signal);

  test('each missing prerequisite is named', async () => {
    const refused = (followed, pattern) => expect(check(followed)).rejects.toMatchObject(refusal(pattern));
    await sql(`create table checked (id int primary key, code int); create view seen as select * from checked;
      create table loose (id int primary key) engine = myisam;
      create user reader identified by 'secret'; grant select on ${setting.db.name}.* to reader`);
    await refused(new Followed(setting, 'seen'), /is a view/);
    await refused(new Followed(setting, 'loose'), /MyISAM.*ENGINE = InnoDB/);
    await refused(new Followed(setting, 'missing'), /does not exist/);
    await refused(new Followed(setting, 'checked', ['id'], (await TestMysql.create()).url), /binary log, which is off/);
    const reader = new Followed(setting, 'checked', ['id'], setting.db.urlFor('reader', 'secret'));
    for (const privilege of ['client', 'slave']) {
      await refused(reader, /GRANT REPLICATION SLAVE, REPLICATION CLIENT/);
      await sql(`grant replication ${privilege} on *.* to reader`);
    }
    await check(reader);
    expect(await (await reader.begin()).after('insert into checked values (1, 2)')).toEqual(['insert 1 2']);
    await sql('set global binlog_format = MIXED');
    await refused(reader, /binlog_format is MIXED.*SET PERSIST/);
    await sql('set global binlog_format = ROW, global binlog_row_image = MINIMAL');
    await check(reader);
    await refused(new Followed(setting, 'checked', ['code']), /lack the key column "code"/);
    await sql('set global binlog_row_image = FULL');
  });

  test("a foreign key's cascades are followed, or refused where the server does not log them", async () => {
    await sql(`create table parent (id int primary key); insert into parent values (1), (2);
      create table child (id int primary key, parent int,
        constraint owner foreign key (parent) references parent (id) on delete cascade on update set null);
      insert into child values (1, 1), (2, 2)`);
    const child = new Followed(setting, 'child');
    if (await sql("show variables like 'innodb_native_foreign_keys'")) {
      expect(await (await child.begin()).after('delete from parent where id = 1; update parent set id = 3')).toEqual([
        'delete 1 1',
        'update 2 null',
      ]);
    } else {
      await expect(check(child)).rejects.toMatchObject(refusal(/foreign key "owner"/));
    }
  });

  test.each([
    ['with GTIDs', ['off_permissive', 'on_permissive', 'on']],
    ['without them', ['on_permissive', 'off_permissive', 'off']],
  ])('a first copy sees every commit before its position, %s', async (_title, modes) => {
    const name = `delayed_${modes.at(-1)}`;
    const table = await create(name);
    await sql(`create user if not exists modest identified by 'secret';
      grant select, replication slave, replication client on *.* to modest;
      set global enforce_gtid_consistency = on; ${modes.map((mode) => `set global gtid_mode = ${mode};`).join('')}
      set global binlog_group_commit_sync_delay = 700000`);
    const head = await table.log.head(signal);
    const insert = sql(`insert into ${name} values (1)`);
    await until('the commit to be logged', async () => (await table.log.head(signal)) > head);
    expect(await sql(`select count(*) from ${name}`)).toBe('0');
    const counts = [table, new Followed(setting, name, ['id'], setting.db.urlFor('modest', 'secret'))].map((each) =>
      each.begin().then(() => sql(`select count(*) from ${name}`)),
    );
    expect(await Promise.all(counts)).toEqual(['1', '1']);
    await insert;
    await sql('set global binlog_group_commit_sync_delay = 0');
    expect(await table.after(`insert into ${name} values (2)`)).toEqual(['insert 2']);
  });

  test('reading goes on through a crash of the server, and through files without checksums', async () => {
    const table = await create('restarted');
    await sql(
      'set global binlog_checksum = none; insert into restarted values (1); set global innodb_flush_log_at_trx_commit = 1',
    );
    await setting.server.crash();
    expect(await table.after('insert into restarted values (2)')).toEqual(['insert 1', 'insert 2']);
  });

  test('a log that is purged, reset or of another server is never skipped', async () => {
    const table = await create('lost');
    const { position } = table;
    table.position = { ...position, detail: { ...position.detail, origin: { server: 'other' } } };
    await expect(review(table)).rejects.toMatchObject(refusal(/log of the server other/));
    table.position = position;
    await sql('flush binary logs');
    expect(await review(table)).toEqual([position]);
    const files = (await setting.db.rows('show binary logs')).map(([name]) => name);
    await sql(`purge binary logs to '${files.at(-1)}'`);
    await expect(review(table)).rejects.toMatchObject(refusal(/purged.*binlog_expire_logs_seconds/));
    await expect(table.drain()).rejects.toMatchObject(refusal(/purged/));

    const reset = (await sql('select version()')).startsWith('8.0') ? 'reset master' : 'reset binary logs and gtids';
    await sql(`${reset}; insert into lost values (1)`);
    await table.begin();
    await sql(`do sleep(1); ${reset}`);
    await expect(review(table)).rejects.toMatchObject(refusal(/ends before that/));
    await sql('insert into lost values (2); insert into lost values (3)');
    await expect(review(table)).rejects.toMatchObject(refusal(/has been reset/));
  });
}
