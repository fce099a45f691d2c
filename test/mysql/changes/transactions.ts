import { ChangeBatch } from '../../../connectors/changes/batch';
import { Session } from '../../../connectors/mysql/session';
import { Followed, type Setting, signal } from './setting';

const PAIR = '(id int primary key, note varchar(20))';

export function transactions(setting: Setting) {
  const create = (name, definition = PAIR, key?) => Followed.create(setting, name, definition, key);

  test('changes come in order, and a new key is a delete and an insert', async () => {
    const table = await create('plain', '(id varchar(5) primary key, note text) partition by key (id) partitions 3');
    expect(
      await table.after(`insert into plain values ('a', 'x'); update plain set note = null; flush binary logs;
        update plain set id = 'A'; begin; delete from plain; rollback; delete from plain;
        truncate /* all */ table \`plain\`; insert into plain values ('b', '')`),
    ).toEqual([
      ...['insert a x', 'update a null', 'delete a null', 'insert A null', 'delete A null'],
      ...['truncate null null', 'insert b '],
    ]);
    expect(await table.after('create table other (id int); insert into other values (1)')).toEqual([]);
    expect(await table.log.measure(table.position.text)).toEqual({ behindBytes: 0, retainedBytes: null });
  });

  test('a change has the position and the time of its transaction', async () => {
    const table = await create('timed');
    const [start, now] = [table.position.text, Date.now()];
    await setting.db.sql('insert into timed values (1, null), (2, null); insert into timed values (3, null)');
    const [first, second, third] = (await table.drain()).changes;
    expect([first.position, second.position]).toEqual([start, start]);
    expect(third.position > start && third.position < table.position.text).toBe(true);
    expect(first.committedAt / 1000).toBeGreaterThanOrEqual(now);
    expect(third.committedAt / 1000).toBeLessThan(Date.now());
    table.position = { text: table.log.parse(third.position.replace(/^0{4}(\d+):0*/, 'binlog.$1:')) };
    expect(await table.after('do 1')).toEqual(['insert 3 null']);
    expect(table.log.parse('yesterday')).toBeUndefined();
  });

  test('what is rolled back is left out, also beside a table without transactions', async () => {
    const table = await create('undone');
    expect(
      await table.after(`create table audit (n int) engine = myisam;
        create trigger audit after insert on undone for each row insert into audit values (1);
        begin; insert into undone values (1, 'kept'); savepoint s; insert into undone values (2, 'undone');
        rollback to s; insert into undone values (3, 'kept'); commit;
        begin; insert into undone values (4, 'undone'); rollback`),
    ).toEqual(['insert 1 kept', 'insert 3 kept']);
  });

  test('what a row image leaves out is unknown, unless it has stayed the same', async () => {
    const table = await create('partial', '(id int primary key, a json, n int default 5, b json, body text)');
    const document = `'{"k": "long enough to be patched", "n": 1}'`;
    await table.after(`insert into partial values (1, ${document}, 1, '1', 'text')`);
    expect(
      await table.after(`set binlog_row_value_options = PARTIAL_JSON;
        update partial set a = json_set(a, '$.n', 2), b = '2'; update partial set a = '3';
        set binlog_row_image = NOBLOB; update partial set n = 2;
        set binlog_row_image = MINIMAL; update partial set n = 3; update partial set id = 2;
        delete from partial; insert into partial (id, body) values (3, 'new')`),
    ).toEqual([
      ...['update 1 ? 1 2 text', 'update 1 3 1 2 text', 'update 1 3 2 2 =', 'update 1 = 3 = ='],
      ...['delete 1 null null null null', 'insert 2 ? ? ? ?', 'delete 2 null null null null', 'insert 3 ? ? ? new'],
    ]);
    const byOther = await new Followed(setting, 'partial', ['n']).begin();
    expect(await byOther.after('set binlog_row_image = MINIMAL; update partial set n = 9')).toMatch(/the key/);
  });

  test("a mirror's rows are read again with all that their snapshot may show, and it never goes back", async () => {
    const table = await create('ahead', '(id int primary key, a int, b int)');
    await table.after('insert into ahead values (1, 0, 0), (2, 0, 0)');
    const { run } = Session.prototype;
    const spy = jest.spyOn(Session.prototype, 'run').mockImplementation(async function (sql) {
      await (sql.includes('consistent snapshot') &&
        setting.db.sql('delete from ahead where id = 2; insert into ahead values (3, 0, 0)'));
      return run.call(this, sql);
    });
    const first = await table
      .after('set binlog_row_image = MINIMAL; update ahead set a = 1 where id = 1')
      .finally(() => spy.mockRestore());
    expect(first).toEqual(['update 1 1 =', 'update 2 ? ?', 'insert 3 ? ?']);
    table.log.head = async () => '';
    expect(await table.after('do 1')).toEqual(['delete 2 0 0', 'insert 3 0 0']);
  });

  test.each(['off', 'on'])(
    'a large transaction and a value of 17 MB pass, with compression %s',
    async (compression) => {
      const name = `large_${compression}`;
      const table = await create(name, '(id int primary key, body longtext)');
      await setting.db.sql(`set binlog_transaction_compression = ${compression}; insert into ${name} values (0, 'small');
      begin; insert into ${name} values (1, repeat('y', 17000000));
      insert into ${name} with recursive numbers (n) as (select 2 union all select n + 1 from numbers where n < 900)
      select n, repeat(n, 1000) from numbers; commit`);
      const { changes } = await table.drain((text) => `sha256(${text})`);
      expect(changes.map(({ values }) => values)).toEqual(
        await setting.db.rows(`select sha2(id, 256), sha2(body, 256) from ${name} order by id`),
      );
    },
  );

  test('an XA transaction counts from its commit', async () => {
    const table = await create('xa');
    const begin = (id) => `xa start '${id}'; insert into xa values (${id}, 'x'); xa end '${id}';`;
    await setting.db.sql(`${begin(1)} xa prepare '1'`);
    expect(
      await table.after(`${begin(2)} xa prepare '2'; xa rollback '2'; ${begin(3)} xa commit '3' one phase;
        xa commit '1'; ${begin(4)} xa prepare '4'`),
    ).toEqual(['insert 3 x', 'insert 1 x']);
    let hasBegun = false;
    const later = new Followed(setting, 'xa').begin().finally(() => {
      hasBegun = true;
    });
    await setting.db.sql('do sleep(0.3)');
    expect(hasBegun).toBe(false);
    expect(await table.after("xa commit '4'")).toMatch(/an XA transaction has committed/);
    expect(await (await later).after('do 1')).toEqual([]);
  });

  test('a write that is logged as a statement has the tables of its database copied again', async () => {
    const table = await create('stated');
    const elsewhere = `${setting.db.name}_elsewhere`;
    expect(
      await table.after(`create database ${elsewhere}; create table ${elsewhere}.pulse (n int);
        create view ${elsewhere}.door as select * from stated; create table copied as select * from stated;
        set binlog_format = STATEMENT; insert into ${elsewhere}.pulse values (1)`),
    ).toEqual([]);
    expect(
      await table.after(`use ${elsewhere}; set binlog_format = STATEMENT; insert into door values (1, 'x')`),
    ).toMatch(/binlog_format is not ROW/);
  });

  test('a feed that waits ends when it is cancelled, and two can read at once', async () => {
    const table = await create('idle');
    const stop = new AbortController();
    const waiting = table.follow([], stop.signal, (feed) =>
      feed.collect(new ChangeBatch(setting.folder, [{ columns: [] }], feed.spelling, ''), () => false),
    );
    await table.log.review([table], signal);
    expect(await table.after('do 1')).toEqual([]);
    stop.abort(new Error('cancelled'));
    await expect(waiting).rejects.toThrow('cancelled');
  });
}
