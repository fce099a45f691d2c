import { plainFilesSql } from '../../connectors/bulk/plain-spool';
import type { Spool } from '../../connectors/bulk/spool';
import { literal } from '../../connectors/bulk/sql';
import { isNumber } from '../../connectors/columns';
import type { Batch } from '../../connectors/contract';
import { compileCondition } from '../formula/compile';
import { shortest } from '../formula/digits';
import { BOOLEAN, type Scope, TEXT, type Term } from '../formula/term';
import type { LoadPlan } from '../protocol/load-plan';
import { listOf, operandOf, project, TYPING } from '../reshaping/rows';
import { checkedColumns, type RowCheck } from './checks';

/** Writes what the checks need to know of one split: a count for each, and a digest of each value that must be unique. */
export async function tallySplit({ checks, load, transform }: LoadPlan, batch: Batch): Promise<string> {
  const rowChecks = checks?.rows ?? [];
  const columns = checkedColumns(load.columns);
  const written = `SELECT ${listOf(columns.map((_, index) => ({ sql: `v${index}` })))} FROM (${batch.query(() => 'text')})`;
  const { query } = project({ query: written, columns }, { ...TYPING, timezone: transform.timezone }, (scope) => ({
    values: rowChecks.map((check) => ({ ...evidenceOf(check, scope), name: '' })),
  }));
  const tallies = rowChecks.map((check, index) =>
    'unique' in check
      ? `SELECT ${index}, c${index}::UUID, count(*) FROM judged WHERE c${index} IS NOT NULL GROUP BY 2`
      : `SELECT ${index}, NULL::UUID, count(*) FROM judged WHERE c${index}`,
  );
  const file = batch.spool.file(`tally-${performance.now()}.parquet`);
  await batch.spool.query(`COPY (WITH judged AS MATERIALIZED (${query})
    FROM (${tallies.join(' UNION ALL ')}) tally(place, digest, rows)) TO ${literal(file)} (FORMAT parquet)`);
  return file;
}

/** By the place of each check, how many rows of all splits fail it. */
export async function failingRows(files: readonly string[], spool: Spool): Promise<Map<number, number>> {
  const found = await spool.query(`SELECT place, sum(rows)::BIGINT
    FROM (SELECT place, digest, sum(rows) AS rows FROM ${plainFilesSql(files)} GROUP BY ALL)
    WHERE digest IS NULL OR rows > 1 GROUP BY ALL`);
  return new Map(found.map(([place, rows]) => [Number(place), Number(rows)]));
}

/** A value that cannot be compared, such as NaN, is out of range. A NULL is unique, as in SQL. */
function evidenceOf(check: RowCheck, scope: Scope): Term {
  if ('failing' in check) {
    const { sql, failure = 'NULL' } = compileCondition(check.failing, scope);
    return { sql: `(${sql} OR ${failure} IS NOT NULL)`, type: BOOLEAN, form: 'typed' };
  }
  const texts = check.unique
    .map((name) => operandOf(name, scope))
    .map(({ sql, type }) => (isNumber(type) ? shortest(sql) : sql));
  return {
    sql: `md5(${texts.map((text) => `strlen(${text}) || ':' || ${text}`).join(' || ')})`,
    type: TEXT,
    form: 'typed',
  };
}
