import type { SourceColumn } from '../../connectors/columns';
import type { Load, Sink } from '../../connectors/contract';
import { columnsReadBy } from '../../definitions/formula/bind';
import type { SqlSyntax } from '../../definitions/sql-syntax';
import { renderSql } from '../../definitions/sql-template';
import type { ColumnHistory } from '../../store/known-columns';
import { boundFormula } from '../nodes/condition';
import type { Output, Transform } from '../values/transform';
import { applyConversionRules } from './conversion-rules';
import { Inputs, type Supply } from './inputs';
import { besideLog, logPairOf } from './log-pairs';
import { namesOf } from './names';
import { onLossOf } from './overrides';
import { type Pair, pairColumns, type Sides } from './pairs';
import { keyColumnsOf, type SuppliedPair, targetColumnsOf } from './target-columns';

export interface MappingRequest extends Sides {
  /** Of column expressions. Without it they are formulas. */
  readonly syntax: SqlSyntax | undefined;
  readonly sourceKey: readonly string[];
  /** What can be read, and what becomes of it before the mapping. */
  readonly readable: readonly SourceColumn[];
  readonly rules: Pick<Transform, 'derived' | 'filter' | 'having'>;
  /** Columns to read even if nothing is made of them. */
  readonly alsoRead: readonly string[];
  readonly sink: Sink;
  /** Of a log of changes. They are written whatever the task lists, and every other column may be NULL. */
  readonly logColumns?: readonly SourceColumn[] | undefined;
  describeExpressions(expressions: readonly string[]): Promise<readonly SourceColumn[]>;
}

export interface Mapping extends Pick<Transform, 'inputs'> {
  readonly outputs: readonly (Output & Pick<Supply, 'column' | 'label'>)[];
  readonly load: Omit<Load, 'key'>;
  /** The source's columns that nothing reads. */
  readonly skipped: readonly string[];
  readonly notes: readonly string[];
  readonly history: ColumnHistory;
}

/** From a task and the two sides' columns to what is read, what is written, and how one becomes the other. */
export async function mapColumns(request: MappingRequest): Promise<Mapping> {
  const { task, source, target, history, logColumns } = request;
  const { pairs: matched, notes, unaccepted = [] } = pairColumns(logColumns ? besideLog(request, logColumns) : request);
  const { derived = [], filter, having } = request.rules;
  const inputs = new Inputs(request.readable, derived, source.columns);
  const logged = logColumns?.map((column) => logPairOf(column, matched, request)) ?? [];
  const pairs = await supply(
    [...applyConversionRules(matched, task, request.syntax, namesOf(derived)), ...logged],
    inputs,
    request,
  );
  const read = new Set(namesOf(inputs.columns));
  inputs.read([...(filter ? columnsReadBy(filter) : []), ...request.alsoRead]);
  inputs.readFor(having ? columnsReadBy(having) : []);
  const keyColumns = keyColumnsOf(pairs, logColumns ? [] : request.sourceKey, request);
  const columns = await targetColumnsOf(pairs, keyColumns, request.sink, request);
  const used = new Set(matched.map(({ offer: { value } }) => ('column' in value ? value.column.name : undefined)));
  return {
    inputs: inputs.columns,
    outputs: columns.map((column, index) => {
      const { from, column: given, label } = pairs[index] as SuppliedPair;
      return { target: column, from, onLoss: onLossOf(task, column.name), column: given, label };
    }),
    load: {
      mode: task.writer.parameter.writeMode,
      columns,
      creates: !target.table,
      addedColumns: target.table ? pairs.filter(({ existing }) => !existing).map(({ targetName }) => targetName) : [],
      keyColumns,
    },
    skipped: namesOf(request.readable).filter((name) => !read.has(name) && !used.has(name)),
    notes,
    history: {
      names: namesOf(source.own ?? source.columns).filter((name) => !unaccepted.includes(name)),
      created: !target.exists || (history?.created ?? false),
    },
  };
}

async function supply(pairs: readonly Pair[], inputs: Inputs, request: MappingRequest): Promise<SuppliedPair[]> {
  const { scope, columns } = request.source;
  const { syntax } = request;
  const expressions = pairs.flatMap(({ offer: { value } }) =>
    syntax && 'expression' in value ? renderSql(value.expression, scope, syntax) : [],
  );
  const described = expressions.length > 0 ? [...(await request.describeExpressions(expressions))] : [];
  const supplyOf = ({ offer: { name, value } }: Pair): Supply => {
    if ('column' in value) {
      return inputs.column(value.column);
    }
    if ('constant' in value) {
      return inputs.constant(name, value.constant);
    }
    return syntax
      ? inputs.expression(name, expressions.shift() as string, described.shift() as SourceColumn)
      : inputs.formula(name, boundFormula(value.expression, scope, namesOf(columns)), value.expression);
  };
  return pairs.map((pair) => ({ ...pair, ...supplyOf(pair) }));
}
