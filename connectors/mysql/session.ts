import { once } from 'node:events';
import type { Socket } from 'node:net';
import type { Readable } from 'node:stream';
import type { Connection, FieldPacket, QueryOptions, QueryResult, ResultSetHeader } from 'mysql2';
import { Failure } from '../../definitions/failure';
import { SqlSession } from '../sql/session';
import { Blocks } from './binary/blocks';
import { Dump, type DumpStart } from './changes/dump';
import { ER, hasErrno, MysqlFailure } from './errors';
import { WORDS } from './words';

export type RawRow = (Buffer | null)[];

const PAGE_ROWS = 100;

export class Session extends SqlSession {
  /** Whether a TIMESTAMP prints as it is stored. */
  isUtc = true;
  /** The workspace's. */
  readonly timezone: string;
  readonly #connection: Connection & { stream: Socket };
  #isBusy = false;

  constructor(connection: Connection, place: string, timezone: string) {
    super(place, WORDS);
    this.#connection = connection as Connection & { stream: Socket };
    this.timezone = timezone;
    connection.on('error', (error) => this.end(new MysqlFailure(place, error)));
  }

  get address(): string {
    const { host, port } = this.#connection.config;
    return `mysql://${host}:${port}`;
  }

  get database(): string {
    return this.#connection.config.database ?? '';
  }

  abandon(reason: unknown): void {
    this.end(reason);
  }

  /** Rolls back what is open. Waits so long at most for the server to let go. */
  async close(millis: number): Promise<void> {
    const { stream } = this.#connection;
    if (!this.#isBusy && !stream.destroyed) {
      this.#connection.end();
      await once(stream, 'close', { signal: AbortSignal.timeout(millis) }).catch(() => {});
    }
    this.#connection.destroy();
    stream.destroy();
  }

  setZone(literal: string): Promise<QueryResult> {
    this.isUtc = false;
    return this.run(`set time_zone = ${literal}`);
  }

  /**
   * InnoDB refuses a table whose longest possible row would not fit, as that of some 200 text columns. With the
   * privilege to relax that, it refuses only such a row.
   */
  create(ddl: string): Promise<QueryResult> {
    return this.run(ddl).catch(async (error) => {
      if (!hasErrno(error, ER.rowTooLarge) || !error.reason.includes('(> ')) {
        throw error;
      }
      await this.run('set innodb_strict_mode = 0').catch(() => {
        const way =
          'Give the columns narrower types, or grant SESSION_VARIABLES_ADMIN so that Penstock can relax the check';
        throw new Failure('permanent', `${this.place}: InnoDB finds too many long columns for one row. ${way}`);
      });
      return this.run(ddl);
    });
  }

  async run(sql: string): Promise<QueryResult> {
    return (await this.#query({ sql }))[0];
  }

  async rows<Row extends object>(sql: string): Promise<Row[]> {
    return (await this.run(sql)) as Row[];
  }

  async fieldsOf(query: string): Promise<FieldPacket[]> {
    return (await this.#query({ sql: `select * from (${query}\n) as described limit 0` }))[1];
  }

  /**
   * Runs an INSERT, or a LOAD DATA LOCAL that gets `bytes` whatever file the server asks for. Gives the number of rows.
   * A warning fails it, since the server has then changed or skipped something. That is not rolled back.
   */
  async write(sql: string, bytes?: () => Readable): Promise<number> {
    const [result] = await this.#query({ sql, infileStreamFactory: bytes });
    const { affectedRows, warningStatus } = result as ResultSetHeader;
    if (warningStatus > 0) {
      const [warning] = await this.rows<{ Code: number; Message: string }>('show warnings limit 1');
      throw new MysqlFailure(this.place, { errno: warning?.Code, sqlMessage: warning?.Message });
    }
    return affectedRows;
  }

  /** A caller that leaves early leaves the session of no further use. */
  async *pages(sql: string): AsyncIterable<{ fields: FieldPacket[]; rows: RawRow[] }> {
    let fields: FieldPacket[] = [];
    this.#isBusy = true;
    const stream = this.#connection
      .query({ sql, rowsAsArray: true, typeCast: false })
      .on('fields', (sent: FieldPacket[] = []) => {
        fields = sent;
      })
      .stream({ highWaterMark: PAGE_ROWS });
    const rows = stream.filter(Array.isArray)[Symbol.asyncIterator]();
    for (let isDone = false; !isDone;) {
      const page: RawRow[] = [];
      while (page.length < PAGE_ROWS && !isDone) {
        const next = await this.while(() => rows.next().catch((error) => Promise.reject(this.#failure(error))));
        isDone = next.done === true;
        page.push(...(isDone ? [] : [next.value]));
      }
      yield { fields, rows: page };
    }
    this.#isBusy = false;
  }

  /** After a failure the session is of no further use. */
  async blocks<Result>(sql: string, consume: (blocks: Blocks) => Promise<Result>): Promise<Result> {
    this.#isBusy = true;
    const blocks = new Blocks(this.#connection, this.place, sql).on('error', () => {});
    const result = await this.while(() => consume(blocks)).finally(() => blocks.destroy());
    this.#isBusy = false;
    return result;
  }

  /** Leaves the session of no other use. */
  dump(start: DumpStart): Dump {
    this.#isBusy = true;
    return new Dump(this.#connection, this.place, start);
  }

  /** A deadlock takes the whole transaction, savepoints and all. */
  protected override undo(error: unknown): Promise<never> {
    return error instanceof Failure && error.kind === 'transient' ? Promise.reject(error) : super.undo(error);
  }

  #query(options: QueryOptions): Promise<[QueryResult, FieldPacket[]]> {
    return this.while(
      () =>
        new Promise((resolve, reject) => {
          this.#isBusy = true;
          this.#connection.query(options, (error, result: QueryResult, fields) => {
            this.#isBusy = false;
            return error ? reject(this.#failure(error)) : resolve([result, fields]);
          });
        }),
    );
  }

  #failure(error: unknown): MysqlFailure {
    return new MysqlFailure(this.place, error);
  }
}
