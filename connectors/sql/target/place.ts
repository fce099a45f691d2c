import { Failure } from '../../../definitions/failure';
import { OWN_PREFIX, type TableName } from '../words';
import type { Job } from './dialect';

/** Where a load's tables are. */
export interface Place {
  readonly target: TableName;
  readonly staging: TableName;
  readonly ledger: TableName;
}

export function placeOf(target: TableName, stagingSchema: string | undefined, key: string): Place {
  const schema = stagingSchema ?? target.schema;
  return {
    target,
    staging: stagingOf(schema, key),
    ledger: { schema, name: `${OWN_PREFIX}ledger` },
  };
}

export function stagingOf(schema: string, key: string): TableName {
  return { schema, name: `${OWN_PREFIX}stage_${key}` };
}

export function stagingLost({ session, place }: Pick<Job, 'session' | 'place'>): Failure {
  const staging = session.words.qualified(place.staging);
  return new Failure('startOver', `the staging table ${staging} is gone or has lost rows`);
}

/** Fails unless the staged rows are all there. `table` is the staging table, under the name that it has by now. */
export async function seal(job: Pick<Job, 'session' | 'place'>, table: TableName, rows: number): Promise<void> {
  const { session } = job;
  if (Number(await session.value(`select ${session.countSql} from ${session.words.qualified(table)}`)) !== rows) {
    throw stagingLost(job);
  }
}
