import { createHash } from 'node:crypto';
import { connect } from 'node:net';
import type { Readable, Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import type { FieldDef, PoolClient, QueryConfig, QueryResult, QueryResultRow, Submittable } from 'pg';
import { from as copyFrom } from 'pg-copy-streams';
import { type SessionOptions, SqlSession } from '../sql/session';
import { type CopyContent, CopyOut } from './copy-out';
import { PostgresFailure } from './errors';
import { WORDS } from './words';

const CANCEL_REQUEST = 80877102;

const PAGE_ROWS = 1000;

export class Session extends SqlSession {
  readonly #client: PoolClient;
  readonly #isPrivate: boolean;
  readonly #release: () => void;

  constructor(client: PoolClient, place: string, { signal, private: isPrivate = false }: SessionOptions) {
    super(place, WORDS);
    this.#client = client;
    this.#isPrivate = isPrivate;
    const onLost = (error: Error): void => this.end(new PostgresFailure(place, error));
    const onAbort = (): void => {
      this.#cancelQuery();
      this.end(signal?.reason);
    };
    client.on('error', onLost);
    signal?.addEventListener('abort', onAbort);
    this.#release = () => {
      client.off('error', onLost);
      signal?.removeEventListener('abort', onAbort);
    };
  }

  get address(): string {
    const { host, port, database } = this.#client;
    return `postgres://${host}:${port}/${database}`;
  }

  /** Gives the connection back, or closes it, which rolls back what is open. */
  close({ reuse }: { reuse: boolean }): void {
    this.#release();
    this.#client.release(!reuse);
  }

  /**
   * One result for each statement. A statement with values stays prepared on the connection, since planning a query of
   * the catalog takes longer than running it. Users' statements could deallocate it, so not beside those.
   */
  run(text: string, values?: readonly unknown[]): Promise<QueryResult[]> {
    const name = values && !this.#isPrivate ? createHash('sha256').update(text).digest('base64') : undefined;
    return this.#query({ name, text, values: values && [...values] });
  }

  /** The columns that a query gives, without running it. The value keeps a second statement out. */
  async fieldsOf(query: string): Promise<FieldDef[]> {
    const [result] = await this.#query({ text: `select * from (${query}\n) as described limit $1`, values: [0] });
    return result?.fields ?? [];
  }

  async #query(config: QueryConfig): Promise<QueryResult[]> {
    const query = (): Promise<QueryResult> =>
      this.#client.query(config).catch((error: unknown) => {
        throw new PostgresFailure(this.place, error);
      });
    return [await this.while(query)].flat();
  }

  /** The rows of the last statement. */
  async rows<Row extends QueryResultRow>(sql: string, values?: readonly unknown[]): Promise<Row[]> {
    return (await this.run(sql, values)).at(-1)?.rows ?? [];
  }

  override async value<Value>(sql: string, values?: readonly unknown[]): Promise<Value | undefined> {
    const [row] = await this.rows(sql, values);
    return row && Object.values(row)[0];
  }

  /** The first value of each row, through a cursor of the open transaction. */
  async *pages<Value>(query: string, values?: readonly unknown[]): AsyncIterable<Value[]> {
    await this.run(`declare paged no scroll cursor for ${query}`, values);
    for (let hasMore = true; hasMore;) {
      const page = await this.rows(`fetch ${PAGE_ROWS} from paged`);
      yield page.map((row) => Object.values(row)[0]);
      hasMore = page.length === PAGE_ROWS;
    }
    await this.run('close paged');
  }

  /** As `savepoint`, in one round trip. A statement that does not parse fails the transaction. */
  async runOrUndo(sql: string): Promise<void> {
    await this.run(`savepoint attempt; ${sql}; release attempt`).catch((error) => this.undo(error));
  }

  /** Gives the number of rows. After a failure the session is of no further use. */
  async copyIn(sql: string, bytes: Readable): Promise<number> {
    const stream = copyFrom(sql);
    // The pipeline reports this only after the server has answered it with an error of its own.
    bytes.once('error', (error) => this.end(error));
    await this.#copy(stream, () => pipeline(bytes, stream));
    return stream.rowCount;
  }

  /** As `copyIn`. */
  async copyOut(
    sql: string,
    content: CopyContent,
    consume: (chunks: AsyncIterable<Buffer>) => Promise<void>,
  ): Promise<number> {
    const stream = new CopyOut(sql, content);
    await this.#copy(stream, () => consume(stream));
    return stream.rowCount;
  }

  /** The messages of a COPY or a stream of replication, for a reader that waits for them through `while`. */
  messages(sql: string): CopyOut {
    const stream = new CopyOut(sql, 'messages');
    this.#submit(stream);
    return stream;
  }

  sendCopyData(bytes: Buffer): void {
    (this.#client.connection as unknown as { sendCopyFromChunk(chunk: Buffer): void }).sendCopyFromChunk(bytes);
  }

  #submit(stream: Submittable): void {
    // pg-copy-streams' own handler drops state that its pending callbacks still use, which would end the process.
    const handleError = (error: Error): void => this.end(new PostgresFailure(this.place, error));
    this.#client.query(Object.assign(stream, { handleError }));
  }

  async #copy(stream: Submittable & (Readable | Writable), transfer: () => Promise<void>): Promise<void> {
    this.#submit(stream);
    try {
      await this.while(transfer);
    } catch (error) {
      stream.on('error', () => {});
      stream.destroy(error as Error);
      throw error;
    }
  }

  /** A server does not notice a closed socket while it computes or waits for a lock. */
  #cancelQuery(): void {
    const { host, port, processID, secretKey } = this.#client as PoolClient & { processID: number; secretKey: number };
    const request = Buffer.alloc(16);
    for (const [index, value] of [request.length, CANCEL_REQUEST, processID, secretKey].entries()) {
      request.writeInt32BE(value, index * 4);
    }
    connect(host.startsWith('/') ? { path: `${host}/.s.PGSQL.${port}` } : { host, port })
      .on('error', () => {})
      .end(request);
  }
}
