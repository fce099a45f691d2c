import { Failure } from '../../definitions/failure';
import { literalOf } from '../../definitions/formula/bind';
import { call, columnNamed, type Formula } from '../../definitions/formula/syntax';
import type { TransformDefinition, TransformOf } from '../../definitions/processing/transforms';
import { suggest } from '../../definitions/suggest';
import { findByName, namesOf } from '../mapping/names';
import { columnOf, type SourceSide } from '../mapping/offers';
import { boundFormula } from '../nodes/condition';
import { bindComputed, columnsAfter } from '../processing/computed';
import { type Measure, typedMeasure } from './aggregate';
import type { Join } from './join';
import { unitedType } from './keys';
import type { Step } from './steps';
import { unitedColumn } from './union';

/** The table of a join or a union, with its place among those of the load. */
export interface OtherSide extends SourceSide {
  readonly table: number;
}

/** The steps of one transform, over the columns that reach it. */
export function bindTransform(transform: TransformDefinition, side: SourceSide, other: OtherSide): Step[] {
  const named = (name: string): string => columnOf(name, side).name;
  const bound = (formula: string): Formula => boundFormula(formula, side.scope, namesOf(side.columns));
  const argumentOf = (column: string | undefined): Formula => (column ? columnNamed(named(column)) : literalOf(1));
  switch (transform.type) {
    case 'filter':
      return [{ kind: 'filter', formula: bound(transform.formula) }];
    case 'compute': {
      let { columns } = side;
      const derived = transform.columns.map((column) => {
        const next = bindComputed(column, { ...side, columns });
        columns = columnsAfter(columns, next);
        return next;
      });
      return [{ kind: 'compute', derived }];
    }
    case 'splitRows': {
      const { separator, positionColumn } = transform;
      const column = named(transform.column);
      return [{ kind: 'splitRows', column, separator, into: transform.into ?? column, positionColumn }];
    }
    case 'unpivot': {
      const { columns, nameColumn, valueColumn, keepNulls = false } = transform;
      const type = unitedType(columns.map((name) => columnOf(name, side).type));
      return [{ kind: 'unpivot', type, columns: [...new Set(columns.map(named))], nameColumn, valueColumn, keepNulls }];
    }
    case 'aggregate': {
      const measures = transform.aggregates.map(({ column, formula, ...measure }) => ({
        ...measure,
        argument: formula ? bound(formula) : argumentOf(column),
      }));
      return groupingSteps(transform.groupBy, measures, side);
    }
    case 'pivot': {
      const column = columnNamed(named(transform.column));
      const measures = transform.values.map((entry) => {
        const { value, as } = typeof entry === 'object' && entry !== null ? entry : { value: entry, as: String(entry) };
        const where = value === null ? call('ISNULL', [column]) : call('=', [column, literalOf(String(value))]);
        return { name: as, function: transform.function, argument: argumentOf(transform.valueColumn), where };
      });
      return groupingSteps(transform.groupBy, measures, side);
    }
    case 'join':
      return [bindJoin(transform, side, other)];
    case 'union':
      return bindUnion(transform, side, other);
  }
}

function groupingSteps(groupBy: readonly string[], measures: readonly Measure[], side: SourceSide): Step[] {
  const grouping = {
    keys: groupBy.map((written) => columnOf(written, side).name).map((name) => ({ name, formula: columnNamed(name) })),
    measures: measures.map((measure) => typedMeasure(measure, side.columns)),
  };
  return [
    { kind: 'partly', ...grouping },
    { kind: 'wholly', ...grouping },
  ];
}

export function keyPairsOf({ on }: TransformOf<'join'>): Record<'left' | 'right', string>[] {
  return on.map((pair) => (typeof pair === 'string' ? { left: pair, right: pair } : pair));
}

function bindJoin(transform: TransformOf<'join'>, side: SourceSide, other: OtherSide): Join {
  const { kind: how, prefix = '' } = transform;
  const on = keyPairsOf(transform).map((pair) => {
    const [left, right] = [columnOf(pair.left, side), columnOf(pair.right, other)];
    return { left, right, united: unitedType([left.type, right.type]) };
  });
  const listed =
    transform.columns ?? namesOf(other.columns.filter((column) => !on.some(({ right }) => right === column)));
  const added = listed.map((entry) => {
    const { name } = columnOf(typeof entry === 'string' ? entry : entry.name, other);
    return { name, as: typeof entry === 'string' ? prefix + name : entry.as };
  });
  return { kind: 'join', table: other.table, how, on, added };
}

function bindUnion({ distinct, fillMissing }: TransformOf<'union'>, side: SourceSide, other: OtherSide): Step[] {
  const columns = side.columns.map((column) => {
    const partner = findByName(other.columns, column.name);
    if (!partner && !fillMissing) {
      const way =
        suggest(column.name, namesOf(other.columns)) || ' Give it a computed column, or set "fillMissing": true';
      throw new Failure('permanent', `column "${column.name}" is not in ${other.label}.${way}`);
    }
    return unitedColumn(column, partner);
  });
  const grouping = distinct ? groupingSteps(namesOf(columns), [], { ...side, columns }) : [];
  return [{ kind: 'union', table: other.table, columns }, ...grouping];
}
