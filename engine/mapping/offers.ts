import type { SourceColumn } from '../../connectors/columns';
import { parseTypeName } from '../../connectors/type-names';
import { parseColumnSource } from '../../definitions/column-source';
import { Failure } from '../../definitions/failure';
import { suggest } from '../../definitions/suggest';
import type { Task } from '../../definitions/task';
import { mappingOf, type Scalar } from '../../definitions/task-mapping';
import { renderText, type Scope } from '../../definitions/template';
import { findByName, namesOf } from './names';

export type Value =
  | { readonly column: SourceColumn }
  | { readonly constant: Scalar }
  /** In the source's language, with its placeholders still in it. */
  | { readonly expression: string };

/** Something that the source side has to give, under the name by which it is matched. */
export interface Offer {
  readonly name: string;
  readonly value: Value;
  /** The type that the task gives a constant or an expression. */
  readonly declared?: string | undefined;
}

export interface SourceSide {
  readonly label: string;
  readonly columns: readonly SourceColumn[];
  readonly scope: Scope;
  /** Where `columns` are processed or transformed: those that the source itself has. */
  readonly own?: readonly SourceColumn[];
}

/** The reader's `columns`, else all columns but the excluded ones. */
export function offersOf(task: Task, source: SourceSide): Offer[] {
  const { columns: listed = [], header } = task.reader.parameter;
  if (listed.length === 0) {
    // A column that is meant to stay behind must not slip through because its name is misspelled.
    const excluded = (mappingOf(task).excludeColumns ?? []).map((name) => columnOf(name, source));
    return source.columns
      .filter((column) => !excluded.includes(column))
      .map((column) => ({ name: column.name, value: { column } }));
  }
  let position = 0;
  return listed.map(({ name: written, value, type }): Offer => {
    const declared = type || undefined;
    const offer = value === undefined ? readOffer(written, source) : { name: written, value: { constant: value } };
    if (offer) {
      return 'column' in offer.value ? typed(offer.name, offer.value.column, declared) : { ...offer, declared };
    }
    // The columns of a file without a header are named by this list, in its order.
    const name = renderText(written, source.scope);
    return typed(name, (header === false && source.columns[position++]) || notInSource(name, source), declared);
  });
}

/** What a text in the place of a source column stands for. Nothing means a column that the source lacks. */
export function readOffer(
  written: string,
  source: SourceSide,
  { strict = false, isData = false } = {},
): Offer | undefined {
  const render = (text: string): string => (isData ? text : renderText(text, source.scope));
  const parsed = findByName(source.columns, written, strict) ? undefined : parseColumnSource(written);
  if (parsed?.kind === 'constant') {
    return { name: written, value: { constant: render(parsed.text) } };
  }
  if (parsed?.kind === 'expression') {
    if (isData) {
      throw new Failure(
        'permanent',
        'a rule that comes from a variable cannot hold an expression. Write it in the task',
      );
    }
    return { name: parsed.name, value: { expression: parsed.text } };
  }
  const column = findByName(source.columns, render(written), strict);
  return column && { name: column.name, value: { column } };
}

export function columnOf(name: string, source: Omit<SourceSide, 'scope'>): SourceColumn {
  return findByName(source.columns, name) ?? notInSource(name, source);
}

export function notInSource(name: string, { label, columns }: Omit<SourceSide, 'scope'>): never {
  throw new Failure('permanent', `column "${name}" is not in ${label}.${suggest(name, namesOf(columns))}`);
}

/** A declared type says what a file's text is. A source that has types of its own keeps them. */
function typed(name: string, column: SourceColumn, declared: string | undefined): Offer {
  if (declared === undefined || column.form !== 'loose') {
    return { name, value: { column } };
  }
  const type = parseTypeName(declared);
  if (!type) {
    throw new Failure('permanent', `column "${name}": "${declared}" is not a type that a file's column can have`);
  }
  return { name, value: { column: { ...column, type, native: undefined } } };
}
