import type { SourceColumn } from '../connectors/columns';
import type { PlanRequest, ReadPlan } from '../connectors/contract';
import { call, type Formula } from '../definitions/formula/syntax';
import { keepsRows } from '../definitions/processing/table';
import type { Task } from '../definitions/task';
import { compileCondition, typingScope } from './formula/compile';
import { namesOf } from './mapping/names';
import type { SourceSide } from './mapping/offers';
import { boundFormula } from './nodes/condition';
import { placing } from './processing/computed';
import type { OpenTable, RowRules } from './reading/table';
import { designReshaping } from './reshaping/design';
import { planLegs } from './reshaping/legs';
import type { Reshaping } from './reshaping/steps';
import type { Runtime } from './runtime';
import type { Transform } from './values/transform';

type Planning = Omit<PlanRequest, 'columns' | 'signal'>;

/** The rows that a task's mapping gets: those of its table, or what its transforms make of them. */
export interface MappedRows {
  readonly side: SourceSide;
  /** What the load's `Transform` can read. */
  readonly readable: readonly SourceColumn[];
  readonly rules: RowRules;
  /** What still tells the rows apart. */
  readonly key: readonly string[];
  /** Those of `readable` that a mask has left unable to tell rows apart. */
  readonly blurred: readonly string[];
  readonly notes: readonly string[];
  reshapingFor(transform: Transform): Reshaping | undefined;
  plan(transform: Transform, request: Planning): Promise<ReadPlan>;
}

export async function designRows(
  runtime: Runtime,
  task: Task,
  table: OpenTable,
  signal: AbortSignal,
): Promise<MappedRows> {
  const { side: own, processed, described } = table;
  const transforms = own.columns.length > 0 ? (task.operator.parameter.transforms ?? []) : [];
  const isChanged = (name: string): boolean =>
    processed.derived.some(
      (each) => each.name === name && (each.mask ? each.mask !== 'hash' : each.written !== undefined),
    );
  const ownKey = described.primaryKey.some(isChanged) ? [] : described.primaryKey;
  if (transforms.length === 0 || keepsRows(task)) {
    const side = { ...own, columns: processed.columns, own: own.columns };
    const conditions = transforms.flatMap((each, index) =>
      each.type === 'filter' ? conditionOf(each.formula, side, index) : [],
    );
    return {
      ...{ side, readable: own.columns, key: ownKey, blurred: [], notes: [] },
      rules: { ...table.rules, ...(conditions.length > 0 && { having: call('AND', conditions, 0) }) },
      reshapingFor: () => undefined,
      plan: table.plan,
    };
  }
  const design = await designReshaping(runtime, table, transforms, signal);
  const { columns, key, masks, notes, tables } = design;
  const { spelling, timezone } = table.rules;
  const reshapingFor = ({ inputs }: Transform): Reshaping => design.reshapingFor(namesOf(inputs));
  return {
    ...{ readable: columns, notes, reshapingFor },
    blurred: [...masks].flatMap(([name, rule]) =>
      rule === 'hash' || (key.includes(name) && key !== described.primaryKey) ? [] : name,
    ),
    side: { ...own, label: `what the transforms make of ${own.label}`, columns, own: own.columns },
    rules: { replaceCharacters: [], spelling, timezone },
    // A group's key may be NULL, so only an upsert takes it for one.
    key: key === described.primaryKey ? ownKey : task.writer.parameter.writeMode === 'upsert' ? key : [],
    async plan(transform, request) {
      const reshaping = reshapingFor(transform);
      return planLegs(tables, reshaping, await table.plan(reshaping.tables[0].transform, request), request);
    },
  };
}

function conditionOf(formula: string, { scope, columns }: SourceSide, index: number): Formula {
  return placing(`transform ${index + 1} (filter)`, () => {
    const condition = boundFormula(formula, scope, namesOf(columns));
    compileCondition(condition, typingScope(columns));
    return condition;
  });
}
