import { isDeepStrictEqual } from 'node:util';
import type { SourceColumn } from '../../../connectors/columns';
import type { Load, OpenWriter, Source } from '../../../connectors/contract';
import { Failure } from '../../../definitions/failure';
import type { Incremental } from '../../../definitions/task';
import { type CopyDesign, designCopy } from '../../design-copy';
import { findByName, namesOf } from '../../mapping/names';
import type { PlannedReads, SyncPlan } from '../../protocol/load-plan';
import type { Runtime } from '../../runtime';
import { incrementOf } from '../increment';
import { cursorFor, onCursor, type SyncSubject, unfitCursor } from '../subject';
import { checkColumn, checkTable, cursorColumn, lookbackOf, startOf, type Watermark } from './fit';
import { advance, type Reach } from './reach';
import { familyOf } from './values';
import { planStretch } from './windows';

type Ties = NonNullable<SyncPlan['ties']>;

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
  const load = { mode: increment.mode, version: versionOf(design, column) };
  return {
    ...onCursor(design, subject, { kind: 'increment', ties }, load),
    async planReads(more): Promise<PlannedReads> {
      const [source, now] = [await design.planner(), Date.now()];
      const { lineage, reach, awaited, blockers } = await (source as Required<Source>).gauge(
        column,
        signal,
        async (gauge) => {
          const highest = await gauge.highest({ from: before.floor && { ...before.floor, inclusive: true } });
          const lineage = await (stored ? checkTable(subject, stored, gauge, highest) : gauge.lineage());
          const terms = {
            type: column.type,
            zone: copy.timezone,
            lookback,
            signal,
            waitMillis: more?.key ? WAIT_MILLIS : 0,
            blind,
          };
          return { lineage, ...(await advance(gauge, stored ?? before, highest, terms)) };
        },
      );
      const nulls = column.nullable && incremental.nulls !== 'skip';
      const reads = await planStretch(design, { column, before, after: reach, nulls, isKeyless: ties.isKeyless }, more);
      const isIdle =
        increment.mayIdle &&
        (reads.isEmpty ||
          (reach.top === before.top && (await hasOnlySeen(runtime, subject, source, ties, reads, signal))));
      const state: Watermark = {
        ...{ column: column.name, type: column.type, top: reach.top, floor: reach.floor, awaited, lineage },
        ...{ written: increment.after(isIdle), identity: namesOf(ties.identity) },
      };
      const currentAt = blockers.length === 0 ? now : undefined;
      return {
        ...reads,
        isIdle,
        notes: blockedNotes(blockers),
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

/** Of an upsert that writes the cursor's column. Where it has the source's own key, the source's row is the newest. */
export function versionOf({ mapping, plan, sourceKey }: CopyDesign, column: SourceColumn): Load['version'] {
  const sourceNameOf = (output: (typeof mapping.outputs)[number]): string | undefined =>
    'input' in output.from ? mapping.inputs[output.from.input]?.name : undefined;
  const { target } = mapping.outputs.find((output) => sourceNameOf(output) === column.name) ?? {};
  const { mode, keyColumns } = plan.load;
  const key = mapping.outputs.filter((output) => keyColumns.includes(output.target.name)).map(sourceNameOf);
  const isOrdered =
    target && familyOf(target.type) && target.type.kind !== 'binary' && !keyColumns.includes(target.name);
  const keepsNewer = !isDeepStrictEqual(new Set(key), new Set(sourceKey));
  return mode === 'upsert' && isOrdered ? { column: target.name, keepsNewer } : undefined;
}

/** An upsert takes a row again when anything in it changes. An append must never, so its columns stay as they were. */
function tiesOf(subject: SyncSubject, design: CopyDesign, column: SourceColumn, stored: Watermark | undefined): Ties {
  const { side, sourceKey, plan } = design;
  const isKeyless = sourceKey.length === 0;
  const isUpsert = plan.load.mode === 'upsert';
  const read = namesOf(plan.transform.inputs.filter(({ expression }) => expression === undefined));
  const usual = [...new Set([...sourceKey, column.name, ...(isUpsert || isKeyless ? read : [])])];
  const identity = (isUpsert ? usual : (stored?.identity ?? usual)).map((name) => {
    const found = findByName(side.columns, name);
    if (!found) {
      const cause = `rows with equal values were told apart by "${name}", which the source no longer has`;
      throw unfitCursor(subject, cause, 'Check that the target has every row up to the cursor');
    }
    return found;
  });
  return { column, identity, isKeyless };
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
