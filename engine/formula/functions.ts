import { trimmed, trimmedIfNeeded } from '../../connectors/bulk/spelling';
import type { LogicalType } from '../../connectors/columns';
import type { Operation } from '../../definitions/formula/syntax';
import { absolute, calculate, opposite } from './arithmetic';
import { asText } from './coerce';
import { compare, isAmong, isLike } from './comparisons';
import { dateAdd, dateDifference } from './date-arithmetic';
import { dateFromParts, dateOf, datePart, formatDate, parseDate, weekday } from './dates';
import { choose, connect, firstPresent, negate } from './logic';
import { MASKS } from './masks';
import { jsonPath, splitPart } from './parts';
import { round } from './round';
import { BIGINT, BOOLEAN, type Compiler, type Operand, type Operands, resultOf, type Scope, TEXT } from './term';

export const OPERATIONS: Record<Operation, Compiler> = {
  '=': (operands, scope) => compare('=', operands, scope),
  '!=': (operands, scope) => compare('!=', operands, scope),
  '<': (operands, scope) => compare('<', operands, scope),
  '<=': (operands, scope) => compare('<=', operands, scope),
  '>': (operands, scope) => compare('>', operands, scope),
  '>=': (operands, scope) => compare('>=', operands, scope),
  '+': (operands, scope, position) => calculate('+', operands, scope, position),
  '-': (operands, scope, position) => calculate('-', operands, scope, position),
  '*': (operands, scope, position) => calculate('*', operands, scope, position),
  '/': (operands, scope, position) => calculate('/', operands, scope, position),
  '%': (operands, scope, position) => calculate('%', operands, scope, position),
  NEGATE: opposite,
  ABS: absolute,
  ROUND: round,
  IN: isAmong,
  LIKE: isLike,
  AND: (operands, scope) => connect('AND', operands, scope),
  OR: (operands, scope) => connect('OR', operands, scope),
  NOT: ([operand], scope) => negate(operand, scope),
  IF: ([condition, ...branches], scope) => choose(condition, branches, scope),
  COALESCE: firstPresent,
  ISNULL: isNull,
  ISBLANK: overText(BOOLEAN, (text) => `coalesce(${trimmed(text)} = '', true)`),
  UPPER: overText(TEXT, (text) => `upper(${text})`),
  LOWER: overText(TEXT, (text) => `lower(${text})`),
  TRIM: overText(TEXT, trimmedIfNeeded),
  LENGTH: overText(BIGINT, (text) => `length(${text})`),
  CONCAT: overText(TEXT, (...texts) => `concat(${texts.join(', ')})`),
  SPLIT: splitPart,
  JSONPATH: jsonPath,
  YEAR: ([operand], scope) => datePart('year', operand, scope),
  MONTH: ([operand], scope) => datePart('month', operand, scope),
  DAY: ([operand], scope) => datePart('day', operand, scope),
  HOUR: ([operand], scope) => datePart('hour', operand, scope),
  MINUTE: ([operand], scope) => datePart('minute', operand, scope),
  DATE: (operands, scope) => (operands.length === 1 ? dateOf(operands[0], scope) : dateFromParts(operands, scope)),
  WEEKDAY: weekday,
  DATEADD: dateAdd,
  DATEDIFF: dateDifference,
  PARSEDATE: parseDate,
  FORMATDATE: formatDate,
  ...MASKS,
};

function overText(type: LogicalType, sql: (...texts: string[]) => string): Compiler {
  return (operands, scope) => {
    const texts = operands.map((operand) => asText(operand, scope));
    return resultOf(sql(...texts.map((text) => text.sql)), type, texts, scope);
  };
}

/** A blank in a file's column of numbers or dates is NULL, as it is when the column is written. */
function isNull([operand]: Operands, scope: Scope): Operand {
  const blankIsNull = operand.form === 'loose' && operand.type.kind !== 'text';
  const sql = blankIsNull ? `coalesce(${trimmed(operand.sql)} = '', true)` : `${operand.sql} IS NULL`;
  return resultOf(sql, BOOLEAN, [operand], scope);
}
