import { isNumber } from '../columns';
import type { Gauge, Lineage } from '../contract';
import type { CursorDialect, Gauged } from '../sql/source/window';
import { isTable, type Relation } from './catalog';
import { canonicalSql } from './select';
import type { Session } from './session';
import { quoteIdentifier, sqlValue } from './words';
import { openTransactions } from './writers';

/** The sequences that fill a column of some tables, as serial, identity or default. */
const SEQUENCES = `
  select seqrelid as oid, seqcache::float8 as cache, pg_relation_filenode(seqrelid) as filenode,
    seqrelid::regclass::text as name, case when seqincrement > 0 and has_sequence_privilege(seqrelid, 'select,usage')
      then (pg_sequence_last_value(seqrelid)::numeric + seqincrement)::text end as next
  from pg_attribute a join pg_sequence on seqrelid in (
    select objid from pg_depend where classid = 'pg_class'::regclass and refclassid = 'pg_class'::regclass
      and refobjid = attrelid and refobjsubid = attnum
    union select refobjid from pg_attrdef d join pg_depend on classid = 'pg_attrdef'::regclass and objid = d.oid
      where adrelid = attrelid and adnum = attnum)
  where attrelid = any ($1::oid[]) and attname = $2`;

type Sequence = { oid: number; cache: number; filenode: number; name: string; next: string | null };

/** Planning a query locks the tables beneath it, through views and partitions. */
const LOCKED = `
  select array(select relation::bigint::float8 from pg_locks where pid = pg_backend_pid() and relation >= 16384)`;

export const CURSORS: CursorDialect<Session, Relation> = {
  compare: ({ name }, operator, text) => `${quoteIdentifier(name)} ${operator} ${sqlValue(text)}`,
  highest(session, { selection, column }, condition) {
    const name = quoteIdentifier(column.name);
    return session.value(`select format('%s', ${canonicalSql(column, name)})
      from (select ${name} from ${selection.from} ${selection.where(condition)} order by 1 desc limit 1) as highest`);
  },
  async countUpTo(session, selection, condition, most) {
    const rows = `select from ${selection.from} ${selection.where(condition)} limit ${most}`;
    return Number(await session.value(`select count(*) from (${rows}) as counted`));
  },
  lineage,
  openWriters,
};

async function lineage(session: Session, { described, column }: Gauged<Relation>): Promise<Lineage> {
  if (!described || !isTable(described)) {
    return { storage: session.address };
  }
  const filenode = await session.value('select pg_relation_filenode($1::oid)', [described.oid]);
  const [sequence] = await session.rows<Sequence>(SEQUENCES, [[described.oid], column.name]);
  return {
    storage: `${session.address} ${described.oid} ${filenode}`,
    // Restarting a sequence gives it a new file.
    identity: `${described.oid} ${sequence?.filenode ?? ''}`,
    nextValue: sequence?.next ?? undefined,
  };
}

async function openWriters(
  session: Session,
  { selection, column }: Gauged<Relation>,
): ReturnType<Gauge['openWriters']> {
  if (await session.value('select pg_is_in_recovery()')) {
    return { blind: 'A replica cannot see the open transactions of its primary. Read from the primary' };
  }
  const [, , locked] = await session.run(`begin; select from ${selection.from} limit 0; ${LOCKED}; rollback`);
  const tables: number[] = locked?.rows[0]?.array ?? [];
  const sequences = await session.rows<Sequence>(SEQUENCES, [tables, column.name]);
  const cached = sequences.find(({ cache }) => cache > 1);
  if (cached) {
    const cause = `Each session keeps ${cached.cache} values of ${cached.name} to itself`;
    return { blind: `${cause}. Run: alter sequence ${cached.name} cache 1` };
  }
  const counts = isNumber(column.type);
  const relations = [...tables, ...sequences.map(({ oid }) => oid)];
  const open = await openTransactions(session, relations, { anySequence: counts && sequences.length === 0 });
  // Without a lock on the table or a sequence, a transaction has no number yet. But now() is the time when it began.
  return open.flatMap(({ writes, since, ...writer }) => (writes ? writer : counts ? [] : { ...writer, since }));
}
