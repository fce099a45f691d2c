import type { SourceColumn } from '../../connectors/columns';
import { parseTypeName } from '../../connectors/type-names';
import { Failure } from '../../definitions/failure';
import { literalOf } from '../../definitions/formula/bind';
import { call, columnNamed, type Formula, FormulaError } from '../../definitions/formula/syntax';
import type { ComputedColumn } from '../../definitions/processing/columns';
import { digest } from '../digest';
import { typingScope } from '../formula/compile';
import type { Term } from '../formula/term';
import { findByName, namesOf } from '../mapping/names';
import { columnOf, type SourceSide } from '../mapping/offers';
import { boundFormula } from '../nodes/condition';
import { type Derived, withDerived } from '../values/derived';

/** A computed column, bound to the columns before it. One that has the name of another replaces it. */
export function bindComputed(column: ComputedColumn, side: SourceSide): Derived {
  const type = column.type === undefined ? undefined : parseTypeName(column.type);
  if (column.type !== undefined && !type) {
    throw new Failure('permanent', `"${column.type}" is not a type. Use one such as text, bigint or decimal(15,2)`);
  }
  const name = findByName(side.columns, column.name)?.name ?? column.name;
  return { name, type, formula: formulaOf(column, side), written: digest(column) };
}

function formulaOf(
  { formula, column = '', jsonPath, separator = '', part = 1 }: ComputedColumn,
  side: SourceSide,
): Formula {
  if (formula !== undefined) {
    return boundFormula(formula, side.scope, namesOf(side.columns));
  }
  const whole = columnNamed(columnOf(column, side).name);
  return jsonPath === undefined
    ? call('SPLIT', [whole, literalOf(separator), literalOf(part)])
    : call('JSONPATH', [whole, literalOf(jsonPath)]);
}

/** The columns once this one is among them. It throws at a mistake in the formula. */
export function columnsAfter(columns: readonly SourceColumn[], derived: Derived): SourceColumn[] {
  const { name, mask, formula } = derived;
  const [{ type, form }] = withDerived(typingScope(columns), [derived]).terms as [Term];
  const before = columns.find((column) => column.name === name);
  const keepsNulls = mask !== undefined && formula.kind === 'call' && /^MASK_(?!NULL)/.test(formula.operation);
  const nullable = !keepsNulls || before?.nullable !== false;
  const after = { name, type, form, nullable, ...(type === before?.type && { native: before.native }) };
  return before ? columns.map((column) => (column === before ? after : column)) : [...columns, after];
}

/** Says where in a task a mistake is. */
export function placing<Result>(place: string, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    if (error instanceof FormulaError) {
      throw new Failure('permanent', `${place}: ${error.message}`);
    }
    throw error instanceof Failure ? new Failure(error.kind, `${place}: ${error.message}`) : error;
  }
}
