import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { BulkLoad, TYPES } from 'tedious';
import { BulkLoadPayload } from 'tedious/lib/bulk-load-payload';
import { Spool } from '../../connectors/bulk/spool';
import { uploadOf } from '../../connectors/sql-server/bulk/upload';
import { addColumnsDdl, createTableDdl } from '../../connectors/sql-server/ddl';
import { designTypes } from '../../connectors/sql-server/design';
import { SqlServerFailure } from '../../connectors/sql-server/errors';
import { refusalOf } from '../../connectors/sql-server/refusals';
import { SpooledRows } from '../../connectors/sql-server/rows';
import { batchesOf, nest } from '../../connectors/sql-server/scripts';
import { canonicalRow } from '../../connectors/sql-server/select';
import { nameOf, spellingOf, typed } from '../../connectors/sql-server/types';
import { configOf } from '../../connectors/sql-server/url';
import { parseTypeName } from '../../connectors/type-names';

const directory = mkdtempSync(join(tmpdir(), 'penstock-test-'));
let spool: Spool;

beforeAll(async () => {
  spool = await Spool.open(directory, { threads: 1, signal: new AbortController().signal });
});
afterAll(async () => {
  await spool.close();
  rmSync(directory, { recursive: true, force: true });
});

const column = (type, codePage = 0, name = 'c') => ({
  ...{ name, nullable: true },
  ...typed(spellingOf(type), codePage ? { name: 'Some_Collation', codePage } : undefined),
});

describe('the URL', () => {
  const config = (url) => configOf({ name: 'erp', workspace: directory }, url);

  test('asks for a verified certificate unless it says otherwise', () => {
    expect(config('mssql://app:p%40ss@erp/my%20db')).toMatchObject({
      ...{ server: 'erp', port: 1433, user: 'app', password: 'p@ss', database: 'my db' },
      options: { encrypt: true, trustServerCertificate: false },
    });
  });

  test('names an instance in the place of a port', () => {
    const { port, options } = config('mssql://a:b@[::1]/db?instanceName=SQLEXPRESS&encrypt=strict');
    expect([port, options.instanceName, options.encrypt]).toEqual([undefined, 'SQLEXPRESS', 'strict']);
  });

  test.each([
    ['postgres://app:secret@erp/db', /must look like mssql:/],
    ['mssql://app:1?secret@erp/db', /Percent-encode/],
    ['mssql://app:secret%@erp/db', /%25/],
    ['mssql://app:secret@erp/db?encrpyt=false', /unknown option "encrpyt".*encrypt/],
    ['mssql://app:secret@erp/db?trustServerCertificate=secret', /must be true or false/],
    ['mssql://app:secret@erp:1433/db?instanceName=A', /not both/],
    ['mssql://app:secret@erp/db?ca=none.pem', /"ca" file cannot be read/],
    ['mssql://app:secret@erp/db?ca=none.pem&encrypt=false', /no effect/],
  ])('%s is refused without its secret', (url, problem) => {
    expect(() => config(url)).toThrow(problem);
    expect(() => config(url)).not.toThrow(/secret/);
  });
});

describe('created types', () => {
  const wanted = (type, more = {}) => ({ name: 'c', nullable: true, type: parseTypeName(type), ...more });
  const design = (...columns) => designTypes(columns, 7).map(nameOf);

  test.each(
    Object.entries({
      ...{ boolean: 'bit', tinyint: 'smallint', 'tinyint unsigned': 'tinyint', 'int unsigned': 'bigint' },
      ...{ 'bigint unsigned': 'decimal(20,0)', 'decimal(38,18)': 'decimal(38,18)', 'decimal(39,0)': 'nvarchar(max)' },
      ...{ numeric: 'nvarchar(max)', real: 'real', double: 'float', 'varchar(17)': 'nvarchar(34)' },
      ...{ 'varchar(2001)': 'nvarchar(max)', bytea: 'varbinary(max)', uuid: 'uniqueidentifier', time: 'time(6)' },
      ...{ 'timestamp(9)': 'datetime2(7)', timestamptz: 'datetimeoffset(6)', jsonb: 'nvarchar(max)' },
    }),
  )('%s of another system becomes %s', (type, created) => expect(design(wanted(type))).toEqual([created]));

  test.each(
    Object.entries({
      ...{ timestamp: 'datetime2(6)', text: 'nvarchar(max)', string: 'nvarchar(max)', DateTime2: 'datetime2(7)' },
      ...{ 'VARCHAR( 30 )': 'varchar(30)', 'nvarchar(5000)': 'nvarchar(max)', 'decimal(9)': 'decimal(9,0)' },
      ...{ money: 'money', xml: 'xml', 'float(24)': 'real', varbinary: 'varbinary(max)' },
    }),
  )('a declared %s is %s', (declared, created) => expect(design(wanted('text', { declared }))).toEqual([created]));

  test('nothing but a type can be declared', () => {
    expect(() => design(wanted('text', { declared: 'int); drop table x --' }))).toThrow(/has no type/);
  });

  test('keys share the 900 bytes of an index', () => {
    const key = (type) => wanted(type, { isKey: true });
    expect(design(key('text'), wanted('text'))).toEqual(['nvarchar(450)', 'nvarchar(max)']);
    expect(design(key('text'), key('bytea'), key('varchar(25)'))).toEqual([
      'nvarchar(200)',
      'varbinary(400)',
      'nvarchar(50)',
    ]);
  });

  test("SQL Server's own stay, unless they are obsolete or lack their code page", () => {
    const own = [
      column('smalldatetime'),
      column('text', 936),
      column('rowversion'),
      column('image'),
      column('varchar(5)'),
    ];
    expect(design(...own)).toEqual(['smalldatetime', 'varchar(max)', 'binary(8)', 'varbinary(max)', 'nvarchar(5)']);
  });

  test('DDL spells out NULL and the collation', () => {
    const [table, columns] = [
      { schema: 'a', name: 'b]' },
      [column('text', 936), { ...column('int', 0, 'd'), nullable: false }],
    ];
    expect(createTableDdl(table, { columns })).toBe(
      'create table [a].[b]]] ([c] varchar(max) collate Some_Collation null, [d] int not null)',
    );
    expect(addColumnsDdl(table, [column('xml')])).toEqual(['alter table [a].[b]]] add [c] xml null']);
  });
});

describe('scripts', () => {
  test('GO divides only where it stands alone in code', () => {
    const script = "select 'a\ngo\n' /*\ngo\n*/ as [\ngo\n]\r\n GO -- done\r\nselect 2 go\ngo 2\ngo";
    expect(batchesOf(script).map((batch) => batch.trim())).toEqual([
      ...["select 'a\ngo\n' /*\ngo\n*/ as [\ngo\n]", 'select 2 go', 'select 2 go'],
    ]);
  });

  test('WITH moves out of the brackets', () => {
    const prelude = "WITH [a(] (x) AS (select ')'), b as(select top 1 x from [a(] order by x) ";
    expect(nest(`${prelude}select * from b`)).toEqual({ prelude, body: 'select * from b' });
  });

  test.each([
    ['select a from t order by a', true],
    ['select top 1 a from t union select a from u order by a', true],
    ['select top 1 a from t order by a', false],
    ['select a from t order by a offset 1 rows', false],
    ["select rank() over (order by a) as r, 'order by' as s from t", false],
  ])('%s needs OFFSET in brackets: %s', (query, needs) => {
    expect(nest(query).body.startsWith(`${query} offset 0 rows`)).toBe(needs);
  });

  test.each(['exec sp_who', 'with a as (select 1 x) delete a select 1', 'select 1) x delete t select (1'])(
    '%s is no query',
    (sql) => expect(() => nest(sql)).toThrow(/one SELECT/),
  );
});

test.each([
  [{ number: 1205 }, { kind: 'transient' }],
  [{ number: 9001, class: 21 }, { kind: 'transient' }],
  [{ code: 'ESOCKET', message: 'Connection lost' }, { kind: 'transient' }],
  [{ code: 'ELOGIN', message: "Login failed for user 'app'." }, { kind: 'permanent' }],
  [{ code: 'ELOGIN', message: 'Cannot open database "erp" requested by the login.' }, { kind: 'transient' }],
  [{ number: 208 }, { kind: 'permanent', isMissing: true }],
  [
    { number: 33557097, message: 'relation "t" does not exist' },
    { isMissing: true, category: undefined },
  ],
  [
    { number: 9002, class: 17 },
    { kind: 'failed', category: undefined },
  ],
  [
    { number: 515, message: "Cannot insert the value NULL into column 'b', table 't'" },
    { category: 'null', column: 'b' },
  ],
  [
    { errors: [{ number: 2627, message: 'Violation. The duplicate key value is (secret).' }, { number: 3621 }] },
    { category: 'key_conflict', message: 'erp: Violation.' },
  ],
])('the error %j is %j', (error, expected) => expect(new SqlServerFailure('erp', error)).toMatchObject(expected));

test.each([
  [1252, 'varchar(3)', ['é€œ'], ['ā', '仓', '\u0081']],
  [936, 'varchar(4)', ['仓库', 'ab仓'], ['仓库a', '📦', '한']],
  [932, 'varchar(2)', ['ｱｲ', 'あ'], ['あa', '¥']],
  [437, 'char(2)', ['░a  '], ['€']],
  [65001, 'varchar(4)', ['📦'], ['仓库']],
])('code page %s in %s takes %j and refuses %j', async (codePage, type, taken, refused) => {
  expect(await refusedBy(column(type, codePage), [...taken, ...refused])).toEqual(refused);
});

const ODD_DAYS = ['0000-00-00', '0000-01-01', '2025-00-00', '2025-02-30'].map((day) => `${day} 00:00:00`);

test.each([
  ['time(0)', '23:59:59', ['-00:00:01', '-10:00:00', '100:00:00', '24:00:00']],
  ...['datetime2(0)', 'datetimeoffset(0)', 'datetime', 'smalldatetime'].map((type) => [
    type,
    '2024-02-29 00:00:00',
    ODD_DAYS,
  ]),
])('%s takes %s and refuses what only MySQL has', async (type, taken, refused) => {
  expect(await refusedBy(column(type), [taken, ...refused])).toEqual(refused);
});

async function refusedBy(target, texts) {
  const { when } = refusalOf(target, 'v');
  const rows = texts.map((text) => `('${text}')`);
  return (await spool.query(`SELECT v FROM (VALUES (NULL), ${rows}) t(v) WHERE ${when}`)).flat();
}

test("the seven digits and the offsets that Microsoft's server prints become canonical text", () => {
  const types = ['datetime2(7)', 'time(7)', 'datetimeoffset(7)', 'datetimeoffset(7)', 'datetimeoffset(0)'];
  const cells = [
    ...['0001-01-01 00:00:00.0000003', '10:00:00.0000000', '2025-01-01 00:00:10.0000000 +08:00'],
    ...['2025-01-01 00:00:00.1200000 -05:30', '2025-01-01 00:00:00 +00:00'],
  ];
  expect(
    canonicalRow(
      types.map((type) => column(type)),
      cells,
    ),
  ).toEqual([
    ...['0001-01-01 00:00:00.0000003', '10:00:00', '2025-01-01 00:00:10+08'],
    ...['2025-01-01 00:00:00.12-05:30', '2025-01-01 00:00:00+00'],
  ]);
});

test('a row with half a surrogate pair is dirty, and not changed', async () => {
  const rows = new SpooledRows(spool, [{ ...column('nvarchar(5)'), form: 'typed' }]);
  await rows.add([['📦'], ['a\ud83d'], [null]]);
  const scan = await rows.scan();
  expect([scan.rows, await spool.query(`SELECT c0 FROM (${scan.query})`)]).toEqual([3, [['📦'], [null]]]);
  expect(await Array.fromAsync(scan.malformed())).toMatchObject([[{ column: 'c', record: '{"c":"a\\ud83d"}' }]]);
});

// The driver's bytes are known to suit Microsoft's server.
test('a bulk load has the very bytes that the driver sends, for the values that the driver can hold', async () => {
  const date = (min, max) => fc.date({ min: new Date(min), max: new Date(max), noInvalidDate: true });
  const anyDate = date('0001-01-01', '9999-12-31');
  const moment = (value: Date) => `'${value.toISOString().slice(0, -1).replace('T', ' ')}'`;
  const rounded = (millis) => (value: Date) => new Date(Math.floor(value.getTime() / millis) * millis);
  const cast = (type) => (value) => `'${value}'::${type}`;
  const blob = (value: Buffer) => `unhex('${value.toString('hex')}')`;
  const [bytes, text] = [
    fc.uint8Array({ maxLength: 9 }).map(Buffer.from),
    fc.string({ unit: fc.constantFrom(...'a仓📦'), maxLength: 4 }),
  ];
  const quarters = (most) => fc.integer({ min: -most, max: most }).map((count) => count / 4);
  const cases = [
    ['bit', TYPES.Bit, {}, fc.boolean(), String],
    ['tinyint', TYPES.TinyInt, {}, fc.nat(255), cast('UTINYINT')],
    ['smallint', TYPES.SmallInt, {}, fc.integer({ min: -32768, max: 32767 }), cast('SMALLINT')],
    ['int', TYPES.Int, {}, fc.integer(), cast('INTEGER')],
    ['bigint', TYPES.BigInt, {}, fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n), cast('BIGINT')],
    ['real', TYPES.Real, {}, quarters(9999), cast('FLOAT')],
    ['float', TYPES.Float, {}, quarters(2 ** 30), cast('DOUBLE')],
    ['decimal(38,2)', TYPES.Decimal, { precision: 38, scale: 2 }, quarters(2 ** 30), cast('DECIMAL(38,2)')],
    ['money', TYPES.Money, {}, quarters(2 ** 30), cast('DECIMAL(19,4)')],
    ['smallmoney', TYPES.SmallMoney, {}, quarters(9999), cast('DECIMAL(10,4)')],
    ['uniqueidentifier', TYPES.UniqueIdentifier, {}, fc.uuid(), cast('UUID')],
    ['date', TYPES.Date, {}, anyDate, (value) => `${moment(value)}::TIMESTAMP::DATE`],
    ['time(7)', TYPES.Time, { scale: 7 }, anyDate, (value) => `'${moment(value).slice(12)}`],
    ['datetime2(3)', TYPES.DateTime2, { scale: 3 }, anyDate, moment],
    ['datetimeoffset(7)', TYPES.DateTimeOffset, { scale: 7 }, anyDate, (value) => `${moment(value)} || '+00'`],
    ['datetime', TYPES.DateTime, {}, date('1753-01-01', '9999-12-31').map(rounded(10)), moment],
    ['smalldatetime', TYPES.SmallDateTime, {}, date('1900-01-01', '2079-06-06').map(rounded(60_000)), moment],
    ['nvarchar(8)', TYPES.NVarChar, { length: 8 }, text, cast('VARCHAR')],
    ['nvarchar(max)', TYPES.NVarChar, { length: 9999 }, text, cast('VARCHAR')],
    ['varbinary(9)', TYPES.VarBinary, { length: 9 }, bytes, blob],
    ['varbinary(max)', TYPES.VarBinary, { length: 9999 }, bytes, blob],
  ] as const;
  for (const [type, driverType, sizes, values, sqlOf] of cases) {
    const sample = await fc.sample(fc.option(values as fc.Arbitrary<never>), { seed: 7, numRuns: 100 });
    const query = () =>
      `SELECT * FROM (VALUES ${sample.map((value) => `(${value === null ? 'NULL' : sqlOf(value)})`)}) t(v0)`;
    const upload = await uploadOf({ spool, needsText: false, query }, [column(type)]);
    const hex = async (chunks) =>
      Buffer.concat(await Array.fromAsync(chunks, (chunk: Buffer) => Buffer.from(chunk))).toString('hex');
    const ours = await upload({ collation: Buffer.alloc(5), bulk: (_statement, chunks) => hex(chunks) as never }, 't');
    const load = new BulkLoad('t', undefined, { tdsVersion: '7_4', useUTC: true } as never, {}, () => {});
    load.addColumn('c', driverType, { nullable: true, ...sizes });
    expect([type, ours]).toEqual([
      type,
      await hex(
        new BulkLoadPayload(
          load,
          sample.map((value) => [value]),
        ),
      ),
    ]);
  }
});
