import type { ReaderParameters } from '../../definitions/task';
import type { Spool } from '../bulk/spool';
import type { Column, SourceColumn } from '../columns';
import type { ReadRequest, Scan, SourceTable } from '../contract';
import { type SourceDialect, SqlSource } from '../sql/source/source';
import { ASSUMED_ROW_BYTES, type Survey, type TableToSplit } from '../sql/source/splits';
import { steppedRanges } from '../sql/source/stepping';
import { beginAttempt, endSessions, nameSession } from './attempts';
import { describeQuery, describeTable, type Relation } from './catalog';
import { CURSORS } from './cursors';
import type { Database } from './database';
import { hasNumber, isRefusal } from './errors';
import { READ_COMMITTED, withSnapshot } from './isolation';
import { SpooledRows } from './rows';
import { keepsOffset, keyPart, rawSql } from './select';
import type { Session } from './session';
import { quoteIdentifier } from './words';

const SOURCE: SourceDialect<Session, Relation> = {
  ...{ beginAttempt, endSessions, describeTable, describeQuery, survey, formOf },
  cursors: CURSORS,
};

const SAMPLE_ROWS = 200;

export class SqlServerSource extends SqlSource<Session, Relation> {
  constructor(database: Database, reader: ReaderParameters, tables: readonly SourceTable[]) {
    super(SOURCE, database, reader, tables);
  }

  async read(request: ReadRequest, spool: Spool): Promise<Scan> {
    const rows = new SpooledRows(spool, request.columns);
    await this.database.use(request, async (session) => {
      const { selection, from, order } = this.splitQuery(session, request);
      const list = request.columns.map(
        (column, index) => `${rawSql(column, selection.columnSql(column))} as _c${index}`,
      );
      const top = this.reader.limit === undefined ? '' : `top (${this.reader.limit})`;
      const readAll = async (): Promise<void> => {
        for await (const page of session.pages(
          `${selection.prelude}select ${top} ${list.join(', ') || 1} ${from} ${order}`,
        )) {
          await request.pace(page.bytes);
          await rows.add(page.rows);
        }
      };
      await nameSession(session, request, `read ${request.index}`);
      const refusal = await withSnapshot(session, readAll, () => rows.count === 0).catch((error) =>
        isRefusal(error) ? error : Promise.reject(error),
      );
      // Afterwards, since no lock keeps a table as it is between two statements without keeping its writers out.
      await session.run(READ_COMMITTED);
      await this.checkColumns(session, selection, request);
      if (refusal) {
        throw refusal;
      }
    });
    return rows.scan();
  }
}

/** DuckDB's timestamps with a seventh digit span less than six centuries, and its instants have no offset. */
function formOf({ type }: Column): Pick<SourceColumn, 'form' | 'alsoText'> {
  const isBeyond = keepsOffset(type) || (type.kind === 'timestamp' && type.precision > 6);
  return isBeyond ? { form: 'text' } : { form: 'typed', alsoText: true };
}

async function survey(session: Session, subject: TableToSplit): Promise<Survey | undefined> {
  const { selection, columns, key } = subject;
  if (key.length === 0 || selection.reader.limit !== undefined) {
    return undefined;
  }
  const { prelude, from } = selection;
  // A login may be allowed to read only some columns, and * would ask for all.
  const counted = `case when ${quoteIdentifier(key[0] ?? '')} is null then 0 else 1 end`;
  const rows = Number(await session.value(`${prelude}select count_big(${counted}) from ${from} ${selection.where()}`));
  const lengths = columns.map(({ name }) => `coalesce(cast(datalength(${quoteIdentifier(name)}) as float), 0)`);
  const sample = `select top (${SAMPLE_ROWS}) ${lengths.join(' + ')} as bytes from ${from}`;
  const rowBytes = await session
    .value(`${prelude}select avg(bytes) from (${sample}) as sampled`)
    .catch((error) => (hasNumber(error, 230) ? undefined : Promise.reject(error)));
  return {
    ...{ rows, bytes: rows * (Number(rowBytes) || ASSUMED_ROW_BYTES), from, place: [] },
    ranges: steppedRanges(session, subject, {
      keyPart,
      rowAfter: (offset) => `offset ${offset} rows fetch next 1 rows only`,
    }),
  };
}
