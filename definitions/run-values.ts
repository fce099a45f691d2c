import type { DateTime } from 'luxon';
import { z } from 'zod';
import { Failure } from './failure';
import { exactNumber, type Json, type JsonObject } from './json';
import { LIMITS } from './limits';
import type { ForEachNode } from './nodes/schema';
import { defaultsOf, type ParameterGroups } from './parameters';
import type { Pipeline } from './pipeline';
import { InputError } from './problems';
import { followReference } from './references';
import { SourceFile } from './source-file';
import { suggest } from './suggest';
import { renderValue, type Scope } from './template';
import { clockVariable, type RunTimes, timeVariable } from './time-variables';

/** What a run is given, fixed when it starts. */
export interface RunValues {
  readonly parameters: JsonObject;
  readonly variables: JsonObject;
}

/** `local` holds `item`, `items` and `activities`. */
export function scopeOf(
  { parameters, variables }: RunValues,
  times: RunTimes & { readonly started?: DateTime },
  local: JsonObject = {},
): Scope {
  return {
    reference: (name) => followReference(name, { pipeline: { parameters }, variables, ...local }),
    variable: (name) => timeVariable(name, times) ?? (times.started && clockVariable(name, times.started)),
  };
}

/** Given parameters are data. Defaults and variables may hold placeholders. */
export function runValuesOf(
  pipeline: Pipeline,
  groups: ParameterGroups,
  given: JsonObject,
  times: RunTimes,
): RunValues {
  const defaults = defaultsOf(pipeline, groups);
  const known = Object.keys(defaults);
  const overrides = Object.entries(given).map(([name, value]) => {
    if (!known.includes(name)) {
      throw new InputError(`the pipeline "${pipeline.name}" has no parameter "${name}".${suggest(name, known)}`);
    }
    return [name, likeDefault(name, value, defaults[name] ?? null)];
  });
  const parameters = { ...renderValues(defaults, times), ...Object.fromEntries(overrides) };
  return { parameters, variables: renderValues(pipeline.variables, times, parameters) };
}

export function renderValues(values: JsonObject, times: RunTimes, parameters: JsonObject = {}): JsonObject {
  return renderValue(values, scopeOf({ parameters, variables: {} }, times)) as JsonObject;
}

/** A command line can give only text, so text takes the type of the parameter's default. */
function likeDefault(name: string, value: Json, fallback: Json): Json {
  if (typeof value !== 'string') {
    return value;
  }
  if (typeof fallback === 'number') {
    if (value.trim() === '' || Number.isNaN(Number(value))) {
      throw new InputError(`the parameter "${name}" must be a number, as its default is`);
    }
    return exactNumber(value);
  }
  if (typeof fallback === 'boolean') {
    if (!/^(?:true|false)$/i.test(value)) {
      throw new InputError(`the parameter "${name}" must be true or false`);
    }
    return value.toLowerCase() === 'true';
  }
  // Without a default, only its spelling tells that a text is a list.
  const isCollection = fallback === null ? /^\[.*\]$/s.test(value) : typeof fallback === 'object';
  return isCollection ? parseCollection(name, value) : value;
}

/** `[a, b]`, `{a: 1}`, JSON, or just `a,b`. */
function parseCollection(name: string, text: string): Json {
  const yaml = `value: ${/^\s*[[{]/.test(text) ? text.replace(/\r?\n/g, '\n ') : `[${text}]`}`;
  return new SourceFile({ file: `the parameter "${name}"`, text: yaml }, 'yaml').read(z.object({ value: z.json() }))
    .value;
}

/** Fills in no other item, so that a long list costs no item anything. */
export function itemAt(node: ForEachNode, scope: Scope, index: number): Json {
  return Array.isArray(node.items)
    ? renderValue(node.items[index] ?? null, scope)
    : (itemsOf(node, scope)[index] ?? null);
}

export function itemsOf(node: ForEachNode, scope: Scope): readonly Json[] {
  const items = renderValue(node.items, scope);
  if (!Array.isArray(items)) {
    throw new Failure('permanent', `"items" must be a list, but ${node.items} is not one`);
  }
  if (items.length > LIMITS.forEachItems) {
    throw new Failure('permanent', `${items.length} items are more than the limit of ${LIMITS.forEachItems}`);
  }
  return items;
}
