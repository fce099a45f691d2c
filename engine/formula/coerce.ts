import { duckdbType, MAX_DECIMAL_DIGITS } from '../../connectors/bulk/sql';
import { digitsOf, type LogicalType } from '../../connectors/columns';
import { UNWRITTEN } from '../../definitions/formula/syntax';
import type { OnLoss } from '../../definitions/task-mapping';
import { convert } from '../values/convert';
import { inline } from '../values/layers';
import { isZoned } from '../values/value';
import { type Family, familyOf, literalAs } from './literals';
import {
  BIGINT,
  failureWhen,
  firstFailure,
  LOCAL_TIME,
  mistake,
  NUMERIC,
  type Operand,
  resultOf,
  type Scope,
  TEXT,
} from './term';

const NAMES: Record<Family, string> = {
  boolean: 'true or false',
  number: 'a number',
  date: 'a date',
  time: 'a time of day',
  uuid: 'a uuid',
  text: 'text',
};

/** What text of unknown content is read as. */
const WIDEST: Record<Family, LogicalType> = {
  boolean: { kind: 'boolean' },
  number: NUMERIC,
  date: LOCAL_TIME,
  time: { kind: 'time', precision: 6 },
  uuid: { kind: 'uuid' },
  text: TEXT,
};

/** The operand in `typed` form. A value that does not convert is a failure of its row. */
export function typed(operand: Operand, type: LogicalType, scope: Scope, onLoss?: OnLoss): Operand {
  if (operand.literal === null) {
    return { ...operand, sql: `NULL::${duckdbType(type)}`, type, form: 'typed' };
  }
  const { timezone } = scope;
  const define = operand.literal !== undefined && operand.form === 'typed' ? inline : scope.define;
  const rules = { spelling: operand.constant ? {} : scope.spelling, timezone, onLoss, localizesOffsets: true };
  const { failed, ...value } = convert(operand, type, 'typed', rules, define);
  const subject = operand.column === undefined ? 'the value' : `the value of "${operand.column}"`;
  const needed = type.kind === 'integer' ? 'a whole number' : NAMES[familyOf(type)];
  const way = operand.position === UNWRITTEN ? 'Mend it.' : 'Mend it, or test for it with IF or AND.';
  const message = `${subject} cannot be read as ${needed}. ${way}`;
  const failure = failed && failureWhen(failed, message, operand.position, scope);
  return { ...operand, ...value, failure: firstFailure([operand.failure, failure], scope) };
}

export function asText(operand: Operand, scope: Scope): Operand {
  if (typeof operand.literal === 'string') {
    return literalAs(operand.literal, 'text', operand.position) ?? operand;
  }
  if (operand.type.kind === 'boolean' && operand.form !== 'loose') {
    return resultOf(`${operand.sql}::BOOLEAN::VARCHAR`, TEXT, [operand], scope);
  }
  return typed(inOwnSpelling(operand, scope), TEXT, scope);
}

/** Each system prints a float in its own way, and a formula must give the same text for all. */
export function inOwnSpelling(operand: Operand, scope: Scope): Operand {
  return isFloat(operand) && operand.form === 'text' ? typed(operand, operand.type, scope) : operand;
}

/** The operand with a type of this family. Text is read as one, and so is a literal such as 1 or 20240102. */
export function inFamily(operand: Operand, family: Family, scope: Scope): Operand {
  const { literal, position } = operand;
  const own = familyOf(operand.type);
  if (own === family) {
    return operand;
  }
  if (family === 'text') {
    return asText(operand, scope);
  }
  if (typeof literal === 'string') {
    const shown = JSON.stringify(literal.length > 40 ? `${literal.slice(0, 40)}…` : literal);
    const hint = family === 'date' ? ' Write it like 2024-01-31 or 2024-01-31 14:30:00.' : '';
    const message = `${shown} is not ${NAMES[family]}, which is needed there.${hint}`;
    return literalAs(literal, family, position) ?? mistake(message, position, WIDEST[family], scope);
  }
  if (own === 'text' || literal === null) {
    return typed(operand, WIDEST[family], scope);
  }
  const subject = operand.column === undefined ? 'the value' : `"${operand.column}"`;
  return mistake(`${subject} is ${NAMES[own]}, but ${NAMES[family]} is needed there.`, position, WIDEST[family], scope);
}

export function asWholeNumber(operand: Operand, scope: Scope): Operand {
  return typed(inFamily(operand, 'number', scope), BIGINT, scope);
}

/** The operand as a number of its own type. A file's text is checked against the type that its column declares. */
export function asNumber(operand: Operand, scope: Scope): Operand {
  const number = inFamily(operand, 'number', scope);
  return number.form === 'loose' ? typed(number, number.type, scope) : number;
}

export function isFloat({ type }: Operand): boolean {
  return type.kind === 'float';
}

/** The family in which these operands meet. Text gives way to any other, and a literal to a column. */
export function commonFamily(operands: readonly Operand[]): Family {
  const telling = operands.filter(({ type, literal }) => literal !== null && familyOf(type) !== 'text');
  const leader =
    telling.find(({ literal }) => literal === undefined) ??
    telling.find(({ type }) => familyOf(type) !== 'number') ??
    telling[0];
  return leader ? familyOf(leader.type) : 'text';
}

/** The narrowest type that holds all these operands of one family. */
export function commonType(operands: readonly Pick<Operand, 'type' | 'literal'>[], family: Family): LogicalType {
  const types = operands.filter(({ literal }) => literal !== null).map(({ type }) => type);
  const precision = types.reduce((most, type) => Math.max(most, 'precision' in type ? type.precision : 0), 6);
  switch (family) {
    case 'number':
      return commonNumber(types);
    case 'date':
      return types.every(({ kind }) => kind === 'date')
        ? { kind: 'date' }
        : { kind: 'timestamp', precision, zoned: types.some(isZoned) };
    case 'time':
      return { kind: 'time', precision };
    default:
      return WIDEST[family];
  }
}

function commonNumber(types: readonly LogicalType[]): LogicalType {
  if (types.every((type) => type.kind === 'integer' && !(type.unsigned && type.bits === 64))) {
    return BIGINT;
  }
  let [whole, scale] = [0, 0];
  for (const digits of types.map(digitsOf)) {
    whole = Math.max(whole, digits?.whole ?? Number.POSITIVE_INFINITY);
    scale = Math.max(scale, digits?.scale ?? 0);
  }
  return whole + scale <= MAX_DECIMAL_DIGITS ? { kind: 'decimal', precision: whole + scale, scale } : WIDEST.number;
}
