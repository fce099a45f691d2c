import type { SourceColumn } from '../../connectors/columns';
import { Failure } from '../../definitions/failure';
import { findByName } from './names';
import type { Pair, Sides } from './pairs';

/** The two sides of a log of changes, as the task's own mapping sees them. */
export function besideLog(sides: Sides, logColumns: readonly SourceColumn[]): Sides {
  const { source, target } = sides;
  const table = target.table && {
    ...target.table,
    columns: target.table.columns.filter(({ name }) => !findByName(logColumns, name)),
  };
  const columns = source.columns.map((column) => ({ ...column, nullable: true }));
  return { ...sides, source: { ...source, columns }, target: { ...target, table } };
}

export function logPairOf(column: SourceColumn, others: readonly Pair[], { source, target }: Sides): Pair {
  const { name } = column;
  if (others.some(({ offer, targetName }) => [offer.name, targetName].some((each) => each.toLowerCase() === name))) {
    throw new Failure(
      'permanent',
      `the log of changes needs the name "${name}" for a column of its own. Leave that of ${source.label} out`,
    );
  }
  const existing = target.table && findByName(target.table.columns, name);
  return { offer: { name, value: { column } }, targetName: existing?.name ?? name, existing };
}
