import type { StoredSplit } from '../../store/splits';
import { type RowSource, type StoredLoad, sourceOf } from '../protocol/load-plan';
import type { Runtime } from '../runtime';
import { readAsLog } from './changes/log-columns';

/** The source of one split, with what its cursor takes away or adds. */
export async function syncedSource(
  runtime: Runtime,
  { key, plan }: StoredLoad,
  split: StoredSplit,
): Promise<RowSource> {
  const source = await sourceOf(runtime, plan);
  const { cursorId = '', ties, kind } = plan.sync ?? {};
  if (ties && split.hasTies) {
    const { readUnseen, storeMarks } = await import('./watermark/ties');
    return {
      async read(request, spool) {
        const scan = await readUnseen(runtime, source, { ...ties, cursorId }, request, spool);
        await storeMarks(runtime, cursorId, request, spool);
        return scan;
      },
    };
  }
  if (kind === 'firstCopy' && !plan.load.mirror) {
    const move = await runtime.store.cursors.plannedMove(cursorId, key);
    return { read: (request, spool) => readAsLog(source, move?.position ?? '', request, spool) };
  }
  return source;
}
