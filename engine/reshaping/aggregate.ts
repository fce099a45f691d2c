import { MAX_DECIMAL_DIGITS } from '../../connectors/bulk/sql';
import { digitsOf, type LogicalType, type SourceColumn } from '../../connectors/columns';
import { Failure } from '../../definitions/failure';
import type { Formula } from '../../definitions/formula/syntax';
import type { AggregateFunction } from '../../definitions/processing/transforms';
import { calculate } from '../formula/arithmetic';
import { sortKey } from '../formula/comparisons';
import { compileCondition, compileFormula, typingScope } from '../formula/compile';
import { QUOTIENT_SCALE } from '../formula/quotient';
import { BIGINT, firstFailure, type Operand, type Scope } from '../formula/term';
import { asKey, comparedType, isLongNumber } from './keys';
import { listOf, type NamedTerm, project, type Rows, type StepContext, termsOf } from './rows';
import { asSummand, sumOf, sumType } from './sums';

export interface Measure {
  readonly name: string;
  readonly function: AggregateFunction;
  readonly argument: Formula;
  /** Only these rows count. */
  readonly where?: Formula | undefined;
}

export interface Grouping {
  readonly keys: readonly { readonly name: string; readonly formula: Formula }[];
  /** Each with the type of its argument, as `typedMeasure` gives it. */
  readonly measures: readonly (Measure & { readonly type: LogicalType })[];
}

/** What is kept of each group between the two halves. An average takes a sum and a count. */
type State = Omit<Grouping['measures'][number], 'function'> & { readonly function: Exclude<AggregateFunction, 'avg'> };

export function typedMeasure(measure: Measure, columns: readonly SourceColumn[]): Grouping['measures'][number] {
  const { type } = argumentOf(measure, typingScope(columns));
  if (['min', 'max'].includes(measure.function) && ['other', 'array', 'json', 'nested'].includes(type.kind)) {
    throw new Failure(
      'permanent',
      `"${measure.name}": only the source knows the order of such values. Read them as numbers, dates or text`,
    );
  }
  return { ...measure, type };
}

/** The first half, over any part of the rows. A value that is counted once stays a key until the second. */
export function aggregatePartly({ keys, measures }: Grouping, rows: Rows, context: StepContext): Rows {
  const states = measures.flatMap(statesOf);
  const { query, columns } = project(rows, context, (scope) => ({
    values: [
      ...keys.map(({ name, formula }) => {
        const operand = compileFormula(formula, scope);
        const type = comparedType(operand.type);
        const of = type === operand.type ? scope.columns.find((column) => column.name === operand.column) : undefined;
        return { ...asKey(operand, type, scope), name, of };
      }),
      ...states.map((state) => ({ ...argumentOf(state, scope), name: state.name })),
    ],
  }));
  return grouped({ query, columns }, keys.length, states, (state, value) =>
    state.function === 'countDistinct'
      ? undefined
      : state.function === 'count'
        ? `count(${value})`
        : folded(state, value),
  );
}

/** The second half, over what the first has made of all parts. */
export function aggregateWholly({ keys, measures }: Grouping, parts: Rows, context: StepContext): Rows {
  const whole = grouped(parts, keys.length, measures.flatMap(statesOf), (state, value) => {
    if (state.function === 'countDistinct') {
      return `count(DISTINCT ${value})`;
    }
    return state.function === 'count' ? `coalesce(sum(${value}), 0)::BIGINT` : folded(state, value);
  });
  return project(whole, context, (scope) => {
    const terms = termsOf(scope);
    const results = terms.splice(keys.length);
    const finish = (measure: Grouping['measures'][number]): NamedTerm => {
      const [first, count] = results.splice(0, statesOf(measure).length) as [NamedTerm, NamedTerm?];
      return count ? averageOf(first, count, measure.type, scope) : first;
    };
    return { values: [...terms, ...measures.map(finish)] };
  });
}

function statesOf(measure: Grouping['measures'][number]): State[] {
  const { function: name } = measure;
  return (name === 'avg' ? (['sum', 'count'] as const) : [name]).map((each) => ({ ...measure, function: each }));
}

function argumentOf({ function: name, argument, where }: Measure, scope: Scope): Operand {
  const operand = compileFormula(argument, scope);
  const value =
    name === 'sum' || name === 'avg' ? asSummand(operand, scope) : asKey(operand, comparedType(operand.type), scope);
  if (!where) {
    return value;
  }
  const holds = compileCondition(where, scope);
  const failure = value.failure && scope.define(`if(${holds.sql}, ${value.failure}, NULL)`);
  return {
    ...value,
    sql: `if(${holds.sql}, ${value.sql}, NULL)`,
    failure: firstFailure([holds.failure, failure], scope),
  };
}

/** These are the same in both halves. */
function folded({ function: name, type }: State, value: string): string {
  if (name === 'sum') {
    return sumOf(value, sumType(type));
  }
  return isLongNumber(type) ? `arg_${name}(${value}, ${sortKey(value)})` : `${name}(${value})`;
}

/** A state without an aggregate is grouped by. */
function grouped(
  { query, columns }: Rows,
  keyCount: number,
  states: readonly State[],
  aggregateOf: (state: State, value: string) => string | undefined,
): Rows {
  const values = columns.map((column, index) => {
    const state = states[index - keyCount];
    const aggregate = state && aggregateOf(state, `c${index}`);
    if (!state || !aggregate) {
      return { sql: `c${index}`, column, isKey: true };
    }
    const type =
      state.function === 'sum' ? sumType(state.type) : state.function.startsWith('count') ? BIGINT : state.type;
    return { sql: aggregate, column: { name: state.name, type, form: 'typed' as const, nullable: true }, isKey: false };
  });
  const keys = values.flatMap(({ isKey }, index) => (isKey ? index + 1 : []));
  return {
    query: `SELECT ${listOf(values)} FROM (${query}) GROUP BY ${keys.join(', ') || '()'}`,
    columns: values.map(({ column }) => column),
  };
}

/** It is no larger than the values, so it fits a decimal where they leave room for its places. */
function averageOf(sum: NamedTerm, count: NamedTerm, summand: LogicalType, scope: Scope): NamedTerm {
  const quotient = calculate(
    '/',
    [
      { ...sum, position: 0 },
      { ...count, position: 0 },
    ],
    scope,
    0,
  );
  const precision = (digitsOf(summand)?.whole ?? MAX_DECIMAL_DIGITS) + 1 + QUOTIENT_SCALE;
  const fits = { precision, scale: QUOTIENT_SCALE };
  return { ...quotient, name: sum.name, ...(precision <= MAX_DECIMAL_DIGITS && { type: { kind: 'numeric', fits } }) };
}
