import { Failure } from '../../definitions/failure';
import type { Column } from '../columns';
import type { Gauge, Lineage, OpenWriter } from '../contract';
import type { CursorDialect, Gauged } from '../sql/source/window';
import { isBabelfish } from './babelfish';
import type { Relation } from './catalog';
import { compare } from './compare';
import { isRefusal, unlessRefused } from './errors';
import { READ_COMMITTED, readsVersions, unlessLocked, withSnapshot } from './isolation';
import { canonicalRow, keepsOffset, rawSql } from './select';
import type { Session } from './session';
import { nativeOf } from './types';
import { objectId, quoteIdentifier } from './words';

type Subject = Gauged<Relation>;

/** What Microsoft's server and Babelfish, which ignores lock hints, answer in different ways. */
interface ServerSql {
  /** The least rowversion that an open transaction may have, or the next one, as a bigint. */
  readonly leastOpenVersion: string;
  readonly nextVersion: string;
  /** A query for what changes when a table's rows are replaced. Azure SQL Database may refuse it. */
  storage(tableId: string): string;
  /** The open writers of one table, or of all. */
  writers(tableId: string | undefined): string;
}

const MICROSOFT: ServerSql = {
  leastOpenVersion: 'cast(min_active_rowversion() as bigint)',
  nextVersion: 'cast(@@dbts as bigint) + 1',
  storage: () => 'select recovery_fork_guid from sys.database_recovery_status where database_id = db_id()',
  writers: (tableId) => `
    select distinct concat('transaction ', request_owner_id) as id, concat('session ', request_session_id) as who
    from sys.dm_tran_locks where resource_type = 'OBJECT' and resource_database_id = db_id()
      and request_mode in ('IX', 'SIX', 'UIX', 'X', 'BU') and resource_associated_entity_id = ${tableId ?? 'null'}`,
};

/** Its rowversion is the id of the transaction. */
const snapshotEnd = (end: string): string =>
  `cast(cast(pg_catalog.pg_snapshot_${end}(pg_catalog.pg_current_snapshot()) as varchar(20)) as bigint)`;

const BABELFISH: ServerSql = {
  leastOpenVersion: snapshotEnd('xmin'),
  nextVersion: snapshotEnd('xmax'),
  storage: (tableId) => `select pg_catalog.pg_relation_filenode(${tableId})`,
  writers: (tableId) => `
    select distinct concat('transaction ', virtualtransaction) as id, concat('session ', pid) as who
    from pg_catalog.pg_locks where mode = 'RowExclusiveLock' and relation = ${tableId ?? 'relation'}`,
};

const HIGHEST_MILLIS = 5000;
const PROBE_MILLIS = 250;
const UNKNOWN_WRITER: OpenWriter = { id: 'lock', who: 'a transaction that has locked some of the new rows' };

export const CURSORS: CursorDialect<Session, Relation> = {
  ...{ compare, highest, lineage, openWriters, isVersion },
  async countUpTo(session, selection, condition, most) {
    const rows = `select top (${most}) 1 as one from ${selection.from} ${selection.where(condition)}`;
    const count = await withSnapshot(session, () =>
      session.value(`${selection.prelude}select count(*) from (${rows}) as counted`),
    );
    await session.run(READ_COMMITTED);
    return Number(count);
  },
};

function isVersion(column: Column): boolean {
  return nativeOf(column).base === 'rowversion';
}

async function serverOf(session: Session): Promise<ServerSql> {
  return (await isBabelfish(session)) ? BABELFISH : MICROSOFT;
}

async function versionOf(session: Session, which: 'leastOpenVersion' | 'nextVersion'): Promise<string> {
  const version = await session.value<string>(`select ${(await serverOf(session))[which]}`);
  return `\\x${BigInt.asUintN(64, BigInt(String(version)))
    .toString(16)
    .padStart(16, '0')}`;
}

async function highest(session: Session, subject: Subject, condition: string): Promise<string | undefined> {
  const { selection, described, column } = subject;
  const name = quoteIdentifier(column.name);
  const isSettled = isVersion(column) ? compare(column, '<', await versionOf(session, 'leastOpenVersion')) : '';
  const raw = rawSql(column, keepsOffset(column.type) ? `switchoffset(${name}, '+00:00')` : name);
  const read = async (isSnapshot: boolean): Promise<(string | null)[]> => {
    // To pass over a locked row gives a lower bound at worst.
    const hint = described && !isSnapshot && !(await readsVersions(session)) ? 'with (readpast)' : '';
    const [page] = await Array.fromAsync(
      session.pages(`${selection.prelude}select top (1) ${raw} as _penstock_highest from ${selection.from} ${hint}
        ${selection.where(condition, isSettled)} order by ${name} desc`),
    );
    return canonicalRow([column], page?.rows[0] ?? []);
  };
  const found = await unlessLocked(session, HIGHEST_MILLIS, () => withSnapshot(session, read));
  if (!found) {
    throw new Failure(
      'transient',
      `${session.place}: an open transaction has locked the rows with the highest "${column.name}". ` +
        'With ALLOW_SNAPSHOT_ISOLATION on the database, Penstock waits for no writer',
    );
  }
  return found[0] ?? undefined;
}

async function lineage(session: Session, { selection, described, column }: Subject): Promise<Lineage> {
  const id = objectId(selection.table);
  const made = await session.value<string>(
    `select concat(object_id, ' ', convert(varchar(30), create_date, 121)) from sys.objects where object_id = ${id}`,
  );
  const storage = await session.value((await serverOf(session)).storage(id)).catch(unlessRefused);
  const whole = (name: string): string => `cast(${name} as decimal(38,0))`;
  const nextIdentity = `
    select cast(coalesce(${whole('last_value')} + ${whole('increment_value')}, ${whole('seed_value')}) as varchar(41))
    from sys.identity_columns where object_id = ${id}`;
  const isIdentity = described?.isTable && described.identity === column.name;
  const nextValue = isIdentity ? await session.value<string>(nextIdentity) : undefined;
  return {
    storage: described ? `${made} ${storage}` : '',
    // A rowversion counts for the whole database.
    identity: described?.isTable && !isVersion(column) ? made : undefined,
    nextValue: isVersion(column) ? await versionOf(session, 'nextVersion') : (nextValue ?? undefined),
  };
}

async function openWriters(session: Session, subject: Subject, condition: string): ReturnType<Gauge['openWriters']> {
  const { selection, described, column } = subject;
  const updateability = `databasepropertyex(db_name(), 'Updateability')`;
  if ((await session.value(`select cast(${updateability} as nvarchar(20))`)) === 'READ_ONLY') {
    return { blind: "a replica or read-only database cannot see its primary's open transactions. Read the primary" };
  }
  if (isVersion(column)) {
    return [];
  }
  const server = await serverOf(session);
  const listing = session.rows<OpenWriter>(server.writers(described?.isTable ? objectId(selection.table) : undefined));
  if (server === BABELFISH) {
    return listing;
  }
  // The list takes VIEW SERVER STATE. Only it shows a statement that has read the clock and not yet written its row.
  const listed = await listing.catch(unlessRefused);
  if (!described && (await readsVersions(session))) {
    return { blind: 'under READ_COMMITTED_SNAPSHOT a query cannot wait for uncommitted rows. Make it a view' };
  }
  const probe = `${selection.prelude}select count_big(${quoteIdentifier(column.name)})
    from ${selection.from} ${described ? 'with (readcommittedlock)' : ''} where ${condition}`;
  return unlessLocked(session, PROBE_MILLIS, () => session.rows(probe)).then(
    (passed) => (passed ? listed : [...listed, UNKNOWN_WRITER]),
    (error) =>
      isRefusal(error)
        ? { blind: `the server cannot wait for uncommitted rows: ${error.reason}` }
        : Promise.reject(error),
  );
}
