import type { Column } from '../columns';
import type { Summary } from '../contract';
import type { Selection } from '../sql/source/select';
import type { Session } from './session';
import { quoteIdentifier } from './words';

const BUCKETS = 16_384;
/** Odd, and with its bits well mixed. */
const SEED_STEP = 0x9e37_79b9_7f4a_7c15n;

/** SQL for the bucket of a row. */
export function bucketSql(key: readonly Column[]): string {
  return `((${rowHash(key)}) & ${BUCKETS - 1})::int`;
}

export async function summarize(
  session: Session,
  selection: Selection,
  key: readonly Column[],
  others: readonly Column[],
): Promise<Pick<Summary, 'method' | 'buckets'>> {
  // The planner cannot know how few the buckets are, and would sort all rows.
  await session.run('begin read only; set local enable_sort = off; set local parallel_tuple_cost = 0');
  const rows = await session.rows<{ bucket: number; rows: string; digest: string }>(
    `select ${bucketSql(key)} as bucket, count(*) as rows, sum(${rowHash([...key, ...others])}) as digest
      from ${selection.from} ${selection.where()} group by 1`,
  );
  await session.run('rollback');
  return {
    method: `postgres ${await session.value('show server_encoding')}`,
    buckets: new Map(rows.map((row) => [row.bucket, { rows: Number(row.rows), digest: row.digest }])),
  };
}

/** A value at a time, which takes a third of the time of printing the row. Each has a seed of its own. */
function rowHash(columns: readonly Column[]): string {
  let count = 0n;
  const seed = (): string => `'${BigInt.asIntN(64, ++count * SEED_STEP)}'::bigint`;
  return columns.map((column) => `coalesce(${valueHash(column, seed)}, 0)`).join(' # ');
}

function valueHash({ name, type }: Column, seed: () => string): string {
  const value = quoteIdentifier(name);
  const hash = (by: string, of = value, seeded = seed()): string => `${by}(${of}, ${seeded})`;
  const ofText = hash('hashtextextended', `${value}::text collate "C"`);
  switch (type.kind) {
    case 'boolean':
      return hash('hashint4extended', `${value}::int`);
    case 'integer': {
      // It folds the halves of a bigint together, so that -1 has the hash of 4294967295.
      const low = hash('hashint8extended', `${value}::bigint`);
      return type.bits < 64 ? low : `${low} # ${hash('hashint8extended', `${value}::bigint >> 32`)}`;
    }
    case 'decimal': {
      // It has no sign, and the place of the point only flips its last bits.
      const signed = `case when ${value}::numeric < 0 then ${seed()} else ${seed()} end`;
      return hash('hashint8extended', hash('hash_numeric_extended', `${value}::numeric`), signed);
    }
    case 'float':
      return type.bits === 32 ? hash('hashfloat4extended') : hash('hashfloat8extended');
    case 'uuid':
      return hash('uuid_hash_extended');
    case 'date':
      return `case when ${value} < '9999-01-01' then ${hash('timestamp_hash_extended', `${value}::timestamp`)} else ${ofText} end`;
    case 'timestamp':
      return hash('timestamp_hash_extended', type.zoned ? `${value} at time zone 'UTC'` : value);
    default:
      return ofText;
  }
}
