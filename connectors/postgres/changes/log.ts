import type { ChangeLog, Feed, FollowedTable, PlacedTable, Position, Recopy, SourceTable } from '../../contract';
import type { Database } from '../database';
import { PostgresFeed, type Present } from './feed';
import { parsePosition } from './positions';
import { checkPrerequisites } from './prerequisites';
import { publishedRows, publishTable, unpublishOthers } from './published';
import { isAnyGone, reviewTables } from './review';
import { advanceSql, Slot } from './slot';
import { FEED_SETTINGS } from './spelling';
import { openView } from './view';
import { Wire } from './wire';

/** Logical replication through pgoutput. */
export class PostgresLog implements ChangeLog {
  readonly parse = parsePosition;
  readonly #database: Database;
  readonly #stream: string;

  constructor(database: Database, stream: string) {
    this.#database = database;
    this.#stream = stream;
  }

  check(table: SourceTable, key: readonly string[], signal: AbortSignal): Promise<void> {
    return this.#database.use({ signal }, (session) => checkPrerequisites(session, table, key));
  }

  begin(table: SourceTable, signal: AbortSignal): Promise<Position> {
    return this.#database.use({ signal }, (session) => publishTable(session, this.#stream, table));
  }

  review(tables: readonly PlacedTable[], signal: AbortSignal): Promise<(Position | Recopy)[]> {
    return this.#database.use({ signal }, (session) => reviewTables(session, this.#stream, tables));
  }

  /** A feed reads only what is flushed. This commit flushes all before it, asynchronous commits too. */
  head(signal: AbortSignal): Promise<string> {
    return this.#database.use({ signal }, async (session) => {
      const mark = "set local synchronous_commit = local; select pg_logical_emit_message(true, 'penstock', '')";
      return parsePosition(String(await session.value(mark))) ?? '';
    });
  }

  async follow<Result>(
    followed: readonly FollowedTable[],
    signal: AbortSignal,
    use: (feed: Feed) => Promise<Result>,
  ): Promise<Result> {
    const [database, stream] = [this.#database, this.#stream];
    const { tables, head } = await database.use({ signal }, async (session) => {
      await new Slot(session, stream).free();
      const rows = await publishedRows(
        session,
        stream,
        followed.map(({ table }) => table),
      );
      return {
        tables: followed.map((table, index) => ({ ...table, oid: rows[index]?.oid ?? 0 })),
        head: parsePosition(String(await session.value('select pg_current_wal_insert_lsn()'))) ?? '',
      };
    });
    const present: Present = {
      view: (viewed, transactions) =>
        openView(
          database,
          viewed.map(({ table }) => table),
          transactions,
          signal,
        ),
      head: () => this.head(signal),
      isAnyGone: (partitions) => database.use({ signal }, (session) => isAnyGone(session, partitions)),
    };
    const [from = ''] = followed.map(({ position }) => position.text).sort();
    let confirmed: string | undefined;
    const result = await database.use({ signal, private: true, replicates: true }, async (session) => {
      // A feed with a full batch is silent while its target works. With no timeout, the server would slow down.
      await session.run(`${FEED_SETTINGS}; set wal_sender_timeout = '10min'`);
      const wire = await Wire.open(session, stream, from);
      return use(new PostgresFeed(wire, tables, present, head)).finally(() => {
        confirmed = wire.close();
      });
    });
    await database.use({ signal }, async (session) => {
      await new Slot(session, stream).free();
      await (confirmed && session.run(advanceSql(stream, confirmed)));
    });
    return result;
  }

  keepOnly(tables: readonly SourceTable[], signal: AbortSignal): Promise<void> {
    return this.#database.use({ signal }, (session) => unpublishOthers(session, this.#stream, tables));
  }

  measure(position: string): ReturnType<ChangeLog['measure']> {
    return this.#database.use({}, async (session) => {
      const behind = 'select greatest(0, pg_wal_lsn_diff(pg_current_wal_lsn(), $1))::float8';
      return {
        behindBytes: position ? ((await session.value<number>(behind, [position])) ?? null) : null,
        retainedBytes: (await new Slot(session, this.#stream).state())?.retainedBytes ?? null,
      };
    });
  }

  drop(): Promise<void> {
    return this.#database.use({}, (session) => new Slot(session, this.#stream).drop());
  }
}
