import * as fc from 'fast-check';
import { matching, valuesOver } from './formula-harness';
import { input } from './harness';

/** `units` times 10^-scale. */
interface Exact {
  units: bigint;
  scale: number;
}

const power = (exponent: number) => 10n ** BigInt(exponent);
const size = (value: bigint) => (value < 0n ? -value : value);

function print({ units, scale }: Exact): string {
  const digits = String(size(units)).padStart(scale + 1, '0');
  return `${units < 0n ? '-' : ''}${scale === 0 ? digits : `${digits.slice(0, -scale)}.${digits.slice(-scale)}`}`;
}

function reduced({ units, scale }: Exact): Exact {
  return scale > 0 && units % 10n === 0n ? reduced({ units: units / 10n, scale: scale - 1 }) : { units, scale };
}

function roundedQuotient(dividend: bigint, divisor: bigint): bigint {
  const quotient = (2n * size(dividend) + size(divisor)) / (2n * size(divisor));
  return dividend < 0n === divisor < 0n ? quotient : -quotient;
}

function expected(operator: string, a: Exact, b: Exact): string | RegExp {
  const scale = operator === '*' ? a.scale + b.scale : Math.max(a.scale, b.scale);
  const [x = 0n, y = 0n] = [a, b].map((each) => each.units * (operator === '*' ? 1n : power(scale - each.scale)));
  if (y === 0n && '/%'.includes(operator)) {
    return /divisor is zero/;
  }
  const units = { '+': () => x + y, '-': () => x - y, '*': () => x * y, '%': () => x % y }[operator]?.() ?? 0n;
  if ([x, y, units].some((value) => size(value) >= power(38))) {
    return /more than 38 digits/;
  }
  return print(reduced(operator === '/' ? { units: roundedQuotient(x * power(16), y), scale: 16 } : { units, scale }));
}

function numbers(precision: number, scale: fc.Arbitrary<number>): fc.Arbitrary<Exact> {
  const units = fc
    .integer({ min: 0, max: precision })
    .chain((digits) => fc.bigInt(1n - power(digits), power(digits) - 1n));
  return fc.record({ units, scale });
}

const sample = <T>(arbitrary: fc.Arbitrary<T>) => fc.sample(arbitrary, { seed: 20240131, numRuns: 300 });
const withoutEndingZeros = (text: string | null) => text?.replace(/^(-?\d+)\.0+$|^(-?\d+\.\d*[1-9])0+$/, '$1$2');

describe.each([
  ['bigint', 'typed', numbers(18, fc.constant(0))],
  ['decimal(9,2)', 'typed', numbers(9, fc.constant(2))],
  ['decimal(15,3)', 'typed', numbers(15, fc.constant(3))],
  ['decimal(30,4)', 'typed', numbers(30, fc.constant(4))],
  ['decimal(18,17)', 'text', numbers(18, fc.constant(17))],
  ['decimal(38,18)', 'typed', numbers(38, fc.constant(18))],
  ['text', 'loose', numbers(39, fc.integer({ min: 0, max: 20 }))],
] as const)('columns of %s agree with BigInt', (name, form, values) => {
  test.each(['+', '-', '*', '/', '%'])('a %s b', async (operator) => {
    const pairs = await sample(fc.tuple(values, values));
    const inputs = [input('a', name, form), input('b', name, form)];
    const results = await valuesOver(
      `a ${operator} b`,
      inputs,
      pairs.map((pair) => pair.map(print)),
    );
    expect(results.map(withoutEndingZeros)).toEqual(
      matching(pairs.map(([a, b]) => expected(operator, reduced(a), reduced(b)))),
    );
  });

  test.each([0, 2])('ROUND(a, %i)', async (places) => {
    const numbers = await sample(values.filter(({ units, scale }) => size(units) < power(35 + scale)));
    const results = await valuesOver(
      `ROUND(a, ${places})`,
      [input('a', name, form)],
      numbers.map((number) => [print(number)]),
    );
    const rounded = numbers.map(({ units, scale }) =>
      print({ units: roundedQuotient(units * power(places), power(scale)), scale: places }),
    );
    expect(results).toEqual(rounded);
  });

  test('ROUND(a, b)', async () => {
    const pairs = await sample(fc.tuple(values, fc.integer({ min: -5, max: 20 })));
    const inputs = [input('a', name, form), input('b', 'integer', 'typed')];
    const results = await valuesOver(
      'ROUND(a, b)',
      inputs,
      pairs.map(([a, places]) => [print(a), String(places)]),
    );
    const rounded = pairs.map(([{ units, scale }, places]) => {
      const step = power(Math.max(scale - places, 0));
      return print(reduced({ units: roundedQuotient(units, step) * step, scale }));
    });
    expect(results.map(withoutEndingZeros)).toEqual(rounded);
  });
});

test('ROUND of a float agrees with BigInt on its digits, at a half too', async () => {
  const values = await sample(numbers(14, fc.integer({ min: 2, max: 4 })));
  const results = await valuesOver(
    'ROUND(a, 2)',
    [input('a', 'double', 'typed')],
    values.map((value) => [print(value)]),
  );
  expect(results).toEqual(
    values.map(({ units, scale }) => print(reduced({ units: roundedQuotient(units, power(scale - 2)), scale: 2 }))),
  );
});
