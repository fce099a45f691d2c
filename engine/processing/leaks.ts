import type { SelectedColumn, SourceTable } from '../../connectors/contract';
import { SqlFailure } from '../../connectors/sql/failure';
import { Failure } from '../../definitions/failure';
import type { ReaderParameters } from '../../definitions/task';
import type { Mapping } from '../mapping/map-columns';
import { namesOf } from '../mapping/names';
import type { Transform } from '../values/transform';

/** How a table is read. */
export interface Reading {
  readonly reader: ReaderParameters;
  readonly tables: readonly SourceTable[];
  readonly inputs: readonly SelectedColumn[];
  readonly partitionColumns: readonly string[];
}

const NO_COLUMN_FOLLOWS = /(?!["`\]]?\s*\.\s*[^*\s])/.source;

/** Stops what would carry a hidden column's clear values past its mask, or into the metadata store. */
export function refuseLeaks(hidden: readonly string[], { reader, tables, inputs, partitionColumns }: Reading): void {
  const among = (...names: (string | undefined)[]): string | undefined =>
    hidden.find((column) => names.some((name) => name?.toLowerCase() === column.toLowerCase()));
  const expressions = inputs.flatMap(({ expression }) => expression ?? []);
  // A table's own name, or the alias of a query, stands for its whole row.
  const rowNames = [...namesOf(tables), 'query'].map((name) => word(name) + NO_COLUMN_FOLLOWS);
  const revealing = (column: string): boolean =>
    expressions.some((expression) => new RegExp([word(column), ...rowNames].join('|'), 'i').test(expression));
  const leaks = [
    [among(reader.incremental?.column), 'is the cursor, whose value is stored. Take another column'],
    [among(...[reader.splitKey].flat()), 'is the "splitKey", whose bounds are stored. Take another column'],
    [
      among(...partitionColumns),
      'is a partition, whose folders are stored by name. Leave it out with "excludeColumns"',
    ],
    [hidden.find(revealing), 'could be revealed by an expression that the source computes. Use "computedColumns"'],
  ];
  const [column, cause] = leaks.find(([found]) => found !== undefined) ?? [];
  if (column !== undefined) {
    throw new Failure('permanent', `"${column}" is masked, and ${cause}`);
  }
}

/** An upsert would take rows that look alike once they are masked for one. */
export function refuseMaskedKey({ load, outputs }: Mapping, masks: ReadonlyMap<string, string>): void {
  const keyed = load.mode === 'upsert' ? outputs.filter(({ target }) => load.keyColumns.includes(target.name)) : [];
  const blurred = keyed.find(({ column }) => (masks.get(column.name) ?? 'hash') !== 'hash');
  if (blurred) {
    throw new Failure(
      'permanent',
      `"${blurred.target.name}" is in the key, and its mask gives different rows one value. Mask it by hash`,
    );
  }
}

function word(name: string): string {
  return String.raw`(?<!\w)${RegExp.escape(name)}(?!\w)`;
}

/** For a `catch` around any query of a masked table: a server's message about a value quotes it. */
export function withoutClearValues({ hidden }: Pick<Transform, 'hidden'>): (error: unknown) => never {
  return (error) => {
    const isAboutNoValue = error instanceof SqlFailure && error.category === undefined;
    if (!hidden || !(error instanceof Failure) || error.kind === 'startOver' || isAboutNoValue) {
      throw error;
    }
    const [words, quoted] =
      error instanceof SqlFailure ? [error.reason, /["'].*["']/s] : [error.message, /(?<!\w)'.*'/s];
    throw new Failure(error.kind, error.message.replace(words, words.replace(quoted, '***')));
  };
}
