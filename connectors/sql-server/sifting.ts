import type { TargetColumn } from '../columns';
import type { Rejections } from '../contract';
import type { Job } from '../sql/target/dialect';
import { Sieve, type SieveDialect } from '../sql/target/sieve';
import { encoderOf } from './bulk/encoders';
import type { Upload } from './bulk/upload';
import { columnDdl, stagedTypeOf } from './ddl';
import { hasNumber } from './errors';
import { canonicalRow, rawSql } from './select';
import type { Session } from './session';
import { MAX, PARSED, typed } from './types';
import { nameList, qualified, quoteIdentifier } from './words';

const LOOSE = '#penstock_loose';

export const SIFTING: SieveDialect<Session> = {
  async *records(session, columns, from) {
    const staged = columns.map((column) => ({ ...column, ...typed(stagedTypeOf(column)) }));
    const list = staged.map((column) => rawSql(column, `staged.${quoteIdentifier(column.name)}`));
    for await (const { rows } of session.pages(`select ${list.join(', ')} from ${from}`)) {
      yield rows.map((row) => canonicalRow(staged, row));
    }
  },
  deleteSql: (table, alias, condition) => `delete ${alias} from ${table} as ${alias} where ${condition}`,
  deleteJoinedSql: (table, staged, condition) =>
    `delete target from ${table} as target, ${staged} as staged where ${condition}`,
  async lacksParent(session, error) {
    const query = 'select name from sys.foreign_keys where parent_object_id = referenced_object_id';
    return (
      hasNumber(error, 547) &&
      (await session.rows<{ name: string }>(query)).some(({ name }) => error.reason.includes(`"${name}"`))
    );
  },
};

/** Whether the server must parse the column's values, or cannot take them in bulk: it mixes no `max` with a size. */
export function needsDetour(column: TargetColumn): boolean {
  const { base, size } = stagedTypeOf(column);
  return (
    PARSED.includes(base) || column.native?.binary === false || (encoderOf(column).sent.size === MAX && size !== MAX)
  );
}

/** Loads the rows into a temporary table, and moves those to staging that the server can parse. */
export async function detour(job: Job<Session>, upload: Upload, rejections: Rejections): Promise<number> {
  const { session, place, load } = job;
  const loose = load.columns.map((column) => ({ ...column, ...typed(encoderOf(column).sent) }));
  await session.run(`create table ${LOOSE} (${loose.map(columnDdl).join(', ')})`);
  await upload(session, LOOSE);
  const sieve = new Sieve(SIFTING, session, LOOSE, loose, rejections);
  const values: string[] = [];
  for (const column of load.columns) {
    const [{ base }, value] = [stagedTypeOf(column), `staged.${quoteIdentifier(column.name)}`];
    // Style 1 keeps the white space between elements.
    const conversion = `convert(${base}, ${value}${base === 'xml' ? ', 1' : ''})`;
    const plain = column.native?.binary === false ? `cast(${value} as ${column.native.name})` : value;
    values.push(PARSED.includes(base) ? conversion : plain);
    if (PARSED.includes(base)) {
      const message = `The server cannot read the value as ${base}.`;
      const reason = { category: 'conversion', column: column.name, message } as const;
      await sieve.rejectWhere(`${value} is not null and try_${conversion} is null`, reason);
    }
  }
  const names = nameList(load.columns.map(({ name }) => name));
  const { rowCount } = await session.run(
    `insert into ${qualified(place.staging)} (${names}) select ${values.join(', ')} from ${LOOSE} as staged`,
  );
  await session.run(`drop table ${LOOSE}`);
  return rowCount;
}
