import { tableViolations } from '../check-task';
import type { Visible } from '../references';
import type { KeyPath } from '../source-file';
import type { Workspace } from '../workspace';
import { comparisonOf, type Reconciliation } from './reconciliation';

type Violation = [KeyPath, string];

const FOREIGN_KEYS = { totals: ['key', 'columns'], rows: ['by', 'timeColumn', 'sums'] } as const;

export function reconciliationViolations(given: Reconciliation, workspace: Workspace, visible?: Visible): Violation[] {
  const comparison = comparisonOf(given);
  const lacksTime = comparison === 'totals' && given.by && !given.timeColumn;
  return [
    ...(['source', 'target'] as const).flatMap((side) =>
      tableViolations(given[side], workspace, visible).map(([path, message]): Violation => [[side, ...path], message]),
    ),
    ...FOREIGN_KEYS[comparison]
      .filter((key) => given[key] !== undefined)
      .map((key): Violation => [[key], `"${key}" does not go with a comparison of ${comparison}`]),
    ...(lacksTime ? [[['by'], '"by" needs a "timeColumn": a date or a timestamp'] satisfies Violation] : []),
  ];
}
