import { query, queryValue } from '../../rig/database';
import type { Source } from '../../rig/source';

/** Makes the changes of the planned transaction `n`, and gives the key of the last row that it has inserted. */
export const change = (n: number | string): string => `workload.change(${n})`;

/**
 * Plans a transaction of so many changes for each size, which is a multiple of 5. Two fifths are inserts, two fifths
 * updates and one fifth deletes. They fall on rows all over the table and on none twice, so that none can be skipped.
 */
export async function planChanges(source: Source, sizes: readonly number[]): Promise<void> {
  const { address, table, columns, rows } = source;
  const [key, ...others] = columns;
  const names = others.map(({ name }) => name).join(', ');
  const keyOf = (number: string): string => (key?.type === 'uuid' ? `md5(${number}::text)::uuid` : number);
  const seed = await queryValue(address, `select count(*) from ${table}`);
  await query(
    address,
    'create schema if not exists workload',
    `create sequence if not exists workload.keys start ${rows + 1}`,
    'drop table if exists workload.plan',
    `create unlogged table workload.plan as
     with places as (
       select n, generate_series(1, size * 3 / 5) <= size * 2 / 5 as is_updated
       from unnest('{${sizes}}'::int[]) with ordinality as sizes (size, n)
     )
     select n, array_agg(id) filter (where is_updated) as updated, array_agg(id) filter (where not is_updated) as deleted
     from (select *, row_number() over () as place from places) as numbered
     join (select id, row_number() over (order by hashtextextended(id::text, ${seed})) as place from ${table}) as shuffled
       using (place)
     group by n`,
    'alter table workload.plan add primary key (n)',
    `create or replace function workload.change(number int) returns text language plpgsql set enable_seqscan = off as $$
     declare planned record;
     begin
       select * into strict planned from workload.plan where n = number;
       delete from ${table} where id = any (planned.deleted);
       update ${table} set quantity = quantity + 1, updated_at = localtimestamp where id = any (planned.updated);
       insert into ${table} select ${keyOf("nextval('workload.keys')")}, ${names} from ${table} where id = any (planned.updated);
       return ${keyOf("currval('workload.keys')")};
     end $$`,
  );
}

/** Commits all the planned transactions at once, and gives the last key. */
export async function makeChanges({ address }: Source, count: number): Promise<string> {
  const allButLast = `do $$ begin for n in 1..${count - 1} loop perform ${change('n')}; commit; end loop; end $$`;
  await query(address, 'set synchronous_commit = off', allButLast);
  return queryValue(address, `select ${change(count)}`);
}
