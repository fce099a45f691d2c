import { rewritten, using } from '../../connectors/bulk/spelling';
import { duckdbType, MAX_DECIMAL_DIGITS } from '../../connectors/bulk/sql';
import { digitsOf, type LogicalType } from '../../connectors/columns';
import { asNumber, typed } from '../formula/coerce';
import { scaleOf, shortest } from '../formula/digits';
import { BIGINT, DOUBLE, failingWhen, NUMERIC, type Operand, type Scope } from '../formula/term';
import { asKey, isLongNumber } from './keys';

/** Of a sum of numbers without bounds. */
const MOST_PLACES = 64;

export function sumType(summand: LogicalType): LogicalType {
  if (summand.kind === 'float') {
    return DOUBLE;
  }
  if (summand.kind === 'integer' && summand.bits < 64) {
    return BIGINT;
  }
  const scale = digitsOf(summand)?.scale;
  return scale === undefined || isLongNumber(summand)
    ? NUMERIC
    : { kind: 'decimal', precision: MAX_DECIMAL_DIGITS, scale };
}

export function asSummand(operand: Operand, scope: Scope): Operand {
  const number = asNumber(operand, scope);
  if (!isLongNumber(number.type)) {
    return typed(number, number.type.kind === 'float' ? DOUBLE : number.type, scope);
  }
  const text = asKey(number, NUMERIC, scope);
  const message = `the value has more than ${MOST_PLACES} decimal places, so it cannot be added exactly.`;
  return failingWhen(text, `${scaleOf(text.sql)} > ${MOST_PLACES}`, message, operand.position, scope);
}

/** The aggregate that adds up summands, or sums of them. DuckDB fails where a decimal overflows. */
export function sumOf(value: string, type: LogicalType): string {
  if (!isLongNumber(type)) {
    return `sum(${value})::${duckdbType(type)}`;
  }
  const isSpecial = `${value} IN ('NaN', 'Infinity', '-Infinity')`;
  const units = `if(${isSpecial}, '0', replace(${value}, '.', '') || repeat('0', ${MOST_PLACES} - ${scaleOf(value)}))`;
  const special = `sum(if(${isSpecial}, ${value}, '0')::DOUBLE)`;
  const finite = using(`sum((${units})::BIGNUM)::VARCHAR`, (total) => {
    const padded = rewritten(total, '^(-?)', `\\1${'0'.repeat(MOST_PLACES + 1)}`);
    return shortest(rewritten(padded, String.raw`^(-?)0*(\d+)(\d{${MOST_PLACES}})$`, String.raw`\1\2.\3`));
  });
  return `if(isfinite(${special}), ${finite}, nullif(to_json(${special})::VARCHAR, 'null'))`;
}
