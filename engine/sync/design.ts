import { Failure } from '../../definitions/failure';
import type { CursorSummary } from '../../store/cursors';
import type { CopyDesign } from '../design-copy';
import type { Runtime } from '../runtime';
import { designFirstCopy } from './changes/first-copy';
import { designByPosition } from './position';
import type { SyncSubject } from './subject';
import { designByColumn } from './watermark/design';

const DESIGNS = { column: designByColumn, position: designByPosition, changes: designFirstCopy };

/** The next load of a table that has a cursor. For change capture that is its first copy. */
export async function designSync(runtime: Runtime, subject: SyncSubject, signal: AbortSignal): Promise<CopyDesign> {
  const { id, kind, task, target } = subject.cursor;
  const design = await DESIGNS[kind](runtime, subject, signal);
  const all = await runtime.store.cursors.list({ target });
  const isNew = !all.some((cursor) => cursor.id === id && cursor.position !== null);
  const others = all.filter((cursor) => isNew && cursor.id !== id && (cursor.position !== null || cursor.claim));
  const mirror = design.plan.load.mirror && others.find((cursor) => cursor.kind === 'changes');
  if (mirror) {
    throw besides(subject, mirror, 'each would delete rows of the other. Give this one a target of its own');
  }
  const siblings = isNew
    ? (await runtime.store.cursors.list({ task })).filter(({ position }) => position !== null)
    : [];
  const { dataSources } = runtime.folder.settings();
  const former = siblings.find(({ source }) => ![...dataSources.keys()].some((name) => isOn(source, name)));
  if (former) {
    throw besides(
      subject,
      former,
      'its data source is gone. If that was only renamed, every row would be loaded again',
    );
  }
  const isSecond = siblings.some(({ source }) => source === subject.cursor.source);
  const note = 'This load has a new cursor, since a reference in the task has another value than for the earlier ones.';
  return { ...design, notes: [...design.notes, ...(isSecond ? [note] : [])] };
}

function isOn(label: string, dataSource: string): boolean {
  return (
    [`${dataSource}.`, `${dataSource}:`].some((start) => label.startsWith(start)) || label.endsWith(` on ${dataSource}`)
  );
}

function besides({ cursor }: SyncSubject, other: CursorSummary, cause: string): Failure {
  const way = `To end that one, run: penstock cursor ${other.task} --reset --table ${other.id}`;
  return new Failure(
    'permanent',
    `${cursor.target} is written by the cursor of "${other.task}" on ${other.source}, and ${cause}. ${way}`,
  );
}
