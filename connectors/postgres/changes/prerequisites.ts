import { Failure } from '../../../definitions/failure';
import type { SourceTable } from '../../contract';
import type { Session } from '../session';
import { nameList, qualified } from '../words';

const SERVER = `
  select current_setting('server_version_num')::int as version, current_setting('wal_level') as level,
    least(current_setting('max_replication_slots')::int, current_setting('max_wal_senders')::int) as slots,
    pg_is_in_recovery() as "isReplica", quote_ident(current_user) as role, quote_ident(current_database()) as database,
    has_database_privilege(current_database(), 'create') as "mayCreate",
    exists (select from pg_roles where rolname = current_user and (rolsuper or rolreplication)
            or rolname = 'rds_replication' and pg_has_role(oid, 'member')) as "mayReplicate"`;

type Server = Record<'level' | 'role' | 'database', string> &
  Record<'version' | 'slots', number> &
  Record<'isReplica' | 'mayCreate' | 'mayReplicate', boolean>;

/** The table, and then its partitions. A deferrable key is no replica identity. */
const FAMILY = `
  select c.oid::regclass::text as name, relkind as kind, relpersistence as persistence, relreplident = 'f' as "isFull",
    pg_has_role(relowner, 'usage') as "isOwn", row_security_active(c.oid) as "hidesRows",
    relkind = 'r' and exists (select from pg_inherits where inhparent = c.oid) as "hasChildren",
    exists (select from pg_index where indrelid = c.oid and indisprimary) as "hasKey",
    exists (select from pg_index where indrelid = c.oid and indisprimary and not indimmediate) as "isDeferrable",
    array(select attname::text from pg_attribute where attrelid = c.oid and attgenerated <> '' and not attisdropped) as generated,
    array(select attname::text from pg_index join pg_attribute on attrelid = indrelid
            and attnum = any ((indkey::int2[])[:indnkeyatts - 1])
          where indrelid = c.oid and indisvalid and indimmediate
            and (relreplident = 'd' and indisprimary or relreplident = 'i' and indisreplident)) as identity
  from pg_class c where c.oid = $1::text::regclass or c.oid in (select relid from pg_partition_tree($1::text::regclass))
  order by c.oid <> $1::text::regclass`;

type Member = Record<'name' | 'kind' | 'persistence', string> &
  Record<'isFull' | 'isOwn' | 'hidesRows' | 'hasChildren' | 'hasKey' | 'isDeferrable', boolean> &
  Record<'identity' | 'generated', string[]>;

/** Names all that must change. A published table without a replica identity would refuse its own updates. */
export async function checkPrerequisites(session: Session, table: SourceTable, key: readonly string[]): Promise<void> {
  const [server] = (await session.rows<Server>(SERVER, [])) as [Server];
  const problems = [...serverProblems(server)];
  if (server.version >= 130_000) {
    problems.push(...tableProblems(await session.rows<Member>(FAMILY, [qualified(table)]), key, server));
  }
  if (problems.length > 0) {
    throw new Failure(
      'permanent',
      `${session.place}: the changes of ${qualified(table)} cannot be captured. ${problems.join('. ')}`,
    );
  }
}

function* serverProblems({
  version,
  level,
  slots,
  isReplica,
  role,
  database,
  mayCreate,
  mayReplicate,
}: Server): Generator<string> {
  if (version < 130_000) {
    yield 'That needs PostgreSQL 13 or later';
  }
  if (isReplica) {
    yield 'The server is a replica. Read from its primary';
  }
  if (level !== 'logical') {
    yield `wal_level is ${level}. Run "alter system set wal_level = logical", and restart the server`;
  }
  if (slots === 0) {
    yield 'Raise max_replication_slots and max_wal_senders above 0, and restart the server';
  }
  if (!mayReplicate) {
    yield `The role may not replicate. Run: alter role ${role} replication`;
  }
  if (!mayCreate) {
    yield `The role may not create a publication. Run: grant create on database ${database} to ${role}`;
  }
}

function* tableProblems(
  family: readonly Member[],
  key: readonly string[],
  { role, version }: Server,
): Generator<string> {
  const [root] = family as [Member];
  const odd = family.find(({ kind, persistence }) => !['r', 'p'].includes(kind) || persistence !== 'p');
  if (odd) {
    yield `${odd.name} is a view, a foreign table or unlogged, so the WAL lacks its changes. Use "incremental"`;
    return;
  }
  if (!root.isOwn) {
    yield `Only its owner can publish it. Make ${role} a member of the role that owns it`;
  }
  if (root.hidesRows) {
    yield `Row security hides rows from ${role}, and the WAL would show them. Run: alter role ${role} bypassrls`;
  }
  if (root.hasChildren) {
    yield 'Other tables inherit from it, and their changes would not count as its own';
  }
  if (root.isDeferrable) {
    yield 'Its primary key is deferrable, so two rows can have one key while they change. Make the key immediate';
  }
  if (root.kind === 'p' && !root.hasKey) {
    yield 'It is partitioned and has no primary key, so a new partition would refuse updates once it is published. Add one';
    return;
  }
  // From 18 on, a published table whose replica identity has a generated column refuses updates.
  const hasGeneratedIdentity = family.some(({ isFull, identity, generated }) =>
    generated.some((name) => isFull || identity.includes(name)),
  );
  if (root.generated.some((name) => key.includes(name)) || (version >= 180_000 && hasGeneratedIdentity)) {
    yield 'Its key or its replica identity has a generated column, which the WAL lacks. Use a primary key without one';
  }
  const leaves = family.filter(({ kind }) => kind === 'r');
  const lacking = [...leaves, root].find(
    ({ isFull, identity }) => !isFull && (identity.length === 0 || !key.every((name) => identity.includes(name))),
  );
  if (lacking) {
    const cause =
      lacking.identity.length === 0 ? 'has no replica identity' : `does not log (${nameList(key)}) with a delete`;
    const ways = `${lacking.identity.length === 0 ? 'Add a primary key, or run' : 'Run'}: alter table ${lacking.name} replica identity full`;
    yield `${lacking.name} ${cause}. ${ways}`;
  }
}
