import { DatabaseError } from 'pg';
import type { Differences } from '../results';
import { type Address, type Column, columnsOf, keyOf, query, queryValue } from '../rig/database';
import { asInFiles } from '../rig/source';
import { EARLIER_ROWS } from '../rig/target';
import { RENAMED_PREFIX } from '../routes';
import type { Job } from '../tool';
import { type Checksums, changedTypes, changedValues, findChanges } from './compare';
import { remember } from './remember';

/** Compares the target's tables with the source's, inside PostgreSQL. */
export async function checkTables(job: Job): Promise<Differences> {
  const { route, source, target } = job;
  const prefix = route.isConverted ? RENAMED_PREFIX : '';
  const expectedRows = route.dirtyRows ? `not (${route.dirtyRows})` : 'true';
  const hasEarlierRows = route.existing?.holds === 'earlier';
  const compare = async (byColumn: boolean): Promise<string[]> =>
    changedValues(
      await remember(source, `table ${expectedRows} ${byColumn}`, () =>
        checksum(job, source.address, { prefix: '', condition: expectedRows, byColumn }),
      ),
      await checksum(job, target, { prefix, condition: hasEarlierRows ? 'id > 0' : 'true', byColumn }),
    );
  const values = await findChanges(compare).catch(unreadable);
  if (hasEarlierRows && !(await keptEarlierRows(job))) {
    values.push('the rows that were there before are not kept');
  }

  const found = typesOf(await columnsOf(target, source.table));
  const isCreatedFromFiles = route.from !== 'postgres' && !route.existing;
  const expected = typesOf(isCreatedFromFiles ? source.columns.map(asInFiles) : source.columns);
  const needsKey = route.existing ? route.existing.hasKey : !isCreatedFromFiles && source.key !== undefined;
  return {
    values,
    types: route.isConverted ? [] : changedTypes(expected, found),
    lacksKey: needsKey && !(await keyOf(target, source.table)),
  };
}

async function checksum(
  { source: { tables, columns } }: Job,
  address: Address,
  { prefix, condition, byColumn }: { prefix: string; condition: string; byColumn: boolean },
): Promise<Checksums> {
  // Cast without a length or a scale, so that nothing is cut or rounded into agreement.
  const values = columns.map(({ name, type }) => `${prefix}${name}::${type.replace(/\(.*\)/, '')} as ${name}`);
  const rows = tables.map((table) => `select ${values.join(', ')} from ${table} where ${condition}`);
  // A record's hash is linear in those of its fields. Without a second hash, the sum would not tie a row's values together.
  const sumOf = (list: string): string => `sum(hashint8extended(hash_record_extended(row(${list}), 0), 0))`;
  const sums = [
    'count(*) as rows',
    `${sumOf(columns.map(({ name }) => name).join(', '))} as whole`,
    ...(byColumn ? columns.map(({ name }) => `${sumOf(name)} as ${name}`) : []),
  ];
  const [{ rows: count, whole = '', ...each } = {}] = await query<Record<string, string>>(
    address,
    'set jit = off',
    `select ${sums.join(', ')} from (${rows.join(' union all ')}) as copied`,
  );
  return { rows: Number(count), whole, columns: each };
}

/** A value that cannot be cast back has changed. Class 22 is bad data, and 42846 a type with no such cast. */
function unreadable(error: unknown): string[] {
  if (error instanceof DatabaseError && /^(22|42846)/.test(error.code ?? '')) {
    return [error.message];
  }
  throw error;
}

async function keptEarlierRows({ source, target }: Job): Promise<boolean> {
  const count = await queryValue(target, `select count(*) from ${source.table} where id < 0`);
  return Number(count) === Math.min(EARLIER_ROWS, source.rows);
}

function typesOf(columns: readonly Column[]): Record<string, string> {
  const shortened = (type: string): string =>
    type
      .replace(/^character varying$/, 'text')
      .replace('character varying', 'varchar')
      .replace(' without time zone', '')
      .replace('timestamp(6)', 'timestamp');
  return Object.fromEntries(columns.map(({ name, type }) => [name, shortened(type)]));
}
