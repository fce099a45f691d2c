import { setTimeout as sleep } from 'node:timers/promises';
import { Failure } from '../../../definitions/failure';
import type { PlacedTable, Position, Recopy, SourceTable } from '../../contract';
import type { Session } from '../session';
import { qualified, quoteIdentifier } from '../words';
import { openTransactions } from '../writers';
import { parsePosition } from './positions';
import { POLL_MILLIS, Slot, unlessThere } from './slot';

/** A position's `detail`. */
export type Published = {
  /** The table's row in the publication. A table that was dropped or taken out has none, or another. */
  readonly membership: number | null;
  /** The file of each partition, by its OID. The log shows neither the truncating nor the detaching of one. */
  readonly partitions: Readonly<Record<string, number>>;
};

const PUBLISHED = `
  select to_regclass(name)::oid as oid,
    (select r.oid from pg_publication_rel r where prpubid = p.oid and prrelid = to_regclass(name)) as membership,
    (select coalesce(json_object_agg(relid::oid, pg_relation_filenode(relid)::bigint), '{}')
     from pg_partition_tree(to_regclass(name)) where isleaf and level > 0) as partitions,
    (select min(relid::text) from pg_partition_ancestors(to_regclass(name)) join pg_publication_rel on prrelid = relid
     where prpubid = p.oid and relid <> to_regclass(name)) as parent
  from unnest($2::text[]) with ordinality as named (name, place) left join pg_publication p on pubname = $1
  order by place`;

type Row = Published & { oid: number; parent: string | null };

const WAIT_MILLIS = 30_000;

export function publishedRows(session: Session, stream: string, tables: readonly SourceTable[]): Promise<Row[]> {
  return session.rows<Row>(PUBLISHED, [stream, tables.map(qualified)]);
}

/** What a transaction wrote before the table was published is not in the log, so the first copy must see it. */
export async function publishTable(session: Session, stream: string, table: SourceTable): Promise<Position> {
  await new Slot(session, stream).ensure();
  await session
    .run(`alter publication ${quoteIdentifier(stream)} add table only ${qualified(table)}`)
    .catch(unlessThere);
  const text = parsePosition(String(await session.value('select pg_current_wal_lsn()'))) ?? '';
  const [{ oid, membership, partitions }] = (await publishedRows(session, stream, [table])) as [Row];
  const writers = async (): ReturnType<typeof openTransactions> =>
    (await openTransactions(session, [oid, ...Object.keys(partitions).map(Number)])).filter(({ writes }) => writes);
  let open = await writers();
  for (const until = Date.now() + WAIT_MILLIS; open[0];) {
    if (Date.now() > until) {
      throw new Failure('transient', `the first copy of ${qualified(table)} waits for a transaction of ${open[0].who}`);
    }
    await sleep(POLL_MILLIS);
    const ids = open.map(({ id }) => id);
    open = (await writers()).filter(({ id, isRenamed }) => isRenamed || ids.includes(id));
  }
  return { text, detail: { membership, partitions } };
}

export async function reviewTables(
  session: Session,
  stream: string,
  tables: readonly PlacedTable[],
): Promise<(Position | Recopy)[]> {
  const refuse = (cause: string): Failure => new Failure('permanent', `${session.place}: ${cause}`);
  const slot = await new Slot(session, stream).state();
  if (!slot?.confirmed || slot.isLost) {
    const fate = slot ? 'has lost its WAL, which max_slot_wal_keep_size allows' : 'is gone';
    throw refuse(`the replication slot ${stream} ${fate}, and with it the changes that were not read yet`);
  }
  const rows = await publishedRows(
    session,
    stream,
    tables.map(({ table }) => table),
  );
  const reviewed: (Position | Recopy)[] = [];
  for (const [index, { table, position }] of tables.entries()) {
    const { membership, partitions, parent } = rows[index] as Row;
    const before = (position.detail ?? { membership, partitions }) as Published;
    if (position.text < slot.confirmed) {
      throw refuse(
        `the replication slot ${stream} is at ${slot.confirmed}, past changes of ${qualified(table)} from ${position.text} on`,
      );
    }
    if (membership === null || membership !== before.membership) {
      throw refuse(
        `${qualified(table)} has been made anew, or taken out of the publication ${stream}, so changes of it are lost`,
      );
    }
    if (parent) {
      throw refuse(`${qualified(table)} is a partition of ${parent}, which gets its changes. Name only one of the two`);
    }
    const recopy = await partitionChange(session, before.partitions, partitions);
    reviewed.push(recopy ? { recopy } : { text: position.text, detail: { membership, partitions } });
  }
  return reviewed;
}

async function partitionChange(
  session: Session,
  before: Published['partitions'],
  now: Published['partitions'],
): Promise<string | undefined> {
  if (Object.entries(before).some(([oid, file]) => now[oid] !== file)) {
    return 'a partition was truncated, rewritten, detached or dropped';
  }
  for (const oid of Object.keys(now).filter((each) => !(each in before))) {
    const name = await session.value('select $1::oid::regclass::text', [oid]);
    const attached = `select min(age(xmin)) from pg_inherits where inhrelid in (select pg_partition_ancestors(${oid}))`;
    if (await session.value(`select exists (select from ${name} where age(xmin) >= (${attached}))`)) {
      return `the partition ${name} was attached with rows in it`;
    }
  }
  return undefined;
}
