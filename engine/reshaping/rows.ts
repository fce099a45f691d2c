import type { SourceColumn } from '../../connectors/columns';
import { columnNamed } from '../../definitions/formula/syntax';
import { compileFormula } from '../formula/compile';
import { firstFailure, type Operand, type Scope, type Term } from '../formula/term';
import { Layers } from '../values/layers';

/** A SELECT that gives its columns as `c0`, `c1`, …, each in its `form`. */
export interface Rows {
  readonly query: string;
  readonly columns: readonly SourceColumn[];
}

export interface StepContext extends Pick<Scope, 'spelling' | 'timezone'> {
  /** SQL that is false, and makes a row of these columns dirty for the reason that `message` gives. */
  reject(message: string, columns: readonly SourceColumn[]): string;
}

export interface NamedTerm extends Term {
  readonly name: string;
  /** The column that it still is. */
  readonly of?: SourceColumn | undefined;
}

/** For finding types and mistakes. */
export const TYPING: StepContext = { spelling: {}, timezone: 'UTC', reject: () => 'false' };

export function operandOf(name: string, scope: Scope): Operand {
  return compileFormula(columnNamed(name), scope);
}

/** Every column of a scope, as it is. */
export function termsOf({ columns }: Scope): NamedTerm[] {
  return columns.map(({ computed, ...column }, index) => ({
    ...{ name: column.name, type: column.type, form: column.form, sql: `c${index}`, of: column },
    ...computed,
  }));
}

/** Computes values from each row that meets `where`. A row on which one fails is dirty. */
export function project(
  rows: Rows,
  context: StepContext,
  build: (scope: Scope) => { readonly values: readonly NamedTerm[]; readonly where?: Term },
): Rows {
  const layers = new Layers();
  const scope = { ...context, columns: rows.columns, define: layers.define };
  const { values, where } = build(scope);
  const failure = firstFailure([where?.failure, ...values.map((value) => value.failure)], scope);
  const isClean = failure ? `if(${failure} IS NULL, true, ${context.reject(failure, rows.columns)})` : 'true';
  const judged = `SELECT ${listOf(values)}, if(${isClean}, ${where?.sql ?? 'true'}, false) AS wanted FROM (${layers.over(rows.query)})`;
  return { query: `SELECT * EXCLUDE (wanted) FROM (${judged}) WHERE wanted`, columns: values.map(columnOfTerm) };
}

export function listOf(values: readonly Pick<Term, 'sql'>[]): string {
  return values.map(({ sql }, index) => `${sql} AS c${index}`).join(', ');
}

export function columnOfTerm({ name, type, form, of }: NamedTerm): SourceColumn {
  return { name, type, form, nullable: of?.nullable ?? true, native: of?.native };
}
