import * as fc from 'fast-check';
import { insertSql } from '../../databases/system';
import { Followed, type Setting } from './setting';

const hex = (bytes) => `x'${Buffer.from(bytes).toString('hex')}'`;
const utf8 = (text) => `_utf8mb4 ${hex(text)}`;
const members = (count) => Array.from({ length: count }, (_, index) => `'m${index}'`);

/** A type, and then values in SQL, each with its canonical text where that is not what stands between its quotes. */
const TYPES = [
  ['point', ['point(1, 2)', '\\x000000000101000000000000000000f03f0000000000000040']],
  ['tinyint', '-128', '127'],
  ['tinyint unsigned', '255'],
  ['year', '2155', '0', '1901'],
  ['smallint unsigned', '65535'],
  ['mediumint', '-8388608', '-1'],
  ['mediumint unsigned', '16777215'],
  ['int(8) unsigned zerofill', '42', '4294967295'],
  ['bigint', '9007199254740993', '-9223372036854775808', '-1'],
  ['bigint unsigned', '18446744073709551615', '1000000000'],
  ['decimal(65,30)', `-${'9'.repeat(35)}.${'1'.repeat(30)}`, `0.${'0'.repeat(29)}1`],
  ['decimal(4,4)', '-0.0100', '0.0000'],
  ['decimal(18,0)', '0', '1000000000'],
  ['decimal(8,2) zerofill', '1.50'],
  ['float', '1.2345678', ['3.4028234e38', '3.4028235e+38'], ['-0e0', '-0']],
  ['float(7,2)', '12345.67'],
  ['double', '0.30000000000000004', '5e-324'],
  ['bit(1)', ['1', 't'], ['0', 'f']],
  ['bit(10)', '53'],
  ['bit(64)', '18446744073709551615'],
  ['date', "'0001-01-01'", "'0000-00-00'", "'2025-02-30'"],
  ['time', "'-838:59:59'", "'00:00:00'"],
  ['time(1)', "'-00:00:00.1'", "'100:00:01.9'"],
  ['time(4)', "'-01:02:03.0001'", "'-00:00:01'"],
  ['time(6)', "'-838:59:58.999999'", "'23:59:59.999999'"],
  ['datetime', "'0000-00-00 00:00:00'", "'9999-12-31 23:59:59'"],
  ['datetime(3)', "'2025-00-15 10:00:00.05'"],
  ['datetime(6)', "'1969-12-31 23:59:59.000001'"],
  ['timestamp', ["'0000-00-00'", '0000-00-00 00:00:00+00']],
  ['timestamp(5)', ["'2038-01-19 03:14:07.99999'", '2038-01-19 03:14:07.99999+00']],
  ["enum('2','1','a''b','c\\\\d,','é') character set latin1", "'1'", ["'a''b'", "a'b"], ['4', 'c\\d,'], "'é'"],
  [`enum(${members(300)})`, "'m299'"],
  ["set('x','y','z')", ["'z,x'", 'x,z'], "''"],
  [`set(${members(64)})`, "'m0,m33,m63'"],
  [
    'json',
    `'{"a": "📦", "b": [18446744073709551615, 0.1, -70000, null, true, 1.0, 1e100]}'`,
    ["json_array(1.50, date '2025-01-02', time '-10:00:00.5')", '[1.50, "2025-01-02", "-10:00:00.500000"]'],
    ["json_object('at', timestamp '2025-01-02 03:04:05')", '{"at": "2025-01-02 03:04:05.000000"}'],
    `'[{"n": 70000, "long": "${'x'.repeat(70_000)}"}, -2, 4000000000, false]'`,
  ],
  ['char(4)', ["'é '", 'é'], "''"],
  ['char(255)', `'${'📦'.repeat(255)}'`],
  ['char(3) character set utf16', ["'📦 '", '📦']],
  ['varchar(3) character set utf16le', "'📦é '"],
  ['char(3) character set utf32', "'📦仓'"],
  ['varchar(3) character set ucs2', "'仓é'"],
  ['varchar(3) character set latin1', "'€é '", ["x'81'", '\u0081']],
  ['varchar(300) character set gbk', `'仓库"甲"?'`],
  ['tinytext character set sjis', "'ｱ表a'"],
  ['mediumtext character set cp1251', "'склад'"],
  ['longtext', [utf8('发货📦\\\n\0'), '发货📦\\\n\0']],
  ['binary(3)', ["x'00ff'", '\\x00ff00'], ["x'2020'", '\\x202000']],
  ['varbinary(9)', ["x''", '\\x']],
  ['blob', ["x'0a275c2cfb'", '\\x0a275c2cfb']],
] as [string, ...(string | string[])[]][];

export function values(setting: Setting) {
  test.each(['MINIMAL', 'FULL'])('every type is exact, and as in a full load, with %s metadata', async (metadata) => {
    const name = `types_${metadata}`;
    const table = await Followed.create(
      setting,
      name,
      `(id int primary key, ${TYPES.map(([type], at) => `c${at} ${type} null`)}, doubled int as (id * 2),
        kept int as (id * 3) stored, unseen int default 7 invisible, index ((id + 1)))`,
    );
    const rows = [1, 2, 3, 4, 5].map((id) => ({ id, cells: TYPES.map((type) => [type[id] ?? ['null', null]].flat()) }));
    await setting.db.sql(`set global binlog_row_metadata = ${metadata};
      insert into ${name} values ${rows.map(({ id, cells }) => `(${id}, ${cells.map(([sql]) => sql)}, default, default)`)};
      update ${name} set unseen = 8; set global binlog_row_metadata = default`);
    const expected = (unseen) =>
      rows.map(({ id, cells }) => [
        `${id}`,
        ...cells.map(([sql, text = sql.replace(/^'|'$/g, '')]) => text),
        ...[id * 2, id * 3, unseen].map(String),
      ]);
    const { changes } = await table.drain();
    expect(changes.map(({ values }) => values)).toEqual([...expected(7), ...expected(8)]);
    expect(await table.loaded()).toEqual(expected(8));
  });

  test('seeded random values are as the server prints them', async () => {
    const finite = { noNaN: true, noDefaultInfinity: true };
    const decimal = (precision, scale) => [
      `decimal(${precision},${scale})`,
      fc
        .integer({ min: 0, max: precision })
        .chain((digits) => fc.bigInt(1n - 10n ** BigInt(digits), 10n ** BigInt(digits) - 1n))
        .map((units) => `'${units}e-${scale}'`),
    ];
    const moment = (min, max) =>
      fc
        .tuple(fc.date({ min: new Date(min), max: new Date(max), noInvalidDate: true }), fc.nat(999))
        .map(([date, micros]) => `'${date.toISOString().slice(0, -1)}${micros}'`);
    const time = fc
      .integer({ min: -3_020_398, max: 3_020_398 })
      .chain((seconds) => fc.nat(999_999).map((micros) => `sec_to_time(${seconds}.${micros})`));
    const text = fc.string({ unit: 'binary', maxLength: 40 });
    const double = fc.oneof(
      fc.double(finite),
      fc
        .tuple(fc.double({ min: -10, max: 10, noNaN: true }), fc.integer({ min: -20, max: 22 }))
        .map(([value, power]) => value * 10 ** power),
    );
    const columns = [
      [
        'bigint',
        fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n).chain((value) => fc.nat(63).map((bits) => value >> BigInt(bits))),
      ],
      ['bigint unsigned', fc.bigInt(0n, 2n ** 64n - 1n)],
      ['int', fc.integer()],
      ['bit(50)', fc.bigInt(0n, 2n ** 50n - 1n)],
      ...[decimal(65, 30), decimal(18, 9), decimal(9, 2), decimal(30, 30), decimal(22, 0), decimal(12, 5)],
      ['float', fc.float(finite).map((value) => value.toExponential())],
      ['double', double.map((value) => value.toExponential())],
      ...[0, 1, 2, 3, 4, 5, 6].flatMap((digits) => [
        [`time(${digits})`, time],
        [`datetime(${digits})`, moment('0001-01-01', '9999-12-30')],
        [`timestamp(${digits})`, moment('1970-01-02', '2038-01-18')],
      ]),
      ...['utf8mb4', 'utf16', 'utf32'].map((charset) => [`char(80) character set ${charset}`, text.map(utf8)]),
      ['text character set latin1', fc.uint8Array({ maxLength: 40 }).map(hex)],
      [
        'text character set gbk',
        fc.array(fc.integer({ min: 0x4e00, max: 0x9fa5 })).map((codes) => utf8(String.fromCharCode(...codes))),
      ],
      ['binary(20)', fc.uint8Array({ maxLength: 20 }).map(hex)],
      ['json', time.map((value) => `json_array(${value})`)],
      ['json', fc.json({ stringUnit: 'binary', maxDepth: 3 }).map(utf8)],
      ['json', fc.array(double).map((numbers) => `json_array(${numbers.map((value) => value.toExponential())})`)],
    ] as [string, fc.Arbitrary<unknown>][];
    const table = await Followed.create(
      setting,
      'random',
      `(id int primary key, ${columns.map(([type], at) => `c${at} ${type} null`)})`,
    );
    const row = fc.tuple(...columns.map(([, each]) => fc.option(each, { nil: 'null', freq: 20 })));
    const tuples = (await fc.sample(row, { seed: 8, numRuns: 500 })).map((cells, id) => `(${id}, ${cells})`);
    await setting.db.sql(insertSql('random', tuples));
    const { changes } = await table.drain();
    expect(changes).toHaveLength(500);
    expect(changes.map((change) => change.values)).toEqual(await table.loaded());
  });

  test('what cannot be printed for sure is unknown', async () => {
    const table = await Followed.create(
      setting,
      'unsure',
      "(id int primary key, a text character set gbk, b text character set gb18030, c enum('📦', 'x'), d json)",
    );
    expect(
      await table.after(`insert into unsure values (1, x'a140', '📦', 1, json_array(x'00')), (2, 'a', '仓', 2, '1');
        delete from unsure where id = 1`),
    ).toEqual(['insert 1 ? ? ? ?', 'insert 2 a 仓 x 1', 'delete 1 null null null null']);
  });
}
