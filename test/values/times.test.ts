import { type Case, expectCases } from './harness';

const same = (...values: string[]): Case[] => values.map((value) => [value, value]);

describe('dates', () => {
  test('as people type them', () =>
    expectCases({ to: 'date' }, [
      ...[
        '2024-01-02',
        ' 2024-01-02 ',
        '2024/1/2',
        '2024.01.02',
        '20240102',
        '2024年1月2日',
        '2 Jan 2024',
        '02-JAN-2024',
        'January 2, 2024',
        '2024-01-02T00:00:00',
        '2024/1/2 0:00',
      ].map((text): Case => [text, '2024-01-02']),
      ...same('infinity', '0044-03-15 BC', '0001-01-01', '5874897-12-31'),
      ['13/02/2024', '2024-02-13'],
      ['', null],
      ['01/02/2024', /ambiguous.*dateFormat/],
      ['1/2/24', /dateFormat/],
      ['2 Jan 24', /dateFormat/],
      ['2023-02-29', /not a valid date/],
      ['0000-00-00', /not a valid date/],
      ['0000-01-01', /not a valid date/],
      ['epoch', /not a valid date/],
      ['45293', /not a valid date/],
      ['2024-01-02 junk', /not a valid date/],
      ['2024-01-02 10:00:00', /time of day/],
      ['2024-01-02 00:00:00.0000001', /time of day/],
      ['2024-01-02T00:00:00+08:00', /offset/],
    ]));

  test('by a format', async () => {
    await expectCases({ to: 'date', spelling: { dateFormat: 'dd/MM/yyyy' } }, [
      ['01/02/2024', '2024-02-01'],
      ['1/2/2024', '2024-02-01'],
      ['2024-02-01', '2024-02-01'],
      ['02/13/2024', /given format/],
      ['01/02/24', /given format/],
    ]);
    await expectCases({ to: 'date', spelling: { dateFormat: 'yyyy-dd-MM' } }, [
      ['2024-01-02', '2024-02-01'],
      ['2024-01-13', /given format/],
    ]);
  });

  test('from timestamps', async () => {
    await expectCases({ from: 'timestamp', to: 'date' }, [
      ['2024-01-02 00:00:00', '2024-01-02'],
      ['2024-01-02 00:00:01', /time of day/],
      ['-infinity', '-infinity'],
    ]);
    await expectCases({ from: 'timestamptz', to: 'date', onLoss: 'truncate', timezone: 'Asia/Shanghai' }, [
      ['2024-01-01 17:00:00+00', '2024-01-02'],
    ]);
  });
});

describe('timestamps', () => {
  const edges = ['2025-06-30 23:59:59.999999', '1969-12-31 23:59:59.000001'];

  test('are identical wherever six digits fit', async () => {
    const values = same(...edges, 'infinity', '0044-03-15 10:00:00 BC');
    await expectCases({ from: 'timestamp', to: 'timestamp' }, values);
    await expectCases({ to: 'timestamp' }, values);
    await expectCases({ from: 'timestamptz', to: 'timestamptz' }, same('0044-03-15 10:00:00.5+00 BC', '-infinity'));
  });

  test('past what DuckDB holds pass as text, and are dirty as typed values', async () => {
    const conversion = { from: 'timestamp', form: 'text', to: 'timestamp' } as const;
    await expectCases(conversion, same('294276-12-31 23:59:59'), ['text']);
    await expectCases(conversion, [['294276-12-31 23:59:59', /outside the years/]], ['typed']);
  });

  test('lose fractional seconds by cutting, never by rounding up', async () => {
    await expectCases({ from: 'timestamp', to: 'timestamp(3)' }, [
      ['2025-06-30 23:59:59.999999', '2025-06-30 23:59:59.999'],
      ['1969-12-31 23:59:59.000001', '1969-12-31 23:59:59'],
    ]);
    await expectCases({ to: 'timestamptz(0)' }, [['1969-12-31T23:59:59.9Z', '1969-12-31 23:59:59+00']]);
    await expectCases({ from: 'timestamp(9)', to: 'timestamp' }, [
      ['1969-12-31 23:59:59.999999999', '1969-12-31 23:59:59.999999'],
    ]);
    await expectCases({ to: 'datetime2' }, [['2024-01-02 03:04:05.123456789', '2024-01-02 03:04:05.1234567']]);
    await expectCases({ to: 'datetimeoffset' }, [
      ['2024-01-02 08:00:00.0000003+08:00', '2024-01-02 00:00:00.0000003+00'],
    ]);
    await expectCases({ to: 'datetime2' }, same('9999-12-31 23:59:59.9999999'), ['text']);
  });

  test('as people type them', () =>
    expectCases({ to: 'timestamp' }, [
      ...[
        '2024-01-02T15:04:00',
        '2024-01-02 15:04',
        '2024/1/2 3:04 PM',
        '2024年1月2日 15:04',
        'Jan 2, 2024, 3:04:00 pm',
        '2024-01-02 15:04:00,000',
      ].map((text): Case => [text, '2024-01-02 15:04:00']),
      ['2024-01-02', '2024-01-02 00:00:00'],
      ['2024-01-02 12:30 AM', '2024-01-02 00:30:00'],
      ['2024-01-02 15:04:00+08', /offset/],
      ['2024-01-02T15:04:00Z', /offset/],
      ['2024-01-02 15:04:00 Europe/Paris', /not a valid timestamp/],
      ['2024-01-02 25:00:00', /not a valid timestamp/],
      ['01/02/2024 10:00', /ambiguous.*timestampFormat/],
    ]));

  test('by a format', async () => {
    await expectCases({ to: 'timestamp', spelling: { timestampFormat: 'dd/MM/yyyy HH:mm:ss.SSS' } }, [
      ['01/02/2024 03:04:05.060', '2024-02-01 03:04:05.06'],
      ['01/02/2024 03:04:05.5', '2024-02-01 03:04:05.5'],
    ]);
    await expectCases({ to: 'timestamp', spelling: { dateFormat: 'MM/dd/yyyy' } }, [
      ['01/02/2024 3:04 PM', '2024-01-02 15:04:00'],
    ]);
    await expectCases({ to: 'timestamptz', spelling: { timestampFormat: "dd.MM.yyyy 'um' HH:mmXXX" } }, [
      ['01.02.2024 um 10:00+02:00', '2024-02-01 08:00:00+00'],
    ]);
  });

  test('meet instants in the workspace zone', async () => {
    const timezone = 'America/New_York';
    const cases: Case[] = [
      ['2024-07-01 12:00:00', '2024-07-01 16:00:00+00'],
      ['2024-11-03 01:30:00', '2024-11-03 06:30:00+00'],
      ['2024-03-10 02:30:00', /does not exist in America\/New_York/],
      ['infinity', 'infinity'],
    ];
    await expectCases({ from: 'timestamp', to: 'timestamptz', timezone }, cases);
    await expectCases({ to: 'timestamptz', timezone }, [
      ...cases,
      ['2024-07-01T12:00+05:30', '2024-07-01 06:30:00+00'],
    ]);
    await expectCases({ from: 'timestamptz', to: 'timestamp', timezone }, [
      ['2024-07-01 16:00:00+00', '2024-07-01 12:00:00'],
    ]);
    await expectCases({ from: 'date', to: 'timestamptz', timezone }, [['2024-01-01', '2024-01-01 05:00:00+00']]);
  });
});

test('times of day', async () => {
  await expectCases({ to: 'time(3)' }, [
    ...same('24:00:00'),
    ['23:59:59.9999', '23:59:59.999'],
    ['3:04 pm', '15:04:00'],
    ['10:00:00+08', /not a time of day/],
    ['2024-01-02 10:00:00', /not a time of day/],
    ['25:00', /not a time of day/],
  ]);
  await expectCases({ from: 'time(9)', to: 'time(7)' }, [['23:59:59.999999999', '23:59:59.9999999']]);
});
