import type { Column } from '../../connectors/columns';
import { parseTypeName } from '../../connectors/type-names';
import { parseColumnSource } from '../../definitions/column-source';
import type { SqlSyntax } from '../../definitions/sql-syntax';
import type { Task } from '../../definitions/task';
import { mappingOf } from '../../definitions/task-mapping';
import type { Pair } from './pairs';

/** Turns a column into an expression where a rule names its pair of types. The first such rule applies. */
export function applyConversionRules(
  pairs: readonly Pair[],
  task: Task,
  syntax: SqlSyntax | undefined,
  derived: readonly string[],
): Pair[] {
  const rules = mappingOf(task).typeConversionRules ?? [];
  return pairs.map((pair) => {
    const { value } = pair.offer;
    const column = 'column' in value ? value.column : undefined;
    const rule = rules.find(
      ({ sourceType, targetType }) =>
        column && hasType(column, sourceType) && (!targetType || hasType(pair.existing ?? column, targetType)),
    );
    // The source's SQL could not see a derived value.
    if (!column || !rule || (syntax && derived.includes(column.name))) {
      return pair;
    }
    const parsed = parseColumnSource(rule.expression);
    const spell = (name: string): string => syntax?.identifier(name) ?? `\${${name}}`;
    const expression = (parsed.kind === 'expression' ? parsed.text : rule.expression).replace(
      /\$\{(source|target)_column\}/g,
      (_variable, side) => spell(side === 'source' ? column.name : pair.targetName),
    );
    return { ...pair, offer: { name: column.name, value: { expression } } };
  });
}

/** A name without bounds, such as `varchar` or `numeric`, stands for that type with any bounds. */
function hasType({ type, native }: Column, name: string): boolean {
  const written = name.trim().toLowerCase();
  const wanted = parseTypeName(written);
  if (native?.name.toLowerCase().replace(/^\w+\./, '') === written) {
    return true;
  }
  if (!wanted || wanted.kind === 'other' || wanted.kind === 'array') {
    return false;
  }
  const isBare = !written.includes('(');
  const compared = isBare ? ['bits', 'zoned'] : ['length', 'precision', 'scale', 'zoned'];
  const [has, wants] = [type, wanted] as unknown as [Record<string, unknown>, Record<string, unknown>];
  const isSameKind = type.kind === wanted.kind || (wanted.kind === 'numeric' && type.kind === 'decimal');
  return isSameKind && compared.every((key) => has[key] === wants[key]);
}
