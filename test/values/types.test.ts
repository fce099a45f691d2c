import { inferredType, mergeEvidence, observeTypes, type TypeEvidence } from '../../connectors/bulk/infer-types';
import type { Spelling } from '../../connectors/bulk/spelling';
import type { LogicalType } from '../../connectors/columns';
import { parseTypeName, typeName } from '../../connectors/type-names';
import { assessConversion, widens } from '../../engine/values/compatibility';
import { convertAll, input, scanOf, spool, type Text, target, type } from './harness';

describe('type names', () => {
  test.each([
    ['BIGINT', 'bigint'],
    ['int(11) unsigned', 'integer unsigned'],
    ['string', 'text'],
    ['varchar', 'text'],
    ['NVARCHAR(MAX)', 'text'],
    ['character  varying (17)', 'varchar(17)'],
    ['char', 'char(1)'],
    ['numeric( 15, 2 )', 'decimal(15,2)'],
    ['decimal', 'numeric'],
    ['float(24)', 'real'],
    ['double', 'double precision'],
    ['datetime', 'timestamp'],
    ['timestamp(3) with time zone', 'timestamptz(3)'],
    ['bytea', 'binary'],
    ['jsonb', 'jsonb'],
  ])('%s is %s', (spelled, name) => {
    expect(typeName(type(spelled))).toBe(name);
    expect(parseTypeName(name)).toEqual(type(spelled));
  });

  test.each(['', 'bigintt', 'varchar(0)', 'decimal(2,3)', 'timestamp(10)', 'constructor', 'int; drop'])(
    '"%s" is none',
    (spelled) => expect(parseTypeName(spelled)).toBeUndefined(),
  );
});

describe('inference', () => {
  const decimal = (precision: number, scale: number): LogicalType => ({ kind: 'numeric', fits: { precision, scale } });

  async function observe(values: readonly Text[], spelling: Spelling = {}): Promise<TypeEvidence> {
    const rows = values.map((value) => [value]);
    const [evidence] = await observeTypes(spool(), (await scanOf([input('a', 'text')], rows)).query, 1, spelling);
    return evidence as TypeEvidence;
  }

  test.each<[Text[], string | LogicalType, Spelling?]>([
    [['1', '-9007199254740993', null], 'bigint'],
    [['1', ''], 'text'],
    [['1', '007'], 'text'],
    [['+1'], 'text'],
    [[' 1'], 'text'],
    [['12E3'], 'text'],
    [['1,234'], 'text'],
    [['12345678901234567890'], decimal(38, 0)],
    [['1', '-19.99'], decimal(18, 2)],
    [['12345678901234567890.123456789012345678'], decimal(38, 18)],
    [['1'.repeat(39)], 'numeric'],
    [['0.5', '1e-05'], 'numeric'],
    [['1,5', '1.234,50'], decimal(18, 2), { decimalSeparator: ',' }],
    [['TRUE', 'false'], 'boolean'],
    [['t', 'f'], 'text'],
    [['2024-01-02', '2024/1/2', '2024年1月2日', '2 Jan 2024'], 'date'],
    [['2024-02-30'], 'text'],
    [['1.2.3', '10.0.0.1'], 'text'],
    [['13/02/2024', '01/02/2024'], 'text'],
    [['13/02/2024', '01/02/2024'], 'date', { dateFormat: 'dd/MM/yyyy' }],
    [['20240102'], 'bigint'],
    [['20240102'], 'date', { dateFormat: 'yyyyMMdd' }],
    [['202411'], 'bigint', { dateFormat: 'yyyyMMdd' }],
    [['20240102', '99999999'], 'bigint', { dateFormat: 'yyyyMMdd' }],
    [['2024-01-02 03:04:05.123456', '2024-01-02T03:04'], 'timestamp'],
    [['2024-01-02T03:04:05Z', '2024-01-02 03:04:05+08'], 'timestamptz'],
    [['2024-01-02T03:04:05Z', '2024-01-02 03:04:05'], 'text'],
    [['2024-01-02 03:04:05.1234567'], 'text'],
    [['2024-01-02 03:04:05', 'infinity'], 'timestamp'],
    [['Infinity'], 'text'],
    [['1', 'true'], 'text'],
    [[null], 'text'],
    [[], 'text'],
  ])('%j', async (...[values, expected, spelling = {}]) => {
    const inferred = inferredType(await observe(values, spelling));
    expect(inferred).toEqual(type(expected));
    const converted = await convertAll({ to: inferred, spelling }, values, 'typed');
    expect(converted.filter((value) => value !== null && typeof value !== 'string')).toEqual([]);
  });

  test('the last value counts as much as the first', async () => {
    const query = `SELECT if(i < 9999, '1', '007') AS c0, 'a' AS c1, if(i < 9999, NULL, '0.5') AS c2 FROM range(10000) AS t(i)`;
    const evidence = await observeTypes(spool(), query, 3, {});
    expect(evidence.map(inferredType)).toEqual([type('text'), type('text'), decimal(18, 1)]);
  });

  test('evidence from several files adds up', async () => {
    const parts = [await observe(['123456789012345678']), await observe([null]), await observe(['0.5'])];
    expect(inferredType(parts.reduce(mergeEvidence))).toEqual(decimal(38, 1));
  });
});

describe('compatibility', () => {
  test.each([
    ['int', 'bigint', true],
    ['bigint', 'int', false],
    ['int unsigned', 'int', false],
    ['smallint', 'bigint unsigned', false],
    ['bigint', 'decimal(19,0)', true],
    ['bigint', 'double', false],
    ['decimal(15,2)', 'decimal(16,4)', false],
    ['decimal(15,2)', 'numeric', true],
    ['varchar(5)', 'varchar(6)', true],
    ['varchar(5)', 'char(5)', false],
    ['timestamp(3)', 'timestamp', true],
    ['timestamp', 'timestamptz', false],
    ['date', 'timestamp', false],
    ['boolean', 'int', false],
    ['json', 'jsonb', false],
    ['uuid', 'text', true],
    ['bytea', 'text', false],
  ])('%s widens to %s: %s', (from, to, expected) => {
    expect(widens(type(from), type(to))).toBe(expected);
  });

  test('a plan says what changes and what may be dirty', () => {
    const assess = (from: string, to: string, onLoss?: 'round'): unknown =>
      assessConversion(input('a', from), target('b', to), { onLoss, timezone: 'Asia/Shanghai' });
    expect(assess('int', 'bigint', 'round')).toEqual({});
    expect(assess('timestamptz', 'timestamp(3)')).toEqual({
      changes: 'Fractional seconds are cut to 3 digits. Instants are expressed as local times in Asia/Shanghai.',
    });
    expect(assess('text', 'varchar(5)')).toEqual({ risk: 'Text longer than 5 characters makes its row dirty.' });
    expect(assess('numeric', 'decimal(9,2)', 'round')).toEqual({
      changes: 'Numbers are rounded to 2 decimal places.',
      risk: 'A number that is out of range for decimal(9,2) makes its row dirty.',
    });
  });
});
