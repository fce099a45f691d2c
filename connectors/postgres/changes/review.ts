import { isDeepStrictEqual } from 'node:util';
import { Failure } from '../../../definitions/failure';
import type { PlacedTable, Position, Recopy } from '../../contract';
import type { Session } from '../session';
import { qualified } from '../words';
import { type Published, type PublishedRow, publishedRows } from './published';
import { Slot } from './slot';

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
    const { detail, parent } = rows[index] as PublishedRow;
    const before = (position.detail ?? detail) as Published;
    if (position.text < slot.confirmed) {
      throw refuse(
        `the replication slot ${stream} is at ${slot.confirmed}, past changes of ${qualified(table)} from ${position.text} on`,
      );
    }
    if (detail.membership === null || detail.membership !== before.membership) {
      throw refuse(
        `${qualified(table)} has been made anew, or taken out of the publication ${stream}, so changes of it are lost`,
      );
    }
    if (parent) {
      throw refuse(`${qualified(table)} is a partition of ${parent}, which gets its changes. Name only one of the two`);
    }
    const recopy =
      columnChange(before, detail) ?? (await partitionChange(session, before.partitions, detail.partitions));
    reviewed.push(recopy ? { recopy } : { text: position.text, detail });
  }
  return reviewed;
}

export async function isAnyGone(session: Session, partitions: readonly number[]): Promise<boolean> {
  const found = 'select count(*)::int from pg_class where oid = any ($1::oid[]) and relispartition';
  return (await session.value(found, [partitions])) !== partitions.length;
}

/** ALTER … USING can give every row another value. It changes the column and the file, and VACUUM FULL only the file. */
function columnChange(before: Published, now: Published): string | undefined {
  const changed = Object.entries(before.columns).find(([name, [number, definedBy]]) => {
    const [numberNow = number, definedByNow = definedBy] = Object.hasOwn(now.columns, name)
      ? (now.columns[name] ?? [])
      : [];
    return numberNow !== number || (definedByNow !== definedBy && now.file !== before.file);
  });
  return changed && `column "${changed[0]}" has been replaced or rewritten`;
}

async function partitionChange(
  session: Session,
  before: Published['partitions'],
  now: Published['partitions'],
): Promise<string | undefined> {
  const added = Object.entries(now).filter(([oid]) => !(oid in before));
  // A table's first file has the number of its OID.
  const isRefilled = added.some(([oid, [file]]) => file !== null && file !== Number(oid));
  if (isRefilled || Object.entries(before).some(([oid, known]) => !isDeepStrictEqual(now[oid], known))) {
    return 'a partition was truncated, rewritten, detached or dropped';
  }
  for (const [oid] of added) {
    const name = await session.value('select $1::oid::regclass::text', [oid]);
    const attached = `select age(xmin) from pg_inherits where inhrelid = ${oid}`;
    if (await session.value(`select exists (select from ${name} where age(xmin) >= (${attached}))`)) {
      return `the partition ${name} was attached with rows in it`;
    }
  }
  return undefined;
}
