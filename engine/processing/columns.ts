import type { SourceColumn } from '../../connectors/columns';
import { Failure } from '../../definitions/failure';
import type { ColumnProcessing, RuleUse } from '../../definitions/processing/columns';
import type { Rules } from '../../definitions/processing/rules';
import { suggest } from '../../definitions/suggest';
import { findByName, namesOf } from '../mapping/names';
import { columnOf, type SourceSide } from '../mapping/offers';
import { type Derived, neededFor } from '../values/derived';
import { bindComputed, columnsAfter, placing } from './computed';
import { cleanserOf, foundBy, maskOf } from './rules';

/** A table's columns once they are cleansed, masked and computed. */
export interface Processed {
  readonly columns: readonly SourceColumn[];
  readonly derived: readonly Derived[];
  /** The source's columns whose clear values must not be stored: the masked ones, and those that one is computed from. */
  readonly hidden: readonly string[];
  /** The rule of each masked column. */
  readonly masks: ReadonlyMap<string, string>;
  /** The workspace's rules that were used, as they are written. */
  readonly rules: readonly string[];
}

export interface ProcessingRequest {
  readonly processing: ColumnProcessing;
  readonly side: SourceSide;
  /** The key and the cursor, which a rule that finds its own columns leaves alone: it could make two values one. */
  readonly spared: readonly string[];
  /** Masks of the task whose other table this is. They apply where it has such a column, and has no rule of its own. */
  readonly inherited?: readonly RuleUse[] | undefined;
}

/** Masks come before computed columns, so no formula sees a clear value. */
export function processColumns(workspace: Rules, request: ProcessingRequest): Processed {
  const { processing, side } = request;
  const { computedColumns = [] } = processing;
  const derived: Derived[] = [];
  const hidden = new Set<string>();
  const rules = new Set<string>();
  let { columns } = side;
  const add = (place: string, bind: () => Derived): Derived =>
    placing(place, () => {
      const next = bind();
      columns = columnsAfter(columns, next);
      derived.push(next);
      return next;
    });
  const masks = masksOf(request);
  const mask = (name: string): void => {
    const rule = masks.get(name);
    if (rule !== undefined) {
      add(`masking "${name}"`, () => ({ name, mask: rule, formula: maskOf(workspace, rule, name, side.scope) }));
      rules.add(JSON.stringify([name, rule, workspace.maskingRules[rule]]));
      for (const read of neededFor(derived, [name]).read) {
        hidden.add(read);
      }
    }
  };

  for (const { column: name, rule } of cleansingOf(workspace, request)) {
    add(`cleansing "${name}" by "${rule}"`, () => ({ name, formula: cleanserOf(workspace, rule, name, side.scope) }));
    rules.add(JSON.stringify([rule, workspace.cleansingRules[rule]]));
  }
  namesOf(side.columns).forEach(mask);
  for (const computed of computedColumns) {
    const isMasked = derived.some((each) => each.mask && each.name.toLowerCase() === computed.name.toLowerCase());
    if (isMasked) {
      throw new Failure('permanent', `"${computed.name}" is masked, so no computed column can replace it. Rename that`);
    }
    mask(add(`computed column "${computed.name}"`, () => bindComputed(computed, { ...side, columns })).name);
  }
  return { columns, derived, masks, hidden: [...hidden], rules: [...rules] };
}

/** By the name of the column as the table spells it. A rule without its column stops the run. */
function masksOf({ processing, side, inherited = [] }: ProcessingRequest): Map<string, string> {
  const names = [...namesOf(side.columns), ...namesOf(processing.computedColumns ?? [])];
  // Where two names differ only in case, neither may stay clear.
  const named = (column: string): string[] => names.filter((name) => name.toLowerCase() === column.toLowerCase());
  const own = new Map<string, string>();
  for (const { column, rule } of processing.masking ?? []) {
    if (named(column).length === 0) {
      // In a file that lacks its header, the names are the values of a row.
      const known = side.columns.some(({ form }) => form === 'loose') ? [] : names;
      const hint = suggest(column, known) || ' If it was renamed, rename it in "masking" too';
      throw new Failure(
        'permanent',
        `the masked column "${column}" is not in ${side.label}, so nothing is read.${hint}`,
      );
    }
    for (const name of named(column)) {
      if ((own.get(name) ?? rule) !== rule) {
        throw new Failure('permanent', `"${name}" has the masking rules "${own.get(name)}" and "${rule}". Keep one`);
      }
      own.set(name, rule);
    }
  }
  return new Map([
    ...inherited.flatMap(({ column, rule }) => named(column).map((name) => [name, rule] as const)),
    ...own,
  ]);
}

function cleansingOf({ cleansingRules }: Rules, { processing, side, spared }: ProcessingRequest): RuleUse[] {
  const { cleansing = [], skipCleansing = [] } = processing;
  const named = cleansing.map(({ column, rule }) => ({ rule, column: columnOf(column, side).name }));
  const sparedColumns = spared.map((name) => findByName(side.columns, name));
  const open = side.columns.filter((column) => !sparedColumns.includes(column));
  const found = Object.entries(cleansingRules)
    .filter(([rule]) => !skipCleansing.includes(rule))
    .flatMap(([rule, definition]) => foundBy(definition, open).map(({ name }) => ({ rule, column: name })))
    .filter((use) => !named.some(({ column, rule }) => column === use.column && rule === use.rule));
  return [...found, ...named];
}
