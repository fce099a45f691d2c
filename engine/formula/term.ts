import type { Spelling } from '../../connectors/bulk/spelling';
import { literal } from '../../connectors/bulk/sql';
import type { LogicalType, SourceColumn } from '../../connectors/columns';
import { FormulaError, UNWRITTEN } from '../../definitions/formula/syntax';
import type { Define } from '../values/layers';
import type { Value } from '../values/value';

/** A compiled formula, or a part of one. */
export interface Term extends Value {
  /** The message in the rows where it cannot be computed, and NULL in the others. Absent where it cannot fail. */
  readonly failure?: string | undefined;
}

export interface Operand extends Term {
  readonly position: number;
  /** The text of a literal, or null for the literal null. */
  readonly literal?: string | null;
  /** The name of the column, where it is one. */
  readonly column?: string;
}

/** The parser has checked the number of operands. */
export type Operands = readonly [Operand, ...Operand[]];

/** The columns stand in the query as `c0`, `c1`, …, but for those that are computed from others. */
export interface Scope {
  readonly columns: readonly (SourceColumn & { readonly computed?: Term })[];
  readonly maskingKey?: string | undefined;
  readonly spelling: Spelling;
  readonly timezone: string;
  readonly define: Define;
}

export type Compiler = (operands: Operands, scope: Scope, position: number) => Operand;

export const BOOLEAN: LogicalType = { kind: 'boolean' };
export const BIGINT: LogicalType = { kind: 'integer', bits: 64 };
export const NUMERIC: LogicalType = { kind: 'numeric' };
export const DOUBLE: LogicalType = { kind: 'float', bits: 64 };
export const DATE: LogicalType = { kind: 'date' };
export const LOCAL_TIME: LogicalType = { kind: 'timestamp', precision: 6, zoned: false };
export const INSTANT: LogicalType = { kind: 'timestamp', precision: 6, zoned: true };
export const TEXT: LogicalType = { kind: 'text' };

export function located(message: string, position: number): string {
  return position === UNWRITTEN
    ? message.replace(/^./, (first) => first.toUpperCase())
    : `At character ${position + 1} of the formula, ${message}`;
}

/** The result of an operation, which fails where an operand does. Text is loose: it may be read as anything later. */
export function resultOf(sql: string, type: LogicalType, operands: readonly Operand[], scope: Scope): Operand {
  return {
    sql: scope.define(sql),
    type,
    form: type.kind === 'text' ? 'loose' : 'typed',
    constant: operands.every((operand) => operand.constant),
    position: operands[0]?.position ?? 0,
    failure: firstFailure(
      operands.map((operand) => operand.failure),
      scope,
    ),
  };
}

export function firstFailure(failures: readonly (string | undefined)[], { define }: Scope): string | undefined {
  const possible = [...new Set(failures)].filter((failure) => failure !== undefined);
  return possible.length > 1 ? define(`coalesce(${possible.join(', ')})`) : possible[0];
}

export function failureWhen(failed: string, message: string, position: number, { define }: Scope): string {
  return define(`CASE WHEN ${failed} THEN ${literal(located(message, position))} END`);
}

/** The operand with one more way to fail, which counts where it has not failed already. */
export function failingWhen(
  operand: Operand,
  failed: string,
  message: string,
  position: number,
  scope: Scope,
): Operand {
  return { ...operand, failure: firstFailure([operand.failure, failureWhen(failed, message, position, scope)], scope) };
}

export function allPresent(operands: readonly Operand[]): string {
  return operands.map(({ sql }) => `${sql} IS NOT NULL`).join(' AND ');
}

/** Whether a result is NULL although none of its operands is. */
export function isLost(result: Operand, operands: readonly Operand[]): string {
  return `${result.sql} IS NULL AND ${allPresent(operands)}`;
}

/**
 * A value that cannot be what the formula needs. Over rows that is refused at once. In a pipeline's condition it
 * counts only where the answer depends on it, so that `{{x}} != "" AND {{x}} > 5` holds no mistake.
 */
export function mistake(message: string, position: number, type: LogicalType, scope: Scope): Operand {
  if (scope.columns.length > 0) {
    throw new FormulaError(message, position);
  }
  const failure = failureWhen('true', message, position, scope);
  return { sql: 'NULL::VARCHAR', type, form: 'text', constant: true, position, literal: null, failure };
}
