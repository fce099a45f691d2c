import { join } from 'node:path';
import { failedWith, toTable } from '../support/dev-workspace';
import { catalog, onIce, query, useIceberg } from './support/iceberg';

const { setting, dataSource, spark, lines, read, deleteByEquality, drive } = useIceberg();

const MERGE_ON_READ = ['delete', 'update', 'merge'].map((kind) => `'write.${kind}.mode' = 'merge-on-read'`);

async function expectAsSparkReads(name, operator = {}) {
  const rows = await read(onIce(name), operator);
  expect(rows).toEqual(await lines(`select * from $ns.${name}`));
  return rows;
}

test.each([1, 2])('every type of a version %i table arrives exact', async (version) => {
  await spark(`create table $ns.kinds${version} using iceberg tblproperties ('format-version' = '${version}') as
    select 9007199254740993L as big, 12345678901234567890.123456789012345678BD as exact, 19.99BD as price,
      cast(-0.0001 as decimal(18,4)) as cost, date '1500-01-01' as day, timestamp_ntz '1969-12-31 23:59:59.000001' as moment,
      timestamp '2025-06-30 23:59:59.999999+08:00' as instant, true as flag, 'up\\ndown 仓📦' as note, x'00ff' as bytes,
      float('NaN') as single, 0.1D as wide, cast(null as int) as nothing`);
  expect(await read(onIce(`kinds${version}`))).toEqual([
    '9007199254740993|12345678901234567890.123456789012345678|19.99|-0.0001|1500-01-01|1969-12-31 23:59:59.000001|' +
      '2025-06-30 15:59:59.999999+00|t|up\ndown 仓📦|\\x00ff|NaN|0.1|null',
  ]);
});

test.each(['file', 'partition'])(
  'position deletes for each %s apply, in files that are read in parts',
  async (unit) => {
    const table = `$ns.by_${unit}`;
    await spark(
      `create table ${table} (id bigint, part int, note string) using iceberg partitioned by (part) tblproperties
      (${MERGE_ON_READ}, 'write.delete.granularity' = '${unit}', 'write.parquet.row-group-size-bytes' = '8000')`,
      `insert into ${table} select id, id % 2, md5(string(id)) from range(6000)`,
      `insert into ${table} select id, id % 2, 'more' from range(6000, 7000)`,
      `delete from ${table} where id % 7 = 0`,
      `update ${table} set note = 'updated', part = 5 where id % 11 = 0`,
      `merge into ${table} using (select * from range(6990, 7010)) as new on by_${unit}.id = new.id
      when matched then update set note = 'merged' when not matched then insert (id, part, note) values (new.id, null, 'inserted')`,
    );
    expect(await lines(`select distinct content from ${table}.delete_files`)).toEqual(['1']);
    expect(await expectAsSparkReads(`by_${unit}`, { splitRows: 1000 })).toHaveLength(6011);
  },
);

test('equality deletes take older rows: everywhere without a partition, else in theirs, even by a dropped column', async () => {
  await spark(
    `create table $ns.equal (id bigint, part string, note string, day date) using iceberg tblproperties (${MERGE_ON_READ})`,
    "insert into $ns.equal values (1, 'a', 'x', null), (2, 'a', 'x', null), (9, 'a', 'x', date '2025-01-01')",
  );
  await deleteByEquality('equal', ['id'], 'select 1L as id');
  await deleteByEquality('equal', ['day'], "select date '2025-01-01' as day");
  await spark(
    'alter table $ns.equal add partition field part',
    `insert into $ns.equal (id, part, note) values (1, 'a', 'later'), (2, 'a', 'x'), (2, 'b', 'x'), (3, 'a', null),
      (4, 'a', 'stays'), (5, 'a', 'by position'), (6, null, 'x')`,
    'delete from $ns.equal where id = 5',
  );
  const keys = "values (2L, 'a', 'x'), (3L, 'a', null), (4L, 'a', 'other'), (6L, null, 'x') as keys (id, part, note)";
  await deleteByEquality('equal', ['id', 'note'], `select * from ${keys}`);
  await spark(
    "insert into $ns.equal (id, part, note) values (3, 'a', null)",
    'alter table $ns.equal rename column note to remark',
  );
  const expected = ['1|a|later', '2|a|x', '2|b|x', '3|a|null', '4|a|stays'];
  expect(await expectAsSparkReads('equal')).toEqual(expected.map((row) => `${row}|null`));
  await spark('alter table $ns.equal drop column day');
  expect(await read(onIce('equal'))).toEqual(expected);
});

test('columns go by field id through renames, moves, drops and promotions, inside structs too', async () => {
  const changes = [
    ...['rename column a to swap', 'rename column b to a', 'rename column swap to b', 'alter column a first'],
    ...['drop column gone', 'add column gone string'],
    ...['alter column id type bigint', 'alter column size type double', 'alter column price type decimal(30,2)'],
    ...['rename column place.x to z', 'add column place.x string', 'alter column place.y type bigint'],
    ...['alter column place.y first', 'drop column items.element.old', 'add column items.element.old int'],
    ...['rename column pairs.value.v to w', 'alter column pairs.value.w type bigint'],
  ];
  await spark(
    `create table $ns.changed (id int, a string, b string, gone string, size float, price decimal(5,2),
      place struct<x: int, y: int>, items array<struct<old: int, kept: int>>, pairs map<string, struct<v: int>>) using iceberg`,
    "insert into $ns.changed values (1, 'was a', 'was b', 'old', 0.5, 1.25, struct(1, 2), array(struct(3, 4), null), map('k', struct(5)))",
    ...changes.map((change) => `alter table $ns.changed ${change}`),
    "insert into $ns.changed values ('a', 5000000000, 'b', 0.1, 1e20, null, array(struct(6, 7)), map(), 'new')",
  );
  expect(await read(onIce('changed'))).toEqual([
    'a|5000000000|b|0.1|100000000000000000000.00|null|[{"old": 7, "kept": 6}]|{}|new',
    'was b|1|was a|0.5|1.25|{"x": null, "y": 2, "z": 1}|[{"old": null, "kept": 4}, null]|{"k": {"w": 5}}|null',
  ]);
});

test('a filter finds its rows under each partitioning that a table has had', async () => {
  const insert = (
    start,
  ) => `insert into $ns.evolved select id, timestamp_ntz '1969-12-25 00:00:00' + make_dt_interval(0, int(id % 40) * 9),
    concat('r/', id % 3) from range(${start}, ${start + 40})`;
  await spark(
    'create table $ns.evolved (id int, at timestamp_ntz, region string) using iceberg partitioned by (months(at))',
    insert(0),
    'alter table $ns.evolved replace partition field at_month with days(at)',
    'alter table $ns.evolved alter column id type bigint',
    insert(40),
    'alter table $ns.evolved drop partition field at_day',
    'alter table $ns.evolved add partition field region',
    'alter table $ns.evolved add partition field truncate(10, id)',
    insert(80),
  );
  expect(await expectAsSparkReads('evolved')).toHaveLength(120);
  for (const [column, operator, value] of [
    ['at', '>=', '1969-12-31 18:00:00'],
    ['at', '<', '1970-01-01 00:00:00'],
    ['region', '=', 'r/1'],
    ['id', '>', '39'],
  ]) {
    const expected = await lines(`select * from $ns.evolved where ${column} ${operator} '${value}'`);
    expect(await read(onIce('evolved', { filters: [{ column, operator, value }] }))).toEqual(expected);
  }
});

test('imported files are read by the name mapping, with the partition values that only their folders hold', async () => {
  const folder = join(catalog.warehouse, dataSource.namespace, 'plain');
  await spark(
    `create table spark_catalog.default.$ns using parquet partitioned by (region) location 'file:${folder}' as
      select id, timestamp '1969-12-31 23:59:59.000001' as at, named_struct('x', id) as place, concat('r', id % 2) as region from range(3)`,
    'create table $ns.imported (id bigint, at timestamp, place struct<x: bigint>, region string) using iceberg partitioned by (region)',
    `call system.add_files('$ns.imported', '\`parquet\`.\`file:${folder}\`')`,
    'alter table $ns.imported rename column id to number',
    'alter table $ns.imported rename column place.x to y',
  );
  expect(await read(onIce('imported'))).toEqual(
    [0, 1, 2].map((id) => `${id}|1969-12-31 23:59:59.000001+00|{"y": ${id}}|r${id % 2}`),
  );
});

test('a rollback and a branch leave the reader on the current snapshot of main', async () => {
  await spark('create table $ns.branched using iceberg as select 1 as id');
  const [[first]] = await spark('select snapshot_id from $ns.branched.snapshots');
  await spark(
    'insert into $ns.branched values (2)',
    `call system.rollback_to_snapshot('$ns.branched', ${first}L)`,
    'alter table $ns.branched create branch audit',
    'insert into $ns.branched.branch_audit values (3)',
  );
  expect(await read(onIce('branched'))).toEqual(['1']);
  await setting.workspace.copy({ from: query('select 4 as id'), to: onIce('branched') });
  expect([await lines('select * from $ns.branched'), await lines('select * from $ns.branched.branch_audit')]).toEqual([
    ['1', '4'],
    ['1', '3'],
  ]);
});

test.each([
  ['three', "'format-version' = '3'", /uses format version 3/],
  ['orc', "'write.format.default' = 'orc'", /ORC/i],
  ['avro', "'write.format.default' = 'avro'", /Avro/i],
  ['avro_deletes', "'write.delete.format.default' = 'avro'", /Avro/i],
])('the table %s is refused by name', async (name, property, cause) => {
  await spark(
    `create table $ns.refused using iceberg tblproperties (${MERGE_ON_READ}, ${property}) as select * from range(0, 5, 1, 1)`,
    'delete from $ns.refused where id = 1',
  );
  const run = await setting.workspace.copy({ from: onIce('refused'), to: toTable(name) });
  await spark('drop table $ns.refused');
  expect(run).toMatchObject(failedWith(cause));
  expect(await setting.target.exists(name)).toBe(false);
});

test("an increment has Spark's appends once through its upkeep, and stops at each kind of delete", async () => {
  const driver = drive();
  await spark(
    `create table $ns.growing (id bigint, part int) using iceberg partitioned by (part)`,
    `insert into $ns.growing values (1, 0), (2, 0)`,
  );
  const first = await driver.since('growing', undefined);
  await spark(
    `insert into $ns.growing values (3, 0)`,
    `call system.rewrite_data_files('$ns.growing', options => map('rewrite-all', 'true'))`,
    `insert overwrite $ns.growing partition (part = 1) values (4)`,
    `call system.rewrite_manifests('$ns.growing')`,
    `insert into $ns.growing select /*+ coalesce(1) */ id, 2 from range(5, 8)`,
  );
  expect((await driver.since('growing', first.reached)).ids).toBe('3,4,5,6,7');
  for (const change of [
    () => spark('delete from $ns.growing where part = 1'),
    () => spark('update $ns.growing set id = 8 where id = 1'),
    () =>
      spark(
        `alter table $ns.growing set tblproperties ('write.delete.mode' = 'merge-on-read')`,
        'delete from $ns.growing where id = 5',
      ),
    () => spark('truncate table $ns.growing'),
  ]) {
    const { reached } = await driver.since('growing', undefined);
    await change();
    await expect(driver.since('growing', reached)).rejects.toThrow('has changed or deleted rows');
  }
});
