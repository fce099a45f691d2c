import { sum } from '../bulk/sum';
import { ASSUMED_ROW_BYTES, rangesBetween, type Survey, type TableToSplit } from '../sql/source/splits';
import { steppedRanges } from '../sql/source/stepping';
import { isTable } from './catalog';
import { keyPart } from './select';
import type { Session } from './session';
import { spellingOf } from './types';
import { quoteIdentifier } from './words';
import { enterZoneFor, hasOwnSql } from './zone';

/** Fewer are counted in no time, and InnoDB's estimate of them means little. */
const MANY_ROWS = 50_000;
/** A key's span may be so many times the rows. No split then has more than that many times its share. */
const DENSE_SPAN = 2;

export async function survey(session: Session, subject: TableToSplit): Promise<Survey | undefined> {
  const { selection, key } = subject;
  if (key.length === 0 || selection.reader.limit !== undefined) {
    return undefined;
  }
  const [estimate] = await session.rows<{ count: number; length: number }>(
    `select table_rows as count, avg_row_length as length from information_schema.tables
     where ${isTable(selection.table)} and table_rows > 1000`,
  );
  const { rows, ranges } =
    (await byArithmetic(session, subject, Number(estimate?.count ?? 0))) ?? (await byStepping(session, subject));
  const rowBytes = (!selection.reader.querySql && Number(estimate?.length)) || ASSUMED_ROW_BYTES;
  return { rows, ranges, bytes: rows * rowBytes, from: selection.from, place: [] };
}

type Cutting = Pick<Survey, 'rows' | 'ranges'>;

/** For a table, or a window of one, whose integer key has few gaps. Of a whole table it reads only the key's ends. */
async function byArithmetic(session: Session, subject: TableToSplit, estimate: number): Promise<Cutting | undefined> {
  const { selection, described, columns, key } = subject;
  const isOwnKey = key.length === 1 && described?.primaryKey.join() === key.join();
  const isInteger = columns.some((column) => column.name === key[0] && spellingOf(column).base.endsWith('int'));
  if (!isOwnKey || !isInteger || estimate < MANY_ROWS || hasOwnSql(selection.reader)) {
    return undefined;
  }
  const name = quoteIdentifier(key.join());
  const where = selection.where();
  const [ends] = await session.rows<{ least: string | null; most: string | null; count: number }>(
    `select cast(min(${name}) as char) as least, cast(max(${name}) as char) as most,
       ${where ? 'count(*)' : estimate} as count from ${selection.from} ${where}`,
  );
  const least = BigInt(ends?.least ?? 0);
  const span = Number(BigInt(ends?.most ?? 0) - least) + 1;
  const boundsOf = (shares: readonly number[]): string[] =>
    shares.slice(1).map((_share, index) => String(least + BigInt(Math.round(span * sum(shares.slice(0, index + 1))))));
  return span > DENSE_SPAN * Number(ends?.count)
    ? undefined
    : {
        rows: span,
        ranges: async (_key, _condition, shares) =>
          rangesBetween(boundsOf(shares), (operator, bound) => `${name} ${operator} ${bound}`),
      };
}

async function byStepping(session: Session, subject: TableToSplit): Promise<Cutting> {
  const { selection } = subject;
  await enterZoneFor(session, selection);
  return {
    rows: Number(await session.value(`select count(*) from ${selection.from} ${selection.where()}`)),
    ranges: steppedRanges(session, subject, {
      keyPart,
      rowAfter: (offset) => `limit 1 offset ${offset}`,
    }),
  };
}
