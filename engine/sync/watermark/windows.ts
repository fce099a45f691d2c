import { sum } from '../../../connectors/bulk/sum';
import type { SourceColumn } from '../../../connectors/columns';
import type { Interval, PlanRequest, ReadPlan } from '../../../connectors/contract';
import { LIMITS } from '../../../definitions/limits';
import type { StoredSplit } from '../../../store/splits';
import type { CopyDesign } from '../../design-copy';
import type { PlannedReads } from '../../protocol/load-plan';
import type { Reach } from './reach';
import { higher, holdsAny, opposite } from './values';

export interface Stretch {
  readonly column: SourceColumn;
  readonly before: Reach;
  readonly after: Reach;
  readonly nulls: boolean;
  readonly isKeyless: boolean;
}

/** So few rows are not worth a split of their own beside the ties. */
const FEW_ROWS = 20_000;
/** Each of them reads all marks. */
const MOST_TIED_SPLITS = 32;

/**
 * Plans the reading of all from the old floor to the new top. Rows at its two ends, and those without a value, may be
 * read by two loads, and are told apart. What lies between is read as any table is.
 */
export async function planStretch(
  design: CopyDesign,
  { column, before, after, nulls, isKeyless }: Stretch,
  more: Partial<PlanRequest> = {},
): Promise<PlannedReads> {
  const plan = (intervals: readonly Interval[], withNulls: boolean, maxSplits: number): Promise<ReadPlan> =>
    design.planReads({
      ...more,
      maxSplits,
      window: { column, intervals: intervals.filter(holdsAny), nulls: withNulls },
    });
  const tied = ({ splits }: ReadPlan): StoredSplit[] => splits.map((split) => ({ ...split, hasTies: true }));
  const upTo = (from: Interval['from'], top: string | undefined): Interval[] =>
    top === undefined ? [] : [{ from, to: { value: top, inclusive: true } }].filter(holdsAny);
  const ends = [...upTo(before.floor, before.top), ...upTo(after.floor, after.top)];
  if (ends.length === 0 && !nulls) {
    return plan(upTo(before.floor, after.top), false, LIMITS.splits);
  }
  const tiedSplits = isKeyless ? 1 : MOST_TIED_SPLITS;
  const aboveTop = before.top === undefined ? undefined : { value: before.top, inclusive: false };
  const between = after.floor ? [{ from: higher(aboveTop, before.floor), to: opposite(after.floor) }] : [];
  const middle = between.some(holdsAny) ? await plan(between, false, LIMITS.splits - tiedSplits) : undefined;
  const rows = sum(middle?.splits.map((split) => split.rows ?? Number.POSITIVE_INFINITY) ?? []);
  if (!middle || (rows <= FEW_ROWS && middle.splits.length === 1)) {
    const whole = await plan(upTo(before.floor, after.top), nulls, tiedSplits);
    return { ...whole, splits: tied(whole) };
  }
  const edges = await plan(ends, nulls, tiedSplits);
  return { ...middle, splits: [...middle.splits, ...tied(edges)], stable: middle.stable && edges.stable };
}
