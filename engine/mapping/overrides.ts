import { parseRules } from '../../definitions/resolve-task';
import type { Task } from '../../definitions/task';
import { type ColumnRule, columnRulesSchema, mappingOf, type OnLoss } from '../../definitions/task-mapping';
import { findByName } from './names';

export function columnRulesOf(task: Task): ColumnRule[] {
  return parseRules(mappingOf(task).columnNameMappingRules, columnRulesSchema);
}

/** What the task allows for values that do not fit a target column. */
export function onLossOf(task: Task, targetName: string): OnLoss | undefined {
  const rules = mappingOf(task).columnNameMappingRules;
  const isResolved = typeof rules !== 'string' || rules.trimStart().startsWith('[');
  const ruled = (isResolved ? columnRulesOf(task) : []).map((rule) => ({ ...rule, name: rule.targetName }));
  return findByName(task.writer.parameter.columns ?? [], targetName)?.onLoss ?? findByName(ruled, targetName)?.onLoss;
}
