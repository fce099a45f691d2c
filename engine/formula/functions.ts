import { duckdbFormat } from '../../connectors/bulk/date-format';
import { trimmed } from '../../connectors/bulk/spelling';
import { literal } from '../../connectors/bulk/sql';
import type { LogicalType } from '../../connectors/columns';
import { messageOf } from '../../definitions/failure';
import { FormulaError, type Operation } from '../../definitions/formula/syntax';
import { asText, inFamily, typed } from './coerce';
import { compare, isAmong, isLike } from './comparisons';
import { choose, connect, firstPresent, negate } from './logic';
import { BIGINT, BOOLEAN, failureWhen, firstFailure, type Operand, resultOf, type Scope, TEXT } from './term';

/** The parser has checked the number of operands. */
export type Operands = readonly [Operand, ...Operand[]];

type Compiler = (operands: Operands, scope: Scope) => Operand;

const DATE: LogicalType = { kind: 'date' };
const LOCAL_TIME: LogicalType = { kind: 'timestamp', precision: 6, zoned: false };

export const OPERATIONS: Record<Operation, Compiler> = {
  '=': (operands, scope) => compare('=', operands, scope),
  '!=': (operands, scope) => compare('!=', operands, scope),
  '<': (operands, scope) => compare('<', operands, scope),
  '<=': (operands, scope) => compare('<=', operands, scope),
  '>': (operands, scope) => compare('>', operands, scope),
  '>=': (operands, scope) => compare('>=', operands, scope),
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
  TRIM: overText(TEXT, trimmed),
  LENGTH: overText(BIGINT, (text) => `length(${text})`),
  CONCAT: overText(TEXT, (...texts) => `concat(${texts.join(', ')})`),
  YEAR: datePart('year'),
  MONTH: datePart('month'),
  DAY: datePart('day'),
  HOUR: datePart('hour'),
  MINUTE: datePart('minute'),
  DATE: (operands, scope) => (operands.length === 1 ? dateOf(operands[0], scope) : dateFromParts(operands, scope)),
  FORMATDATE: formatDate,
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

/** A date, or a timestamp as the workspace's clocks show it. */
function localMoment(operand: Operand, scope: Scope): Operand {
  const moment = inFamily(operand, 'date', scope);
  return typed(moment, moment.type.kind === 'date' ? DATE : LOCAL_TIME, scope);
}

function datePart(part: 'year' | 'month' | 'day' | 'hour' | 'minute'): Compiler {
  return ([operand], scope) => {
    const isClock = operand.type.kind === 'time' && (part === 'hour' || part === 'minute');
    const moment = isClock ? typed(operand, { kind: 'time', precision: 6 }, scope) : localMoment(operand, scope);
    return resultOf(`${part}(${moment.sql})`, BIGINT, [moment], scope);
  };
}

function dateOf(operand: Operand, scope: Scope): Operand {
  const moment = localMoment(operand, scope);
  return resultOf(`${moment.sql}::DATE`, DATE, [moment], scope);
}

function dateFromParts(operands: Operands, scope: Scope): Operand {
  const parts = operands.map((operand) => typed(inFamily(operand, 'number', scope), BIGINT, scope));
  const names = parts.map(({ sql }) => sql);
  const date = resultOf(`try(make_date(${names.join(', ')}))`, DATE, parts, scope);
  const failed = [`${date.sql} IS NULL`, ...names.map((name) => `${name} IS NOT NULL`)].join(' AND ');
  const invalid = failureWhen(failed, 'the year, month and day are not a date.', date.position, scope);
  return { ...date, failure: firstFailure([date.failure, invalid], scope) };
}

function formatDate([operand, format = operand]: Operands, scope: Scope): Operand {
  if (typeof format.literal !== 'string' || format.literal === '') {
    throw new FormulaError('the format must be text in quotes, such as "yyyy-MM-dd".', format.position);
  }
  let pattern: string;
  try {
    pattern = duckdbFormat(format.literal);
  } catch (error) {
    throw new FormulaError(messageOf(error), format.position);
  }
  if (pattern.replaceAll('%%', '').includes('%z')) {
    throw new FormulaError('FORMATDATE gives local time, and cannot print an offset.', format.position);
  }
  const moment = localMoment(operand, scope);
  return resultOf(`strftime(${moment.sql}, ${literal(pattern)})`, TEXT, [moment], scope);
}
