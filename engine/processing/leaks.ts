import type { Load, SelectedColumn, SourceTable } from '../../connectors/contract';
import { Failure } from '../../definitions/failure';
import type { ReaderParameters } from '../../definitions/task';
import { namesOf } from '../mapping/names';
import { neededFor } from '../values/derived';
import { namesBehind, type Output, type Transform } from '../values/transform';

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

/** An upsert would take rows that look alike once they are masked for one. `blurred` are the inputs that are so already. */
export function refuseMaskedKey(
  { mode, keyColumns }: Omit<Load, 'key'>,
  transform: Transform,
  blurred: readonly string[],
): void {
  const isBlurred = (output: Output): boolean => {
    const { derived, read } = neededFor(transform.derived ?? [], namesBehind(transform, output));
    return derived.some(({ mask = 'hash' }) => mask !== 'hash') || blurred.some((name) => read.has(name));
  };
  const found =
    mode === 'upsert' &&
    transform.outputs.find((output) => keyColumns.includes(output.target.name) && isBlurred(output));
  if (found) {
    throw new Failure(
      'permanent',
      `"${found.target.name}" is in the key, and a mask gives different rows one value of it. Mask it by hash`,
    );
  }
}

function word(name: string): string {
  return String.raw`(?<!\w)${RegExp.escape(name)}(?!\w)`;
}
