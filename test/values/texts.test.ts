import { literal } from '../../connectors/bulk/sql';
import { type Case, expectCases, input, run, target } from './harness';

const same = (...values: (string | null)[]): Case[] => values.map((value) => [value, value]);

describe('text', () => {
  test('passes exactly', () =>
    expectCases(
      { to: 'text' },
      same(null, '', 'NULL', '\\N', ' ', '007', ' pad ', 'a\r\nb', '仓库"甲"📦', '\ufeffa', 'a\0b'),
    ));

  test('is measured in characters', async () => {
    await expectCases({ to: 'varchar(3)' }, [
      ...same('发货📦', ''),
      ['abcd', /4 characters.*varchar\(3\)/],
      ['abc ', /4/],
    ]);
    await expectCases({ to: 'varchar(2)', onLoss: 'truncate' }, [['发📦货', '发📦']]);
    await expectCases({ from: 'bigint', to: 'varchar(2)' }, [...same('12'), ['123', /3 characters/]]);
  });

  test('may lose padding, and nothing else', async () => {
    await expectCases({ from: 'char(6)', to: 'varchar(3)' }, [
      ['ab    ', 'ab'],
      ['abcd  ', /characters/],
    ]);
    await expectCases({ to: 'char(3)' }, [['abc  ', 'abc']]);
  });

  test('with a NUL is dirty where the target cannot store it', async () => {
    const outputs = [{ target: target('note', 'text', { rejectsNul: true }), from: { input: 0 } }];
    const { rows, dirty } = await run({ inputs: [input('note', 'text', 'typed')], outputs }, [['a\0b'], ['c']]);
    expect(rows).toEqual([['c']]);
    expect(dirty).toMatchObject([{ column: 'note', record: { note: 'a\0b' } }]);
    expect(dirty[0]?.message).toMatch(/NUL.*replaceCharacters/);
  });
});

test('booleans', () =>
  expectCases({ to: 'boolean' }, [
    ...['TRUE', 't', ' Yes', 'y', '1'].map((text): Case => [text, 't']),
    ...['False', 'F', 'no', 'N', '0'].map((text): Case => [text, 'f']),
    ['', null],
    ['maybe', /not a boolean/],
  ]));

test('uuids', () =>
  expectCases({ to: 'uuid' }, [
    ['0A1B2C3D-4E5F-6071-8293-A4B5C6D7E8F9', '0a1b2c3d-4e5f-6071-8293-a4b5c6d7e8f9'],
    ['{0a1b2c3d4e5f60718293a4b5c6d7e8f9}', '0a1b2c3d-4e5f-6071-8293-a4b5c6d7e8f9'],
    ['0a1b2c3d', /not a valid uuid/],
  ]));

test('bytes', async () => {
  await expectCases({ from: 'bytea', to: 'bytea' }, same('\\x', '\\x00ff5c', null));
  await expectCases({ to: 'bytea' }, [
    ['\\x00FF', '\\x00ff'],
    ['é', '\\xc3a9'],
    ['', '\\x'],
    ['\\xabc', /hex/],
  ]);
  await expectCases({ from: 'text', to: 'bytea' }, [['\\x0', '\\x5c7830']]);
  await expectCases({ from: 'bytea', to: 'text' }, [
    ['\\xc3a9', 'é'],
    ['\\xff', /not UTF-8/],
  ]);
});

describe('JSON', () => {
  test('is checked strictly and passes as written', () =>
    expectCases({ to: 'jsonb', target: { rejectsNul: true } }, [
      ...same('{"a": 12345678901234567890.123456789012345678}', '"NaN,]"', 'null', '"\\\\u0000"'),
      ...['{a:1}', '[1,]', 'NaN', '[-Infinity]', 'text'].map((text): Case => [text, /not valid JSON/]),
      ['"\\u0000"', /NUL/],
    ]));

  test('takes scalars, but no array literal', async () => {
    await expectCases({ from: 'boolean', to: 'json' }, [['t', 'true']]);
    await expectCases({ from: 'date', to: 'json' }, [['2024-01-02', '"2024-01-02"']]);
    await expectCases({ from: 'int[]', to: 'json' }, [['{}', /to_json/]]);
  });

  test('becomes an array literal exactly', () =>
    expectCases({ to: 'text[]' }, [
      ['[1.10, 12345678901234567890.123456789012345678, null]', '{1.10,12345678901234567890.123456789012345678,NULL}'],
      ['["a,b", "null", "q\\"\\\\", "\\u00e9\\n", ""]', '{"a,b","null","q\\"\\\\","é\n",""}'],
      ['[[1, 2], [3, 4]]', '{{1,2},{3,4}}'],
      ['[{"a": [1.10, {"b": "}"}]}]', '{"{\\"a\\": [1.10, {\\"b\\": \\"}\\"}]}"}'],
      ['[]', '{}'],
      ...same('{1,2}', '[0:1]={1,2}', null),
      ['', null],
    ]));
});

describe('nested values', () => {
  async function convertNested(sql: string, duckdbType: string, to: string): Promise<unknown> {
    const inputs = [input('value', { kind: 'nested', duckdbType }, 'typed')];
    const scan = { query: `SELECT (${sql})::${duckdbType} AS c0, NULL AS origin`, rows: 1 };
    const { rows } = await run({ inputs, outputs: [{ target: target('out', to), from: { input: 0 } }] }, scan);
    return rows[0]?.[0];
  }

  test.each([
    [
      `['12345678901234567890.123456789012345678', NULL]`,
      'DECIMAL(38,18)[]',
      '[12345678901234567890.123456789012345678,null]',
    ],
    [`[[], NULL, ['0.1', 'nan']]`, 'FLOAT[][]', '[[],null,[0.1,"NaN"]]'],
    [
      `{'a "b", c': ${literal('\\x00a')}::BLOB, t: true}`,
      'STRUCT("a ""b"", c" BLOB, t BOOLEAN)',
      '{"a \\"b\\", c":"\\\\x0061","t":true}',
    ],
    [
      `MAP {1: {d: '0044-03-15 (BC)'}, 2: NULL}`,
      'MAP(INTEGER, STRUCT(d DATE))',
      '{"1":{"d":"0044-03-15 BC"},"2":null}',
    ],
    [`['2024-01-02 08:00:00+08']`, 'TIMESTAMP WITH TIME ZONE[]', '["2024-01-02 00:00:00+00"]'],
    ['NULL', 'STRUCT(a INTEGER[])', null],
  ])('%s is JSON', async (sql, duckdbType, json) => {
    expect(await convertNested(sql, duckdbType, 'jsonb')).toBe(json);
  });

  test('a list becomes an array literal', async () => {
    expect(await convertNested(`['a"b', NULL, 'NULL']`, 'VARCHAR[]', 'text[]')).toBe('{"a\\"b",NULL,"NULL"}');
  });

  test('JSON fills a nested column only unchanged', () =>
    expectCases({ to: { kind: 'nested', duckdbType: 'INTEGER[]' } }, [...same('[1,null]'), ['[1.7]', /not a valid/]]));
});

test('other types are left to the database', () => expectCases({ to: 'interval' }, same('1 day', '', 'anything')));
