import { Failure } from './failure';
import { isJsonObject, type Json } from './json';
import type { Variable } from './time-variables';

/** A `{{reference}}` or a `${variable}` in a text. */
export interface Placeholder {
  readonly kind: 'reference' | 'variable';
  readonly name: string;
  readonly start: number;
  readonly end: number;
}

/** What placeholders stand for at one place in one run. */
export interface Scope {
  /** Throws where the reference leads nowhere. */
  reference(name: string): Json;
  /** Gives nothing for a variable that is filled in later, which then stays as it is written. */
  variable(name: string): Variable | undefined;
}

/** Narrow enough to pass over JSON and PostgreSQL's array literals, such as `{{1,2},{3,4}}`. */
const PLACEHOLDER = /\{\{\s*([\p{L}_][\p{L}\p{N}_.-]*)\s*\}\}|\$\{([\p{L}_][\p{L}\p{N}_. +-]*)\}/gu;

export function placeholdersIn(text: string): Placeholder[] {
  return [...text.matchAll(PLACEHOLDER)].map((match) => ({
    kind: match[1] === undefined ? 'variable' : 'reference',
    name: (match[1] ?? match[2] ?? '').trim(),
    start: match.index,
    end: match.index + match[0].length,
  }));
}

/** Replaces each placeholder once, so that a value which looks like a placeholder stays data. */
export function replacePlaceholders(text: string, replace: (placeholder: Placeholder) => string | undefined): string {
  let result = '';
  let position = 0;
  for (const placeholder of placeholdersIn(text)) {
    const written = text.slice(placeholder.start, placeholder.end);
    result += text.slice(position, placeholder.start) + (replace(placeholder) ?? written);
    position = placeholder.end;
  }
  return result + text.slice(position);
}

export function renderText(text: string, scope: Scope): string {
  return replacePlaceholders(text, ({ kind, name }) =>
    kind === 'variable' ? scope.variable(name)?.text : textOf(scope.reference(name), name),
  );
}

export function textOf(value: Json, name: string): string {
  if (value === null) {
    throw new Failure('permanent', `{{${name}}} has no value, and it is used as text`);
  }
  return typeof value === 'object' ? JSON.stringify(value) : String(value);
}

/** The name of the reference that is the whole of `text`, if it is one. */
export function wholeReference(text: string): string | undefined {
  const trimmed = text.trim();
  const [first] = placeholdersIn(trimmed);
  return first?.kind === 'reference' && first.start === 0 && first.end === trimmed.length ? first.name : undefined;
}

/** Fills in every text of a value. A text that is one reference becomes its value, be it a list or a number. */
export function renderValue(value: Json, scope: Scope): Json {
  if (typeof value === 'string') {
    const name = wholeReference(value);
    return name === undefined ? renderText(value, scope) : scope.reference(name);
  }
  if (isJsonObject(value)) {
    return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, renderValue(inner, scope)]));
  }
  return Array.isArray(value) ? value.map((inner: Json) => renderValue(inner, scope)) : value;
}

export function withVariables(scope: Scope, texts: Readonly<Record<string, string>>): Scope {
  const variables = new Map(Object.entries(texts));
  return {
    reference: (name) => scope.reference(name),
    variable: (name) => {
      const text = variables.get(name);
      return text === undefined ? scope.variable(name) : { type: 'text', text };
    },
  };
}
