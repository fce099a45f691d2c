import { Followed, type Setting } from './setting';

const ABC = '(id int primary key, a varchar(9), b varchar(9), c varchar(9))';

export function columnChanges(setting: Setting) {
  test('no value shifts as columns are added, dropped and moved in the backlog', async () => {
    const table = await Followed.create(setting, 'moved', ABC);
    expect(
      await table.after(`insert into moved values (1, 'a', 'b', 'c');
        alter table moved drop a, add d varchar(9) default 'std' comment 'first, after b'; insert into moved values (2, 'b', 'c', 'd');
        set sql_mode = 'ANSI_QUOTES,STRICT_ALL_TABLES';
        alter table "${setting.db.name}"."moved" modify column "c" varchar(300) after id; insert into moved values (3, 'c', 'b', 'd');
        alter table moved add (\`after\` enum('x,', 'y''s'), e integer unsigned), add index (b), algorithm = copy;
        insert into moved values (4, 'c', 'b', 'd', 2, 4294967295);
        /*!80000 alter table moved add column f decimal(4, 1) first */; insert into moved values (1.5, 5, 'c', 'b', 'd', 1, 0)`),
    ).toEqual([
      ...['insert ? 1 c b ? ? ?', 'insert ? 2 c b d ? ?', 'insert ? 3 c b d ? ?'],
      ...["insert ? 4 c b d y's 4294967295", 'insert 1.5 5 c b d x, 0'],
    ]);
    expect(await table.after("update moved set b = 'new' where id = 1")).toEqual(['update null 1 c new std null null']);
    expect(await table.after('alter table moved add a int')).toMatch('"a" was dropped and added again');
  });

  test('DDL that keeps every value needs no new copy', async () => {
    const table = await Followed.create(
      setting,
      'größe',
      "(id int primary key, size enum('s'), note varchar(5)) partition by range (id) (partition p0 values less than (10))",
    );
    expect(
      await table.after(`insert into größe values (1, 's', 'a'); create index notes on größe (note); optimize table größe;
        alter table größe comment 'drop partition', engine = InnoDB; alter table größe alter note set default 'x', rename index notes to other;
        alter table größe add partition (partition p1 values less than maxvalue); alter table größe remove partitioning;
        alter table größe modify id bigint not null, change size size enum('s', 'm'), drop index other, modify note text;
        create table if not exists größe (id int); create table größer like größe; truncate größer; drop table größer;
        insert into größe values (5000000000, 'm', 'b')`),
    ).toEqual(['insert 1 s a', 'insert 5000000000 m b']);
    expect(await table.after(Buffer.from('set names latin1; truncate größe', 'latin1'))).toEqual([
      'truncate null null null',
    ]);
  });

  const PARTITIONED = `${ABC} partition by range (id) (partition p0 values less than (5), partition p1 values less than (9))`;
  test.each(
    [
      ['alter table $ rename column a to b, rename column b to a', /altered/],
      ['alter table $ change a z varchar(9)', /altered/],
      ['alter table $ modify a int', /"a" has a new type/],
      ['alter table $ modify a varchar(9) character set latin1', /"a" has a new type/],
      ["set sql_mode = ''; alter table $ modify a varchar(9) not null", /altered/],
      ['alter table $ convert to character set latin1', /altered/],
      ['set sql_log_bin = 0; alter table $ modify a varchar(9) after b', /does not show/],
      [
        'set sql_log_bin = 0; alter table $ drop a; set sql_log_bin = 1; insert into $ (id) values (1)',
        /does not show/,
      ],
      ['create table $_new like $; rename table $ to $_old, $_new to $', /renamed or replaced/],
      ['create table $_new like $; alter table $ rename $_old; alter table $_new rename to $', /renamed or replaced/],
      [`drop table if exists nothing, $; create table $ ${ABC}`, /dropped/],
      ['alter table $ truncate partition p0, p1', /partition was truncated/, PARTITIONED],
      ['alter table $ drop partition p0', /partition was dropped/, PARTITIONED],
      [
        'alter table $ reorganize partition p0 into (partition p0 values in (1))',
        /list partition was reorganized/,
        `${ABC} partition by list (id) (partition p0 values in (1, 2))`,
      ],
      [`create table $_new ${PARTITIONED}; alter table $_new exchange partition p0 with table $`, /exchanged/],
    ].map(([sql, why, definition = ABC], index) => [sql, why, definition, `altered_${index}`]),
  )('%s has the table copied again', async (sql, why, definition, name) => {
    const table = await Followed.create(setting, name, definition);
    expect(await table.after(sql.replaceAll('$', name))).toMatch(why);
  });

  test('from a position that people have set, the columns are not guessed', async () => {
    const table = await Followed.create(setting, 'guessed', ABC);
    table.position = { text: table.position.text };
    expect(
      await table.after(
        "insert into guessed values (1, 'a', 'b', 'c'); alter table guessed modify a varchar(9) after b",
      ),
    ).toMatch(/not known/);
  });
}
