import type { Readable } from 'node:stream';
import type { ReaderParameters } from '../../definitions/task';
import { plainLayout } from '../bulk/plain-layout';
import type { Spool } from '../bulk/spool';
import { Unfit } from '../bulk/unfit';
import type {
  DescribeRequest,
  PipeFormat,
  ReadRequest,
  Scan,
  SelectedColumn,
  SourceSchema,
  SourceTable,
} from '../contract';
import { type SourceDialect, SqlSource, typedOrText } from '../sql/source/source';
import { beginAttempt, endSessions } from './attempts';
import type { Blocks } from './binary/blocks';
import { pipeBlocks, spoolBlocks } from './binary/decode';
import { describeQuery, describeTable } from './catalog';
import { inSnapshot } from './changes/snapshots';
import { CURSORS } from './cursors';
import type { Database } from './database';
import { binarySql, isWidened } from './select';
import type { Session } from './session';
import { survey } from './splits';
import { LOSS, lossSql, withoutLosses } from './unmapped';
import { enterZoneFor } from './zone';

const SOURCE: SourceDialect<Session> = {
  ...{ beginAttempt, endSessions, describeTable, describeQuery, survey },
  formOf: () => ({ form: 'typed', alsoText: true }),
  cursors: CURSORS,
};

export class MysqlSource extends SqlSource<Session> {
  constructor(database: Database, reader: ReaderParameters, tables: readonly SourceTable[]) {
    super(SOURCE, database, reader, tables);
  }

  override async describe(request: DescribeRequest): Promise<SourceSchema> {
    return { ...(await super.describe(request)), piping: 'columns' };
  }

  read(request: ReadRequest, spool: Spool): Promise<Scan> {
    return typedOrText(request.columns, (columns) =>
      this.#select({ ...request, columns }, async (blocks, sent) => {
        const scan = await spoolBlocks(blocks, sent, spool);
        return sent.columns.length > columns.length ? withoutLosses(scan, columns, spool) : scan;
      }),
    );
  }

  pipe(request: ReadRequest, _format: PipeFormat, consume: (rows: Readable) => Promise<void>): Promise<number> {
    const columns = request.columns.map(
      (column): SelectedColumn => ({ ...column, form: plainLayout(column.type) === 'text' ? 'text' : 'typed' }),
    );
    return columns.some(isWidened)
      ? Promise.reject(new Unfit())
      : this.#select({ ...request, columns }, (blocks, sent) => pipeBlocks(blocks, sent, columns.length, consume));
  }

  /** `consume` gets the request with the columns that are sent, the last of which may be `LOSS`. */
  #select<Result>(
    request: ReadRequest,
    consume: (blocks: Blocks, sent: ReadRequest) => Promise<Result>,
  ): Promise<Result> {
    const { columns, snapshot } = request;
    const select = async (session: Session): Promise<Result> => {
      const { selection, from, order } = this.splitQuery(session, request);
      await enterZoneFor(
        session,
        selection,
        columns.some(({ expression }) => expression !== undefined),
      );
      if (snapshot === undefined) {
        await beginAttempt(session, request, `read ${request.index}`);
      }
      // From here to the end of the transaction, nothing can alter the table.
      await session.run(`select 1 from ${selection.from} limit 0`);
      await this.checkColumns(session, selection, request);
      const list = columns.map((column) => binarySql(session, column, selection.columnSql(column)));
      const loss = lossSql(columns, selection);
      const limit = this.reader.limit === undefined ? '' : `${order} limit ${this.reader.limit}`;
      const sql = `select ${[...list, ...loss].join(', ') || 1} ${from} ${limit}`;
      const sent = { ...request, columns: [...columns, ...loss.map(() => LOSS)] };
      return session.blocks(sql, (blocks) => consume(blocks, sent));
    };
    return snapshot === undefined ? this.database.use(request, select) : inSnapshot(snapshot, select);
  }
}
