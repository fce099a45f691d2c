import { isDeepStrictEqual } from 'node:util';
import { duckdbType } from '../../connectors/bulk/sql';
import { isNumber, type LogicalType, type SourceColumn, VACANT } from '../../connectors/columns';
import { commonType, typed } from '../formula/coerce';
import { shortest } from '../formula/digits';
import { familyOf } from '../formula/literals';
import { DOUBLE, type Operand, type Scope, TEXT } from '../formula/term';

/** The type that holds the values of all these without a change. */
export function unitedType(all: readonly LogicalType[]): LogicalType {
  const types = all.filter((type) => type !== VACANT);
  const [first = TEXT] = types;
  if (types.every((type) => isDeepStrictEqual(type, first))) {
    return first;
  }
  if (types.every(({ kind }) => kind === 'float')) {
    return DOUBLE;
  }
  const family = familyOf(first);
  const isOneFamily = types.every((type) => familyOf(type) === family);
  return isOneFamily
    ? commonType(
        types.map((type) => ({ type })),
        family,
      )
    : TEXT;
}

/** The type in which values of these are compared. Text is read as the other type, and so is a boolean beside a number. */
export function comparedType(...types: readonly LogicalType[]): LogicalType {
  const telling = types.filter(({ kind }) => kind !== 'text' && !(kind === 'boolean' && types.some(isNumber)));
  const type = unitedType(telling.length > 0 ? telling : types);
  // Two spellings of an instant must be one, and text must keep its fractions of a second.
  const isRespelled = type.kind === 'timestamp' && (type.keepsOffset || telling.length < types.length);
  return isRespelled ? commonType([{ type }], 'date') : type;
}

/** As `comparedType`. But a file's type is only a guess, so beside real text its fields count as they are written. */
export function comparedTypeOf(...columns: readonly SourceColumn[]): LogicalType {
  const isGuessed = columns.every(({ type, form }) => form === 'loose' || type.kind === 'text');
  return isGuessed && columns.some(({ type }) => type.kind === 'text')
    ? TEXT
    : comparedType(...columns.map(({ type }) => type));
}

/** The operand in a form in which equal values are identical. */
export function asKey(operand: Operand, type: LogicalType, scope: Scope): Operand {
  const isPadded = (each: LogicalType): boolean => each.kind === 'text' && each.padded === true;
  const value = typed(operand, type, scope);
  if (isPadded(operand.type) && type.kind === 'text' && !isPadded(type)) {
    return { ...value, sql: scope.define(`rtrim(${value.sql}, ' ')`) };
  }
  return isLongNumber(type) ? { ...value, sql: scope.define(shortest(value.sql)) } : value;
}

/** Whether it is a number that stays text in DuckDB. */
export function isLongNumber(type: LogicalType): boolean {
  return isNumber(type) && duckdbType(type) === 'VARCHAR';
}
