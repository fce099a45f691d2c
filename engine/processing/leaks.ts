import type { Load, SelectedColumn, SourceTable } from '../../connectors/contract';
import { SqlFailure } from '../../connectors/sql/failure';
import { Failure } from '../../definitions/failure';
import { columnsReadBy } from '../../definitions/formula/bind';
import type { ColumnProcessing } from '../../definitions/processing/columns';
import type { ReaderParameters } from '../../definitions/task';
import { namesOf } from '../mapping/names';
import { neededFor } from '../values/derived';
import { type Output, type Transform, WITHHELD } from '../values/transform';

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
  const isBlurred = ({ from }: Output): boolean => {
    const names =
      'formula' in from
        ? columnsReadBy(from.formula)
        : 'input' in from
          ? namesOf(transform.inputs.slice(from.input, from.input + 1))
          : [];
    const { derived, read } = neededFor(transform.derived ?? [], names);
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

/** The target's columns that get a hidden input as it is, as one does that a masked column is computed from. */
export function clearOutputsOf(transform: Transform): string[] {
  const { hidden = [], derived = [], inputs, outputs } = transform;
  const clear = hidden.filter((name) => !derived.some((each) => each.mask && each.name === name));
  const nameOf = ({ from }: Output): string | undefined =>
    'input' in from
      ? inputs[from.input]?.name
      : 'formula' in from && from.formula.kind === 'column'
        ? from.formula.name
        : undefined;
  return outputs.flatMap((output) => (clear.includes(nameOf(output) ?? '') ? output.target.name : []));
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
    throw new Failure(error.kind, error.message.replace(words, words.replace(quoted, WITHHELD)));
  };
}

/** For a `catch` around the look at masked files. In one that lacks its header, the names are the values of a row. */
export function withoutHeaderValues(
  { path }: ReaderParameters,
  { masking = [] }: ColumnProcessing,
): (error: unknown) => never {
  const known = masking.map(({ column }) => column);
  return (error) => {
    if (path === undefined || known.length === 0 || !(error instanceof Failure)) {
      throw error;
    }
    const hidden = (quoted: string, name: string): string => (known.includes(name) ? quoted : WITHHELD);
    throw new Failure(error.kind, error.message.replace(/(?<=(?:column|named) )"(.*?)"(?=[,. ])/gs, hidden));
  };
}
