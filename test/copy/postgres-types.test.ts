import { CHECKED, fromTable, onDisk, SUCCEEDED, toTable, useDevWorkspace } from '../support/dev-workspace';

// A zone with summer time, and with offsets of odd seconds before 1901.
const setting = useDevWorkspace({ timezone: 'Asia/Shanghai' });

const OWN_TYPES = `
  create type mood as enum ('sad', 'so "so"', '');
  create domain price as numeric(8,2) check (value >= 0);
  create type pair as (a int, b text);`;

/** Each type with its hardest values. A column's remaining rows are NULL. */
const VALUES = {
  boolean: ['t', 'f'],
  smallint: ['-32768', '32767'],
  integer: ['-2147483648', '2147483647'],
  bigint: ['-9223372036854775808', '9223372036854775807', '9007199254740993'],
  oid: ['4294967295'],
  'numeric(38,18)': ['12345678901234567890.123456789012345678', '-0.000000000000000001'],
  'numeric(60,5)': [`${'9'.repeat(55)}.99999`],
  'numeric(3,-2)': ['99900'],
  numeric: ['0.000000000000000000007', '41.50', 'NaN', '-Infinity', `1${'0'.repeat(200)}`],
  money: ['19.99', '-92233720368547758.08', '92233720368547758.07'],
  real: ['3.4028235e38', '1e-45', '-0', 'NaN', 'Infinity', '0.1'],
  'double precision': ['1.7976931348623157e308', '5e-324', '-0', 'NaN', '-Infinity', '0.30000000000000004'],
  text: ['', 'NULL', '\\N', ' ', '\ufeff仓库"甲",发货📦\u2028', 'a\r\nb\rc\td\\\x01', '\\.'],
  'varchar(3)': ['📦📦📦', 'a  '],
  'char(4)': ['a', '', ' b'],
  '"char"': ['x'],
  name: ['pg_class'],
  bytea: ['\\x', '\\x00ff0a0d22', '\\x5c4e'],
  uuid: ['0a1b2c3d-4e5f-6071-8293-a4b5c6d7e8f9', 'ffffffff-ffff-ffff-ffff-ffffffffffff'],
  date: ['infinity', '-infinity', '4713-01-01 BC', '5874897-12-31', '0001-01-01', '1582-10-10'],
  time: ['24:00:00', '00:00:00', '23:59:59.999999'],
  timetz: ['12:00:00.5+05:45', '24:00:00-15:59'],
  timestamp: [
    '2025-06-30 23:59:59.999999',
    '1969-12-31 23:59:59.000001',
    'infinity',
    '0044-03-15 12:00 BC',
    '200000-01-01',
  ],
  'timestamp(0)': ['1988-04-17 02:30:00'],
  timestamptz: [
    '1988-09-10 17:30:00Z',
    '1988-09-10 16:30:00Z',
    '1800-01-01 00:00:00.000001Z',
    '-infinity',
    '0044-03-15 12:00Z BC',
  ],
  interval: ['1 year -2 mons 3 days -04:05:06.000007', '178000000 years', '0', '25:00:00'],
  'interval day to second(2)': ['3 days 00:00:01.25'],
  json: ['{"b": 1,  "a": 1.10, "a": 2}', 'null', '"text"', ' [1e400]\n', '"\\u0000"'],
  jsonb: [
    '{"n": 12345678901234567890.123456789012345678, "s": "é\\n"}',
    'null',
    '"text"',
    '1.10',
    '[]',
    '"12"',
    'true',
  ],
  xml: ['<a b="1">&amp;</a>', 'text'],
  inet: ['10.0.0.1/8', '::1'],
  cidr: ['10.0.0.0/8'],
  macaddr: ['08:00:2b:01:02:03'],
  'bit(3)': ['001'],
  varbit: ['', '0010'],
  point: ['(0.1,-2e300)'],
  tsvector: ["'a':1 'it''s':2B"],
  int4range: ['[1,5)', 'empty'],
  tstzrange: ['[2025-01-01 00:00Z,)'],
  'integer[]': ['{}', '{1,NULL}', '{{1,2},{3,4}}', '[0:1]={5,6}'],
  'text[]': ['{"",NULL,"NULL","a,b","q\\"\\\\"}'],
  'numeric(5,2)[]': ['{1.50,NaN}'],
  'timestamptz[]': ['{"2025-01-01 00:00Z",infinity}'],
  'bytea[]': ['{"\\\\x00ff"}'],
  mood: ['so "so"', ''],
  'mood[]': ['{sad,"so \\"so\\""}'],
  price: ['999999.99'],
  'price[]': ['{1.50}'],
  pair: ['(1,"a,b")', '(,)'],
};
const TYPES = Object.keys(VALUES);
const nameOf = (type) => `"${type.replaceAll('"', "'")}"`;
const COLUMNS = `(id int primary key, ${TYPES.map((type) => `${nameOf(type)} ${type}`)})`;

beforeAll(async () => {
  const literal = (value) => (value === undefined ? 'null' : `$v$${value}$v$`);
  const rows = Array.from({ length: 8 }, (_, id) => `(${id}, ${TYPES.map((type) => literal(VALUES[type][id]))})`);
  await setting.source.sql(`${OWN_TYPES} create table everything ${COLUMNS}; insert into everything values ${rows}`);
});

async function valuesOf(database, table) {
  const rows = await database.rows(`select * from ${table} order by id`);
  return Object.fromEntries(TYPES.map((type, index) => [type, rows.map((row) => row[index + 1])]));
}

async function copyExactly(parts, database = setting.source) {
  const { workspace, source } = setting;
  const run = await workspace.copy(parts);
  expect(await workspace.dirtyRows(run.id)).toEqual([]);
  expect(run).toMatchObject({ ...SUCCEEDED, rowsWritten: 8 });
  if (parts.to.tableName) {
    expect(await valuesOf(database, parts.to.tableName)).toEqual(await valuesOf(source, 'everything'));
  }
}

describe.each([
  ['piped', {}],
  ['checked', CHECKED],
])('%s', (name, reader) => {
  test('every type arrives exactly in a created table of the same types', async () => {
    const { source } = setting;
    await copyExactly({ from: fromTable('everything', reader), to: fromTable(name) });
    expect(await source.columns(name)).toEqual(await source.columns('everything'));
  });

  test("a database that lacks the source's own types gets the nearest built-in ones", async () => {
    const { target } = setting;
    await copyExactly({ from: fromTable('everything', reader), to: toTable(name) }, target);
    expect((await target.columns(name)).slice(-5)).toEqual([
      'mood text',
      'mood[] text[]',
      'price numeric(8,2)',
      'price[] numeric(8,2)[]',
      'pair text',
    ]);
  });
});

test('the built-in types arrive exactly through the binary pipe', async () => {
  const { workspace, source, target } = setting;
  const builtIn = TYPES.slice(0, -5).map(nameOf);
  await source.sql(`create view built_in as select id, ${builtIn} from everything`);
  expect(await workspace.copy({ from: fromTable('built_in'), to: toTable('built_in') })).toMatchObject(SUCCEEDED);
  expect(await target.checksum('built_in')).toBe(await source.checksum('built_in'));
});

test.each(['parquet', 'csv', 'jsonl'])('every type comes back exactly from %s', async (format) => {
  await setting.source.sql(`create table from_${format} ${COLUMNS}`);
  await copyExactly({ from: fromTable('everything'), to: onDisk(format, { format }) });
  await copyExactly({ from: onDisk(format), to: fromTable(`from_${format}`) });
});

test('the record of a dirty row keeps every value, so that its replay is exact', async () => {
  const { workspace, source } = setting;
  for (const [name, constraint, mend] of [
    ['refused_early', 'add column mended int not null', 'alter mended drop not null'],
    ['refused_late', 'add column mended int, add constraint never check (false)', 'drop constraint never'],
  ]) {
    await source.sql(`create table ${name} ${COLUMNS}; alter table ${name} ${constraint}`);
    const run = await workspace.copy({
      from: { dataSourceName: 'source', querySql: 'select *, null::int as mended from everything' },
      to: fromTable(name),
      operator: { dirtyRecordsCleansing: { maxRatio: 1 } },
    });
    expect(run).toMatchObject({ ...SUCCEEDED, rowsDirty: 8 });
    await source.sql(`alter table ${name} ${mend}`);
    const { body: replay } = await workspace.api('POST', `/runs/${run.id}/dirty/replay`);
    expect(await workspace.finished(replay.id)).toMatchObject(SUCCEEDED);
    expect(await workspace.dirtyRows(run.id)).toEqual([]);
    expect(await valuesOf(source, name)).toEqual(await valuesOf(source, 'everything'));
  }
});

test("instants and local times are translated in the workspace's zone, and fractions are cut", async () => {
  const { workspace, source, target } = setting;
  await source.sql(`create table moments as select '2025-06-30 16:00Z'::timestamptz as instant,
    '2025-07-01 00:00'::timestamp as local, '2025-06-30 23:59:59.999999'::timestamp as fine`);
  await target.sql('create table moments (instant timestamp, local timestamptz, fine timestamp(3))');
  expect(await workspace.copy({ from: fromTable('moments'), to: toTable('moments') })).toMatchObject(SUCCEEDED);
  expect(await target.sql('select * from moments')).toBe(
    '2025-07-01 00:00:00|2025-06-30 16:00:00+00|2025-06-30 23:59:59.999',
  );
});

test("a domain of the target's database is used as that database defines it", async () => {
  const { workspace, source, target } = setting;
  await source.sql('create domain score as int; create table scores as select 7::score as kept, 8 as declared');
  await target.sql('create domain score as real not null');
  const to = toTable('scores', { columns: [{ name: 'kept' }, { name: 'declared', type: 'score' }] });
  expect(await workspace.copy({ from: fromTable('scores'), to })).toMatchObject(SUCCEEDED);
  expect(await target.sql('select * from scores')).toBe('7|8');
  expect(await target.columns('scores')).toEqual(['kept score', 'declared score']);
});

test.each(['parquet', 'csv', 'jsonl'])(
  'the values of a single column, each alone on a line, come back from %s',
  async (format) => {
    const { workspace, source, target } = setting;
    const name = `single_${format}`;
    await source.sql(
      String.raw`create table ${name} (v) as values (null), (''), ('\.'), ('\N'), (' '), (E'\n'), ('last')`,
    );
    expect(await workspace.copy({ from: fromTable(name), to: onDisk(name, { format }) })).toMatchObject(SUCCEEDED);
    expect(await workspace.copy({ from: onDisk(name), to: toTable(name) })).toMatchObject(SUCCEEDED);
    expect(await target.checksum(name)).toBe(await source.checksum(name));
  },
);

test.each(['\ufeffmarked', 'a "quoted" one', '', null])('the first value of a split may be %j', async (value) => {
  const { workspace, target } = setting;
  const querySql = `select ${value === null ? 'null' : `'${value}'`} as first, 1 as second`;
  const from = { dataSourceName: 'source', querySql, ...CHECKED };
  expect(await workspace.copy({ from, to: toTable('first', { writeMode: 'overwrite' }) })).toMatchObject(SUCCEEDED);
  expect(await target.rows('select * from first')).toEqual([[value, '1']]);
});

test('a table without rows gives none on the checked way', async () => {
  for (const querySql of ['select 1 as a where false', 'select 1 as a, 2 as b where false']) {
    const run = await setting.workspace.copy({ from: { dataSourceName: 'source', querySql }, to: onDisk('nothing') });
    expect(run).toMatchObject({ ...SUCCEEDED, rowsRead: 0, rowsWritten: 0 });
  }
});
