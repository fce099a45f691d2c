import type { OpenWriter, Source } from '../../../connectors/contract';
import { Failure } from '../../../definitions/failure';
import type { Incremental } from '../../../definitions/task';
import { type CopyDesign, designCopy } from '../../design-copy';
import { namesOf } from '../../mapping/names';
import { withoutClearValues } from '../../processing/withhold';
import { firstTransformOf, type PlannedReads, type Ties } from '../../protocol/load-plan';
import type { Runtime } from '../../runtime';
import { incrementOf } from '../increment';
import { cursorFor, onCursor, type SyncSubject } from '../subject';
import { checkColumn, checkTable, cursorColumn, lookbackOf, startOf, type Watermark } from './fit';
import { tiesOf, versionOf } from './keys';
import { advance, type Reach } from './reach';
import { planStretch } from './windows';

/** For the transactions that are open when a load begins. */
const WAIT_MILLIS = 3000;
const MOST_NAMED = 3;

/** An incremental load by the values of a column. */
export async function designByColumn(runtime: Runtime, subject: SyncSubject, signal: AbortSignal): Promise<CopyDesign> {
  const { copy, table, isShard } = subject;
  const cursor = await cursorFor<Watermark>(runtime, subject);
  const stored = cursor?.state;
  const design = await designCopy(runtime, copy, [table], signal, { isShard });
  const incremental = incrementalOf(design);
  const column = cursorColumn(incremental.column ?? '', design.side);
  if (stored) {
    checkColumn(subject, stored, column);
  }
  const [start, lookback] = [startOf(incremental, column, copy.timezone), lookbackOf(incremental, column)];
  const before: Reach = stored ?? { floor: start === undefined ? undefined : { value: start, inclusive: true } };
  const increment = incrementOf(subject, design, stored?.written);
  const ties = tiesOf(subject, design, column, stored);
  const guarded = withoutClearValues(firstTransformOf(design.plan));
  const load = { mode: increment.mode, version: versionOf(design, column) };
  return {
    ...onCursor(design, subject, { kind: 'increment', ties }, load),
    async planReads(more): Promise<PlannedReads> {
      const [source, now] = [await design.planner(), Date.now()];
      const { lineage, reach, awaited, blockers } = await (source as Required<Source>)
        .gauge(column, signal, async (gauge) => {
          const highest = await gauge.highest({ from: before.floor && { ...before.floor, inclusive: true } });
          const lineage = await (stored ? checkTable(subject, stored, column.type, gauge, highest) : gauge.lineage());
          const terms = {
            type: column.type,
            zone: copy.timezone,
            lookback,
            nextValue: lineage.nextValue,
            signal,
            waitMillis: more?.key ? WAIT_MILLIS : 0,
            blind,
          };
          return { lineage, ...(await advance(gauge, stored ?? before, highest, terms)) };
        })
        .catch(guarded);
      const nulls = column.nullable && incremental.nulls !== 'skip';
      const reads = await planStretch(
        design,
        { column, before, after: reach, nulls, isKeyless: ties.by !== 'key' },
        more,
      );
      const isIdle =
        increment.mayIdle &&
        (reads.isEmpty ||
          (reach.top === before.top &&
            (await hasOnlySeen(runtime, subject, source, ties, reads, signal).catch(guarded))));
      const state: Watermark = {
        ...{ column: column.name, type: column.type, top: reach.top, floor: reach.floor, awaited, lineage },
        ...{ written: increment.after(isIdle), identity: { by: ties.by, names: namesOf(ties.identity) } },
      };
      const currentAt = blockers.length === 0 ? now : undefined;
      return {
        ...reads,
        isIdle,
        notes: [...increment.notes, ...blockedNotes(blockers)],
        move: { position: reach.top ?? null, state, currentAt },
      };
    },
  };

  function blind(reason: string): Failure {
    const way = 'Or set "lookback" to more than any transaction that writes the table lasts';
    return new Failure(
      'permanent',
      `${design.source}: a late commit could be missed. ${reason.replace(/\.$/, '')}. ${way}`,
    );
  }
}

/** With its references filled in. */
export function incrementalOf({ plan: { origin } }: CopyDesign): Incremental {
  return (origin.kind === 'connector' && origin.reader.incremental) || {};
}

/** Spares the target a load in which every row would be left out. */
async function hasOnlySeen(
  runtime: Runtime,
  { cursor }: SyncSubject,
  source: Source,
  ties: Ties,
  { splits: [split, other], shared }: PlannedReads,
  signal: AbortSignal,
): Promise<boolean> {
  if (!split?.hasTies || other) {
    return false;
  }
  const { readUnseen } = await import('./ties');
  const request = { key: cursor.id, attempt: 1, index: 0, columns: [], snapshot: undefined, pace: () => undefined };
  const { rows } = await runtime.withSpool(signal, (spool) =>
    readUnseen(runtime, source, { ...ties, cursorId: cursor.id }, { ...request, split, shared, signal }, spool),
  );
  return rows === 0;
}

function blockedNotes(blockers: readonly OpenWriter[]): string[] {
  const names = blockers.slice(0, MOST_NAMED).map(({ who }) => who);
  const more = blockers.length > MOST_NAMED ? ` and ${blockers.length - MOST_NAMED} more` : '';
  const note = `The newest rows wait for a later run: an open transaction could still commit below them (${names.join('; ')}${more}).`;
  return blockers.length === 0 ? [] : [note];
}
