import type { Column } from '../columns';
import type { Summary } from '../contract';
import type { Selection } from '../sql/source/select';
import type { Session } from './session';
import { portableName } from './types';
import { quoteIdentifier } from './words';

const BUCKETS = 16_384;
/** From this version on a record has a hash, which takes a third of the time of printing it. */
const HASHES_RECORDS = 140_000;

/** `bucket` is SQL for the bucket of a row. */
export async function summarize(
  session: Session,
  selection: Selection,
  key: readonly Column[],
  others: readonly Column[],
): Promise<Pick<Summary, 'method' | 'buckets'> & { readonly bucket: string }> {
  const hashesRecords = Number(await session.value('show server_version_num')) >= HASHES_RECORDS;
  const hashOf = (columns: readonly Column[]): string => {
    const row = `row(${columns.flatMap(hashedAs).join(', ')})`;
    return hashesRecords ? `hash_record_extended(${row}, 0)` : `hashtextextended(${row}::text collate "C", 0)`;
  };
  const bucket = `(${hashOf(key)} & ${BUCKETS - 1})::int`;
  // The planner cannot know how few the buckets are, and would sort all rows.
  await session.run('begin read only; set local enable_sort = off; set local parallel_tuple_cost = 0');
  // A record's hash is a sum, so a sum of such hashes would miss a value that has moved to another row.
  const rows = await session.rows<{ bucket: number; rows: string; digest: string }>(
    `select bucket, count(*) as rows, sum(hashtextextended(hash::text, 0)) as digest
      from (select ${bucket} as bucket, ${hashOf([...key, ...others])} as hash from ${selection.from} ${selection.where()}) as hashed
      group by bucket`,
  );
  await session.run('rollback');
  return {
    bucket,
    method: `postgres ${hashesRecords} ${await session.value('show server_encoding')}`,
    buckets: new Map(rows.map((row) => [row.bucket, { rows: Number(row.rows), digest: row.digest }])),
  };
}

/** A bigint's hash folds its halves together, and a decimal's has no sign. Other types may be equal without being the same. */
function hashedAs({ name, type, native }: Column): string[] {
  const value = quoteIdentifier(name);
  if (type.kind === 'integer' && type.bits === 64 && native && portableName(native) === 'bigint') {
    return [value, `${value} >> 32`];
  }
  if (type.kind === 'decimal' && native && portableName(native) !== 'money') {
    return [value, `${value} < 0`];
  }
  const isPlain = ['integer', 'boolean', 'float', 'uuid', 'date', 'time', 'timestamp'].includes(type.kind);
  return [isPlain ? value : `${value}::text collate "C"`];
}
