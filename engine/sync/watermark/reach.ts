import { setTimeout as sleep } from 'node:timers/promises';
import { DateTime } from 'luxon';
import type { LogicalType } from '../../../connectors/columns';
import type { Bound, Gauge, OpenWriter } from '../../../connectors/contract';
import { compareValues, earliestAt, higher, isTime, lessBy, valueAt } from './values';

/** How far a cursor has come. */
export interface Reach {
  /** No row above it is loaded. */
  readonly top?: string | undefined;
  /** All rows below it are loaded, and no more can come there. Those from here to the top are told apart by key. */
  readonly floor?: Bound | undefined;
}

/** A reach that is safe once some transactions have ended. */
export interface Awaited {
  readonly reach: Reach;
  readonly writers: readonly string[];
}

export interface Terms {
  readonly type: LogicalType;
  /** Of a time that has none. */
  readonly zone: string;
  /** In milliseconds or in ids. Absent where the task gives none. */
  readonly lookback: number | undefined;
  readonly nextValue: string | undefined;
  readonly waitMillis: number;
  readonly signal: AbortSignal;
  /** The failure for a server that cannot show its open transactions. */
  blind(reason: string): Error;
}

export interface Progress {
  readonly reach: Reach;
  readonly awaited?: Awaited | undefined;
  readonly blockers: readonly OpenWriter[];
}

const POLL_MILLIS = 100;

/**
 * How far the next load may go, given the highest value at or above the floor. A transaction that is open now can commit
 * below that value later, so the load waits for it, or else stops short.
 */
export async function advance(
  gauge: Gauge,
  from: Reach & { readonly awaited?: Awaited | undefined },
  highest: string | undefined,
  terms: Terms,
): Promise<Progress> {
  const before = { top: from.top, floor: from.floor };
  const wanted = await reachOf(gauge, before, highest, terms);
  if (wanted.top === before.top && wanted.floor === before.floor) {
    return { reach: before, blockers: [] };
  }
  const writersBelow = async ({ top = '' }: Reach, among?: readonly string[]): Promise<OpenWriter[]> => {
    const open = await gauge.openWriters({ from: before.floor, to: { value: top, inclusive: true } });
    if ('blind' in open) {
      return terms.lookback === undefined ? Promise.reject(terms.blind(open.blind)) : [];
    }
    const isAmong = ({ id, formerly = [], isRenamed }: OpenWriter): boolean =>
      !among || isRenamed || [id, ...formerly].some((each) => among.includes(each));
    return open.filter((writer) => isAmong(writer) && mayWriteUpTo(writer, top, terms.type));
  };
  let blockers = await writersBelow(wanted);
  for (const until = Date.now() + terms.waitMillis; blockers.length > 0 && Date.now() < until;) {
    await sleep(POLL_MILLIS, undefined, { signal: terms.signal });
    blockers = await writersBelow(wanted, idsOf(blockers));
  }
  if (blockers.length === 0) {
    return { reach: wanted, blockers };
  }
  // Where long transactions overlap without end, each run still gets as far as the one before it wanted to.
  const { awaited } = from;
  const stillOpen = awaited ? await writersBelow(awaited.reach, awaited.writers) : [];
  const cleared = awaited && stillOpen.length === 0 ? awaited.reach : before;
  return {
    reach: await reachOf(gauge, cleared, await highestBefore(gauge, cleared, blockers, terms.type), terms),
    awaited:
      awaited && stillOpen.length > 0
        ? { reach: awaited.reach, writers: idsOf(stillOpen) }
        : { reach: wanted, writers: idsOf(blockers) },
    blockers,
  };
}

async function reachOf(gauge: Gauge, before: Reach, highest: string | undefined, terms: Terms): Promise<Reach> {
  const { type, zone, lookback = 0 } = terms;
  if (highest === undefined) {
    return before;
  }
  const top = before.top !== undefined && compareValues(before.top, highest) >= 0 ? before.top : highest;
  // One row from the future, or with an id that the generator has yet to give, must not take the floor with it.
  const ahead = isTime(type) ? valueAt(DateTime.now().setZone(zone).plus(2000), type) : terms.nextValue;
  const credible =
    ahead !== undefined && compareValues(highest, ahead) >= 0
      ? await gauge.highest({ from: before.floor, to: { value: ahead, inclusive: false } })
      : highest;
  const canTie = isTime(type) || !gauge.isUnique || lookback > 0;
  const floor = credible === undefined ? undefined : { value: lessBy(credible, lookback, type), inclusive: canTie };
  return { top, floor: higher(floor, before.floor) };
}

function mayWriteUpTo({ since }: OpenWriter, top: string, type: LogicalType): boolean {
  return since === undefined || !isTime(type) || compareValues(earliestAt(since, type), top) <= 0;
}

/** A transaction that has not written yet holds back only the times since it began. */
function highestBefore(
  gauge: Gauge,
  { floor }: Reach,
  blockers: readonly OpenWriter[],
  type: LogicalType,
): Promise<string | undefined> | undefined {
  const since = Math.min(...blockers.map((writer) => writer.since ?? Number.NEGATIVE_INFINITY));
  return isTime(type) && Number.isFinite(since)
    ? gauge.highest({ from: floor, to: { value: earliestAt(since, type), inclusive: false } })
    : undefined;
}

function idsOf(writers: readonly OpenWriter[]): string[] {
  return writers.map(({ id }) => id);
}
