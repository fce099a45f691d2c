import type { CopyDesign } from '../design-copy';
import { digest } from '../digest';
import { hasDailyTarget } from './names';
import { isSameTarget, type KnownTarget, knownTarget, type SyncSubject, termsOf, unfitCursor } from './subject';

/** What an incremental cursor of either kind knows of where its rows went. */
export interface Written {
  /** Absent once a person has set the cursor. */
  readonly target?: KnownTarget | undefined;
  /** As `termsOf` gave them. */
  readonly terms?: string | undefined;
  /** The latest places that it has overwritten. */
  readonly overwritten: readonly string[];
}

export interface Increment {
  readonly mode: CopyDesign['plan']['load']['mode'];
  /** Whether the target can be left alone if there are no new rows. */
  readonly mayIdle: boolean;
  readonly notes: readonly string[];
  after(isIdle: boolean): Written;
}

const MOST_PLACES = 2000;
const EDITED =
  "The task's condition or mapping has changed, and earlier rows are not read again. To load them, reset the cursor.";

/** An overwrite replaces a partition once. What the cursor brings to it later is appended, or earlier rows would go. */
export function incrementOf(subject: SyncSubject, design: CopyDesign, before: Written | undefined): Increment {
  const { load, writer } = design.plan;
  const { overwritten = [] } = before ?? {};
  const replaces = load.mode === 'overwrite' && !hasOverwritten(before, design);
  const terms = (design.mapping.outputs.length === 0 && before?.terms) || termsOf(subject.copy.task, design);
  const hasStatements = Boolean(writer.preSqls?.length || writer.postSqls?.length);
  const { continuous } = subject.copy.task.operator.parameter;
  if (before?.target && !hasDailyTarget(subject.copy)) {
    checkTarget(subject, design, before.target);
  }
  return {
    mode: load.mode === 'overwrite' && !replaces ? 'directlyInsert' : load.mode,
    notes: (before?.terms ?? terms) === terms ? [] : [EDITED],
    mayIdle: before?.target !== undefined && load.addedColumns.length === 0 && (continuous === true || !hasStatements),
    after: (isIdle) => ({
      terms,
      target: knownTarget(design),
      overwritten: replaces && !isIdle ? [...overwritten, ...placesOf(design)].slice(-MOST_PLACES) : overwritten,
    }),
  };
}

export function hasOverwritten(written: Written | undefined, design: CopyDesign): boolean {
  return placesOf(design).some((place) => written?.overwritten.includes(place));
}

/** Under both names of the target, either of which may change. */
function placesOf({ target, identity, plan }: CopyDesign): string[] {
  return [target, identity].map((name) => digest(name, plan.writer.partition));
}

function checkTarget(subject: SyncSubject, design: CopyDesign, known: KnownTarget): void {
  const check = 'Check whether the rows that were loaded before belong there';
  if (!isSameTarget(known, design)) {
    throw unfitCursor(subject, `its rows went to ${known.label}, and the task now writes ${design.target}`, check);
  }
  // Whoever reads a folder may take its files away.
  if (!design.targetExists && design.plan.writer.path === undefined) {
    throw unfitCursor(subject, `${design.target} has been dropped`, check);
  }
}
