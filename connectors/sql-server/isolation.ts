import { hasNumber } from './errors';
import type { Session } from './session';

export const READ_COMMITTED = 'set transaction isolation level read committed';

const SNAPSHOT = 'set transaction isolation level snapshot';
const ALLOWS_SNAPSHOT = 'select snapshot_isolation_state from sys.databases where name = db_name()';
/** The query reaches into a database that does not allow it, or into a memory-optimized table. */
const NO_SNAPSHOT = [3952, 41332];

/** Reads under SNAPSHOT where the database allows it, and else under READ COMMITTED. The session keeps that level. */
export async function withSnapshot<Result>(
  session: Session,
  read: (isSnapshot: boolean) => Promise<Result>,
  mayRepeat = (): boolean => true,
): Promise<Result> {
  const readUnder = async (isSnapshot: boolean): Promise<Result> => {
    await session.run(isSnapshot ? SNAPSHOT : READ_COMMITTED);
    return read(isSnapshot);
  };
  return readUnder((await session.value(ALLOWS_SNAPSHOT)) === 1).catch((error) =>
    hasNumber(error, ...NO_SNAPSHOT) && mayRepeat() ? readUnder(false) : Promise.reject(error),
  );
}

/** Whether READ COMMITTED reads row versions in this database, and so waits for no writer. */
export async function readsVersions(session: Session): Promise<boolean> {
  return Boolean(await session.value('select is_read_committed_snapshot_on from sys.databases where name = db_name()'));
}

/** Gives nothing where `read` has waited so long for a lock. */
export async function unlessLocked<Result>(
  session: Session,
  millis: number,
  read: () => Promise<Result>,
): Promise<Result | undefined> {
  await session.run(`set lock_timeout ${millis}`);
  return read()
    .catch((error) => (hasNumber(error, 1222) ? undefined : Promise.reject(error)))
    .finally(() => session.run(`set lock_timeout -1; ${READ_COMMITTED}`));
}
