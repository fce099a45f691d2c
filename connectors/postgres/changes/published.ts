import { setTimeout as sleep } from 'node:timers/promises';
import { Failure } from '../../../definitions/failure';
import type { Position, SourceTable } from '../../contract';
import type { Session } from '../session';
import { qualified, quoteIdentifier } from '../words';
import { openTransactions } from '../writers';
import { parsePosition } from './positions';
import { POLL_MILLIS, Slot, unlessThere } from './slot';

/** A position's `detail`: what shows that rows have changed in a way that the log leaves out. */
export type Published = {
  /** The table's row in the publication. A table that was dropped or taken out has none, or another. */
  readonly membership: number | null;
  readonly file: number | null;
  /** By name, each column's number and the transaction that last defined it. */
  readonly columns: Readonly<Record<string, readonly [number, string]>>;
  /** By OID, each partition's file and the transaction that attached it. */
  readonly partitions: Readonly<Record<string, readonly [number | null, string]>>;
};

const PUBLISHED = `
  select named.oid, json_build_object(
    'membership', (select r.oid::bigint from pg_publication_rel r where prpubid = p.oid and prrelid = named.oid),
    'file', pg_relation_filenode(named.oid)::bigint,
    'columns', (select coalesce(json_object_agg(attname, json_build_array(attnum, xmin)), '{}')
                from pg_attribute where attrelid = named.oid and attnum > 0 and not attisdropped),
    'partitions', (select coalesce(json_object_agg(inhrelid, json_build_array(pg_relation_filenode(relid)::bigint, i.xmin)), '{}')
                   from pg_partition_tree(named.oid) join pg_inherits i on inhrelid = relid where level > 0)) as detail,
    (select min(relid::text) from pg_partition_ancestors(named.oid) join pg_publication_rel on prrelid = relid
     where prpubid = p.oid and relid <> named.oid) as parent
  from (select to_regclass(name)::oid, place from unnest($2::text[]) with ordinality as names (name, place)) as named (oid, place)
  left join pg_publication p on pubname = $1 order by place`;

export type PublishedRow = { oid: number; detail: Published; parent: string | null };

const WAIT_MILLIS = 30_000;

export function publishedRows(
  session: Session,
  stream: string,
  tables: readonly SourceTable[],
): Promise<PublishedRow[]> {
  return session.rows<PublishedRow>(PUBLISHED, [stream, tables.map(qualified)]);
}

/** What a transaction wrote before the table was published is not in the log, so the first copy must see it. */
export async function publishTable(session: Session, stream: string, table: SourceTable): Promise<Position> {
  await new Slot(session, stream).ensure();
  await session
    .run(`alter publication ${quoteIdentifier(stream)} add table only ${qualified(table)}`)
    .catch(unlessThere);
  const text = parsePosition(String(await session.value('select pg_current_wal_lsn()'))) ?? '';
  const [{ oid, detail }] = (await publishedRows(session, stream, [table])) as [PublishedRow];
  const writers = async (): ReturnType<typeof openTransactions> =>
    (await openTransactions(session, [oid, ...Object.keys(detail.partitions).map(Number)])).filter(
      ({ writes }) => writes,
    );
  let open = await writers();
  for (const until = Date.now() + WAIT_MILLIS; open[0];) {
    if (Date.now() > until) {
      throw new Failure('transient', `the first copy of ${qualified(table)} waits for a transaction of ${open[0].who}`);
    }
    await sleep(POLL_MILLIS);
    const ids = open.map(({ id }) => id);
    open = (await writers()).filter(({ id, isRenamed }) => isRenamed || ids.includes(id));
  }
  return { text, detail };
}

export async function unpublishOthers(session: Session, stream: string, tables: readonly SourceTable[]): Promise<void> {
  const others = `
    select prrelid::regclass::text as name from pg_publication_rel join pg_publication p on p.oid = prpubid
    where pubname = $1 and not exists (select from unnest($2::text[]) as kept where to_regclass(kept) = prrelid)`;
  for (const { name } of await session.rows<{ name: string }>(others, [stream, tables.map(qualified)])) {
    await session.run(`alter publication ${quoteIdentifier(stream)} drop table only ${name}`);
  }
}
