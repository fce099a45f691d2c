import type { OpenWriter } from '../contract';
import type { Session } from './session';

/**
 * Every transaction has a lock, even before its first write. Those of the server's own workers, of pg_dump and of
 * Penstock's reading and staging write no table of a user.
 */
const OPEN = `
  with locks as (
    select virtualtransaction as id, max(pid) as pid,
      coalesce(bool_or(mode = 'RowExclusiveLock' and datname = current_database() and (relation = any ($1::oid[])
        or $2 and relation in (select seqrelid from pg_sequence))), false) as writes
    from pg_locks left join pg_database d on d.oid = database
    where pid is distinct from pg_backend_pid() and mode <> 'SIReadLock' group by 1)
  select id, locks.pid, writes, usename, floor(extract(epoch from xact_start) * 1000)::float8 as since
  from locks left join pg_stat_activity a on a.pid = locks.pid
  where writes or (datname = current_database() and usesysid is not null and backend_type is distinct from 'walsender'
    and application_name !~ '^(pg_dump|penstock( \\S+ (hold|read|stage) .*)?)$')`;

type Row = { id: string; pid: number | null; writes: boolean; usename: string | null; since: number | null };

/** Of this database, and whether each has begun to write one of some tables or sequences. */
export async function openTransactions(
  session: Session,
  relations: readonly number[],
  { anySequence = false } = {},
): Promise<(OpenWriter & { readonly writes: boolean })[]> {
  return (await session.rows<Row>(OPEN, [relations, anySequence])).map(({ id, pid, writes, usename, since }) => {
    const hint = since === null && !writes ? ', whose start shows only to a member of pg_read_all_stats' : '';
    const who = pid === null ? 'a prepared transaction' : `process ${pid} of user ${usename}${hint}`;
    return { id, who, writes, since: since ?? undefined, isRenamed: pid === null };
  });
}
