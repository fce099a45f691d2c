import type { SourceTable } from '../../connectors/contract';
import { Failure } from '../../definitions/failure';
import { compilePattern } from '../../definitions/patterns';
import type { TableRule } from '../../definitions/task-mapping';

const ANY_TABLE = ['*', 'match_all', '${src_table_name}'];
const PATTERN_SIGNS = /[\\^$.|?*+()[\]{}]/;
const SUBSTITUTION = /\$\{(src_\w+|\d+)\}|\$(\d)/g;

export function sourceVariables({ name, schema, database }: SourceTable): Record<string, string> {
  return { src_table_name: name, src_schema_name: schema, src_db_name: database };
}

/** By the first rule that matches. Without rules a table keeps its name. */
export function targetNameOf(table: SourceTable, rules: readonly TableRule[]): string {
  for (const { sourceName, targetName } of rules) {
    const groups = match(sourceName, table.name);
    if (groups) {
      const values = new Map([...Object.entries(sourceVariables(table)), ...Object.entries(groups)]);
      return targetName.replace(SUBSTITUTION, (written, name?: string, digit?: string) => {
        const value = values.get(name ?? digit ?? '');
        if (value === undefined) {
          throw new Failure('permanent', `the table rule for "${sourceName}" has nothing for ${written}`);
        }
        return value;
      });
    }
  }
  if (rules.length > 0) {
    throw new Failure(
      'permanent',
      `no entry of "tableNameMappingRules" matches the table "${table.name}". Add one for *`,
    );
  }
  return table.name;
}

/** The whole name and its groups. */
function match(sourceName: string, name: string): string[] | undefined {
  if (ANY_TABLE.includes(sourceName) || sourceName.toLowerCase() === name.toLowerCase()) {
    return [name];
  }
  const matcher = PATTERN_SIGNS.test(sourceName)
    ? compilePattern(sourceName, { ignoreCase: true }).matcher(name)
    : undefined;
  return matcher?.matches()
    ? Array.from({ length: matcher.groupCount() + 1 }, (_, group) => matcher.group(group) ?? '')
    : undefined;
}
