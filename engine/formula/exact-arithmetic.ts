import { duckdbType, MAX_DECIMAL_DIGITS } from '../../connectors/bulk/sql';
import { type Digits, digitsOf, type LogicalType } from '../../connectors/columns';
import type { Arithmetic } from '../../definitions/formula/syntax';
import { textOf } from '../values/canonical-text';
import type { Rounding } from '../values/value';
import { typed } from './coerce';
import { fromUnits, scaleOf, shortest, unitsOf } from './digits';
import { decimalQuotient, QUOTIENT_SCALE, textQuotient } from './quotient';
import { failingWhen, isLost, NUMERIC, type Operand, resultOf, type Scope } from './term';

export type Pair = readonly [Operand, Operand];

export const TOO_MANY_DIGITS = `the calculation needs more than ${MAX_DECIMAL_DIGITS} digits.`;

/** Computes on integers and decimals. Where their types rule out overflow DuckDB's own decimals do the work. */
export function calculateExactly(operator: Arithmetic, operands: Pair, scope: Scope, position: number): Operand {
  const [left, right] = operands.map(boundsOf);
  const bounds = left && right && resultBounds(operator, left, right);
  const fits = bounds && { precision: bounds.whole + bounds.scale, scale: bounds.scale };
  if (!fits || fits.precision > MAX_DECIMAL_DIGITS) {
    return overDigits(operator, operands, NUMERIC, scope, position);
  }
  const numeric: LogicalType = { kind: 'numeric', fits };
  const decimal = (operator === '/' ? divideDecimals : overDecimals)(operator, operands, fits, scope, position);
  if (!decimal) {
    return overDigits(operator, operands, numeric, scope, position);
  }
  if (operator !== '/' && operands.every(({ type }) => type.kind !== 'numeric')) {
    return decimal;
  }
  const sql = scope.define(shortest(textOf(decimal)));
  return { ...decimal, sql, type: numeric, form: 'text', decimal: { ...decimal, of: sql } };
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

function divideDecimals(
  operator: Arithmetic,
  operands: Pair,
  fits: { readonly precision: number; readonly scale: number },
  scope: Scope,
  position: number,
): (Operand & { readonly rounded: Rounding }) | undefined {
  const type: LogicalType = { kind: 'decimal', ...fits };
  const numbers = operands.map((operand) => typed(operand, operand.type, scope)) as [Operand, Operand];
  const rounded = decimalQuotient(
    numbers.map((number) => ({ sql: number.sql, ...(boundsOf(number) as Digits) })),
    scope,
  );
  return (
    rounded && {
      ...checkDivisor(operator, resultOf(rounded(fits), type, numbers, scope), numbers, scope, position),
      rounded,
    }
  );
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
      ? textQuotient(first as string, second as string, scope)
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
