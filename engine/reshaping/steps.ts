import type { SourceColumn } from '../../connectors/columns';
import { columnsReadBy } from '../../definitions/formula/bind';
import type { Formula } from '../../definitions/formula/syntax';
import { compileCondition } from '../formula/compile';
import type { TableReading } from '../reading/table';
import { type Derived, withDerived } from '../values/derived';
import { aggregatePartly, aggregateWholly, type Grouping } from './aggregate';
import { type Join, join } from './join';
import { type SplitRows, splitRows, type Unpivot, unpivot } from './multiply';
import { project, type Rows, type StepContext, TYPING, termsOf } from './rows';
import { type Union, united } from './union';

/** A transform, or a half of one, bound to its columns. It survives JSON, and knows columns by name. */
export type Step =
  | { readonly kind: 'compute'; readonly derived: readonly Derived[] }
  | { readonly kind: 'filter'; readonly formula: Formula }
  | ({ readonly kind: 'partly' | 'wholly' } & Grouping)
  | SplitRows
  | Unpivot
  | Join
  | Union;

/** What stands between the tables that a load reads and the rows that it maps. */
export interface Reshaping {
  /** The first is the task's own. */
  readonly tables: readonly [TableReading, ...TableReading[]];
  readonly steps: readonly Step[];
}

/** Without `other`, a union passes only its own side on. */
export function compileStep(step: Step, rows: Rows, other: Rows | undefined, context: StepContext): Rows {
  switch (step.kind) {
    case 'compute':
      return project(rows, context, (scope) => ({ values: termsOf(withDerived(scope, step.derived).scope) }));
    case 'filter':
      return project(rows, context, (scope) => ({
        values: termsOf(scope),
        where: compileCondition(step.formula, scope),
      }));
    case 'partly':
      return aggregatePartly(step, rows, context);
    case 'wholly':
      return aggregateWholly(step, rows, context);
    case 'splitRows':
      return splitRows(step, rows, context);
    case 'unpivot':
      return unpivot(step, rows, context);
    case 'join':
      return join(step, rows, other as Rows, context);
    case 'union': {
      const own = united(step, rows, 'name', context);
      return other ? { ...own, query: `${own.query} UNION ALL ${united(step, other, 'other', context).query}` } : own;
    }
  }
}

/** The columns that some steps leave. `tables` has those of each table. */
export function columnsAfterSteps(
  steps: readonly Step[],
  columns: readonly SourceColumn[],
  tables: readonly Pick<Rows, 'columns'>[],
): readonly SourceColumn[] {
  return steps.reduce((before, step) => {
    const other = 'table' in step ? { query: '', columns: tables[step.table]?.columns ?? [] } : undefined;
    return compileStep(step, { query: '', columns: before }, other, TYPING).columns;
  }, columns);
}

/** Of the rows that reach it. */
export function namesReadBy(step: Step): string[] {
  switch (step.kind) {
    case 'compute':
      return step.derived.flatMap(({ formula }) => columnsReadBy(formula));
    case 'filter':
      return columnsReadBy(step.formula);
    case 'partly':
    case 'wholly':
      return [
        ...step.keys.map(({ formula }) => formula),
        ...step.measures.flatMap(({ argument, where }) => [argument, where ?? argument]),
      ].flatMap(columnsReadBy);
    case 'splitRows':
      return [step.column];
    case 'unpivot':
      return [...step.columns];
    case 'join':
      return step.on.map(({ left }) => left.name);
    case 'union':
      // Rows need at least one column.
      return step.columns.slice(0, 1).map(({ name }) => name);
  }
}
