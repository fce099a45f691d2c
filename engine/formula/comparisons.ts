import { matches } from '../../connectors/bulk/spelling';
import { literal } from '../../connectors/bulk/sql';
import type { Comparison } from '../../definitions/formula/syntax';
import { inline } from '../values/layers';
import { asText, commonFamily, commonType, inFamily, typed } from './coerce';
import { shortest } from './digits';
import { type Family, familyOf } from './literals';
import { BOOLEAN, failingWhen, type Operand, resultOf, type Scope } from './term';

export function compare(comparison: Comparison, operands: readonly Operand[], scope: Scope): Operand {
  const both = comparable(
    operands,
    commonFamily(operands),
    ['=', '!='].includes(comparison) ? shortest : sortKey,
    scope,
  );
  const [left, right] = both as [Operand, Operand];
  const bothNull = `(${left.sql} IS NULL AND ${right.sql} IS NULL)`;
  const withNull = comparison === '=' ? bothNull : comparison === '!=' ? `NOT ${bothNull}` : 'false';
  return resultOf(unlessGivenNull(both, withNull, `${left.sql} ${comparison} ${right.sql}`), BOOLEAN, both, scope);
}

export function isAmong(operands: readonly Operand[], scope: Scope): Operand {
  const isText = (operand: Operand): boolean => operand.literal !== null && familyOf(operand.type) === 'text';
  const amongTexts = operands.slice(0, 1).every(isText) && operands.slice(1).some(isText);
  const all = comparable(operands, amongTexts ? 'text' : commonFamily(operands), shortest, scope);
  const [subject, ...choices] = all as [Operand, ...Operand[]];
  const values = choices.filter((choice) => choice.literal !== null).map((choice) => choice.sql);
  const found = values.length > 0 ? `${subject.sql} IN (${values.join(', ')})` : 'false';
  const sql =
    values.length < choices.length ? `${subject.sql} IS NULL OR ${found}` : unlessGivenNull([subject], 'false', found);
  return resultOf(sql, BOOLEAN, all, scope);
}

export function isLike(operands: readonly Operand[], scope: Scope): Operand {
  const both = operands.map((operand) => asText(operand, scope));
  const [text, pattern] = both as [Operand, Operand];
  const isBroken = `NOT ${matches(pattern.sql, String.raw`(?s)(?:[^\\]|\\.)*`)}`;
  const like = `CASE WHEN NOT (${isBroken}) THEN ${text.sql} LIKE ${pattern.sql} ESCAPE ${literal('\\')} END`;
  const result = resultOf(unlessGivenNull(both, 'false', like), BOOLEAN, both, scope);
  return failingWhen(result, isBroken, 'the pattern ends in a backslash. Double it.', pattern.position, scope);
}

/** A null that the formula or a reference gives is a value like any other. A column's NULL is unknown, as in SQL. */
function unlessGivenNull(operands: readonly Operand[], withNull: string, otherwise: string): string {
  const given = operands.filter((operand) => operand.constant && typeof operand.literal !== 'string');
  const isNull = given.map(({ sql }) => `${sql} IS NULL`).join(' OR ');
  return given.length === 0 ? otherwise : `if(${isNull}, ${withNull}, ${otherwise})`;
}

/** The operands in one DuckDB type that compares them rightly. A number too long for any becomes its `key`. */
function comparable(
  operands: readonly Operand[],
  family: Family,
  key: (number: string) => string,
  scope: Scope,
): Operand[] {
  const related = operands.map((operand) => inFamily(operand, family, scope));
  const common = commonType(related, family);
  const type = common.kind === 'timestamp' ? { ...common, precision: 6 } : common;
  const converted = related.map((operand) => typed(operand, type, scope));
  if (type.kind !== 'numeric') {
    return converted;
  }
  return converted.map((operand) => {
    const define = operand.literal === undefined ? scope.define : inline;
    return { ...operand, sql: define(key(operand.sql)) };
  });
}

/** Text that sorts as the number does, however many digits it has. NaN is the greatest, as in PostgreSQL. */
export function sortKey(number: string): string {
  const whole = `ltrim(split_part(${number}, '.', 1), '-0')`;
  const size = `lpad(strlen(${whole})::VARCHAR, 9, '0') || ${whole} || rtrim(split_part(${number}, '.', 2), '0')`;
  return `CASE
    WHEN ${number} = '-Infinity' THEN '0'
    WHEN ${number} = 'Infinity' THEN '3'
    WHEN ${number} = 'NaN' THEN '4'
    WHEN starts_with(${number}, '-') AND trim(${number}, '-0.') <> ''
      THEN '1' || translate(${size}, '0123456789', '9876543210') || '~'
    ELSE '2' || ${size}
  END`;
}
