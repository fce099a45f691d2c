import { Failure } from '../../definitions/failure';
import { qualified, type TableName } from './catalog';
import type { Place } from './place';
import type { Session } from './session';

/** `reltuples` is a `real`, which holds every whole number below this. */
const EXACT_ROWS = 2 ** 24;

export function stagingLost(place: Place): Failure {
  return new Failure('startOver', `the staging table ${qualified(place.staging)} is gone or has lost rows`);
}

export interface Sealed {
  /** The staging table, under the name that it has by now. */
  readonly table: TableName;
  readonly rows: number;
  /** Whether this transaction has built an index on it, which counts the rows on its way. */
  readonly indexed: boolean;
}

/** Fails unless the staged rows are all there. A crash of the server empties an unlogged table, but not the ledger. */
export async function seal(session: Session, place: Place, { table, rows, indexed }: Sealed): Promise<void> {
  const counted = 'select reltuples::float8 from pg_class where oid = $1::text::regclass';
  if (indexed && rows < EXACT_ROWS && (await session.value(counted, [qualified(table)])) === rows) {
    return;
  }
  if (Number(await session.value(`select count(*) from ${qualified(table)}`)) !== rows) {
    throw stagingLost(place);
  }
}
