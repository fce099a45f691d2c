import { Failure } from './failure';
import { isJsonObject, type Json } from './json';
import type { Problem } from './problems';
import type { KeyPath, SourceFile } from './source-file';
import { suggest } from './suggest';
import { SOURCE_VARIABLES } from './task-texts';
import { type Placeholder, placeholdersIn } from './template';
import { isTimeVariable, TIME_VARIABLE_NAMES } from './time-variables';

/** What references may name at one place in a pipeline. */
export interface Visible {
  readonly parameters: readonly string[];
  readonly variables: readonly string[];
  /** The variables that are set by a node which runs side by side with this place, with that node's name. */
  readonly contested?: ReadonlyMap<string, string>;
  /** The `for_each` nodes around it. */
  readonly loops: readonly string[];
  /** The output fields of the nodes that have finished by then. */
  readonly outputs: ReadonlyMap<string, readonly string[]>;
}

export interface TextProblem {
  readonly message: string;
  readonly offset: number;
}

const FORMS = ['pipeline.parameters.NAME', 'variables.NAME', 'item', 'items.LOOP', 'activities.NAME.output.FIELD'];
const UNCLOSED = /\{\{\s*(?:pipeline|variables|items?|activities)\b/g;

/** Why a reference leads nowhere. Without `visible` only its form is checked, as for a task that no node runs yet. */
export function referenceProblem(reference: string, visible: Visible | undefined): string | undefined {
  const [root, first, second, third] = reference.split('.');
  const unknown = (what: string, name: string, known: readonly string[] | undefined): string | undefined =>
    known && !known.includes(name)
      ? `{{${reference}}}: there is no ${what} "${name}".${suggest(name, known)}`
      : undefined;
  if (root === 'pipeline' && first === 'parameters' && second) {
    return unknown('parameter', second, visible?.parameters);
  }
  if (root === 'variables' && first) {
    return contestedProblem(first, visible) ?? unknown('variable', first, visible?.variables);
  }
  if (root === 'item') {
    return visible?.loops.length === 0 ? `{{${reference}}} is used outside a for_each` : undefined;
  }
  if (root === 'items' && first) {
    return unknown('enclosing for_each', first, visible?.loops);
  }
  const isOutcome = (second === 'status' || second === 'error') && third === undefined;
  if (root === 'activities' && first && (isOutcome || (second === 'output' && third))) {
    return visible && !visible.outputs.has(first)
      ? `{{${reference}}}: no node "${first}" is sure to have finished by then. Name it under dependsOn`
      : third && unknown('output', third, visible?.outputs.get(first));
  }
  return `{{${reference}}} is not a reference. Write one of ${FORMS.map((form) => `{{${form}}}`).join(', ')}`;
}

export function contestedProblem(variable: string, visible: Visible | undefined): string | undefined {
  const setter = visible?.contested?.get(variable);
  return (
    setter &&
    `the variable "${variable}" is set by "${setter}", which may run at the same time. Order them with dependsOn`
  );
}

export function variableProblem(name: string, others: readonly string[]): string | undefined {
  return isTimeVariable(name) || others.includes(name)
    ? undefined
    : `\${${name}} is not a variable here.${suggest(name, [...others, ...TIME_VARIABLE_NAMES])}`;
}

/** `variables` are the `${…}` names that are known here beside the time variables. */
export function templateProblems(
  text: string,
  visible: Visible | undefined,
  variables: readonly string[] = [],
): TextProblem[] {
  const placeholders = placeholdersIn(text);
  const starts = new Set(placeholders.map(({ start }) => start));
  const unclosed = [...text.matchAll(UNCLOSED)]
    .filter((match) => !starts.has(match.index))
    .map((match) => ({
      message: `the reference at "${match[0]}" is not names joined by dots up to }}`,
      offset: match.index,
    }));
  const unknown = placeholders.flatMap(({ kind, name, start }) => {
    const message = kind === 'reference' ? referenceProblem(name, visible) : variableProblem(name, variables);
    return message === undefined ? [] : { message, offset: start };
  });
  return [...unclosed, ...unknown];
}

/** The problems of every text in a value of a file. */
export function valueProblems(source: SourceFile, value: unknown, path: KeyPath, visible: Visible): Problem[] {
  return [...textsIn(value, path)].flatMap(([at, text]) =>
    templateProblems(text, visible, SOURCE_VARIABLES).map(({ message, offset }) => source.problem(at, message, offset)),
  );
}

/** Follows a reference through `{ pipeline: { parameters }, variables, item, items, activities }`. */
export function followReference(reference: string, values: Json): Json {
  const parts = reference.split('.');
  return parts.reduce<Json>((value, part, depth) => {
    if (typeof value === 'object' && value !== null && Object.hasOwn(value, part)) {
      return (value as Readonly<Record<string, Json>>)[part] ?? null;
    }
    const hint = isJsonObject(value) ? suggest(part, Object.keys(value)) : '';
    throw new Failure(
      'permanent',
      `{{${reference}}}: ${parts.slice(0, depth).join('.')} has no field "${part}".${hint}`,
    );
  }, values);
}

/** Every text in a value, with the keys that lead to it. */
export function* textsIn(
  value: unknown,
  path: readonly PropertyKey[] = [],
): Generator<[readonly PropertyKey[], string]> {
  if (typeof value === 'string') {
    yield [path, value];
  } else if (typeof value === 'object' && value !== null) {
    for (const [key, inner] of Object.entries(value)) {
      yield* textsIn(inner, [...path, Array.isArray(value) ? Number(key) : key]);
    }
  }
}

export function placeholdersWithin(value: unknown): Placeholder[] {
  return [...textsIn(value)].flatMap(([, text]) => placeholdersIn(text));
}
