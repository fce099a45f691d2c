import type { Move } from '../../../store/cursors';
import { endsOf } from '../../copy-task';
import type { CopyDesign } from '../../design-copy';
import type { PlannedReads } from '../../protocol/load-plan';
import type { Runtime } from '../../runtime';
import { cursorFor, knownTarget, onCursor, type SyncSubject, termsOf } from '../subject';
import { type CaptureState, designCapture, typesOf } from './capture';
import { changeLogOf } from './stream';

/** An ordinary load, which begins once the source keeps the table's changes. */
export async function designFirstCopy(
  runtime: Runtime,
  subject: SyncSubject,
  signal: AbortSignal,
): Promise<CopyDesign> {
  const { copy, table, cursor } = subject;
  const { design, followed, isMirror } = await designCapture(runtime, subject, signal);
  const dataSource = (await endsOf(runtime, copy.task)).from.dataSource.name;
  await (await changeLogOf(runtime, { dataSource, name: 'penstock' })).check(table, followed.key, signal);
  const { formerTarget, position = null } = (await cursorFor(runtime, subject)) ?? {};
  // Rows may have been deleted since the cursor was reset.
  const replaces = copy.task.writer.parameter.writeMode === 'overwrite' || formerTarget === design.identity;
  const load = isMirror ? { mirror: 'copy' as const, ...(replaces && { mode: 'overwrite' as const }) } : {};
  const copying = onCursor(design, subject, { kind: 'firstCopy', followed }, load);
  return {
    ...copying,
    plan: { ...copying.plan, pipe: isMirror ? design.plan.pipe : undefined },
    async planReads(more): Promise<PlannedReads> {
      if (position !== null) {
        const splits = [{ label: `the changes since ${position}`, detail: null }];
        return { splits, shared: null, stable: true, splitBy: 'transactions', isIdle: true };
      }
      if (!more?.key) {
        return design.planReads(more);
      }
      const stream = await runtime.store.streams.ensure({ id: cursor.streamId ?? '', task: cursor.task, dataSource });
      const currentAt = Date.now();
      const { text, detail } = await (await changeLogOf(runtime, stream)).begin(table, signal);
      const state: CaptureState = {
        table,
        detail,
        target: knownTarget(design),
        types: typesOf(followed),
        terms: termsOf(copy.task, design),
      };
      return { ...(await design.planReads(more)), move: { position: text, state, currentAt } satisfies Move };
    },
  };
}
