import type { DirtyRow } from '../../connectors/contract';
import { createBatch } from '../../engine/values/batch';
import type { Output } from '../../engine/values/transform';
import { formula, input, run, scanOf, spool, target } from './harness';

const inputs = [input('id', 'text'), input('note', 'text')];
const outputs: Output[] = [
  { target: target('key', 'int', { nullable: false }), from: { input: 0 } },
  { target: target('note', 'varchar(5)'), from: { input: 1 } },
];

test('a dirty row names its first bad column, its place and its record, and not the value', async () => {
  const malformed: DirtyRow = { category: 'other', message: 'Too many fields.', record: 'a,b,c' };
  const scan = await scanOf(inputs, [
    ['1', 'fine'],
    ['secret', 'too long as well'],
    [' ', 'line\n\u2028'],
  ]);
  const { rows, dirty, entered } = await run(
    { inputs, outputs },
    {
      ...scan,
      rows: 4,
      locate: (origin) => `orders.csv:${origin}`,
      async *malformed() {
        yield [malformed];
      },
    },
  );
  expect(rows).toEqual([['1', 'fine']]);
  expect(entered).toBe(4);
  expect(dirty).toEqual([
    {
      category: 'conversion',
      column: 'key',
      message: 'The value is not a number. Mend the value, or use a text column.',
      origin: 'orders.csv:1',
      record: { id: 'secret', note: 'too long as well' },
    },
    expect.objectContaining({ category: 'null', column: 'key', record: { id: ' ', note: 'line\n\u2028' } }),
    malformed,
  ]);
});

test('dirty rows come in pages, and need no origin', async () => {
  const scan = { query: `SELECT 'x' || i AS c0, '' AS c1, NULL AS origin FROM range(5000) AS t(i)`, rows: 5000 };
  const batch = createBatch({ inputs, outputs, replaceCharacters: [], spelling: {}, timezone: 'UTC' }, scan, spool());
  expect(await spool().query(`SELECT count(*) FROM (${batch.query(() => 'typed')})`)).toEqual([[0n]]);
  const pages: (readonly DirtyRow[])[] = [];
  for await (const page of batch.dirtyRows()) {
    pages.push(page);
  }
  expect(pages.length).toBeGreaterThan(1);
  expect(pages.flat().map(({ record }) => record)).toEqual(
    Array.from({ length: 5000 }, (_, i) => ({ id: `x${i}`, note: '' })),
  );
  expect(pages[0]?.[0]).not.toHaveProperty('origin');
});

test('rows that the filter or the limit leaves out neither enter nor are dirty', async () => {
  const query = `SELECT i::VARCHAR AS c0, if(i % 2 = 0, 'keep', 'too long') AS c1, NULL AS origin FROM range(9000) AS t(i)`;
  const filter = formula(`note = 'keep'`, ['id', 'note']);
  const filtered = await run({ inputs, outputs, filter }, { query, rows: 9000 });
  expect([filtered.entered, filtered.dirty]).toEqual([4500, []]);
  const limited = await run({ inputs, outputs, filter, limit: 3 }, { query, rows: 9000 });
  expect(limited.rows.map(([id]) => id)).toEqual(['0', '2', '4']);
  const none = await run({ inputs, outputs, filter: formula('false') }, { query, rows: 9000 });
  expect(none.entered).toBe(0);
});

test('a row on which the filter fails is dirty', async () => {
  const { rows, dirty } = await run({ inputs, outputs, filter: formula('note > 5', ['id', 'note']) }, [
    ['1', '10'],
    ['2', 'N/A'],
    ['3', '4'],
    ['4', null],
  ]);
  expect(rows).toEqual([['1', '10']]);
  expect(dirty).toMatchObject([{ category: 'conversion', record: { id: '2', note: 'N/A' } }]);
  expect(dirty[0]?.message).toMatch(/character 1 .* "note" cannot be read as a number/);
});

test('characters are replaced in order, before the filter and the checks', async () => {
  const replaceCharacters = [
    { from: '\0', to: "'" },
    { from: "''", to: '' },
  ];
  const filter = formula(`note = 'abcde'`, ['id', 'note']);
  const { rows } = await run({ inputs, outputs, replaceCharacters, filter }, [['1\0\0', 'abc\0\0de']]);
  expect(rows).toEqual([['1', 'abcde']]);
});

test.each(['typed', 'text'] as const)('constants are converted like loose text into %s form', async (form) => {
  const constants: Output[] = [
    { target: target('a', 'decimal(3,1)'), from: { constant: 1.5 } },
    { target: target('b', 'date'), from: { constant: '20240102' } },
    { target: target('c', 'text'), from: { constant: "e_0'); --" } },
    { target: target('d', 'boolean'), from: { constant: true } },
    { target: target('e', 'int'), from: { constant: null } },
  ];
  const { rows } = await run({ inputs: [], outputs: constants, spelling: { decimalSeparator: ',' } }, [[]], form);
  expect(rows).toEqual([['1.5', '2024-01-02', "e_0'); --", 't', null]]);
});

test('a constant that does not fit makes every row dirty', async () => {
  const { dirty } = await run({ inputs, outputs: [{ target: target('a', 'int'), from: { constant: 'x' } }] }, [
    ['1', 'a'],
    ['2', 'b'],
  ]);
  expect(dirty.map(({ column }) => column)).toEqual(['a', 'a']);
});
