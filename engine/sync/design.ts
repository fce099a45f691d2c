import type { CopyDesign } from '../design-copy';
import type { Runtime } from '../runtime';
import { designFirstCopy } from './changes/first-copy';
import { designByPosition } from './position';
import type { SyncSubject } from './subject';
import { designByColumn } from './watermark/design';

const DESIGNS = { column: designByColumn, position: designByPosition, changes: designFirstCopy };

/** The next load of a table that has a cursor. For change capture that is its first copy. */
export function designSync(runtime: Runtime, subject: SyncSubject, signal: AbortSignal): Promise<CopyDesign> {
  return DESIGNS[subject.cursor.kind](runtime, subject, signal);
}
