import type { SourceColumn } from '../../connectors/columns';
import { Failure } from '../../definitions/failure';
import { literalOf, withColumns } from '../../definitions/formula/bind';
import { call, columnNamed, type Formula, type Mask } from '../../definitions/formula/syntax';
import { compilePattern } from '../../definitions/patterns';
import { noRule } from '../../definitions/processing/check-processing';
import {
  BUILT_IN_MASKS,
  type BuiltInMask,
  type CleansingRule,
  isBuiltInMask,
  type Rules,
  VALUE,
} from '../../definitions/processing/rules';
import type { Scope } from '../../definitions/template';
import { familyOf } from '../formula/literals';
import { boundFormula } from '../nodes/condition';

/** `MASK_MIDDLE` takes the characters that stay at the start and at the end, and the fewest that it must hide. */
const BUILT_IN: Record<BuiltInMask, readonly [Mask, ...number[]]> = {
  hash: ['MASK_HASH'],
  phone: ['MASK_MIDDLE', 3, 4, 4],
  email: ['MASK_EMAIL'],
  idCard: ['MASK_MIDDLE', 6, 4, 5],
  bankCard: ['MASK_MIDDLE', 4, 4, 5],
  name: ['MASK_MIDDLE', 1, 0, 1],
  null: ['MASK_NULL'],
};

/** What a masking rule makes of a column. */
export function maskOf({ maskingRules }: Rules, name: string, column: string, scope: Scope): Formula {
  const masked = (mask: Mask, ...settings: (string | number)[]): Formula =>
    call(mask, [columnNamed(column), ...settings.map((setting) => literalOf(setting))]);
  if (isBuiltInMask(name)) {
    return masked(...BUILT_IN[name]);
  }
  const rule = ruleNamed('masking', name, maskingRules, BUILT_IN_MASKS);
  if (rule.formula !== undefined) {
    return overColumn(rule.formula, column, scope);
  }
  return rule.pattern === undefined
    ? masked('MASK_MIDDLE', rule.keepFirst ?? 0, rule.keepLast ?? 0, 1)
    : masked('MASK_PATTERN', rule.pattern, rule.replacement ?? '');
}

export function cleanserOf({ cleansingRules }: Rules, name: string, column: string, scope: Scope): Formula {
  return overColumn(ruleNamed('cleansing', name, cleansingRules).formula, column, scope);
}

/** The columns that a cleansing rule finds by itself. */
export function foundBy({ columns: pattern, type }: CleansingRule, columns: readonly SourceColumn[]): SourceColumn[] {
  const names = pattern === undefined ? undefined : compilePattern(pattern, { ignoreCase: true });
  const isOfType = (column: SourceColumn): boolean =>
    type === undefined || (type === 'text' ? column.type.kind : familyOf(column.type)) === type;
  return names || type ? columns.filter((column) => isOfType(column) && (names?.matches(column.name) ?? true)) : [];
}

function overColumn(formula: string, column: string, scope: Scope): Formula {
  return withColumns(boundFormula(formula, scope, [VALUE]), () => columnNamed(column));
}

function ruleNamed<Rule>(
  kind: string,
  name: string,
  rules: Readonly<Record<string, Rule>>,
  builtIn: readonly string[] = [],
): Rule {
  if (!Object.hasOwn(rules, name)) {
    throw new Failure('permanent', noRule(kind, name, [...builtIn, ...Object.keys(rules)]));
  }
  return rules[name] as Rule;
}
