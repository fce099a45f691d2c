import { inHive, useHiveWorkspace } from '../hive/setting';
import { useHiveServer } from '../support/hive';

const setting = useHiveWorkspace(useHiveServer());
const { copy, read, wayOf } = setting;
const sql = (...statements) => setting.hive.sql(...statements);
const query = (querySql) => ({ dataSourceName: 'source', querySql });
const lines = (rows) => rows.map((row) => row.map(String).join('|'));
const inHiveItself = async (table, ...columns) => lines(await setting.hive.rows(table, columns));

async function filesOf(table) {
  const storage = await setting.hive.storage();
  const [, location] = (await sql(`describe formatted ${table}`)).find(([label]) => label.startsWith('Location'));
  return { storage, files: await storage.list(storage.resolve(location.trim())) };
}

describe('transactional tables', () => {
  test('are read with their deltas applied', async () => {
    await sql(
      "create table acid (id int, note string) partitioned by (part string) stored as orc tblproperties ('transactional' = 'true')",
      "insert into acid values (1, 'old', 'a'), (2, 'old', 'a'), (3, 'old', 'b')",
      "update acid set note = 'updated' where id = 2",
      'delete from acid where id = 1',
    );
    expect((await filesOf('acid')).files.some(({ path }) => path.includes('/delete_delta_'))).toBe(true);
    for (const readerMode of ['hdfs', 'jdbc']) {
      expect(lines(await read(inHive('acid', { readerMode })))).toEqual(['2|updated|a', '3|old|b']);
    }
  });

  test('take an append, and an overwrite of the partitions in the load', async () => {
    const partition = [{ name: 'part' }];
    await copy(
      query("select 4 as id, 'added' as note, unnest(array['a', 'c/d']) as part"),
      inHive('acid', { partition }),
    );
    await copy(
      query("select 5 as id, 'new' as note, 'b' as part"),
      inHive('acid', { partition, writeMode: 'overwrite' }),
    );
    expect((await inHiveItself('acid', 'id', 'note', 'part')).sort()).toEqual([
      '2|updated|a',
      '4|added|a',
      '4|added|c/d',
      '5|new|b',
    ]);
  });

  test('that are insert-only Parquet show none of their replaced files', async () => {
    await sql(
      `create table inserts (id int) stored as parquet
        tblproperties ('transactional' = 'true', 'transactional_properties' = 'insert_only')`,
    );
    for (const [id, writeMode] of [
      [1, 'directlyInsert'],
      [2, 'overwrite'],
      [3, 'directlyInsert'],
    ]) {
      await copy(query(`select ${id} as id`), inHive('inserts', { writeMode }));
    }
    expect([await inHiveItself('inserts', 'id'), lines(await read(inHive('inserts')))]).toEqual([
      ['2', '3'],
      ['2', '3'],
    ]);
  });
});

test('ORC with ZSTD is written and read', async () => {
  await sql("create external table packed (id int, note string) stored as orc tblproperties ('orc.compress' = 'ZSTD')");
  const rows = 'select id, md5(id::text) as note from generate_series(1, 5000) as id';
  await copy(query(rows), inHive('packed'));
  const { storage, files } = await filesOf('packed');
  const file = files.find(({ size }) => size > 1000);
  const content = Buffer.concat(await Array.fromAsync(storage.read(file, { start: 0, end: file.size })));
  expect([`${content.subarray(0, 3)}`, content.includes('28b52ffd', 0, 'hex')]).toEqual(['ORC', true]);
  expect(await read(inHive('packed'))).toEqual(await setting.source.rows(rows));
});

describe('timestamps on a server in America/St_Johns', () => {
  const USUAL = [
    '2025-06-30 23:59:59.999999',
    '1969-12-31 23:59:59.000001',
    '2025-11-02 01:30:00',
    '2200-07-01 12:00:00',
  ];
  const OLD = ['1899-12-31 23:59:59.5', '1500-01-01 00:00:00', '0001-01-03 12:00:00'];
  const rowsOf = (moments) => moments.map((moment, id) => `${id}|${moment}|${moment.slice(0, 10)}`);

  test.each([
    ['int96', [], USUAL],
    ['int96_old', [], OLD],
    ['int96_legacy', ['hive.parquet.timestamp.write.legacy.conversion.enabled'], [...USUAL, '1930-06-01 00:00:00']],
    ['int64', ['hive.parquet.write.int64.timestamp'], USUAL],
    ['proleptic', ['hive.parquet.date.proleptic.gregorian'], OLD],
  ])("are read from Hive's Parquet as Hive shows them: %s", async (name, switches, moments) => {
    await sql(
      `create external table ${name} (id int, moment timestamp, day date) stored as parquet`,
      ...switches.map((each) => `set ${each}=true`),
      `insert into ${name} values ${moments.map((moment, id) => `(${id}, '${moment}', '${moment.slice(0, 10)}')`)}`,
      ...switches.map((each) => `set ${each}=false`),
    );
    expect(await inHiveItself(name, 'id', 'moment', 'day')).toEqual(rowsOf(moments));
    expect(lines(await read(inHive(name)))).toEqual(rowsOf(moments));
    if (name === 'int96') {
      expect(await wayOf(inHive(name))).toBe('files and row groups');
    }
  });

  test.each(['parquet', 'orc'])("reach Hive's own reader of %s unchanged, or are dirty", async (format) => {
    const skipped = '2025-03-09 02:30:00';
    const moments = [...USUAL, ...OLD, skipped];
    const rows = `select id::int - 1 as id, moment::timestamp, moment::date as day
      from unnest(array['${moments.join("', '")}']) with ordinality as moments (moment, id)`;
    const run = await copy(query(rows), inHive(`made_${format}`, { format }), {
      operator: { dirtyRecordsCleansing: { maxCount: 1 } },
    });
    const stored = rowsOf(moments.slice(0, moments.length - run.rowsDirty));
    expect(await inHiveItself(`made_${format}`, 'id', 'moment', 'day')).toEqual(stored);
    expect(lines(await read(inHive(`made_${format}`)))).toEqual(stored);
  });

  test('keep their nanoseconds as text, and their instant where they have a zone', async () => {
    const instants = ['1969-12-31 23:59:59.000001', '2025-06-30 23:59:59.999999', '2025-11-02 03:00:00'];
    await sql(
      'create external table fine (nanos timestamp) stored as parquet',
      'create external table fine_copy (nanos timestamp) stored as orc',
      "insert into fine values ('2025-06-30 23:59:59.123456789')",
      'create external table zoned (instant timestamp with local time zone) stored as textfile',
      `insert into zoned select cast(concat(text, ' UTC') as timestamp with local time zone)
        from (select explode(array(${instants.map((text) => `'${text}'`)})) as text) as texts`,
    );
    await copy(inHive('fine', { columns: [{ name: 'cast(nanos as string) as nanos' }] }), inHive('fine_copy'));
    expect(await inHiveItself('fine_copy', 'nanos')).toEqual(['2025-06-30 23:59:59.123456789']);
    for (const readerMode of ['hdfs', 'jdbc']) {
      expect(await read(inHive('zoned', { readerMode }))).toEqual(instants.map((text) => [`${text}+00`]));
    }
  });
});

describe("Hive's description of a table", () => {
  test('is understood with comments, constraints and names that look like its labels', async () => {
    await sql(
      `create external table described (
        id int comment 'the key\\nof two lines', location string comment '# Partition Information', col_name string,
        owner struct<\`a\`: int, \`b\`: array<string>> comment 'x\\ty', primary key (id) disable novalidate)
        comment 'Location:\\thdfs://elsewhere\\ntransactional true' partitioned by (dt string comment 'the\\nday') stored as parquet`,
      "insert into described partition (dt = 'a') select 1, 'here', 'c', named_struct('a', 2, 'b', array('z'))",
    );
    expect(await wayOf(inHive('described'))).toBe('files and row groups');
    expect(lines(await read(inHive('described')))).toEqual(['1|here|c|{"a": 2, "b": ["z"]}|a']);
  });

  test.each([
    ['space', ' '],
    ['tab', '\t'],
    ['semicolon', ';'],
  ])('gives a %s as the delimiter of text', async (name, delimiter) => {
    const location = await setting.folder(name, { rows: `1${delimiter}theirs\n` });
    await sql(`create external table by_${name} (id int, note string)
      row format delimited fields terminated by '\\${delimiter.charCodeAt(0).toString(8).padStart(3, '0')}' location '${location}'`);
    await copy(query("select 2 as id, 'ours' as note"), inHive(`by_${name}`));
    const expected = ['1|theirs', '2|ours'];
    expect([await inHiveItself(`by_${name}`, 'id', 'note'), lines(await read(inHive(`by_${name}`)))]).toEqual([
      expected,
      expected,
    ]);
  });
});

test("Tez's subfolders, Avro and a materialized view are read whole", async () => {
  await sql(
    'create external table unioned (id int) stored as parquet',
    'insert into unioned select id from packed where id = 1 union all select max(id) from packed',
    'create external table in_avro stored as avro as select * from unioned',
    'create materialized view kept disable rewrite as select id from packed where id in (1, 5000)',
  );
  expect((await filesOf('unioned')).files.some(({ path }) => path.includes('HIVE_UNION_SUBDIR'))).toBe(true);
  for (const name of ['unioned', 'in_avro', 'kept']) {
    expect([name, lines(await read(inHive(name)))]).toEqual([name, ['1', '5000']]);
  }
  await copy(query('select 7 as id'), inHive('unioned', { writeMode: 'overwrite' }));
  expect(await inHiveItself('unioned', 'id')).toEqual(['7']);
});

test.each([
  ['counted', 'create external table counted (id int) stored as parquet'],
  ['managed', 'create managed table managed (id int)'],
  ['bucketed', 'create external table bucketed (id int) clustered by (id) into 4 buckets stored as parquet'],
])('an append to the table %s shows in counts and lookups that trust statistics and buckets', async (name, create) => {
  await sql(create, `insert into ${name} values (1)`, 'set hive.tez.bucket.pruning=true');
  await copy(query('select generate_series(2, 9) as id'), inHive(name));
  expect(await sql(`select cast(count(*) as string) from ${name}`)).toEqual([['9']]);
  expect(lines(await setting.hive.rows(name, ['id'], 'id = 7'))).toEqual(['7']);
});

test('the HTTP transport reads and writes', async () => {
  const { httpPort } = JSON.parse(process.env.PENSTOCK_TEST_PEERS).hive;
  const url = `${setting.hive.url.replace(/:\d+\//, `:${httpPort}/`)};transportMode=http;httpPath=cliservice`;
  setting.workspace.addDataSources({ over_http: { ...setting.hive.dataSource, url } });
  const table = { dataSourceName: 'over_http', tableName: 'over_http' };
  await copy(query("select 9007199254740993 as id, '仓📦' as note"), { ...table, format: 'orc' });
  expect(lines(await read({ ...table, readerMode: 'jdbc' }))).toEqual(['9007199254740993|仓📦']);
});

test('a column may start with _, as those of a change log do, but no partition', async () => {
  const from = query("select 1 as id, 'insert' as _op");
  await copy(from, inHive('log'));
  expect(await inHiveItself('log', 'id', '`_op`')).toEqual(['1|insert']);
  const run = await setting.workspace.copy({ from, to: inHive('by_op', { partition: [{ name: '_op' }] }) });
  expect(run.error).toMatch('Hive skips the folders of a partition named "_op"');
});
