import type { Summary } from '../contract';
import type { Selection } from '../sql/source/select';
import type { Session } from './session';

const BUCKETS = 16_384;

/** PostgreSQL's hashes of numbers drop a sign or fold two halves into one, so rows are hashed as they print. */
function hashOf(values: readonly string[]): string {
  return `hashtextextended(${values.length > 1 ? `row(${values.join(', ')})` : values[0]}::text collate "C", 0)`;
}

export function bucketSql(key: readonly string[]): string {
  return `(${hashOf(key)} & ${BUCKETS - 1})::int`;
}

/** `key` and `others` are SQL. */
export async function summarize(
  session: Session,
  selection: Selection,
  key: readonly string[],
  others: readonly string[],
): Promise<Pick<Summary, 'method' | 'buckets'>> {
  // The planner cannot know how few the buckets are. It would sort all rows, in one process.
  await session.run(`begin read only; set local enable_sort = off; set local parallel_tuple_cost = 0`);
  const rows = await session.rows<{ bucket: number; rows: string; digest: string }>(
    `select ${bucketSql(key)} as bucket, count(*) as rows, sum(${hashOf([...key, ...others])}) as digest
      from ${selection.from} ${selection.where()} group by 1`,
  );
  const encoding = await session.value('show server_encoding');
  await session.run('rollback');
  return {
    method: `postgres ${encoding}`,
    buckets: new Map(rows.map(({ bucket, rows: count, digest }) => [bucket, { rows: Number(count), digest }])),
  };
}
