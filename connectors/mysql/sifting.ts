import type { TargetColumn } from '../columns';
import type { Rejections } from '../contract';
import { canonicalOfRaw } from '../sql/raw-text';
import type { Job } from '../sql/target/dialect';
import { numberedRows, Sieve, type SieveDialect } from '../sql/target/sieve';
import { columnDdl, numberedTableDdl } from './ddl';
import { ER, hasErrno } from './errors';
import { rawSql } from './select';
import type { Session } from './session';
import { SYSTEM, spellingOf } from './types';
import type { Upload } from './upload';
import { nameList, qualified, quoteIdentifier } from './words';

const LOOSE = '_penstock_loose';
/** No longer than InnoDB's pointer to a long value. */
const SHORT_TEXT = 10;
const OWN_PARENT = /\.([`"].+[`"]), CONSTRAINT .+ REFERENCES \1 /s;

export const SIFTING: SieveDialect<Session> = {
  async *records(session, columns, from) {
    const list = columns.map((column) => rawSql(session, column, `staged.${quoteIdentifier(column.name)}`));
    for await (const { rows } of session.pages(`select ${list.join(', ')} from ${from}`)) {
      yield rows.map((row) => columns.map(({ type }, index) => (row[index] ? canonicalOfRaw(type, row[index]) : null)));
    }
  },
  deleteSql: (table, alias, condition) => `delete ${alias} from ${table} as ${alias} where ${condition}`,
  deleteJoinedSql: (table, staged, condition) =>
    `delete target from ${table} as target, ${staged} as staged where ${condition}`,
  lacksParent: async (_session, error) => hasErrno(error, ER.noParentRow) && OWN_PARENT.test(error.reason),
};

/** Loads the rows into columns that take anything, and moves them to staging around those that the server refuses. */
export async function sift(job: Job<Session>, upload: Upload, rejections: Rejections): Promise<number> {
  const { session, place, load } = job;
  const loose = load.columns.map((column) => ({ ...column, native: { system: SYSTEM, name: looseTypeOf(column) } }));
  await session.create(numberedTableDdl(LOOSE, loose.map(columnDdl)));
  const rows = await upload(session, LOOSE);
  const names = nameList(load.columns.map(({ name }) => name));
  const sieve = new Sieve(SIFTING, session, LOOSE, loose, rejections);
  await sieve.applyAround(numberedRows(session, LOOSE), {
    apply: (range) =>
      session.write(
        `insert into ${qualified(place.staging)} (${names}) select ${names} from ${LOOSE} as staged where ${range}`,
      ),
    // Of the rows with one key none may stay, so that is no refusal of a single row.
    judge: ({ category }) => (category === 'key_conflict' ? undefined : category),
  });
  return rows - sieve.rejected;
}

/** A table has room for few long columns, so one that needs no test keeps its type. */
function looseTypeOf(column: TargetColumn): string {
  const { type, native } = column;
  const { base, rest } = spellingOf(column);
  if (type.kind === 'text' || type.kind === 'json') {
    const length = (type.kind === 'text' && type.length) || Number.POSITIVE_INFINITY;
    return `${length <= SHORT_TEXT ? `varchar(${length})` : 'longtext'} character set utf8mb4`;
  }
  if (base === 'bit' || base === 'mediumint') {
    return base === 'bit' ? 'bigint unsigned' : 'bigint';
  }
  if (type.kind === 'float' && rest) {
    return base;
  }
  return type.kind === 'binary' ? 'longblob' : (native?.name ?? base);
}
