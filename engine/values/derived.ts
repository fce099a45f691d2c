import type { LogicalType } from '../../connectors/columns';
import { columnsReadBy } from '../../definitions/formula/bind';
import type { Formula } from '../../definitions/formula/syntax';
import { typed } from '../formula/coerce';
import { compileFormula } from '../formula/compile';
import type { Scope, Term } from '../formula/term';

/** A column that is cleansed, masked or computed. From then on its name means this value. */
export interface Derived {
  readonly name: string;
  readonly formula: Formula;
  /** That the result is converted to. */
  readonly type?: LogicalType | undefined;
  /** The rule, where it masks. */
  readonly mask?: string;
  /** Set where the task's `computedColumns` give it: how they do, as a digest. */
  readonly written?: string;
}

/** The scope after these columns, and the term of each. */
export function withDerived(before: Scope, derived: readonly Derived[]): { scope: Scope; terms: Term[] } {
  const columns = [...before.columns];
  const scope = { ...before, columns };
  const terms = derived.map(({ name, formula, type: wanted }): Term => {
    const result = compileFormula(formula, scope);
    const { sql, type, form, failure, decimal } = wanted ? typed(result, wanted, scope) : result;
    const computed = { sql: scope.define(sql), type, form, failure, decimal };
    const place = columns.findIndex((column) => column.name === name);
    columns[place < 0 ? columns.length : place] = { name, type, form, nullable: true, computed };
    return computed;
  });
  return { scope, terms };
}

/** Those of `derived` that these names depend on, and the columns that they read in the end. */
export function neededFor(
  derived: readonly Derived[],
  names: Iterable<string>,
): { derived: Derived[]; read: Set<string> } {
  const read = new Set(names);
  const needed = derived.toReversed().filter(({ name, formula }) => {
    const isNeeded = read.delete(name);
    for (const column of isNeeded ? columnsReadBy(formula) : []) {
      read.add(column);
    }
    return isNeeded;
  });
  return { derived: needed.reverse(), read };
}

/** Those of `derived` that these columns are enough for. */
export function computableFrom(derived: readonly Derived[], names: readonly string[]): Derived[] {
  const known = new Set(names);
  return derived.filter(
    ({ name, formula }) => columnsReadBy(formula).every((read) => known.has(read)) && known.add(name),
  );
}
