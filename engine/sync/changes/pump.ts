import { isDeepStrictEqual } from 'node:util';
import type { ChangeBatch } from '../../../connectors/changes/batch';
import type { Feed } from '../../../connectors/contract';
import { Failure } from '../../../definitions/failure';
import { takesMirror } from '../../../definitions/sync';
import { parallelismOf } from '../../copy-task';
import { type Following, inLanes } from '../following';
import { type OpenBatch, openBatch, releaseSnapshot } from './batches';
import type { TableFollower } from './table-follower';

/** A position in the log, and a time by which all before it had committed. */
export interface Head {
  readonly position: string;
  readonly time: number;
}

export interface Keeper {
  /** Looks at the source between two batches. Throws where the feed must end. */
  look(): Promise<Head>;
  /** Has a table copied again. It throws, and so ends the feed. */
  recopy(table: TableFollower, reason: string): Promise<never>;
}

/** A batch of so many changes is applied as soon as the one before it is done. */
const ENOUGH_CHANGES = 50_000;
/** From here the feed waits for the target, once its transaction has ended. */
const MOST_BYTES = 256 * 1024 * 1024;
/** The position moves on this often while no table changes. */
const QUIET_MILLIS = 1000;
/** A commit costs a database little. In a lake it leaves files. */
const INTERVAL_MILLIS = { database: 500, lake: 5000 };

/** Takes batches from a feed to their targets. It collects each while the one before is applied. */
export class Pump {
  readonly #following: Following;
  readonly #feed: Feed;
  readonly #tables: readonly TableFollower[];
  readonly #keeper: Keeper;
  #head: Head;
  #isApplying = false;
  #hasFailed = false;

  constructor(following: Following, feed: Feed, tables: readonly TableFollower[], keeper: Keeper, head: Head) {
    this.#following = following;
    this.#feed = feed;
    this.#tables = tables;
    this.#keeper = keeper;
    this.#head = head;
  }

  /** A continuous run's ends only by an error. Any other's ends at the head that it began with. */
  async run(): Promise<void> {
    const { runtime, isContinuous, ends } = this.#following;
    const followed = this.#tables.map((table) => table.followed);
    const until = isContinuous ? undefined : this.#head.position;
    const { capabilities: target } = ends.to;
    const interval = this.#following.intervalMillis(
      INTERVAL_MILLIS[target.syntax && takesMirror(target) ? 'database' : 'lake'],
    );
    let reached = followed.map(({ position }) => position.text).sort()[0] ?? '';
    let applying: Promise<void> = Promise.resolve();
    let appliedAt = 0;
    try {
      while (until === undefined || reached < until) {
        const began = Date.now();
        const opened = await openBatch(runtime, followed, this.#feed, reached);
        const { batch } = opened;
        const isDue = (): boolean =>
          batch.changes === 0 ? Date.now() >= began + QUIET_MILLIS : isContinuous && Date.now() >= appliedAt + interval;
        const isEnough = (): boolean =>
          this.#hasFailed ||
          batch.bytes >= MOST_BYTES ||
          (until !== undefined && batch.reached >= until) ||
          (!this.#isApplying && (batch.changes >= ENOUGH_CHANGES || isDue()));
        try {
          await this.#feed.collect(batch, isEnough);
          await applying;
        } catch (error) {
          await opened[Symbol.asyncDispose]();
          throw error;
        }
        reached = batch.reached;
        appliedAt = batch.changes > 0 ? Date.now() : appliedAt;
        applying = this.#inBackground(opened);
      }
    } finally {
      await applying;
    }
  }

  #inBackground(opened: OpenBatch): Promise<void> {
    this.#isApplying = true;
    const applying = this.#apply(opened).finally(() => {
      this.#isApplying = false;
    });
    applying.catch(() => {
      this.#hasFailed = true;
    });
    return applying;
  }

  async #apply(opened: OpenBatch): Promise<void> {
    await using _open = opened;
    const { batch } = opened;
    const { copy, isLimited } = this.#following;
    await this.#following.checkIn();
    // The snapshot has locks in the source, which must not wait for a target.
    let unread = batch.tables.filter(({ spool }) => spool.rows > 0).length;
    const onRead = async (): Promise<void> => (--unread === 0 ? releaseSnapshot(batch) : undefined);
    await inLanes(batch.tables, isLimited ? 1 : parallelismOf(copy.task), async (rows, index) => {
      const table = this.#tables[index] as TableFollower;
      if (rows.recopy) {
        await this.#keeper.recopy(table, rows.recopy);
      } else if (rows.spool.rows > 0) {
        await table.apply(rows, batch, this.#feed.spelling, onRead);
      }
    });
    await this.#pass(batch);
    this.#feed.confirm(batch.reached);
    this.#head = batch.reached >= this.#head.position ? await this.#keeper.look() : this.#head;
  }

  /** Every cursor is at the batch's end or beyond it before the source hears of that. */
  async #pass({ reached, committedAt, tables }: ChangeBatch): Promise<void> {
    const currentAt = Math.max(Math.floor(committedAt / 1000), reached >= this.#head.position ? this.#head.time : 0);
    const behind = this.#tables.flatMap((table, index) => {
      const position = { text: reached, detail: tables[index]?.detail ?? table.position.detail };
      return table.position.text < reached ? { table, position } : [];
    });
    await this.#following.runtime.store.transaction(async ({ cursors }) => {
      if (
        !(await cursors.pass(
          this.#tables.map(({ cursor }) => cursor),
          reached,
          currentAt || undefined,
        ))
      ) {
        throw new Failure('startOver', 'a cursor has been set or reset');
      }
      for (const { table, position } of behind) {
        const before = table.state;
        table.position = position;
        await (isDeepStrictEqual(before, table.state) || cursors.restate(table.cursor.id, reached, table.state));
      }
    });
  }
}
