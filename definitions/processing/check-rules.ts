import { formulaProblems } from '../check-formula';
import { messageOf } from '../failure';
import { compilePattern } from '../patterns';
import type { Problem } from '../problems';
import type { KeyPath, SourceFile } from '../source-file';
import { isBuiltInMask, type MaskingRule, type Rules, VALUE } from './rules';

/** The mistakes in the masking and cleansing rules of `penstock.yaml`. */
export function ruleProblems(source: SourceFile, { maskingRules, cleansingRules }: Rules): Problem[] {
  const ofFormula = (path: KeyPath, formula: string | undefined): Problem[] =>
    (formula === undefined ? [] : formulaProblems(formula, undefined, { only: VALUE })).map(({ message, offset }) =>
      source.problem([...path, 'formula'], message, offset),
    );
  const ofPattern = (path: KeyPath, pattern: string | undefined, replacement = ''): Problem[] => {
    try {
      const groups = pattern === undefined ? 0 : compilePattern(pattern).groupCount();
      const [stray] = [...replacement.matchAll(/\$(\d)/g)].find(([, group]) => Number(group) > groups) ?? [];
      return stray ? [source.problem(path, `the pattern has no group for ${stray}`)] : [];
    } catch (error) {
      return [source.problem(path, messageOf(error))];
    }
  };
  return [
    ...Object.entries(maskingRules).flatMap(([name, rule]) => {
      const path = ['maskingRules', name];
      const problem = maskProblem(name, rule);
      return [
        ...(problem ? [source.problem(path, problem)] : []),
        ...ofFormula(path, rule.formula),
        ...ofPattern([...path, 'pattern'], rule.pattern, rule.replacement),
        ...ofPattern([...path, 'detect'], rule.detect),
      ];
    }),
    ...Object.entries(cleansingRules).flatMap(([name, rule]) => [
      ...ofFormula(['cleansingRules', name], rule.formula),
      ...ofPattern(['cleansingRules', name, 'columns'], rule.columns),
    ]),
  ];
}

function maskProblem(
  name: string,
  { keepFirst, keepLast, pattern, replacement, formula }: MaskingRule,
): string | undefined {
  if (isBuiltInMask(name)) {
    return `"${name}" is a built-in rule. Take another name`;
  }
  const ways = [keepFirst ?? keepLast, pattern, formula].filter((way) => way !== undefined);
  return ways.length === 1 && (pattern === undefined) === (replacement === undefined)
    ? undefined
    : `the rule "${name}" needs "keepFirst" or "keepLast"; or "pattern" and "replacement"; or "formula"`;
}
