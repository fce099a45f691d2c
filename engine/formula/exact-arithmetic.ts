import { duckdbType, MAX_DECIMAL_DIGITS } from '../../connectors/bulk/sql';
import { type Digits, digitsOf, type LogicalType } from '../../connectors/columns';
import type { Arithmetic } from '../../definitions/formula/syntax';
import { typed } from './coerce';
import { fromUnits, scaleOf, shortest, unitsOf } from './digits';
import { failingWhen, isLost, NUMERIC, type Operand, resultOf, type Scope } from './term';

export type Pair = readonly [Operand, Operand];

export const QUOTIENT_SCALE = 16;

export const TOO_MANY_DIGITS = `the calculation needs more than ${MAX_DECIMAL_DIGITS} digits.`;

/** Computes on integers and decimals. Where their types rule out overflow DuckDB's own decimals do the work. */
export function calculateExactly(operator: Arithmetic, operands: Pair, scope: Scope, position: number): Operand {
  const [left, right] = operands.map(boundsOf);
  const bounds = left && right && resultBounds(operator, left, right);
  const fits = bounds && { precision: bounds.whole + bounds.scale, scale: bounds.scale };
  if (!fits || fits.precision > MAX_DECIMAL_DIGITS) {
    return overDigits(operator, operands, NUMERIC, scope, position);
  }
  return operator === '/' || operands.some(({ type }) => type.kind === 'numeric')
    ? overDigits(operator, operands, { kind: 'numeric', fits }, scope, position)
    : overDecimals(operator, operands, fits, scope, position);
}

/** The most digits that an operand can have. A whole literal has only those that are written. */
export function boundsOf({ type, literal }: Operand): Digits | undefined {
  return type.kind === 'integer' && typeof literal === 'string'
    ? { whole: literal.replace(/^\D*0+(?=\d)|\D/g, '').length, scale: 0 }
    : digitsOf(type);
}

function resultBounds(operator: Arithmetic, left: Digits, right: Digits): Digits {
  const [whole, scale] = [Math.max(left.whole, right.whole), Math.max(left.scale, right.scale)];
  switch (operator) {
    case '+':
    case '-':
      return { whole: whole + 1, scale };
    case '*':
      return { whole: left.whole + right.whole, scale: left.scale + right.scale };
    case '/':
      return { whole: left.whole + right.scale + Number(left.scale > QUOTIENT_SCALE), scale: QUOTIENT_SCALE };
    case '%':
      return { whole, scale };
  }
}

function overDecimals(
  operator: Arithmetic,
  operands: Pair,
  { precision, scale }: { readonly precision: number; readonly scale: number },
  scope: Scope,
  position: number,
): Operand {
  const type: LogicalType = { kind: 'decimal', precision, scale };
  const numbers = operands.map((operand) => typed(operand, operand.type, scope)) as [Operand, Operand];
  // DuckDB computes in the width of the operands, so they are made as wide as the result first.
  const [left, right] = numbers.map(
    (number) => `${number.sql}::DECIMAL(${precision},${operator === '*' ? digitsOf(number.type)?.scale : scale})`,
  );
  const sql = `(${left} ${operator} ${operator === '%' ? `nullif(${right}, 0)` : right})::${duckdbType(type)}`;
  return checkDivisor(operator, resultOf(sql, type, numbers, scope), numbers, scope, position);
}

/** Each row has a scale of its own, so the numbers are taken apart into whole units and that scale. */
function overDigits(operator: Arithmetic, operands: Pair, type: LogicalType, scope: Scope, position: number): Operand {
  const numbers = operands.map((operand) => finiteText(operand, scope)) as [Operand, Operand];
  const [left, right] = numbers;
  const scales = [scaleOf(left.sql), scaleOf(right.sql)];
  const scale = scope.define(operator === '*' ? scales.join(' + ') : `greatest(${scales.join(', ')})`);
  const [first, second] = numbers.map(({ sql }) => scope.define(unitsOf(sql, operator === '*' ? scaleOf(sql) : scale)));
  const sql =
    operator === '/'
      ? quotient(first as string, second as string, scope)
      : fromUnits(scope.define(`try(${first} ${operator} ${second})`), scale);
  const result: Operand = { ...resultOf(sql, type, numbers, scope), form: 'text' };
  const divided = checkDivisor(operator, result, numbers, scope, position);
  return failingWhen(divided, isLost(result, numbers), `${TOO_MANY_DIGITS} ROUND a part of it.`, position, scope);
}

export function checkDivisor(
  operator: Arithmetic,
  result: Operand,
  [dividend, divisor]: Pair,
  scope: Scope,
  position: number,
): Operand {
  if (operator !== '/' && operator !== '%') {
    return result;
  }
  const failed = `${dividend.sql} IS NOT NULL AND ${divisor.sql} = '0'`;
  return failingWhen(result, failed, 'the divisor is zero. Test for it with IF.', position, scope);
}

/** An exact number as its shortest text. NaN and Infinity, which a `numeric` may hold, are failures. */
export function finiteText(operand: Operand, scope: Scope): Operand {
  const number = typed(operand, NUMERIC, scope);
  const text = resultOf(shortest(number.sql), NUMERIC, [number], scope);
  const isSpecial = `${text.sql} IN ('NaN', 'Infinity', '-Infinity')`;
  return failingWhen(text, isSpecial, 'the value is not a finite number.', operand.position, scope);
}

/** The text of `dividend / divisor`, rounded half away from zero. DuckDB's own quotient is a double. */
function quotient(dividend: string, divisor: string, { define }: Scope): string {
  const one = 10n ** BigInt(QUOTIENT_SCALE);
  const [size, part] = [`abs(${dividend})::UHUGEINT`, `nullif(abs(${divisor}), 0)::UHUGEINT`];
  const halves = scaledQuotient(`(${size} % ${part})`, 2n * one, part);
  const fraction = define(`(${halves}::BIGINT + 1) // 2`);
  const whole = `(${size} // ${part})::HUGEINT + ${fraction} // ${one}`;
  const decimals = `lpad((${fraction} % ${one})::VARCHAR, ${QUOTIENT_SCALE}, '0')`;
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
