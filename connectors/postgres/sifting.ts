import type { Positions, SieveDialect } from '../sql/target/sieve';
import { hasCode } from './errors';
import { canonicalSql } from './select';
import type { Session } from './session';
import { quoteIdentifier } from './words';

/** No page holds more rows than this, so `page * SLOTS + slot` orders the rows of a table. */
const SLOTS = 2048;

export const SIFTING: SieveDialect<Session> = {
  async *records(session, columns, from) {
    const values = columns.map((column) => canonicalSql(column, quoteIdentifier(column.name)));
    // Unlike a cast, format() prints a value as COPY does.
    const texts = values.map((value) => `case when num_nulls(${value}) = 0 then format('%s', ${value}) end`);
    yield* session.pages<(string | null)[]>(`select array[${texts.join(', ')}] from ${from}`);
  },
  deleteSql: (table, alias, condition) => `delete from ${table} as ${alias} where ${condition}`,
  deleteJoinedSql(table, staged, condition, isIndexed) {
    const statement = `delete from ${table} as target using ${staged} as staged where ${condition}`;
    // The planner does not know that the keys are in order, and would hash the whole target for every batch.
    const joins = (value: string): string =>
      `set local enable_hashjoin to ${value}; set local enable_mergejoin to ${value}`;
    return isIndexed ? `${joins('off')}; ${statement}; ${joins('default')}` : statement;
  },
  async lacksParent(session, error) {
    const query = 'select exists (select from pg_constraint where conname = $1 and conrelid = confrelid)';
    return hasCode(error, '23503') && (await session.value(query, [error.constraint])) === true;
  },
};

export function storedRows(session: Session, table: string): Positions {
  const ctid = (position: number): string => `'(${Math.floor(position / SLOTS)},${position % SLOTS})'`;
  const positionOf = (text: string): number => {
    const [page = 0, slot = 0] = text.match(/\d+/g)?.map(Number) ?? [];
    return page * SLOTS + slot;
  };
  return {
    table,
    end: SLOTS * (2 ** 32 - 2),
    between: (from, to) => `staged.ctid >= ${ctid(from)} and staged.ctid < ${ctid(to)}`,
    async occupied(condition) {
      const [first, last] =
        (await session.value<(string | null)[]>(
          `select array[min(ctid)::text, max(ctid)::text] from ${table} as staged where ${condition}`,
        )) ?? [];
      return first && last ? [positionOf(first), positionOf(last)] : undefined;
    },
  };
}
