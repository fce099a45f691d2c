import type { Capabilities } from '../capabilities';
import { messageOf } from '../failure';
import { parseJsonPath } from '../formula/json-path';
import type { KeyPath } from '../source-file';
import { suggest } from '../suggest';
import { type SyncMode, syncModeOf, takesMirror } from '../sync';
import type { Task } from '../task';
import { placeholdersIn } from '../template';
import type { QualityCheck } from './checks';
import type { ColumnProcessing, ComputedColumn } from './columns';
import { BUILT_IN_MASKS, type Rules } from './rules';
import type { TransformDefinition } from './transforms';

type Violation = [KeyPath, string];

/** The paths start below `operator.parameter`. */
export function* processingViolations(task: Task, rules: Rules, writer: Capabilities): Generator<Violation> {
  const { transforms = [], checks = [], continuous } = task.operator.parameter;
  const mode = syncModeOf(task);
  yield* columnViolations(task.operator.parameter, rules);
  for (const [index, transform] of transforms.entries()) {
    const refusal = mode !== 'full' && whyNotOnCursor(transform, mode, task, writer);
    if (refusal) {
      yield [['transforms', index], `"${transform.type}" cannot be right in ${SYNC_TASKS[mode]}: ${refusal}`];
    }
    for (const [path, message] of transformViolations(transform)) {
      yield [['transforms', index, ...path], message];
    }
  }
  for (const [index, check] of checks.entries()) {
    const message = checkProblem(check, mode, continuous === true);
    if (message) {
      yield [['checks', index], message];
    }
  }
}

const SYNC_TASKS = { incremental: 'an incremental task', cdc: 'change capture' };
const IN_FULL = 'Sync the table as it is, and transform the copy in a full task';

function whyNotOnCursor(
  { type }: TransformDefinition,
  mode: SyncMode,
  task: Task,
  writer: Capabilities,
): string | undefined {
  if (type === 'aggregate' || type === 'pivot') {
    return `it needs all rows, and each load has only the new ones. ${IN_FULL}`;
  }
  if (type === 'join' || type === 'union') {
    return `the cursor does not follow the other table. ${IN_FULL}`;
  }
  if (type === 'filter') {
    const isLog = mode === 'cdc' && !takesMirror(writer);
    return isLog ? 'a log has every change, and a deleted row has no values to test' : undefined;
  }
  if (type === 'compute') {
    const isWhole = mode === 'cdc' || task.writer.parameter.writeMode === 'upsert';
    return isWhole ? 'its rows are no longer known by their key. Use "computedColumns"' : undefined;
  }
  return mode === 'cdc' || task.writer.parameter.writeMode === 'upsert'
    ? `a row that changes could leave some of its earlier parts in the target. ${IN_FULL}`
    : undefined;
}

function* columnViolations(
  processing: ColumnProcessing,
  { maskingRules, cleansingRules }: Rules,
): Generator<Violation> {
  const { masking = [], cleansing = [], skipCleansing = [], computedColumns = [] } = processing;
  const unknown = (path: KeyPath, kind: string, rule: string, known: readonly string[]): Violation[] =>
    known.includes(rule) || placeholdersIn(rule).length > 0 ? [] : [[path, noRule(kind, rule, known)]];
  const [masks, cleansers] = [[...BUILT_IN_MASKS, ...Object.keys(maskingRules)], Object.keys(cleansingRules)];
  yield* masking.flatMap(({ rule }, index) => unknown(['masking', index, 'rule'], 'masking', rule, masks));
  yield* cleansing.flatMap(({ rule }, index) => unknown(['cleansing', index, 'rule'], 'cleansing', rule, cleansers));
  yield* skipCleansing.flatMap((rule, index) => unknown(['skipCleansing', index], 'cleansing', rule, cleansers));
  yield* computedViolations('computedColumns', computedColumns);
}

export function noRule(kind: string, rule: string, known: readonly string[]): string {
  return `there is no ${kind} rule "${rule}".${suggest(rule, known) || ` Add it to "${kind}Rules" in penstock.yaml`}`;
}

const WAYS = ['formula', 'column,jsonPath', 'column,separator,part'];

function* computedViolations(key: string, columns: readonly ComputedColumn[]): Generator<Violation> {
  for (const [index, column] of columns.entries()) {
    const keys = ['formula', 'column', 'jsonPath', 'separator', 'part'] as const;
    if (!WAYS.includes(keys.filter((each) => column[each] !== undefined).join())) {
      const ways = '"formula"; or "column" and "jsonPath"; or "column", "separator" and "part"';
      yield [[key, index], `the column "${column.name}" needs ${ways}`];
    } else if (column.part === 0) {
      yield [[key, index, 'part'], 'parts count from 1, or from -1 at the end'];
    }
    try {
      parseJsonPath(column.jsonPath && placeholdersIn(column.jsonPath).length === 0 ? column.jsonPath : '$', 0);
    } catch (error) {
      yield [[key, index, 'jsonPath'], messageOf(error)];
    }
  }
}

function* transformViolations(transform: TransformDefinition): Generator<Violation> {
  if (transform.type === 'compute') {
    yield* computedViolations('columns', transform.columns);
  }
  if (transform.type === 'pivot' && transform.function !== 'count' && !transform.valueColumn) {
    yield [['function'], `"${transform.function}" needs a "valueColumn"`];
  }
  if (transform.type !== 'aggregate') {
    return;
  }
  if (transform.groupBy.length + transform.aggregates.length === 0) {
    yield [[], 'give it "groupBy" or "aggregates"'];
  }
  for (const [index, { column, formula, function: name }] of transform.aggregates.entries()) {
    if (column ? formula : !formula && name !== 'count') {
      yield [['aggregates', index], `"${name}" takes either "column" or "formula"`];
    }
  }
}

function checkProblem(check: QualityCheck, mode: SyncMode, isContinuous: boolean): string | undefined {
  const { type, onFailure: _onFailure, tableName: _table, ...terms } = check;
  if ((type === 'range' && Object.keys(terms).length < 2) || Object.keys(terms).length === 0) {
    return `give "${type}" a bound: ${type === 'range' ? '"min" or "max"' : '"min", "max", "maxDrop" or "maxGrowth"'}`;
  }
  return (type === 'unique' && mode === 'cdc') || (type === 'rowCount' && (mode === 'cdc' || isContinuous))
    ? `"${type}" would judge each batch of this task by itself. Check the target with a reconcile node`
    : undefined;
}
