import type { Job } from '../sql/target/dialect';
import { isSameSet, type LandingDialect } from '../sql/target/landing';
import { isTable, type Relation } from './catalog';
import { PostgresFailure } from './errors';
import { screenConstraints } from './screening';
import type { Session } from './session';
import { storedRows } from './sifting';
import { nameList, qualified, quoteIdentifier, sqlValue } from './words';

/** Of a view, those to the tables beneath it. */
const REFERENCES = `
  with recursive beneath (oid) as (
    select $1::oid union select refobjid from beneath join pg_rewrite r on ev_class = beneath.oid and ev_type = '1'
    join pg_depend on classid = 'pg_rewrite'::regclass and objid = r.oid and refclassid = 'pg_class'::regclass)
  select conrelid::regclass::text as table, confdeltype not in ('a', 'r') as cascades from pg_constraint
  where contype = 'f' and confrelid in (table beneath) and conrelid <> confrelid and conparentid = 0`;

const HAS_ROW_TRIGGER = `
  select exists (select from pg_trigger where not tgisinternal and tgtype & 3 = 3 and tgenabled <> 'D'
                 and (tgrelid = $1 or tgrelid in (select relid from pg_partition_tree($1))))`;

const IS_UNWATCHED = `
  select relkind = 'r' and not (relhastriggers or relhasrules or relhassubclass or relrowsecurity)
    and not exists (select from pg_publication) from pg_class where oid = $1`;

const CONSTRAINED_COLUMNS = `
  select string_agg(attname, ', ' order by attnum) from pg_constraint
  join pg_attribute on attrelid = conrelid and attnum = any (conkey) where conrelid = $1 and conname = $2`;

export const LANDING: LandingDialect<Session, Relation> = {
  references: ({ session }, { oid }) => session.rows(REFERENCES, [oid]),
  async moves(job, relation) {
    const { session, place } = job;
    const checkDeferred = await deferredChecks(session, relation);
    const assign = (names: readonly string[], from: string): string =>
      names.map((name) => `${quoteIdentifier(name)} = ${from}.${quoteIdentifier(name)}`).join(', ');
    return {
      insertClause: 'overriding system value',
      upsertClause(key, others) {
        const indexes = relation.uniqueKeys.filter((index) => isSameSet(index.columns, key));
        return indexes.length > 0 && indexes.every(({ immediate }) => immediate)
          ? `on conflict (${nameList(key)}) do update set ${assign(others, 'excluded')}`
          : undefined;
      },
      upsertRefusesRepeats: true,
      updateSql: (from, names, condition) =>
        `update ${qualified(place.target)} as target set ${assign(names, 'staged')} from ${from} as staged where ${condition}`,
      run: (statements) => session.run([...statements, ...checkDeferred].join(';')),
      positions: async () => storedRows(session, qualified(place.staging)),
      hasRowTriggers: async () => (await session.value(HAS_ROW_TRIGGER, [relation.oid])) === true,
      isUnwatched: async () => (await session.value(IS_UNWATCHED, [relation.oid])) === true,
      screen: (sieve) => screenConstraints(job, relation, sieve),
      async blame(error) {
        const constraint = error instanceof PostgresFailure ? error.constraint : undefined;
        const column = await session.value<string | null>(CONSTRAINED_COLUMNS, [relation.oid, constraint ?? null]);
        return column ? { column } : {};
      },
      async finish() {
        await advanceSequences(job, relation);
        await session.run(`drop table ${qualified(place.staging)}`);
      },
    };
  },
};

/** A deferred constraint would fail only at commit, where no row can be blamed. */
async function deferredChecks(session: Session, { oid }: Relation): Promise<string[]> {
  const names = await session.value<string | null>(
    `select string_agg(connamespace::regnamespace || '.' || quote_ident(conname), ', ')
     from pg_constraint where conrelid = $1 and condeferred`,
    [oid],
  );
  return names ? [`set constraints ${names} immediate`, `set constraints ${names} deferred`] : [];
}

/** So that the next id which the target hands out is not one that was just written. */
async function advanceSequences({ session, place, load }: Job<Session>, relation: Relation): Promise<void> {
  const candidates = relation.columns.filter(
    ({ name, hasDefault }) => hasDefault && load.columns.some((written) => written.name === name),
  );
  if (!isTable(relation) || candidates.length === 0) {
    return;
  }
  const sequences = await session.rows<{ name: string; sequence: string }>(
    `select name, seqrelid::regclass::text as sequence from unnest($2::text[]) as name
     join pg_sequence on seqrelid = pg_get_serial_sequence($1, name)::regclass
     where seqincrement > 0 and has_sequence_privilege(seqrelid, 'update') and has_sequence_privilege(seqrelid, 'select')`,
    [qualified(place.target), candidates.map(({ name }) => name)],
  );
  for (const { name, sequence } of sequences) {
    await session.run(
      `select setval(${sqlValue(sequence)}, written.most)
       from (select max(${quoteIdentifier(name)}) as most from ${qualified(place.staging)}) as written, ${sequence} as state
       where written.most >= state.last_value`,
    );
  }
}
