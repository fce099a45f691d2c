import type { SourceTable } from '../../connectors/contract';
import { Failure } from '../../definitions/failure';
import type { Rules } from '../../definitions/processing/rules';
import { suggest } from '../../definitions/suggest';
import type { Task } from '../../definitions/task';
import { placeholdersIn } from '../../definitions/template';
import { findByName, namesOf } from '../mapping/names';

const LISTS = ['cleansing', 'masking', 'computedColumns', 'checks'] as const;

type Entry = { readonly tableName?: string | undefined };

/** The task without the entries that are for other tables. An entry for one shard holds for all, as does one that is not filled in. */
export function forTables(task: Task, tables: readonly SourceTable[]): Task {
  const { parameter } = task.operator;
  const applies = ({ tableName }: Entry): boolean =>
    tableName === undefined || placeholdersIn(tableName).length > 0 || isAmong(tables, tableName);
  const lists = LISTS.flatMap((key) => (parameter[key] ? [[key, (parameter[key] as Entry[]).filter(applies)]] : []));
  return { ...task, operator: { parameter: { ...parameter, ...Object.fromEntries(lists) } } };
}

/** Such an entry would do nothing, and a misspelled or renamed table would go unmasked. */
export function refuseStrayEntries({ operator }: Task, tables: readonly SourceTable[]): void {
  for (const key of LISTS) {
    const { tableName } =
      operator.parameter[key]?.find((entry) => entry.tableName && !isAmong(tables, entry.tableName)) ?? {};
    if (tableName !== undefined) {
      const hint = suggest(tableName, namesOf(tables));
      throw new Failure('permanent', `"${key}" names the table "${tableName}", which the task does not read.${hint}`);
    }
  }
}

/** Whether formulas look at the types of the source's columns. */
export function computesOnTypes({ operator }: Task, { cleansingRules }: Rules): boolean {
  const { computedColumns, transforms, cleansing, skipCleansing = [] } = operator.parameter;
  const isCleansed = Object.entries(cleansingRules).some(([name, { type }]) => type && !skipCleansing.includes(name));
  return Boolean(computedColumns?.length || transforms?.length || cleansing?.length || isCleansed);
}

function isAmong(tables: readonly SourceTable[], name: string): boolean {
  return tables.some((table) => findByName([table], name));
}
