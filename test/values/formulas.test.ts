import { bindFormula, conjuncts, filtersFormula, formulaNames } from '../../definitions/formula/bind';
import { parseFormula } from '../../definitions/formula/parse';
import type { Formula } from '../../definitions/formula/syntax';
import type { Json } from '../../definitions/json';
import type { Filter } from '../../definitions/task';
import { formulaType } from '../../engine/formula/compile';
import { evaluateCondition, matchRows } from '../../engine/formula/evaluate';
import { formula, input, run, spool, type Text, target, type } from './harness';

describe('parsing', () => {
  test.each([
    ['a = ', 4, /ends too soon/],
    ['a b', 2, /"b" is not expected/],
    ["a = 'x", 4, /no closing '/],
    ['upperr(a)', 0, /Did you mean "UPPER"/],
    ['1 = IF(a)', 4, /IF takes 2 or 3 arguments, not 1/],
    ['DATE(1, 2)', 0, /DATE takes 1 or 3/],
    ['a > 2024-01-01', 4, /looks like a date.*quotes/],
    ['{{a b}}', 0, /not a reference/],
    [' ', 0, /empty/],
    ['amont > 1', 0, /Did you mean "amount"/],
    [`${'('.repeat(41)}a${')'.repeat(41)}`, 40, /deeper than 40/],
    ['a'.repeat(4001), 0, /longer than 4000/],
  ])('refuses %.20s', (text, position, message) => {
    expect(() => formula(text, ['a', 'amount'])).toThrow(
      expect.objectContaining({ name: 'FormulaError', position, message: expect.stringMatching(message) }),
    );
  });

  test('finds references and names, inside strings too', () => {
    expect(formulaNames(parseFormula('{{ item.名-1 }} = "x${DATE-1}" && notes'))).toEqual({
      references: [{ text: 'item.名-1', position: 0 }],
      names: [
        { name: 'DATE-1', position: 19 },
        { name: 'notes', position: 33 },
      ],
    });
  });

  test('${name} is the column of exactly that name, else the time variable', () => {
    expect(formula('${DATE}', ['DATE'])).toMatchObject({ kind: 'column' });
    expect(formula('${DATE}', ['date'])).toMatchObject({ kind: 'literal', type: 'date' });
    expect(formula('${unit PRICE}', ['Unit price'])).toMatchObject({ kind: 'column', name: 'Unit price' });
  });

  test('conjuncts', () => {
    expect(conjuncts(parseFormula('a AND (b AND (c OR d))'))).toHaveLength(3);
  });
});

describe('conditions', () => {
  const references: Record<string, Json> = {
    five: '5',
    big: '9007199254740993',
    yes: 'true',
    day: '2024-01-01',
    none: null,
    empty: '',
    list: ['a', 'b'],
    nothing: [],
    quote: `' OR 1=1 --"{{five}}`,
  };
  const evaluate = (text: string): Promise<boolean> =>
    evaluateCondition(formula(text, [], references), spool(), 'Asia/Shanghai');

  test.each([
    '{{five}} = 5.0 && {{five}} < 10 && {{five}} > "10"',
    '{{big}} > 9007199254740992 and {{big}} <> 9007199254740992.9999999999999999999999999999',
    '1e3 == 1000 AND -1e-40 < 0 AND -2e0 < -1.5 AND -0 = 0e0',
    '{{yes}}',
    '{{yes}} = true AND !false AND NOT NOT true AND true = 1',
    '{{day}} < ${DATE} AND ${DATE} = "20240131" AND ${DATE} = 20240131 AND ${DATE} < "2024-01-31 00:00:01"',
    '${DATE} = "2024-01-30T16:00:00Z" AND ${DATE} = DATE \'2024-01-31\'',
    '{{none}} = null AND {{none}} != "a" AND {{none}} IS NULL AND {{five}} != null AND UPPER({{none}}) != "A"',
    'NOT {{none}} AND NOT {{none}} > 1 AND {{none}} NOT IN ("a") AND {{none}} IN ("a", null) AND {{none}} NOT LIKE "%"',
    '"a" IN {{list}} AND "c" NOT IN ({{list}}, null) AND "a" NOT IN {{nothing}} AND {{five}} IN (5, "all")',
    '{{empty}} = "" OR {{empty}} > 5',
    '"ods_{{five}}_${DATE}{{none}}" = "ods_5_2024-01-31" AND LENGTH({{quote}}) = 20',
    `'it''s' = "it's" AND "a_b" LIKE "a\\_%" AND "axb" NOT LIKE "a\\_%"`,
    'AND(ISBLANK(" "), ISBLANK(null), OR(false, ISNULL(null)), NOT(ISNULL("")))',
    'CONCAT(UPPER("é"), LOWER("B"), TRIM(" c "), 1.50, null, true) = "Ébc1.50true"',
    'IF({{five}} > 1, "x", "y") = "x" AND ISNULL(IF(false, 1)) AND COALESCE({{none}}, 2) = 2',
    'YEAR({{day}}) = 2024 AND MONTH(${DATE}) = 1 AND DAY("2024/3/4") = 4 AND HOUR(${DATE}) = 0',
    'HOUR("2024-01-01T20:30:00Z") = 4 AND MINUTE("2024-01-01 20:30") = 30 AND DATE("2024-01-30T20:30:00Z") = ${DATE}',
    `DATE(2024, "1", 31) = \${DATE} AND FORMATDATE(\${DATE}, "yyyy年M月 'Q' 100%") = "2024年1月 Q 100%"`,
    `${'IF(true, '.repeat(39)}true${', false)'.repeat(39)}`,
  ])('%.110s', async (text) => {
    expect(await evaluate(text)).toBe(true);
    expect(await evaluate(`NOT (${text})`)).toBe(false);
  });

  test.each([
    ['1 = {{quote}}', /character 5 .* is not a number/],
    ['${DATE} > "2024-02-30"', /character 11 .* is not a date/],
    ['{{five}}', /not true or false/],
    ['5', /not true or false/],
    ['LOWER("YES")', /not true or false/],
    ['UPPER("a") > 1', /cannot be read as a number/],
    ['DATE(2024, 2, 30) = ${DATE}', /not a date/],
    ['"a" LIKE "a\\"', /backslash/],
    ['FORMATDATE(${DATE}, "qq") = ""', /character 21 .*"qq"/],
  ])('%s is a mistake', async (text, message) => {
    await expect(evaluate(text)).rejects.toMatchObject({ kind: 'permanent', message: expect.stringMatching(message) });
  });
});

describe('over rows', () => {
  const inputs = [
    input('id', 'bigint', 'typed'),
    input('price', 'decimal(38,18)', 'text'),
    input('rate', 'real', 'typed'),
    input('at', 'timestamptz', 'typed'),
    input('note', 'text'),
  ];
  const names = inputs.map(({ name }) => name);
  const rows = [
    ['1', '0.100000000000000001', '0.1', '2024-01-30 16:00:00+00', '007'],
    ['2', '0.100000000000000000', 'NaN', '2024-01-30 15:59:59+00', 'N/A'],
    ['3', null, null, null, null],
  ];

  async function filtered(filter: Formula): Promise<string> {
    const outputs = [{ target: target('id', 'text'), from: { input: 0 } }];
    const result = await run({ inputs, outputs, filter, timezone: 'Asia/Shanghai' }, rows);
    return [...result.rows.flat(), ...result.dirty.map(({ origin }) => `dirty ${Number(origin) + 1}`)].join();
  }

  test.each([
    ['price > 0.1', '1'],
    ['price < 100000000000000000000000', '1,2'],
    ['rate = 0.1', '1'],
    ['at >= ${DATE}', '1'],
    ['ID in ("1", 3)', '1,3'],
    ['note != "007"', '2'],
    ['note = null', '3'],
    ['note = 7', '1,dirty 2'],
    ['note = 7 AND note != "N/A"', '1'],
    ['note = 7 OR id = 2', '1,2'],
    ['IF(note = "N/A", false, note = 7)', '1'],
    ['ISNULL(YEAR(note))', '3,dirty 1,dirty 2'],
  ])('%s', async (text, expected) => {
    expect(await filtered(formula(text, names))).toBe(expected);
  });

  test.each<[Filter[], string]>([
    [[], '1,2,3'],
    [[{ column: 'NOTE', operator: 'not in', value: ['007', '{{x}}'] }], '2'],
    [[{ column: 'note', operator: 'not like', value: '0%' }], '2'],
    [
      [
        { column: 'id', operator: '>', value: '1' },
        { column: 'at', operator: 'is not null' },
      ],
      '2',
    ],
  ])('filters %j', async (filters, expected) => {
    const bindings = { reference: () => null, variable: () => undefined, columns: names };
    expect(await filtered(bindFormula(filtersFormula(filters), bindings))).toBe(expected);
  });

  test.each<[string, string, Text[]]>([
    ['FORMATDATE(at, "yyyy-MM-dd HH")', 'text', ['2024-01-31 00', '2024-01-30 23', null]],
    ['DATE(at)', 'date', ['2024-01-31', '2024-01-30', null]],
    ['COALESCE(rate, 0)', 'double', ['0.1', 'NaN', '0']],
    ['IF(id = 1, id, 0.5)', 'decimal(20,1)', ['1.0', '0.5', '0.5']],
    ['IF(id = 1, "007", id)', 'text', ['007', '2', '3']],
    ['COALESCE(DATE(at), "1970-01-01")', 'date', ['2024-01-31', '2024-01-30', '1970-01-01']],
    ['id > 1', 'boolean', ['f', 't', 't']],
    ['null', 'text', [null, null, null]],
  ])('%s is %s', async (text, name, expected) => {
    const bound = formula(text, names);
    expect(formulaType(bound, inputs)).toEqual(type(name));
    const outputs = [{ target: target('out', name), from: { formula: bound } }];
    expect((await run({ inputs, outputs, timezone: 'Asia/Shanghai' }, rows, 'typed')).rows.flat()).toEqual(expected);
  });

  test.each([
    ['id = "abc"', /character 6 .*"abc" is not a number/],
    ['id = at', /"at" is a date, but a number is needed/],
  ])('%s is refused before any row is read', (text, message) => {
    expect(() => formulaType(formula(text, names), inputs)).toThrow(message);
  });
});

describe('pruning', () => {
  test('reads folders in the spelling of their source', async () => {
    const partitions = [{ p: '02-01-2024' }, { p: '01-02-2024' }];
    const condition = formula('p = "2024-01-02"', ['p']);
    expect(await matchRows(condition, partitions, spool(), 'UTC', { dateFormat: 'dd-MM-yyyy' })).toEqual([true, false]);
  });

  test.each<[string, Text[], boolean[]]>([
    ['p = "b"', ['a', 'b', null], [false, true, false]],
    ['p > 9', ['9', '10', 'x', null], [false, true, true, false]],
    ['p < "10"', ['9', '10', '11'], [true, false, false]],
    ['p > "10"', ['9', '10', '11'], [true, false, true]],
    ['p = ${DATE}', ['2024-01-31', '20240131', '2024-01-30', '01/02/2024'], [true, true, false, true]],
    ['p = "2024-1-31"', ['2024-01-31', '2024-01-30'], [true, false]],
    ['p = "2024-01-02"', ['02-01-2024', '2024年1月2日', '2024年1月3日', 'other'], [true, true, false, false]],
    ['p = "2024-01"', ['2024-01', '2024-02'], [true, false]],
    ['p = "20240102"', ['20240102', '20240103'], [true, false]],
    ['p = "1.5"', ['1,5', '1.50', '2'], [true, true, false]],
    ['p = "true"', ['TRUE', 'FALSE'], [true, false]],
    ['p + 1 > 10', ['9', '10', 'x', null], [false, true, true, false]],
    ['p + 0.2 > 0.3', ['0', '0.1', '0.2'], [false, true, true]],
    ['10 / p > 2', ['0', '1', '5'], [true, true, false]],
    ['CONCAT(p * 2) = "3.00"', ['1.5', '2'], [true, true]],
    ['p > ${DATE} - 2', ['2024-01-29', '2024-01-30'], [false, true]],
    ['${DATE} - DATE(p) < 2', ['2024-01-29', '2024-01-30'], [false, true]],
    ['p + 1 = ${DATE}', ['20240130', '20240131'], [true, true]],
    ['DATEADD(p, 1, "day") = ${DATE}', ['2024-01-29', '2024-01-30'], [false, true]],
    ['DATEADD(p, 1, "day") LIKE "%-31"', ['2024-01-29', '2024-01-30'], [true, true]],
    ['p IS NULL', ['a', null], [false, true]],
    ['p = "a" AND other = 1', ['a', 'b'], [true, false]],
    ['p = "a" OR other IS NOT NULL', ['a', 'b'], [true, true]],
    ['p = "a"', [], []],
  ])('%s over %j', async (text, values, expected) => {
    const partitions = values.map((p) => ({ p }));
    expect(await matchRows(formula(text, ['p', 'other']), partitions, spool(), 'UTC')).toEqual(expected);
  });
});
