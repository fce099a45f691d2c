import { Readable } from 'node:stream';
import { Failure } from '../../definitions/failure';
import type { ReaderParameters } from '../../definitions/task';
import { paced } from '../bulk/paced';
import type { Spool } from '../bulk/spool';
import type { SourceColumn } from '../columns';
import type {
  Attempt,
  DescribeRequest,
  PipeFormat,
  ReadRequest,
  Scan,
  SelectedColumn,
  SourceSchema,
  SourceTable,
  Summary,
} from '../contract';
import { Selection } from '../sql/source/select';
import { type SourceDialect, SqlSource, typedOrText } from '../sql/source/source';
import { beginAttempt, endSessions } from './attempts';
import { typedDecoderOf } from './binary/decoders';
import { blocksOf } from './binary/rows';
import { describeQuery, describeRelation, type Relation } from './catalog';
import { copyOptions } from './copy-csv';
import { CURSORS } from './cursors';
import type { Database } from './database';
import { hasCode } from './errors';
import { binarySql, pipedSql } from './select';
import type { Session } from './session';
import { survey } from './splits';
import { bucketSql, summarize } from './summary';
import { sqlValue } from './words';

const CONSISTENT = 'begin isolation level repeatable read read only';

const SOURCE: SourceDialect<Session, Relation> = {
  ...{ beginAttempt, endSessions, describeQuery, survey },
  cursors: CURSORS,
  describeTable: describeRelation,
  formOf: (column) => (typedDecoderOf(column) ? { form: 'typed', alsoText: true } : { form: 'text' }),
};

export class PostgresSource extends SqlSource<Session, Relation> {
  readonly #timezone: string;

  constructor(database: Database, reader: ReaderParameters, tables: readonly SourceTable[]) {
    super(SOURCE, database, reader, tables);
    this.#timezone = database.timezone;
  }

  override async describe(request: DescribeRequest): Promise<SourceSchema> {
    return { ...(await super.describe(request)), piping: 'any' };
  }

  async read(request: ReadRequest, spool: Spool): Promise<Scan> {
    const { spoolBinaryCopy } = await import('./binary/decode');
    const scan = async (columns: readonly SelectedColumn[]): Promise<Scan> => {
      let query = '';
      const rows = await this.#copyOut(
        request,
        columns.map((column, index) => binarySql(column, `c${index}`, this.#timezone)),
        'messages',
        async (chunks) => {
          query = await spoolBinaryCopy(blocksOf(chunks, this.label), columns, spool);
        },
      );
      return { rows, query };
    };
    return typedOrText(request.columns, scan);
  }

  pipe(request: ReadRequest, format: PipeFormat, consume: (bytes: Readable) => Promise<void>): Promise<number> {
    const values = request.columns.map((column, index) => pipedSql(column, `c${index}`, format, this.#timezone));
    return this.#copyOut(request, values, format, (chunks) => consume(Readable.from(chunks, { objectMode: false })));
  }

  hold(attempt: Attempt, use: (snapshot: string) => Promise<void>): Promise<void> {
    return this.database.use(attempt, async (session) => {
      await beginAttempt(session, attempt, 'hold', CONSISTENT);
      for (const table of this.tables) {
        await this.#lock(session, new Selection(session.words, this.reader, table));
      }
      const snapshot = String(await session.value('select pg_export_snapshot()'));
      await session.while(() => use(snapshot));
      await session.run('rollback');
    });
  }

  async summarize(
    key: readonly SourceColumn[],
    others: readonly SourceColumn[],
    signal: AbortSignal,
  ): Promise<Summary> {
    return {
      ...(await this.database.use({ signal }, (session) => summarize(session, this.selection, key, others))),
      plan: (buckets) => this.planWhere(buckets.length > 0 ? `${bucketSql(key)} in (${buckets.join(', ')})` : 'false'),
    };
  }

  /** `values` are expressions over the request's columns, which they know as `c0`, `c1`, … */
  #copyOut(
    request: ReadRequest,
    values: readonly string[],
    format: PipeFormat | 'messages',
    consume: (chunks: AsyncIterable<Buffer>) => Promise<void>,
  ): Promise<number> {
    return this.database.use(request, async (session) => {
      const { selection, from, order } = this.splitQuery(session, request);
      const { limit } = this.reader;
      const list = request.columns.map((column, index) => `${selection.columnSql(column)} as c${index}`);
      const query = `select ${values.join(', ')} from (
        select ${list.join(', ')} ${from} ${limit === undefined ? '' : `${order} limit ${limit}`}) as split`;
      await this.#beginRead(session, request, selection);
      const copy = `copy (${query}) to stdout (${copyOptions(format === 'messages' ? 'binary' : format)})`;
      const rows = await session.copyOut(copy, format === 'messages' ? format : 'rows', (chunks) =>
        consume(paced(chunks, request)),
      );
      await session.run('rollback');
      return rows;
    });
  }

  async #beginRead(session: Session, request: ReadRequest, selection: Selection): Promise<void> {
    await beginAttempt(session, request, `read ${request.index}`, CONSISTENT);
    if (request.snapshot !== undefined) {
      // DDL that waits for the holder's lock keeps every split waiting behind it, and the holder waits for the splits.
      await session
        .run(
          `set transaction snapshot ${sqlValue(request.snapshot)}; set local lock_timeout = '${request.isBrief ? '200ms' : '20s'}'`,
        )
        .catch((error) => {
          throw hasCode(error, '22023', '42704', '55000')
            ? new Failure('transient', `${this.label}: the snapshot is gone`)
            : error;
        });
    }
    await this.#lock(session, selection).catch((error) => {
      throw hasCode(error, '55P03') ? new Failure('startOver', `another session waits to alter ${this.label}`) : error;
    });
    await this.checkColumns(session, selection, request);
    request.saw?.(String(await session.value('select pg_current_snapshot()::text')));
  }

  /** TRUNCATE and a rewrite hide rows from older snapshots. LOCK takes no snapshot, so it can come before one. */
  async #lock(session: Session, { from: relation }: Selection): Promise<void> {
    const touch = (): Promise<unknown> => session.run(`select from ${relation} limit 0`);
    if (this.reader.querySql) {
      await touch();
      return;
    }
    await session
      .runOrUndo(`lock table ${relation} in access share mode`)
      // LOCK refuses a materialized view, a foreign table, and a role that may read only some columns.
      .catch((error) => (hasCode(error, '42809', '42501') ? touch() : Promise.reject(error)));
  }
}
