import { Failure } from '../../../definitions/failure';
import { sum } from '../../bulk/sum';
import type { ChangeLog, Feed, FollowedTable, PlacedTable, Position, SourceTable } from '../../contract';
import type { Database } from '../database';
import { ER, hasErrno } from '../errors';
import type { Session } from '../session';
import { BEFORE_DUMP } from './dump';
import { EVENTS, type LogEvent, secondsOf } from './events';
import { BinlogFeed, type LogServer } from './feed';
import { Follower } from './follower';
import { Interpreter } from './interpreter';
import { collationOf, slotOf } from './layout';
import { type Detail, detailOf, FIRST_OFFSET, type Place, parsePlace, placeOf, textOf } from './position';
import { checkKey, checkLogged, type Settings } from './prerequisites';
import { LogReader, type TakeEvents } from './reader';
import { askingForPrivileges, filesOf, presentLayout, statusOf } from './server';
import { openSnapshot } from './snapshots';
import { Charsets } from './values/charsets';
import { awaitLogged, awaitPrepared } from './visibility';

const RESET = 'Reset the cursor, which copies the table again';

/** MySQL's binary log. The server keeps nothing for a task. */
export class Binlog implements ChangeLog {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  check(table: SourceTable, key: readonly string[], signal: AbortSignal): Promise<void> {
    return this.#database.use({ signal }, async (session) => {
      await checkKey(session, table, key, await checkLogged(session, [table]));
      await begunAt(session, placeOf((await statusOf(session)).head));
    });
  }

  begin(table: SourceTable, signal: AbortSignal): Promise<Position> {
    return this.#database.use({ signal }, async (session) => {
      const { server } = await checkLogged(session, [table]);
      const { layout, at } = await presentLayout(session, table);
      await awaitLogged(session);
      const knowsPrepared = await awaitPrepared(session);
      const origin = { server, file: placeOf(at).file, begunAt: await begunAt(session, placeOf(at)) };
      return { text: at, detail: { origin, layout, dropped: [], prepared: {}, knowsPrepared } satisfies Detail };
    });
  }

  /** Only a feed sees what has happened to a table, so it is the feed that asks for a new copy. */
  async review(tables: readonly PlacedTable[], signal: AbortSignal): Promise<Position[]> {
    await this.#verify(tables, signal);
    return tables.map(({ position }) => position);
  }

  head(signal: AbortSignal): Promise<string> {
    return this.#database.use({ signal }, async (session) => (await statusOf(session)).head);
  }

  async follow<Result>(
    tables: readonly FollowedTable[],
    signal: AbortSignal,
    use: (feed: Feed) => Promise<Result>,
  ): Promise<Result> {
    const settings = await this.#verify(tables, signal);
    return this.#database.use({ signal }, async (session) => {
      const followers: Follower[] = [];
      for (const [index, followed] of tables.entries()) {
        followers.push(new Follower(index, followed, await presentLayout(session, followed.table), settings));
      }
      const slots = tables.flatMap(({ columns }) => columns.map(slotOf));
      const charsets = await Charsets.load(session, new Set(slots.flatMap(({ type }) => collationOf(type) ?? [])));
      const readerOf = async (on: Session, tables: readonly Follower[]): Promise<LogReader> => {
        const least = tables.map(({ followed }) => followed.position.text).sort()[0] ?? (await statusOf(on)).head;
        const interpreter = new Interpreter(on.place, tables, charsets);
        return new LogReader(settings.server, await openLog(on, placeOf(least)), tables, interpreter);
      };
      const server: LogServer = {
        head: () => this.head(signal),
        snapshot: () => openSnapshot(this.#database, signal),
        read: (scouts, read) => this.#database.use({ signal }, async (other) => read(await readerOf(other, scouts))),
      };
      return use(new BinlogFeed(server, await readerOf(session, followers), followers));
    });
  }

  async measure(position: string): Promise<{ behindBytes: number; retainedBytes: null }> {
    const { file, offset } = placeOf(position);
    const files = await this.#database.use({}, filesOf);
    const after = files.filter(({ number }) => number >= file);
    const behindBytes = sum(after.map(({ number, bytes }) => Math.max(0, bytes - (number === file ? offset : 0))));
    return { behindBytes, retainedBytes: null };
  }

  parse(typed: string): string | undefined {
    const place = parsePlace(typed);
    return place && textOf(place);
  }

  /** Fails unless the log is the one that the positions are in, and has all that follows them. */
  async #verify(tables: readonly PlacedTable[], signal: AbortSignal): Promise<Settings> {
    const { settings, files, head, place } = await this.#database.use({ signal }, async (session) => ({
      settings: await checkLogged(
        session,
        tables.map(({ table }) => table),
      ),
      files: await filesOf(session),
      head: (await statusOf(session)).head,
      place: session.place,
    }));
    const times = new Map<number, number>();
    for (const { table, position } of tables) {
      const lost = (cause: string): Failure =>
        new Failure(
          'permanent',
          `${place}: ${table.schema}.${table.name} cannot be followed from ${position.text}: ${cause}`,
        );
      const origin = detailOf(position)?.origin;
      if (origin && origin.server !== settings.server) {
        throw lost(`that is in the log of the server ${origin.server}, and this is ${settings.server}`);
      }
      const { file, offset } = placeOf(position.text);
      const found = files.find(({ number }) => number === file);
      if (position.text > head || (found && offset > found.bytes)) {
        throw lost('the binary log ends before that, so it was reset or has lost its end');
      }
      if (!found) {
        throw lost(
          'the server has purged that part of its binary log. A higher binlog_expire_logs_seconds keeps it longer',
        );
      }
      if (origin && files.some(({ number }) => number === origin.file)) {
        const start = { file: origin.file, offset: origin.file === file ? offset : FIRST_OFFSET };
        times.set(
          origin.file,
          times.get(origin.file) ?? (await this.#database.use({ signal }, (session) => begunAt(session, start))),
        );
        if (times.get(origin.file) !== origin.begunAt) {
          throw lost('the binary log has been reset');
        }
      }
    }
    return settings;
  }
}

/** Leaves the session of no other use. */
async function openLog(session: Session, { file, offset }: Place): Promise<TakeEvents> {
  const filename = (await filesOf(session)).find(({ number }) => number === file)?.name;
  if (!filename) {
    throw new Failure('permanent', `${session.place}: the server has purged file ${file} of its binary log. ${RESET}`);
  }
  await session.run(BEFORE_DUMP);
  // The request has 32 bits for its place.
  const dump = session.dump({ filename, offset: offset < 2 ** 32 ? offset : FIRST_OFFSET });
  return (millis) =>
    session
      .while(() => dump.take(millis))
      .catch((error) => {
        if (hasErrno(error, ER.logUnreadable)) {
          throw new Failure(
            'permanent',
            `${session.place}: the server cannot read its binary log: ${error.reason}. ${RESET}`,
          );
        }
        return askingForPrivileges(session)(error);
      });
}

/** The second in which that file of the log began. */
async function begunAt(session: Session, place: Place): Promise<number> {
  const take = await openLog(session, place);
  let format: LogEvent | undefined;
  while (!format) {
    format = (await take(1000)).find(({ type }) => type === EVENTS.format);
  }
  return secondsOf(format);
}
