import { isDeepStrictEqual } from 'node:util';
import type { ChangeLog } from '../../../connectors/contract';
import { Failure, NotYet } from '../../../definitions/failure';
import type { Stream } from '../../../store/streams';
import { oneEach, withConnections } from '../../connections';
import type { Lease } from '../../leases';
import { isAtWork } from '../../protocol/claim';
import { abandonLeftovers } from '../../protocol/stopped';
import { resetCursor } from '../edit';
import { type Following, PAUSE_MILLIS } from '../following';
import { streamIdOf } from '../names';
import { cursorFor, type SyncSubject } from '../subject';
import { type CaptureState, designCapture } from './capture';
import { type Head, type Keeper, Pump } from './pump';
import { CONTINUOUSLY, changeLogOf, withStream } from './stream';
import { type PlacedCursor, TableFollower } from './table-follower';

/** Ends the feed, so that the workflow can copy the tables that have no position. */
class NeedsCopy extends Error {}

/** Between two looks at the source's catalog, which also take no more than a tenth of the time. */
const LOOK_MILLIS = 2000;
/** Within a minute. */
const MOST_RESTARTS = 20;

/** Applies changes until the log's head is reached, or for ever. Gives true where a table has to be copied first. */
export async function followChanges(following: Following): Promise<boolean> {
  const { runtime, copy, ends, node, signal } = following;
  await following.checkIn();
  const [stream] = await runtime.store.streams.list({ id: streamIdOf(copy, ends) });
  const place = { ...node, target: ends.to.dataSource.name, step: following.isContinuous ? CONTINUOUSLY : 'follow' };
  try {
    await (stream
      ? withStream(runtime, stream, place, signal, async (lease) =>
          new StreamFollower(following, stream, await changeLogOf(runtime, stream), lease).follow(),
        )
      : Promise.reject(new NeedsCopy()));
    return false;
  } catch (error) {
    return error instanceof NeedsCopy ? true : Promise.reject(error);
  }
}

class StreamFollower implements Keeper {
  readonly #following: Following;
  readonly #stream: Stream;
  readonly #log: ChangeLog;
  readonly #lease: Lease;
  #tables: readonly TableFollower[] = [];
  #head: Head = { position: '', time: 0 };
  #nextLook = 0;

  constructor(following: Following, stream: Stream, log: ChangeLog, lease: Lease) {
    this.#following = following;
    this.#stream = stream;
    this.#log = log;
    this.#lease = lease;
  }

  async follow(): Promise<void> {
    const following = this.#following;
    for (let restarts: number[] = []; ;) {
      try {
        const head = await this.#readHead();
        this.#tables = await this.#placeTables();
        await this.#review({ isFirst: true });
        await abandonLeftovers(following.runtime, following.run.id, following.node.path, following.signal);
        const followed = this.#tables.map((table) => table.followed);
        return await this.#log.follow(followed, following.signal, (feed) =>
          new Pump(following, feed, this.#tables, this, head).run(),
        );
      } catch (error) {
        if (!(error instanceof Failure && error.kind === 'startOver')) {
          throw error;
        }
        restarts = [...restarts.filter((time) => time > Date.now() - 60_000), Date.now()];
        if (restarts.length > MOST_RESTARTS) {
          throw new Failure('failed', `the changes had to be read again too often: ${error.message}`);
        }
        await following.log(`reads on from the stored positions: ${error.message}`);
      }
    }
  }

  async look(): Promise<Head> {
    const began = Date.now();
    if (this.#following.isContinuous && began >= this.#nextLook) {
      const head = await this.#readHead();
      const idsOf = (subjects: readonly SyncSubject[]): string[] => subjects.map(({ cursor }) => cursor.id);
      if (
        !isDeepStrictEqual(idsOf(await this.#following.subjects()), idsOf(this.#tables.map(({ subject }) => subject)))
      ) {
        throw new Failure('startOver', 'the task names other tables now');
      }
      await this.#review();
      this.#nextLook = began + Math.max(LOOK_MILLIS, 10 * (Date.now() - began));
      return head;
    }
    return this.#head;
  }

  async recopy({ cursor }: TableFollower, reason: string): Promise<never> {
    const following = this.#following;
    await this.#checkLease();
    await resetCursor(following.runtime, cursor.id, following.signal);
    await following.log(`${cursor.source} is copied again: ${reason}`);
    throw new NeedsCopy();
  }

  async #readHead(): Promise<Head> {
    const time = Date.now();
    await this.#checkLease();
    await this.#giveWay();
    this.#head = { time, position: await this.#log.head(this.#following.signal) };
    return this.#head;
  }

  /** A backfill that has one of the cursors may be waiting for the feed's connections. */
  async #giveWay(): Promise<void> {
    const { runtime, run, isLimited, isContinuous } = this.#following;
    for (const { claim } of isLimited && isContinuous
      ? await runtime.store.cursors.list({ streamId: this.#stream.id })
      : []) {
      if (claim && claim.runId !== run.id && (await isAtWork(runtime, claim))) {
        throw new NotYet(PAUSE_MILLIS);
      }
    }
  }

  async #checkLease(): Promise<void> {
    if (!(await this.#lease.renew())) {
      throw new Failure('transient', 'another attempt has taken the changes over');
    }
  }

  async #placeTables(): Promise<TableFollower[]> {
    const following = this.#following;
    const { runtime, signal, ends, run } = following;
    const subjects = await following.subjects();
    await this.#leaveOthers(subjects);
    const tables: TableFollower[] = [];
    const reservation = {
      holder: `describe ${this.#stream.id}`,
      runId: run.id,
      needs: oneEach(ends.to.dataSource.name),
    };
    for (const subject of subjects) {
      const cursor = await cursorFor<CaptureState>(runtime, subject);
      if (!cursor?.state) {
        throw new NeedsCopy();
      }
      const capture = await withConnections(runtime, reservation, signal, () =>
        designCapture(runtime, subject, signal),
      );
      await this.#log.check(subject.table, capture.followed.key, signal);
      const table = new TableFollower(following, subject, cursor as PlacedCursor, capture);
      const reason = table.reasonToCopy();
      tables.push(reason === undefined ? table : await this.recopy(table, reason));
    }
    return tables;
  }

  /** The log moves on without a table that the task no longer names, so that one would need a new copy. */
  async #leaveOthers(subjects: readonly SyncSubject[]): Promise<void> {
    const { runtime, signal } = this.#following;
    const { cursors } = runtime.store;
    const named = new Set(subjects.map(({ cursor }) => cursor.id));
    for (const { id, source, position, loadKey } of await cursors.list({ streamId: this.#stream.id })) {
      if (!named.has(id) && (position !== null || loadKey !== null)) {
        await resetCursor(runtime, id, signal);
        await this.#following.log(`${source} is no longer followed`);
      }
    }
    await this.#log.keepOnly?.(
      subjects.map(({ table }) => table),
      signal,
    );
  }

  async #review({ isFirst = false } = {}): Promise<void> {
    const { runtime, signal, copy } = this.#following;
    const placed = this.#tables.map(({ subject, position }) => ({ table: subject.table, position }));
    const reviewed = await this.#log.review(placed, signal).catch((error: unknown) => {
      const way = `To copy again, run: penstock cursor ${copy.name} --reset, or for one table add --table NAME`;
      const isFinal = error instanceof Failure && error.kind === 'permanent';
      throw isFinal ? new Failure('permanent', `${error.message.replace(/\.$/, '')}. ${way}`) : error;
    });
    for (const [index, found] of reviewed.entries()) {
      const table = this.#tables[index] as TableFollower;
      if ('recopy' in found) {
        await this.recopy(table, found.recopy);
      } else if (isFirst || !isDeepStrictEqual(found.detail, table.position.detail)) {
        table.position = found;
        await runtime.store.cursors.restate(table.cursor.id, found.text, table.state);
      }
    }
  }
}
