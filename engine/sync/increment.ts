import { textsIn } from '../../definitions/references';
import { placeholdersIn } from '../../definitions/template';
import type { CopyDesign } from '../design-copy';
import { digest } from '../digest';
import { isSameTarget, type KnownTarget, knownTarget, type SyncSubject, unfitCursor } from './subject';

/** What an incremental cursor of either kind knows of where its rows went. */
export interface Written {
  readonly target: KnownTarget;
  /** The latest places that it has overwritten. */
  readonly overwritten: readonly string[];
}

export interface Increment {
  readonly mode: CopyDesign['plan']['load']['mode'];
  /** Whether the target can be left alone if there are no new rows. */
  readonly mayIdle: boolean;
  after(isIdle: boolean): Written;
}

const MOST_PLACES = 1000;

/** An overwrite replaces a partition once. What the cursor brings to it later is appended, or earlier rows would go. */
export function incrementOf(subject: SyncSubject, design: CopyDesign, before: Written | undefined): Increment {
  const { load, writer } = design.plan;
  const { overwritten = [] } = before ?? {};
  const place = digest(design.target, writer.partition);
  const replaces = load.mode === 'overwrite' && !overwritten.includes(place);
  const hasStatements = Boolean(writer.preSqls?.length || writer.postSqls?.length);
  const { continuous } = subject.copy.task.operator.parameter;
  if (before) {
    checkTarget(subject, design, before.target);
  }
  return {
    mode: load.mode === 'overwrite' && !replaces ? 'directlyInsert' : load.mode,
    mayIdle: before !== undefined && load.addedColumns.length === 0 && (continuous === true || !hasStatements),
    after: (isIdle) => ({
      target: knownTarget(design),
      overwritten: replaces && !isIdle ? [...overwritten, place].slice(-MOST_PLACES) : overwritten,
    }),
  };
}

function checkTarget(subject: SyncSubject, design: CopyDesign, known: KnownTarget): void {
  const { path, tableSchema, schemaName, tableName } = subject.copy.task.writer.parameter;
  const placeholders = [...textsIn([path, tableSchema, schemaName, tableName])].flatMap(([, text]) =>
    placeholdersIn(text),
  );
  if (placeholders.some(({ kind, name }) => kind === 'variable' && !name.startsWith('src_'))) {
    return;
  }
  const check = 'Check whether the rows that were loaded before belong there';
  if (!isSameTarget(known, design)) {
    throw unfitCursor(subject, `its rows went to ${known.label}, and the task now writes ${design.target}`, check);
  }
  // Whoever reads a folder may take its files away.
  if (!design.targetExists && path === undefined) {
    throw unfitCursor(subject, `${design.target} has been dropped`, check);
  }
}
