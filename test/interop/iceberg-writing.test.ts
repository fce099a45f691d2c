import { fromTable } from '../support/dev-workspace';
import { onIce, query, useIceberg } from './support/iceberg';

const { setting, spark, lines, copy, read, drive } = useIceberg();

const notes = (note, ids) =>
  query(`select id::bigint, id % 3 as part, '${note}' as note from unnest(array[${ids}]) as id`);

test('Spark reads every type exactly', async () => {
  await setting.source.sql(String.raw`
    create table kinds (id int primary key, big bigint, exact numeric(38,18), price numeric(9,2), cost numeric(18,4),
      day date, moment timestamp, instant timestamptz, flag boolean, key uuid, note text, single real, wide float8, bytes bytea);
    insert into kinds values
      (1, 9007199254740993, 12345678901234567890.123456789012345678, 19.99, -0.0001, '1500-01-01',
        '2025-06-30 23:59:59.999999', '1969-12-31 23:59:59.000001+00', true, '0a1b2c3d-4e5f-6071-8293-a4b5c6d7e8f9',
        E'up\ndown 仓📦', 'NaN', '-Infinity', 'abc');
    insert into kinds (id) values (2)`);
  await copy(fromTable('kinds'), onIce('kinds'));
  expect(await lines('select * from $ns.kinds')).toEqual([
    '1|9007199254740993|12345678901234567890.123456789012345678|19.99|-0.0001|1500-01-01|2025-06-30 23:59:59.999999|' +
      '1969-12-31 23:59:59.000001|true|0a1b2c3d-4e5f-6071-8293-a4b5c6d7e8f9|up\ndown 仓📦|NaN|-Infinity|abc',
    `2${'|null'.repeat(13)}`,
  ]);
  for (const filter of ["single = float('NaN')", 'single > 1', 'wide < 0', "note like 'up%'", 'exact > 1e19BD']) {
    expect([filter, await lines(`select id from $ns.kinds where ${filter}`)]).toEqual([filter, ['1']]);
  }
});

test('Spark sees an append, an added column and each overwrite as one snapshot', async () => {
  const partition = [{ name: 'part' }];
  await copy(notes('first', [1, 2, 3]), onIce('steps', { partition }));
  await copy(notes('second', [4]), onIce('steps'));
  await copy(notes('third', [7]), onIce('steps', { partition, writeMode: 'overwrite' }));
  expect(await lines('select * from $ns.steps')).toEqual(['2|2|first', '3|0|first', '7|1|third']);

  const wider = query("select 8::bigint as id, 2 as part, 'fourth' as note, 1.5::numeric(4,1) as extra");
  await copy(wider, onIce('steps'), { mapping: { onNewColumn: 'add' } });
  expect(await lines('select id, extra from $ns.steps')).toEqual(['2|null', '3|null', '7|null', '8|1.5']);
  await copy(wider, onIce('steps', { writeMode: 'overwrite' }));
  expect(await lines('select * from $ns.steps')).toEqual(['8|2|fourth|1.5']);

  const history = await spark(
    `select operation, summary['total-records'], snapshot_id from $ns.steps.snapshots order by committed_at`,
  );
  expect(history.map((row) => row.slice(0, 2).join(' '))).toEqual([
    'append 3',
    'append 4',
    'overwrite 3',
    'append 4',
    'overwrite 1',
  ]);
  expect(await lines(`select id from $ns.steps version as of ${history[1][2]}`)).toEqual(['1', '2', '3', '4']);
});

test.each([
  ['unpartitioned', ''],
  ['partitioned', 'partitioned by (part)'],
  ['bucketed', 'partitioned by (bucket(4, id))'],
])("an upsert into Spark's %s table holds through its own deletes and upkeep", async (name, partitioning) => {
  await spark(
    `create table $ns.${name} (id bigint not null, part int, note string) using iceberg ${partitioning}
      tblproperties ('write.delete.mode' = 'merge-on-read')`,
    `insert into $ns.${name} select id, 0, 'old' from range(1, 7)`,
    `delete from $ns.${name} where id in (2, 5)`,
  );
  const to = onIce(name, { writeMode: 'upsert', keyColumns: ['id'] });
  await copy(notes('new', [1, 2, 3, 7]), to);
  await copy(notes('newer', [3, 8]), to);
  const expected = ['1|1|new', '2|2|new', '3|0|newer', '4|0|old', '6|0|old', '7|1|new', '8|2|newer'];
  expect(await lines(`select * from $ns.${name}`)).toEqual(expected);
  await spark(
    `call system.rewrite_manifests('$ns.${name}')`,
    `call system.rewrite_data_files('$ns.${name}', options => map('rewrite-all', 'true'))`,
    `call system.expire_snapshots('$ns.${name}', timestamp '2999-01-01 00:00:00')`,
  );
  expect(await lines(`select * from $ns.${name}`)).toEqual(expected);
  expect(await read(onIce(name))).toEqual(expected);
});

test('partition values and statistics equal those that Spark writes for the same rows', async () => {
  const moment = "timestamp '1969-12-31 23:59:59.999999' + (id - 9) * interval '3000 hours 0.000001 seconds'";
  const CUT = ['identity', 'truncate[3]', 'bucket[97]'];
  const TIME = ['identity', 'year', 'month', 'day', 'bucket[97]'];
  const columns = [
    ['(id - 9) * 1001', CUT],
    ['(id - 9) * 900719925474099300', CUT],
    ['((id - 9) * 12.34)::numeric(9,2)', CUT],
    ['((id - 9) * 1e25 + 0.01)::numeric(30,2)', CUT],
    ["right('a/%仓📦 é=Zz', id)", CUT],
    ["convert_to(right('a/%仓 Zz', id), 'utf8')", CUT],
    ['id % 2 = 0', ['identity']],
    [`(${moment})::date`, TIME],
    [moment, [...TIME, 'hour']],
    [`(${moment}) at time zone 'UTC'`, [...TIME, 'hour']],
  ].flatMap(([value, transforms]: [string, string[]]) => transforms.map((transform) => ({ value, transform })));
  const names = columns.map((_, index) => `c${index}`);
  const values = columns.map(({ value }, index) => `case when id > 0 then ${value} end as c${index}`);
  const partition = columns.map(({ transform }, index) => ({ name: names[index], transform }));
  await copy(query(`select id, ${values} from generate_series(0, 18) as id`), onIce('ours', { partition }));

  const fields = partition.map(({ name, transform }) =>
    transform === 'identity'
      ? name
      : transform.replace(/(?:\[(\d+)\])?$/, (_, width) => `(${[width, name].filter(Boolean)})`),
  );
  await spark(`create table $ns.theirs using iceberg partitioned by (${fields}) as select * from $ns.ours`);
  const metrics = ['id', ...names].flatMap((name) =>
    ['value_count', 'null_value_count', 'lower_bound', 'upper_bound'].map((each) => `readable_metrics.${name}.${each}`),
  );
  for (const select of [
    'select partition.*, record_count, file_count from $table.partitions',
    `select ${metrics}, record_count from $table.files`,
    'select id, _partition from $table',
  ]) {
    const ours = await lines(select.replace('$table', '$ns.ours'));
    expect(ours).toHaveLength(19);
    expect(ours).toEqual(await lines(select.replace('$table', '$ns.theirs')));
  }

  // Spark prunes by the manifest list's summaries too, so each filter has to find its row there.
  const [types, [row]] = [await spark('describe $ns.ours'), await spark('select * from $ns.ours where id = 4')];
  const filters = names.map((name, index) => `${name} = cast('${row[index + 1]}' as ${types[index + 1][1]})`);
  expect(await lines(`select id from $ns.ours where ${filters.join(' and ')}`)).toEqual(['4']);
  expect(await lines(`select id from $ns.ours where ${names.join(' is null and ')} is null`)).toEqual(['0']);
});

test('the statistics of a large file answer aggregates, and bound long text', async () => {
  const rows = `select id, nullif(id % 7, 0) - 3 as small, repeat('仓', 40) || id as long from generate_series(1, 300000) as id`;
  await copy(query(rows), onIce('large'));
  expect(await lines('select min(id), max(id), count(*), count(small), min(small), max(small) from $ns.large')).toEqual(
    ['1|300000|300000|257143|-2|3'],
  );
  expect(await lines(`select id from $ns.large where long = concat(repeat('仓', 40), '99999')`)).toEqual(['99999']);
});

test('nested values go from a table of Spark into one of ours, and back into one of its own', async () => {
  const values = `select * from values
    (1, array(1L, null, 9007199254740993L), map('a', array(1.50BD), 'b', null),
      named_struct('at', timestamp_ntz '1969-12-31 23:59:59.000001', 'inner', array(named_struct('x y', '仓"')))),
    (2, array(), map(), named_struct('at', null, 'inner', array(null))),
    (3, null, null, null) as rows (id, list, pairs, record)`;
  await spark(
    `create table $ns.nested using iceberg as ${values}`,
    `create table $ns.existing using iceberg as ${values} limit 0`,
  );
  const expected = await lines(values);
  for (const name of ['created', 'existing']) {
    await copy(onIce('nested'), onIce(name));
    expect(await lines(`select * from $ns.${name}`)).toEqual(expected);
    expect(await spark(`describe $ns.${name}`)).toEqual(await spark('describe $ns.nested'));
    expect(await lines(`select id from $ns.${name} where record.at < timestamp_ntz '1970-01-01 00:00:00'`)).toEqual([
      '1',
    ]);
  }
});

test("a mirror joins its files and expires its snapshots, and holds through Spark's upkeep", async () => {
  const driver = drive();
  const change = (round) =>
    driver.load('mirror', {
      mirror: 'changes',
      own: `(VALUES (${round}, 'new', 'x'), (${100 + round}, 'added', 'x'))`,
      removed: `(VALUES (${50 + round}))`,
    });
  await driver.load('mirror', { mirror: 'copy', own: `(SELECT range, 'old', 'x' FROM range(100))` });
  await spark(`alter table $ns.mirror set tblproperties ('penstock.snapshots.keep' = '3')`);
  for (let round = 0; round < 20; round++) {
    await change(round);
  }
  const counts = ['snapshots', 'data_files'].map((each) => `(select count(*) from $ns.mirror.${each})`);
  expect(await lines(`select ${counts}`)).toEqual(['3|7']);
  await spark(
    `call system.rewrite_data_files('$ns.mirror', options => map('rewrite-all', 'true'))`,
    `call system.expire_snapshots('$ns.mirror', timestamp '2999-01-01 00:00:00')`,
  );
  await change(20);
  expect(await lines('select note, count(*), min(id), max(id) from $ns.mirror group by 1')).toEqual([
    'added|21|100|120',
    'new|21|0|20',
    'old|58|21|99',
  ]);
});
