import { duckdbType, LONG_DIGITS, MAX_DECIMAL_DIGITS } from '../../connectors/bulk/sql';
import type { LogicalType } from '../../connectors/columns';
import { convert } from '../values/convert';
import type { Value } from '../values/value';
import { FLOAT_OVERFLOW } from './arithmetic';
import { asNumber, asWholeNumber, isFloat, typed } from './coerce';
import { boundsOf, finiteText, TOO_MANY_DIGITS } from './exact-arithmetic';
import { literalAs } from './literals';
import { DOUBLE, failingWhen, isLost, NUMERIC, type Operand, type Operands, resultOf, type Scope, TEXT } from './term';

/** Holds any double, with its point moved as far as ROUND moves it. */
const LONG_WHOLE_NUMBER: LogicalType = { kind: 'decimal', precision: 400, scale: 0 };

/** Rounds as `onLoss: round` does. A float is rounded as it prints, so 1.005 gives 1.01. */
export function round([operand, digits]: Operands, scope: Scope, position: number): Operand {
  const number = asNumber(operand, scope);
  const places = placesOf(digits ?? (literalAs('0', 'number', position) as Operand), scope);
  const decimal = roundDecimal(number, places, scope);
  if (decimal) {
    return decimal;
  }
  const source = isFloat(number) ? typed(number, DOUBLE, scope) : finiteText(number, scope);
  const [sql, type] = isFloat(number)
    ? [roundFloat(source, places, scope), DOUBLE]
    : roundExact(source, boundsOf(number)?.whole, places, scope);
  const result = resultOf(sql, type, [source, places], scope);
  const message = isFloat(number) ? FLOAT_OVERFLOW : TOO_MANY_DIGITS;
  return failingWhen(result, isLost(result, [source, places]), message, position, scope);
}

/** DuckDB's own cast rounds as we do, where a decimal holds both the number and the result. */
function roundDecimal(number: Operand, places: Operand, scope: Scope): Operand | undefined {
  const [bounds, scale] = [boundsOf(number), Number(places.literal ?? Number.NaN)];
  if (
    !bounds ||
    !Number.isInteger(scale) ||
    scale < 0 ||
    bounds.whole + 1 + Math.max(bounds.scale, scale) > MAX_DECIMAL_DIGITS
  ) {
    return undefined;
  }
  const type: LogicalType = { kind: 'decimal', precision: bounds.whole + 1 + scale, scale };
  const { decimal } = number;
  if (decimal?.of === number.sql && decimal.rounded && scale <= bounds.scale) {
    return resultOf(decimal.rounded(type), type, [number], scope);
  }
  const value = typed(number, number.type, scope);
  const [rounded, room] = [`::${duckdbType(type)}`, LONG_DIGITS - 1 - bounds.scale];
  // Most values of a wide type fit 64 bits, in which a division takes a tenth of the time.
  const narrowly = `${value.sql}::DECIMAL(${LONG_DIGITS},${bounds.scale})::DECIMAL(${LONG_DIGITS},${scale})${rounded}`;
  const mayNarrow = bounds.whole > room + 1 && room > 0 && scale < bounds.scale;
  const sql = mayNarrow
    ? `if(abs(${value.sql}) < ${10n ** BigInt(room)}, ${narrowly}, ${value.sql}${rounded})`
    : value.sql + rounded;
  return resultOf(sql, type, [value], scope);
}

function placesOf(digits: Operand, scope: Scope): Operand {
  const places = asWholeNumber(digits, scope);
  const isOutside = `${places.sql} NOT BETWEEN -${MAX_DECIMAL_DIGITS} AND ${MAX_DECIMAL_DIGITS}`;
  const message = `ROUND takes from -${MAX_DECIMAL_DIGITS} to ${MAX_DECIMAL_DIGITS} digits.`;
  return failingWhen(places, isOutside, message, digits.position, scope);
}

/** Far from a half, the float's own arithmetic gives the same. Only the other rows go by their text. */
function roundFloat(float: Operand, places: Operand, scope: Scope): string {
  const factor = `pow(10, ${places.sql})`;
  const scaled = scope.define(
    `CASE WHEN ${places.sql} BETWEEN 0 AND 15 AND abs(${float.sql}) < 1e12 THEN ${float.sql} * ${factor} END`,
  );
  const isPlain = scope.define(`coalesce(abs(${scaled}) < 1e12 AND abs(${scaled} - round(${scaled})) < 0.499, false)`);
  const doubted = { ...float, sql: scope.define(`if(${isPlain}, NULL, ${float.sql})`) };
  const rounded = rounding(atPlaces(rounding(doubted, NUMERIC, scope), places, scope), DOUBLE, scope);
  return `CASE WHEN ${isPlain} THEN round(${scaled}) / ${factor} + 0
    WHEN isfinite(${float.sql}) OR ${places.sql} IS NULL THEN ${rounded.sql} ELSE ${float.sql} END`;
}

/** The result is a decimal of that scale where the number of places is the same in every row. */
function roundExact(number: Operand, whole: number | undefined, places: Operand, scope: Scope): [string, LogicalType] {
  const count = Number(places.literal ?? Number.NaN);
  if (!Number.isInteger(count) || Math.abs(count) > MAX_DECIMAL_DIGITS) {
    return [atPlaces(number, places, scope).sql, NUMERIC];
  }
  const scale = Math.max(count, 0);
  const precision = Math.min((whole ?? MAX_DECIMAL_DIGITS) + 1 + scale, MAX_DECIMAL_DIGITS);
  const type: LogicalType = { kind: 'decimal', precision, scale };
  return [rounding(count < 0 ? atPlaces(number, places, scope) : number, type, scope).sql, type];
}

/** Moves the point behind the last place to keep, rounds to a whole number, and moves the point back. */
function atPlaces(number: Value, places: Operand, scope: Scope): Value {
  const moved = ({ sql }: Value, exponent: string): Value => ({
    sql: scope.define(`${sql} || 'e' || (${exponent})`),
    type: TEXT,
    form: 'loose',
  });
  const whole = rounding(moved(number, places.sql), LONG_WHOLE_NUMBER, scope);
  return rounding(moved(whole, `try(-${places.sql})`), NUMERIC, scope);
}

function rounding(value: Value, type: LogicalType, { timezone, define }: Scope): Value {
  return convert(value, type, 'typed', { spelling: {}, timezone, onLoss: 'round' }, define);
}
