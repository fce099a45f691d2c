import { isDeepStrictEqual } from 'node:util';
import type { ChangeBatch, ChangeRows } from '../../../connectors/changes/batch';
import type { Feed } from '../../../connectors/contract';
import { Failure } from '../../../definitions/failure';
import { takesMirror } from '../../../definitions/sync';
import { parallelismOf } from '../../copy-task';
import { allOf, inLanes } from '../../lanes';
import type { Following } from '../following';
import { type OpenBatch, openBatch } from './batches';
import type { StagedChanges, TableFollower } from './table-follower';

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

type Staged = readonly (StagedChanges | undefined)[];

/**
 * A batch of so many changes is applied as soon as the one before it is done. The first is small, so that the target soon
 * has work. In a backlog they grow, since a larger one touches each page of the target's index for more of its rows.
 */
const ENOUGH_CHANGES = { first: 30_000, most: 240_000 };
/** From here the feed waits for the target, once its transaction has ended. */
const MOST_BYTES = { database: 96 * 1024 * 1024, lake: 256 * 1024 * 1024 };
/** The position moves on this often while no table changes. */
const QUIET_MILLIS = 1000;
/** A commit costs a database little. In a lake it leaves files. */
const INTERVAL_MILLIS = { database: 500, lake: 5000 };

/** Takes batches from a feed to their targets. While one is published, the next is staged and a third is collected. */
export class Pump {
  readonly #following: Following;
  readonly #feed: Feed;
  readonly #tables: readonly TableFollower[];
  readonly #keeper: Keeper;
  #head: Head;
  /** Whether the last batch is still being staged, or waits for the one before it. */
  #isBusy = false;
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
    const { runtime, isContinuous, isLimited, ends } = this.#following;
    const followed = this.#tables.map((table) => table.followed);
    const until = isContinuous ? undefined : this.#head.position;
    const { capabilities: target } = ends.to;
    const kind = target.syntax && takesMirror(target) ? 'database' : 'lake';
    const interval = this.#following.intervalMillis(INTERVAL_MILLIS[kind]);
    let reached = followed.map(({ position }) => position.text).sort()[0] ?? '';
    let [staging, publishing]: Promise<unknown>[] = [];
    let cutAt = 0;
    let enough = ENOUGH_CHANGES.first;
    try {
      while (until === undefined || reached < until) {
        const began = Date.now();
        const opened = await openBatch(runtime, followed, this.#feed, reached);
        const { batch } = opened;
        const isDue = (): boolean =>
          batch.changes === 0 ? Date.now() >= began + QUIET_MILLIS : isContinuous && Date.now() >= cutAt + interval;
        const isEnough = (): boolean =>
          this.#hasFailed ||
          batch.bytes >= MOST_BYTES[kind] ||
          (until !== undefined && batch.reached >= until) ||
          (!this.#isBusy && (batch.changes >= enough || isDue()));
        try {
          await this.#feed.collect(batch, isEnough);
          await staging;
          await (this.#hasFailed && publishing);
        } catch (error) {
          await opened[Symbol.asyncDispose]();
          throw error;
        }
        reached = batch.reached;
        enough = Math.min(Math.max(ENOUGH_CHANGES.first, 2 * batch.changes), ENOUGH_CHANGES.most);
        cutAt = batch.changes > 0 ? Date.now() : cutAt;
        const staged = allOf([this.#stage(opened), publishing]);
        publishing = this.#watched(staged.then(([loads]) => this.#publish(batch, loads as Staged)));
        staging = this.#busyUntil(isLimited ? publishing : staged);
      }
    } finally {
      await publishing;
    }
  }

  #watched(work: Promise<unknown>): Promise<unknown> {
    work.catch(() => {
      this.#hasFailed = true;
    });
    return work;
  }

  #busyUntil(work: Promise<unknown>): Promise<unknown> {
    this.#isBusy = true;
    return this.#watched(
      work.finally(() => {
        this.#isBusy = false;
      }),
    );
  }

  /** Closes the batch, whose snapshot has locks in the source and must not wait for a publish. */
  async #stage(opened: OpenBatch): Promise<Staged> {
    await using _open = opened;
    const { batch } = opened;
    await this.#following.checkIn();
    return await this.#eachTable(batch, async (table, rows) =>
      rows.spool.rows > 0 && !rows.recopy ? table.stage(rows, batch, this.#feed.spelling) : undefined,
    );
  }

  async #publish(batch: ChangeBatch, staged: Staged): Promise<void> {
    await this.#eachTable(batch, async (table, rows, index) => {
      const load = staged[index];
      await (rows.recopy ? this.#keeper.recopy(table, rows.recopy) : load && table.publish(load, rows, batch));
    });
    await this.#pass(batch);
    this.#feed.confirm(batch.reached);
    this.#head = batch.reached >= this.#head.position ? await this.#keeper.look() : this.#head;
  }

  #eachTable<Result>(
    batch: ChangeBatch,
    work: (table: TableFollower, rows: ChangeRows, index: number) => Promise<Result>,
  ): Promise<Result[]> {
    const { copy, isLimited } = this.#following;
    const width = isLimited ? 1 : parallelismOf(copy.task);
    return inLanes(batch.tables, width, (rows, index) => work(this.#tables[index] as TableFollower, rows, index));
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
