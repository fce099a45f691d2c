import type { Job, PublishJob } from '../sql/target/dialect';
import { PostgresFailure } from './errors';
import { sealIndexed } from './seal';
import type { Session } from './session';
import { nameList, qualified, quoteIdentifier } from './words';

/**
 * Nothing hangs on the table but its indexes and keys, and nothing follows its changes. `$2` is the load's columns.
 * Unless its rows are replaced (`$3`), it has no page, and so no row that any snapshot could see.
 */
const STANDS_ALONE = `
  select relkind = 'r' and relpersistence = 'p' and pg_get_userbyid(relowner) = current_user
    and ($3 or pg_relation_size(c.oid) = 0)
    and array(select attname::text from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped
              order by attnum) = $2
    and not exists (
      select from pg_depend where refclassid = 'pg_class'::regclass and refobjid = c.oid and (classid, objid) not in (
        values ('pg_type'::regclass::oid, reltype), ('pg_class'::regclass, reltoastrelid)
        union all select 'pg_class'::regclass, indexrelid from pg_index where indrelid = c.oid
        union all select 'pg_constraint'::regclass, oid from pg_constraint
                  where conrelid = c.oid and contype in ('p', 'u', 'n')))
    and (relacl is null or exists (select from pg_default_acl))
    and not exists (select from pg_description where objoid = c.oid and classoid = 'pg_class'::regclass)
    and not exists (select from pg_inherits where inhrelid = c.oid)
    and not exists (select from pg_subscription_rel where srrelid = c.oid)
    and not exists (select from pg_publication union all select from pg_event_trigger)
    and not exists (select from pg_replication_slots union all select from pg_stat_replication)
  from pg_class c where oid = to_regclass($1)`;

/** All that the catalog says of such a table and its indexes, less OIDs, storage and statistics. */
const DEFINITION = `
  with family as (select $1::regclass::oid as oid union all select indexrelid from pg_index where indrelid = $1::regclass)
  select jsonb_agg(jsonb_build_array(
    relname, relnamespace, relowner, relacl, reloptions, reltablespace, relam, reloftype, relpersistence, relreplident,
    relrowsecurity, relforcerowsecurity, pg_get_indexdef(c.oid), obj_description(c.oid, 'pg_class'),
    (select reloptions from pg_class where oid = c.reltoastrelid),
    (select count(*) from pg_seclabel where objoid = c.oid),
    (select array[indisclustered, indisreplident, indisvalid] from pg_index where indexrelid = c.oid),
    (select jsonb_agg(jsonb_build_array(conname, pg_get_constraintdef(oid), obj_description(oid, 'pg_constraint'))
                      order by conname) from pg_constraint where conrelid = c.oid),
    (select jsonb_agg(jsonb_build_array(col_description(c.oid, attnum),
                      to_jsonb(a) - '{attrelid,attnum,attndims,atthasmissing,attmissingval}'::text[]) order by attnum)
     from pg_attribute a where attrelid = c.oid and attnum > 0 and not attisdropped)
  ) order by relname)::text from family join pg_class c using (oid)`;

const INDEXES = `
  select i.relname as name, pg_get_constraintdef(k.oid) as key, indisunique as "isUnique",
    substr(pg_get_indexdef(i.oid), 1 + length(format('CREATE %sINDEX %I ON %I.%I',
      case when indisunique then 'UNIQUE ' end, i.relname, $2::text, $3::text))) as method
  from pg_index join pg_class i on i.oid = indexrelid
  left join pg_constraint k on k.conindid = i.oid and k.conrelid = indrelid
  where indrelid = $1::regclass`;

/** Whether some session's snapshot is older than a split's commit, and so would see a part of the new table. */
const olderSnapshotSql = (ledger: string): string => `
  select exists (
    select from pg_stat_activity
    where datname = current_database() and pid <> pg_backend_pid()
      and backend_type is distinct from 'autovacuum worker'
      and age(backend_xmin) >= (select min(age(xmin)) from ${ledger} where load_key = $1))`;

/** An append of fewer rows gains too little to give its target a new OID for it. */
const FEWEST_APPENDED_ROWS = 100_000;
/** A tenth of the usual sample, which takes a tenth of the time. */
const ROUGH_STATISTICS = 10;

class CannotSwap extends Error {}

/** Whether a load may put its staging table in the target's place, which is several times faster than inserting. */
export async function standsAlone({ session, place: { target, staging }, load }: Job<Session>): Promise<boolean> {
  if (load.mode === 'upsert' || load.mirror === 'changes' || staging.schema !== target.schema) {
    return false;
  }
  const values = [qualified(target), load.columns.map(({ name }) => name), load.mode === 'overwrite'];
  return (await session.value(STANDS_ALONE, values)) === true;
}

/**
 * Replaces the target by the staging table, inside the publish transaction. Gives false, having changed nothing, unless
 * the catalog shows the new table to be defined as the old one was, and no reader waits or could see a part of it.
 */
export async function trySwap(job: PublishJob<Session>): Promise<boolean> {
  if (job.load.mode !== 'overwrite' && job.rowsStaged < FEWEST_APPENDED_ROWS) {
    return false;
  }
  try {
    return (await standsAlone(job)) && (await job.session.savepoint(() => swap(job)));
  } catch (error) {
    // A repeated key, a reader that keeps its lock, or something that uses the table's row type.
    if (error instanceof CannotSwap || (error instanceof PostgresFailure && error.kind !== 'transient')) {
      return false;
    }
    throw error;
  }
}

async function swap(job: PublishJob<Session>): Promise<true> {
  const { session, place, load } = job;
  const [target, staging] = [qualified(place.target), qualified(place.staging)];
  const indexes = await session.rows<{ name: string; key: string | null; isUnique: boolean; method: string }>(INDEXES, [
    target,
    place.target.schema,
    place.target.name,
  ]);
  const renames = [`alter table ${staging} rename to ${quoteIdentifier(place.target.name)}`];
  for (const [position, { name, key, isUnique, method }] of indexes.entries()) {
    const draft = quoteIdentifier(`${place.staging.name}_${position}`);
    await session.run(
      key
        ? `alter table ${staging} add constraint ${draft} ${key}`
        : `create ${isUnique ? 'unique' : ''} index ${draft} on ${staging} ${method}`,
    );
    renames.push(`alter index ${quoteIdentifier(place.target.schema)}.${draft} rename to ${quoteIdentifier(name)}`);
  }
  await sealIndexed(job, place.staging, job.rowsStaged, indexes.length > 0);
  // Readers need statistics at once. With the columns named, autovacuum still comes to gather the full ones.
  const columns = nameList(load.columns.map(({ name }) => name));
  await session.run(`set local default_statistics_target = ${ROUGH_STATISTICS}; analyze ${staging} (${columns})`);
  // New readers queue behind a waiting lock, so it must not wait long.
  await session.run(`set local lock_timeout = '200ms'; lock table ${target}; set local lock_timeout to default`);
  const before = await session.value(DEFINITION, [target]);
  await session.run('select pg_stat_clear_snapshot()');
  if (!(await standsAlone(job)) || (await session.value(olderSnapshotSql(qualified(place.ledger)), [load.key]))) {
    throw new CannotSwap();
  }
  await session.run([`drop table ${target}`, ...renames].join(';'));
  if ((await session.value(DEFINITION, [target])) !== before) {
    throw new CannotSwap();
  }
  return true;
}
