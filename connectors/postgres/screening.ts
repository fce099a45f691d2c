import { quoteIdentifier } from '../../definitions/sql-template';
import { nameList, type Relation } from './catalog';
import { PostgresFailure } from './errors';
import type { Session } from './session';
import type { Reason, Sieve } from './sieve';

interface Constraint {
  name: string;
  columns: string[];
  /** Of a check. */
  expression: string | null;
  /** Of a foreign key. */
  parent: string | null;
  parentColumns: string[] | null;
}

export interface Screened {
  readonly relation: Relation;
  readonly target: string;
  readonly staging: string;
  /** The columns that the load writes. */
  readonly names: readonly string[];
  /** Whether a row whose key is in the target updates it. */
  readonly merges: boolean;
}

const HAS_ROW_TRIGGER = `
  select exists (select from pg_trigger where not tgisinternal and tgtype & 3 = 3 and tgenabled <> 'D'
                 and (tgrelid = $1 or tgrelid in (select relid from pg_partition_tree($1))))`;

/** Those that give the same answer on the staging table: it has default collations, and our reads obey row security. */
const CONSTRAINTS = `
  select conname as name, pg_get_expr(conbin, conrelid) as expression, nullif(confrelid, 0)::regclass::text as parent,
    array(select attname::text from unnest(conkey) with ordinality as key (number, position)
          left join pg_attribute on attrelid = conrelid and attnum = number order by position) as columns,
    array(select attname::text from unnest(confkey) with ordinality as key (number, position)
          join pg_attribute on attrelid = confrelid and attnum = number order by position) as "parentColumns"
  from pg_constraint c
  where conrelid = $1 and conparentid = 0
    and (contype = 'c' or (contype = 'f' and confrelid <> conrelid and not row_security_active(confrelid)))
    and coalesce((to_jsonb(c) ->> 'conenforced')::boolean, true)
    and not exists (select from pg_attribute join pg_type t on t.oid = atttypid
                    where attrelid = conrelid and attnum = any (conkey) and attcollation <> typcollation)
  order by conname`;

/** Rejects the rows that break a key, a check or a foreign key, in one pass each. What this misses, the sieve finds. */
export async function screen(session: Session, sieve: Sieve, screened: Screened): Promise<void> {
  const { relation, target, staging, names, merges } = screened;
  // A trigger may change a row before any constraint sees it.
  if (await session.value(HAS_ROW_TRIGGER, [relation.oid])) {
    return;
  }
  const isWritten = ({ columns }: { columns: readonly string[] }): boolean =>
    columns.length > 0 && columns.every((name) => names.includes(name));
  for (const { columns: key } of relation.uniqueKeys.filter(isWritten)) {
    await rejectRepeatedKeys(sieve, staging, key);
    if (!merges) {
      await sieve.rejectWhere(`exists (select from ${target} as target where ${sameKey(key)})`, {
        category: 'key_conflict',
        column: key.join(', '),
        message: `the target already has a row with this key (${key.join(', ')})`,
      });
    }
  }
  for (const constraint of (await session.rows<Constraint>(CONSTRAINTS, [relation.oid])).filter(isWritten)) {
    const [condition, reason] = violationOf(constraint);
    if (await findsRows(session, `${staging} as staged where ${condition}`)) {
      await sieve.rejectWhere(condition, reason);
    }
  }
}

function violationOf({ name, columns, expression, parent, parentColumns }: Constraint): [string, Reason] {
  const reason = (message: string): Reason => ({ category: 'other', column: columns.join(', '), message });
  if (expression !== null) {
    return [`not (${expression})`, reason(`the row violates check constraint ${quoteIdentifier(name)}`)];
  }
  const values = nameList(columns, 'staged.');
  const found = `select from ${parent} as parent where (${nameList(parentColumns ?? [], 'parent.')}) = (${values})`;
  return [
    `num_nulls(${values}) = 0 and not exists (${found})`,
    reason(`the row violates foreign key constraint ${quoteIdentifier(name)}: ${parent} lacks its key`),
  ];
}

/** A check may raise on some row, and the parent may be closed to this role. */
function findsRows(session: Session, from: string): Promise<unknown> {
  return session
    .savepoint(() => session.value(`select count(*) > 0 from ${from}`))
    .catch((error) => (error instanceof PostgresFailure && error.kind !== 'transient' ? false : Promise.reject(error)));
}

/** Every row that shares its key with another is dirty, since nothing says which of them should win. */
export function rejectRepeatedKeys(sieve: Sieve, table: string, key: readonly string[]): Promise<void> {
  const repeated = `select ${nameList(key)} from ${table} group by ${nameList(key)} having count(*) > 1`;
  return sieve.rejectWhere(`(${nameList(key, 'staged.')}) in (${repeated})`, {
    category: 'key_conflict',
    column: key.join(', '),
    message: `another row of this load has the same key (${key.join(', ')})`,
  });
}

export function sameKey(key: readonly string[]): string {
  return `(${nameList(key, 'target.')}) = (${nameList(key, 'staged.')})`;
}
