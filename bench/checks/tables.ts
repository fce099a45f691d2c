import { DatabaseError } from 'pg';
import { ENGINES } from '../engines/engines';
import type { Differences } from '../results';
import { type Column, columnsOf, createTable, keyOf, query, queryValue } from '../rig/database';
import { asCreated, type Source } from '../rig/source';
import { EARLIER_ROWS } from '../rig/target';
import { RENAMED_PREFIX } from '../routes';
import type { Job } from '../tool';
import { type Checksums, changedTypes, changedValues, findChanges } from './compare';
import { remember } from './remember';

const COPIED_BACK = 'copied_back';

/** Compares the target's tables with the source's, inside PostgreSQL. */
export async function checkTables(job: Job): Promise<Differences> {
  const { route, origin, target } = job;
  const { columns, key } = asCreated(route, origin);
  const needsKey = route.existing ? route.existing.hasKey : key !== undefined;
  if (target.database === 'postgres') {
    const found = typesOf(await columnsOf(target, origin.table));
    return {
      values: await changesIn({ ...origin, address: target }, job),
      types: route.isConverted ? [] : changedTypes(typesOf(columns), found),
      lacksKey: needsKey && !(await keyOf(target, origin.table)),
    };
  }
  const engine = ENGINES[target.database];
  const found = await engine.describe(target, origin.table);
  const expected = columns.map((column) => ({ ...column, type: engine.typeOf(column) }));
  const shared = found.columns.filter(({ name }) => columns.some((column) => column.name === name));
  const texts = shared.map(({ name }) => ({ name, type: 'text' }));
  await query(origin.address, createTable(COPIED_BACK, texts, 'unlogged'));
  try {
    await engine.copyAsText(target, origin.table, shared, origin.address, COPIED_BACK);
    return {
      values: await changesIn({ ...origin, tables: [COPIED_BACK] }, job),
      types: changedTypes(typesOf(expected), typesOf(shared)),
      lacksKey: needsKey && !found.hasKey,
    };
  } finally {
    await query(origin.address, `drop table ${COPIED_BACK}`);
  }
}

async function changesIn(copy: Source, job: Job): Promise<string[]> {
  const { route, origin } = job;
  const prefix = route.isConverted ? RENAMED_PREFIX : '';
  const expectedRows = route.dirtyRows ? `not (${route.dirtyRows})` : 'true';
  const hasEarlierRows = route.existing?.holds === 'earlier';
  const compare = async (byColumn: boolean): Promise<string[]> =>
    changedValues(
      await remember(origin, `table ${expectedRows} ${byColumn}`, () =>
        checksum(origin, { prefix: '', condition: expectedRows, byColumn }),
      ),
      await checksum(copy, { prefix, condition: hasEarlierRows ? 'id > 0' : 'true', byColumn }),
    );
  const values = await findChanges(compare).catch(unreadable);
  if (hasEarlierRows && !(await keptEarlierRows(job))) {
    values.push('the rows that were there before are not kept');
  }
  return values;
}

export async function checksumOfTable(source: Source): Promise<string> {
  const { rows, whole } = await checksum(source, { prefix: '', condition: 'true', byColumn: false });
  return `${rows} ${whole}`;
}

async function checksum(
  { address, tables, columns }: Source,
  { prefix, condition, byColumn }: { prefix: string; condition: string; byColumn: boolean },
): Promise<Checksums> {
  // Cast without a length or a scale, so that nothing is cut or rounded into agreement.
  // MySQL's booleans may arrive as smallints or bigints, which become booleans only through text.
  const castTo = (type: string): string => (type === 'boolean' ? 'text::boolean' : type.replace(/\(.*\)/, ''));
  const values = columns.map(({ name, type }) => `${prefix}${name}::${castTo(type)} as ${name}`);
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
