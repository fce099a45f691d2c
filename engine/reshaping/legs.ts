import { sum } from '../../connectors/bulk/sum';
import type { PlanRequest, ReadPlan } from '../../connectors/contract';
import { LIMITS } from '../../definitions/limits';
import type { Leg, StoredSplit } from '../../store/splits';
import { keyOfTable } from '../protocol/load-plan';
import type { OpenTable, TableReading } from '../reading/table';
import { keepsRight } from './join';
import type { Reshaping } from './steps';

/** Each split joins its own rows with all of a table up to this size. A larger one is joined once, with all rows. */
export const MOST_SHARED_BYTES = 128 * 1024 * 1024;
export const PHASES = { shared: 0, flowing: 1, combining: 2 };
/** The size of a query is known only once it is read. */
export const TOO_LARGE_TO_SHARE = 'a joined table is too large for each split to take all of it';

/**
 * Plans the splits of all tables. Rows flow through the steps split by split up to the barrier, the first step that needs
 * all of them. There they wait in parcels, and one last split takes them on.
 */
export async function planLegs(
  tables: readonly OpenTable[],
  { tables: readings, steps }: Reshaping,
  own: ReadPlan,
  request: Omit<PlanRequest, 'columns' | 'signal'>,
): Promise<Omit<ReadPlan, 'splits'> & { splits: StoredSplit[] }> {
  const plans = [own];
  for (const [index, table] of [...tables.entries()].slice(1)) {
    // Only the task's own table is held in a snapshot, so another that would need one is read in one statement.
    const maxSplits = table.described.holdsSnapshot ? 1 : Math.floor(LIMITS.splits / (tables.length - 1) / 2);
    const key = request.key && keyOfTable(request.key, index);
    plans.push(await table.plan((readings[index] as TableReading).transform, { ...request, key, maxSplits }));
  }
  const isShared = (table: number): boolean =>
    request.startedOver !== TOO_LARGE_TO_SHARE &&
    sum(plans[table]?.splits.map(({ bytes = 0 }) => bytes) ?? []) <= MOST_SHARED_BYTES;
  const first = steps.findIndex(
    (step) => step.kind === 'wholly' || (step.kind === 'join' && (keepsRight(step) || !isShared(step.table))),
  );
  const [barrier, combines] = first < 0 ? [steps.length, false] : [first, true];
  if (!combines && plans.length === 1) {
    return { ...own, splits: [...own.splits] };
  }
  const splits = plans.flatMap(({ splits: planned, shared }, table) => {
    const place = steps.findIndex((step) => 'table' in step && step.table === table);
    const isJoinedEarly = place < barrier && steps[place]?.kind === 'join';
    const phase = isJoinedEarly ? PHASES.shared : PHASES.flowing;
    const leg: Leg = { table, barrier, phase, waits: combines || isJoinedEarly, ...(table > 0 && { shared }) };
    const prefix = table > 0 ? `${readings[table]?.label}: ` : '';
    return planned.map((split) => ({ ...split, label: prefix + split.label, leg }));
  });
  const last = { label: 'all rows', rows: 0, detail: null, leg: { barrier, phase: PHASES.combining, waits: false } };
  // A target knows only of the splits that it stages, and counts them from 0.
  const ordered = [...splits, ...(combines ? [last] : [])].toSorted(
    (one, other) => Number(one.leg.waits) - Number(other.leg.waits),
  );
  return { ...own, splits: ordered };
}
