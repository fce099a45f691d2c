import { type Case, expectCases } from './harness';

const same = (...values: string[]): Case[] => values.map((value) => [value, value]);
const WIDE = `${'1234567890'.repeat(5)}.12345`;

describe('integers', () => {
  test('from loose text', () =>
    expectCases({ to: 'bigint' }, [
      ...same('0', '9007199254740993', '-9223372036854775808', '9223372036854775807'),
      [' +5 ', '5'],
      ['007', '7'],
      ['-0', '0'],
      ['1.0', '1'],
      ['1e3', '1000'],
      ['1200E-2', '12'],
      ['1,234,567', '1234567'],
      ['1 234', '1234'],
      ['−3', '-3'],
      ['', null],
      [' \t', null],
      [null, null],
      ['1.7', /more decimal places.*onLoss/],
      ['1e-1', /more decimal places/],
      ['0x1F', /not a number/],
      ['1_000', /not a number/],
      ['-', /not a number/],
      ['1,234', /decimalSeparator/],
      ['9223372036854775808', /out of range for bigint/],
      ['1e9999', /out of range/],
      ['NaN', /NaN or infinite/],
    ]));

  test('into a narrower or unsigned type', async () => {
    await expectCases({ from: 'bigint', to: 'smallint' }, [...same('-32768', '32767'), ['32768', /out of range/]]);
    await expectCases({ from: 'int', to: 'tinyint unsigned' }, [...same('255'), ['-1', /out of range/]]);
    await expectCases({ from: 'bigint unsigned', to: 'decimal(20,0)' }, same('18446744073709551615'));
  });

  test('a blank in a database is text, not NULL', () =>
    expectCases({ from: 'text', to: 'int' }, [['', /not a number/]]));

  test('to and from booleans', async () => {
    await expectCases({ from: 'boolean', to: 'decimal(3,1)' }, [
      ['t', '1.0'],
      ['f', '0.0'],
      [null, null],
    ]);
    await expectCases({ from: 'int', to: 'boolean' }, [
      ['1', 't'],
      ['0', 'f'],
      ['2', /not a boolean/],
    ]);
  });
});

describe('decimals', () => {
  test('keep every digit', async () => {
    await expectCases({ from: 'bigint', to: 'bigint' }, same('9007199254740993'));
    await expectCases(
      { from: 'decimal(38,18)', to: 'decimal(38,18)' },
      same('12345678901234567890.123456789012345678'),
    );
    await expectCases({ to: 'decimal(38,18)' }, same('12345678901234567890.123456789012345678'));
    await expectCases({ to: 'money' }, [['19.99', '19.9900'], ...same('922337203685477.5807')]);
    await expectCases({ from: 'decimal(3,3)', to: 'text' }, same('0.500', '-0.001'));
  });

  test('unbounded ones stay exact, or are dirty where they do not fit', async () => {
    await expectCases({ from: 'numeric', to: 'numeric' }, same('0.000000000000000000007', '41.5', 'NaN'));
    await expectCases({ from: 'numeric', to: 'decimal(38,18)' }, [
      ['0.000000000000000000007', /more decimal places/],
      ['41.5', '41.500000000000000000'],
      ['NaN', /NaN or infinite/],
    ]);
    await expectCases({ to: 'numeric' }, [
      ...same('1.50', WIDE),
      ['+.5', '0.5'],
      ['1.5e-3', '0.0015'],
      ['15E2', '1500'],
      ['nan', 'NaN'],
      ['-inf', '-Infinity'],
      ['1.2.3', /decimalSeparator/],
    ]);
  });

  test('NaN passes as text and is dirty as a typed decimal', async () => {
    const conversion = { from: 'decimal(15,2)', form: 'text', to: 'decimal(15,2)' } as const;
    await expectCases(conversion, same('NaN'), ['text']);
    await expectCases(conversion, [['NaN', /NaN/]], ['typed']);
  });

  test('are checked against the scale', () =>
    expectCases({ to: 'decimal(5,2)' }, [
      ['1.2', '1.20'],
      ['1.2300', '1.23'],
      ['123e-2', '1.23'],
      ['-.5', '-0.50'],
      ['1.239', /more decimal places/],
      ['1239e-3', /more decimal places/],
      ['1000', /out of range/],
    ]));

  test('wider than 38 digits are checked as text', () =>
    expectCases({ to: 'decimal(55,5)' }, [
      ...same(WIDE),
      ['1', '1.00000'],
      [`${WIDE}6`, /places/],
      [`1${WIDE}`, /range/],
    ]));

  test('are rounded or truncated on request, but never overflow', async () => {
    await expectCases({ to: 'decimal(3,2)', onLoss: 'round' }, [
      ['1.235', '1.24'],
      ['-1.235', '-1.24'],
      ['-0.001', '0.00'],
      ['9.995', /out of range/],
    ]);
    await expectCases({ to: 'int', onLoss: 'truncate' }, [
      ['1.9', '1'],
      ['-1.9', '-1'],
    ]);
  });

  test('follow decimalSeparator', async () => {
    const spelling = { decimalSeparator: ',' } as const;
    await expectCases({ to: 'decimal(9,3)', spelling }, [
      ['1,234', '1.234'],
      ['1.234', '1234.000'],
      ['-1.234,5', '-1234.500'],
      ['1.5', /decimalSeparator/],
    ]);
    await expectCases({ to: 'double', spelling }, [
      ['1,5', '1.5'],
      ['1.234', '1234'],
    ]);
    await expectCases({ to: 'numeric', spelling }, [['1.234', '1234']]);
    await expectCases({ to: 'int', spelling: { decimalSeparator: '.' } }, [['1,234', '1234']]);
    await expectCases({ from: 'numeric', to: 'decimal(9,3)', spelling }, same('1.234'));
  });
});

describe('floats', () => {
  test('take only what they print back', () =>
    expectCases({ to: 'double' }, [
      ...same('0.1', '-0', 'NaN', '-Infinity', '5e-324', '0.30000000000000004', '9007199254740992'),
      ['0.10000000000000001', '0.1'],
      ['9007199254740993', /more digits/],
      ['0.1234567890123456789', /more digits/],
      ['1e-400', /more digits/],
      ['1e400', /out of range/],
    ]));

  test('narrow only on request', async () => {
    await expectCases({ from: 'double', to: 'real' }, [...same('0.1', 'NaN', 'Infinity'), ['16777217', /more digits/]]);
    await expectCases({ from: 'double', to: 'real', onLoss: 'round' }, [
      ['16777217', '16777216'],
      ['1e39', /out of range/],
    ]);
    await expectCases({ from: 'real', to: 'double' }, same('0.1'));
  });

  test('become the decimal that they print as', () =>
    expectCases({ from: 'double', to: 'decimal(30,2)' }, [
      ['0.07', '0.07'],
      ['1e21', '1000000000000000000000.00'],
      ['0.30000000000000004', /more decimal places/],
    ]));
});
