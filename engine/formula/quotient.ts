import { LONG_DIGITS, MAX_DECIMAL_DIGITS } from '../../connectors/bulk/sql';
import type { Digits } from '../../connectors/columns';
import type { Rounding } from '../values/value';
import { shortest } from './digits';
import type { Scope } from './term';

// DuckDB's own quotient is a double. These are exact, and rounded half away from zero.
export const QUOTIENT_SCALE = 16;

const ONE = 10n ** BigInt(QUOTIENT_SCALE);
const HALF_WAY = 10n ** BigInt(QUOTIENT_SCALE / 2);

interface Bounded extends Digits {
  readonly sql: string;
}

/**
 * Of two typed numbers. Gives nothing unless both are 64-bit counts of one unit: DuckDB divides
 * 128 bits one at a time.
 */
export function decimalQuotient(operands: readonly Bounded[], { define }: Scope): Rounding | undefined {
  const scale = Math.max(...operands.map((operand) => operand.scale));
  if (
    operands.some(
      (operand) =>
        operand.whole + operand.scale + scale > MAX_DECIMAL_DIGITS || operand.whole + scale > LONG_DIGITS + 1,
    )
  ) {
    return undefined;
  }
  const [dividend, divisor] = operands.map((operand) => define(unitsOf(operand, scale)));
  const [size, part] = [dividend, `nullif(${divisor}, 0)`].map((units) => define(`abs(${units}::HUGEINT)::UBIGINT`));
  const rest = define(`${size} % ${part}`);
  const next = `(${rest} * ${HALF_WAY}::UBIGINT)`;
  const inTwoSteps = `${next} // ${part} * ${HALF_WAY}::UBIGINT + (${next} % ${part} * ${HALF_WAY}::UBIGINT + (${part} >> 1::UBIGINT)) // ${part}`;
  const atOnce = `((${rest}::HUGEINT * ${ONE} + (${part} >> 1::UBIGINT)) // ${part})::UBIGINT`;
  const fraction = define(`if(${part} < ${2n ** 63n / HALF_WAY}::UBIGINT, ${inTwoSteps}, ${atOnce})::BIGINT`);
  return ({ precision, scale: places }) => {
    const step = 10n ** BigInt(QUOTIENT_SCALE - places);
    const units = `(${size} // ${part})::HUGEINT * ${ONE / step} + (${fraction} + ${step / 2n}) // ${step}`;
    const signed = `(${units}) * if((${dividend} < 0) = (${divisor} < 0), 1, -1)`;
    return `((${signed})::DECIMAL(38,0) * '1e-${places}'::DECIMAL(38,${places}))::DECIMAL(${precision},${places})`;
  };
}

/** A whole number below 10^19. */
function unitsOf({ sql, whole, scale: own }: Bounded, scale: number): string {
  const [digits, storage] =
    whole + own + scale < LONG_DIGITS ? [LONG_DIGITS, 'BIGINT'] : [MAX_DECIMAL_DIGITS, 'HUGEINT'];
  return `(${sql}::DECIMAL(${digits},${own}) * '1e${scale}'::DECIMAL(${scale + 1},0))::${storage}`;
}

/** Of two HUGEINTs, as text. */
export function textQuotient(dividend: string, divisor: string, { define }: Scope): string {
  const [size, part] = [`abs(${dividend})::UHUGEINT`, `nullif(abs(${divisor}), 0)::UHUGEINT`];
  const halves = scaledQuotient(`(${size} % ${part})`, 2n * ONE, part);
  const fraction = define(`(${halves}::BIGINT + 1) // 2`);
  const whole = `(${size} // ${part})::HUGEINT + ${fraction} // ${ONE}`;
  const decimals = `lpad((${fraction} % ${ONE})::VARCHAR, ${QUOTIENT_SCALE}, '0')`;
  return shortest(`if((${dividend} < 0) <> (${divisor} < 0), '-', '') || (${whole}) || '.' || ${decimals}`);
}

/**
 * `rest * factor // divisor` for a rest below the divisor. Where the product would pass 128 bits it is built up bit by
 * bit of the factor, and divided at each step.
 */
function scaledQuotient(rest: string, factor: bigint, divisor: string): string {
  const unsigned = (value: bigint): string => `'${value}'::UHUGEINT`;
  const doubled = `(state.rest + state.rest + if(bit = '1', ${rest}, ${unsigned(0n)}))`;
  const stepwise = `list_reduce(
    string_split('${factor.toString(2)}', ''),
    lambda state, bit: {'whole': state.whole + state.whole + ${doubled} // ${divisor}, 'rest': ${doubled} % ${divisor}},
    {'whole': ${unsigned(0n)}, 'rest': ${unsigned(0n)}}
  ).whole`;
  const largest = unsigned((2n ** 128n - 1n) / factor);
  return `(CASE WHEN ${rest} > ${largest} THEN ${stepwise} ELSE try(${rest} * ${unsigned(factor)}) // ${divisor} END)`;
}
