import * as fc from 'fast-check';
import { valuesOver } from './formula-harness';
import { input } from './harness';

// An evaluator of its own, from the manual. A number is a BigInt of 10^-40, and a date a count of days.
const SEED = Number(process.env.PENSTOCK_TEST_SEED ?? 20270109);
const ONE = 10n ** 40n;
const DAY_MILLIS = 86_400_000;
const FAILS = Symbol('fails');

const size = (value) => (value < 0n ? -value : value);
const rounded = (dividend, divisor) =>
  ((2n * size(dividend) + size(divisor)) / (2n * size(divisor))) * (dividend < 0n === divisor < 0n ? 1n : -1n);
const toPlaces = (dividend, divisor, places) =>
  rounded(dividend * 10n ** BigInt(places), divisor) * 10n ** BigInt(40 - places);
const dateOf = (days) => new Date(days * DAY_MILLIS);
const whole = (number) => BigInt(number) * ONE;
const trimmed = (text) => text.replace(/^ +| +$/g, '');
const codePoints = (text) => Buffer.from(text).toString('latin1');

const PRINT = {
  number: (value) =>
    `${value < 0n ? '-' : ''}${size(value) / ONE}.${String(size(value) % ONE).padStart(40, '0')}`.replace(/\.?0*$/, ''),
  text: (value) => value,
  date: (days) => dateOf(days).toISOString().slice(0, 10),
  flag: (value) => (value ? 't' : 'f'),
};

function addMonths(days, count) {
  const date = dateOf(days);
  const [year, month] = [date.getUTCFullYear(), date.getUTCMonth() + count];
  return Math.min(Date.UTC(year, month, date.getUTCDate()), Date.UTC(year, month + 1, 0)) / DAY_MILLIS;
}

const total =
  (compute) =>
  (...values) =>
    values.includes(FAILS) ? FAILS : compute(...values);
const strict = (compute) => total((...values) => (values.includes(null) ? null : compute(...values)));
const connective =
  (decides) =>
  (...values) =>
    values.includes(decides) ? decides : values.includes(FAILS) ? FAILS : values.includes(null) ? null : !decides;
const comparisons = (type, key = (value) => value) => [
  ['($0 < $1)', [type, type], strict((a, b) => key(a) < key(b))],
  ['($0 >= $1)', [type, type], strict((a, b) => key(a) >= key(b))],
  ['($0 = $1)', [type, type], strict((a, b) => a === b)],
  ['($0 != $1)', [type, type], strict((a, b) => a !== b)],
  ['ISNULL($0)', [type], total((value) => value === null)],
];
const choices = (type) => [
  ['IF($0, $1, $2)', ['flag', type, type], (test, yes, no) => (test === FAILS ? FAILS : test ? yes : no)],
  ['COALESCE($0, $1)', [type, type], (first, second) => first ?? second],
];

/** By the type of the result: how it is written, the types of its operands, and what it gives. */
const OPERATIONS = {
  number: [
    ['($0 + $1)', ['number', 'number'], strict((a, b) => a + b)],
    ['($0 - $1)', ['number', 'number'], strict((a, b) => a - b)],
    [
      '(ROUND($0, 3) * ROUND($1, 2))',
      ['number', 'number'],
      strict((a, b) => (toPlaces(a, ONE, 3) * toPlaces(b, ONE, 2)) / ONE),
    ],
    ['($0 / $1)', ['number', 'number'], strict((a, b) => (b === 0n ? FAILS : toPlaces(a, b, 16)))],
    ['($0 % $1)', ['number', 'number'], strict((a, b) => (b === 0n ? FAILS : a % b))],
    ['(-$0)', ['number'], strict((a) => -a)],
    ['ABS($0)', ['number'], strict(size)],
    ['ROUND($0)', ['number'], strict((a) => toPlaces(a, ONE, 0))],
    ['ROUND($0, 1)', ['number'], strict((a) => toPlaces(a, ONE, 1))],
    ['LENGTH($0)', ['text'], strict((text) => whole([...text].length))],
    ['YEAR($0)', ['date'], strict((days) => whole(dateOf(days).getUTCFullYear()))],
    ['MONTH($0)', ['date'], strict((days) => whole(dateOf(days).getUTCMonth() + 1))],
    ['DAY($0)', ['date'], strict((days) => whole(dateOf(days).getUTCDate()))],
    ['WEEKDAY($0)', ['date'], strict((days) => whole(dateOf(days).getUTCDay() + 1))],
    ['HOUR(DATEADD($0, 1510, "minute"))', ['date'], strict(() => whole(1))],
    ['MINUTE(DATEADD($0, -1, "second"))', ['date'], strict(() => whole(59))],
    ['DATEDIFF($0, $1, "week")', ['date', 'date'], strict((from, to) => whole(Math.trunc((to - from) / 7)))],
    ...choices('number'),
  ],
  text: [
    ['UPPER($0)', ['text'], strict((text) => text.toUpperCase())],
    ['LOWER($0)', ['text'], strict((text) => text.toLowerCase())],
    ['TRIM($0)', ['text'], strict(trimmed)],
    ['CONCAT($0, $1)', ['text', 'text'], total((a, b) => (a ?? '') + (b ?? ''))],
    ['SPLIT($0, "-", 2)', ['text'], strict((text) => text.split('-')[1] ?? null)],
    ['FORMATDATE($0, "dd/MM/yyyy")', ['date'], strict((days) => PRINT.date(days).split('-').reverse().join('/'))],
    ...choices('text'),
  ],
  date: [
    ['($0 + 45)', ['date'], strict((days) => days + 45)],
    ['DATEADD($0, -13, "month")', ['date'], strict((days) => addMonths(days, -13))],
    ['DATE(DATEADD($0, 25, "hour"))', ['date'], strict((days) => days + 1)],
    ['PARSEDATE(FORMATDATE($0, "MM.dd.yyyy"), "MM.dd.yyyy")', ['date'], strict((days) => days)],
    ...choices('date'),
  ],
  flag: [
    ['($0 AND $1)', ['flag', 'flag'], connective(false)],
    ['OR($0, $1)', ['flag', 'flag'], connective(true)],
    ['(NOT $0)', ['flag'], strict((value) => !value)],
    ['ISBLANK($0)', ['text'], total((text) => trimmed(text ?? '') === '')],
    ...comparisons('number'),
    ...comparisons('text', codePoints),
    ...comparisons('date'),
  ],
};

const hundredths = fc.oneof(
  fc.integer({ min: -2, max: 2 }).map((count) => count * 50),
  fc.integer({ min: -99_999, max: 99_999 }),
);
const texts = fc.string({ unit: fc.constantFrom('a', 'B', 'é', '仓', '📦', ' ', '-', "'"), maxLength: 5 });
const COLUMNS = [
  ['number', 'bigint', 'typed', fc.integer({ min: -9, max: 9 }).map(whole)],
  ['number', 'decimal(7,2)', 'typed', hundredths.map((count) => whole(count) / 100n)],
  ['number', 'numeric', 'text', hundredths.map((count) => whole(count) / 1000n)],
  ['text', 'text', 'typed', texts],
  ['text', 'text', 'loose', texts],
  ['date', 'date', 'typed', fc.integer({ min: -400, max: 20_000 })],
  ['date', 'date', 'loose', fc.constantFrom(19_782, 19_813, 19_753)],
  ['flag', 'boolean', 'typed', fc.boolean()],
] as const;

/** Each has a column in it, since a formula without one has other rules for NULL. */
function formulasOf(type, depth) {
  const columns = COLUMNS.flatMap(([of], index) =>
    of === type ? { text: `\${x${index}}`, of: (row) => row[index] } : [],
  );
  const applied = ([pattern, types, compute]) =>
    fc.tuple(...types.map((each) => formulasOf(each, depth - 1))).map((operands) => ({
      text: pattern.replace(/\$(\d)/g, (_mark, place) => operands[place].text),
      of: (row) => compute(...operands.map((operand) => operand.of(row))),
    }));
  const leaves = fc.constantFrom(...columns);
  return depth === 0 ? leaves : fc.constantFrom(...OPERATIONS[type]).chain(applied);
}

test.each(Object.keys(OPERATIONS))(
  'random formulas that give a %s agree with an evaluator of their own',
  async (type) => {
    const inputs = COLUMNS.map(([, name, form], index) => input(`x${index}`, name, form));
    const rows = await fc.sample(fc.tuple(...COLUMNS.map(([, , , values]) => fc.option(values, { freq: 8 }))), {
      seed: SEED,
      numRuns: 40,
    });
    const printed = rows.map((row) =>
      row.map((value, index) => (value === null ? null : PRINT[COLUMNS[index][0]](value))),
    );
    const formulas = fc.integer({ min: 1, max: 3 }).chain((depth) => formulasOf(type, depth));
    for (const { text, of } of await fc.sample(formulas, { seed: SEED, numRuns: 25 })) {
      const found = (await valuesOver(text, inputs, printed)).map((value) => {
        const isFailure = value?.startsWith('At character');
        return isFailure ? FAILS : type === 'number' && value?.includes('.') ? value.replace(/\.?0*$/, '') : value;
      });
      const expected = rows.map(of).map((value) => (value === null || value === FAILS ? value : PRINT[type](value)));
      expect([text, found]).toEqual([text, expected]);
    }
  },
);
