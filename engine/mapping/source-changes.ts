import type { SourceColumn } from '../../connectors/columns';
import { Failure } from '../../definitions/failure';
import { alignmentOf, mappingOf } from '../../definitions/task-mapping';
import { findByName, namesOf, quoted, sayOf } from './names';
import type { Pair, Pairing, Sides } from './pairs';
import { unwrittenColumnsOf } from './target-columns';

/** The columns that the source has gained since the task last accepted its columns, but for the excluded ones. */
export function newColumnsOf({ task, source, target, history }: Sides): SourceColumn[] {
  if (!target.exists || !history) {
    return [];
  }
  const known = new Set(
    [...history.names, ...(mappingOf(task).excludeColumns ?? [])].map((name) => name.toLowerCase()),
  );
  const own = new Set(namesOf(source.own ?? source.columns));
  return source.columns.filter(({ name }) => own.has(name) && !known.has(name.toLowerCase()));
}

/** Decides about the new columns that nothing pairs, and about the columns that the source has lost. */
export function withSourceChanges(pairing: Pairing, sides: Sides): Pairing {
  const { task, source, target } = sides;
  const { onColumnMismatch, onNewColumn } = mappingOf(task);
  const lost = pairing.isListed ? [] : lostColumnsOf(pairing.pairs, sides);
  const unpaired = newColumnsOf(sides).filter(({ name }) => !pairing.pairs.some(({ offer }) => offer.name === name));
  const policy = onNewColumn ?? (onColumnMismatch === 'error' && !pairing.isListed ? 'error' : 'ignore');
  if (policy === 'error' && unpaired[0]) {
    throw new Failure(
      'permanent',
      `column "${unpaired[0].name}" is new in ${source.label}. Give it a column of the target, ` +
        'name it in "excludeColumns", or set "onNewColumn" to "ignore" or "add"',
    );
  }
  const [taken, skipped] = policy === 'add' ? [unpaired, []] : [[], unpaired];
  const pairs = [
    ...pairing.pairs,
    ...taken.map((column): Pair => {
      const existing = findByName(target.table?.columns ?? [], column.name);
      return { offer: { name: column.name, value: { column } }, targetName: existing?.name ?? column.name, existing };
    }),
  ];
  const added = target.table
    ? pairs.flatMap(({ existing, targetName }) => (existing ? [] : targetName))
    : namesOf(taken);
  const notes = [
    ...pairing.notes,
    ...sayOf(
      namesOf(skipped),
      (list) => `Skipped ${list}, new in the source. To copy new columns, set "onNewColumn": "add".`,
    ),
    ...sayOf(
      added,
      (list) => `Added ${list} to the target. Rows from earlier loads have no value there until they are backfilled.`,
    ),
    ...sayOf(lost, (list) => `The source no longer has ${list}.`),
  ];
  // A task's own list never names an added column, so that column is copied only for as long as it stays new.
  return { pairs, notes, unaccepted: namesOf(pairing.isListed ? unpaired : skipped) };
}

/** Stops where the target would get blanks for a lost column, unless the task accepts that. */
function lostColumnsOf(pairs: readonly Pair[], { task, source, target, history }: Sides): string[] {
  const lost = target.exists
    ? (history?.names ?? []).filter((name) => !findByName(source.own ?? source.columns, name))
    : [];
  const unwritten = unwrittenColumnsOf(pairs, target);
  const blanked = target.isFolder ? lost : lost.filter((name) => findByName(unwritten, name));
  if (blanked.length > 0 && mappingOf(task).onColumnMismatch !== 'ignore' && alignmentOf(task) !== 'intersection') {
    const way = target.isFolder ? 'To accept that,' : 'Drop or rename it there too, or';
    throw new Failure(
      'permanent',
      `${quoted(blanked)} is no longer in ${source.label}, so it would be left blank in ${target.label}. ` +
        `${way} set "onColumnMismatch": "ignore"`,
    );
  }
  return lost;
}
