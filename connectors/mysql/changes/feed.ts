import { PLAIN_BYTES, PLAIN_TEXT } from '../../bulk/plain-spool';
import type { ChangeBatch, ChangeRows, Spelling } from '../../changes/batch';
import type { Feed } from '../../contract';
import { textOfRawSql } from '../../sql/raw-text';
import type { Follower } from './follower';
import type { Origin } from './position';
import type { LogReader } from './reader';
import type { Snapshot } from './snapshots';

/** What a feed needs of the server, beside its own events. */
export interface LogServer {
  head(): Promise<string>;
  snapshot(): Promise<Snapshot>;
  /** Opens the log once more, at the least position of these. */
  read(followers: readonly Follower[], use: (reader: LogReader) => Promise<void>): Promise<void>;
}

const SPELLING: Spelling = {
  types: ({ columns }) => columns.map(({ type }) => (type.kind === 'binary' ? PLAIN_BYTES : PLAIN_TEXT)),
  fields: ({ columns }, from) =>
    `SELECT *, ${columns.map(({ type }, index) => `${textOfRawSql(type, `c${index}`)} AS f${index}`)} FROM ${from}`,
};

export class BinlogFeed implements Feed {
  readonly spelling = SPELLING;
  readonly #server: LogServer;
  readonly #reader: LogReader;
  readonly #followers: readonly Follower[];

  constructor(server: LogServer, reader: LogReader, followers: readonly Follower[]) {
    this.#server = server;
    this.#reader = reader;
    this.#followers = followers;
  }

  async collect(batch: ChangeBatch, isEnough: () => boolean): Promise<void> {
    const reader = this.#reader;
    await reader.readUntil(batch, () => isEnough() && this.#followers.every((each) => each.mayStopAt(reader.position)));
    if (this.#followers.some((follower) => rereads(follower, batch))) {
      await reader.readTo(batch, await this.#server.head());
      const snapshot = await this.#server.snapshot();
      batch.snapshot = snapshot;
      await reader.readTo(batch, snapshot.from);
      await this.#addKeysUpTo(snapshot.until, batch);
    }
    for (const follower of this.#followers) {
      const rows = batch.tables[follower.index] as ChangeRows;
      rows.recopy = follower.recopy;
      rows.detail = follower.hasBegun && !follower.recopy ? follower.detail(reader.origin as Origin) : undefined;
    }
  }

  /** The server keeps its log by age, whoever reads it. */
  confirm(): void {}

  /**
   * A snapshot may show some of the transactions that follow the batch. With every row that those have changed read
   * from it too, a mirror is just what it shows. The next batch has those transactions again.
   */
  async #addKeysUpTo(until: string, batch: ChangeBatch): Promise<void> {
    const { position, origin } = this.#reader;
    const mirrored = this.#followers.filter((follower) => follower.followed.isMirror && rereads(follower, batch));
    if (mirrored.length === 0 || until <= position) {
      return;
    }
    const scouts = mirrored.map((follower) => follower.scout(position, origin as Origin));
    const { reached } = batch;
    await this.#server.read(scouts, (reader) => reader.readTo(batch, until));
    batch.reached = reached;
    for (const [index, follower] of mirrored.entries()) {
      follower.recopy = scouts[index]?.recopy;
      follower.shownUntil = until;
    }
  }
}

function rereads({ index, followed, recopy }: Follower, batch: ChangeBatch): boolean {
  const { hasUnknown, spool } = batch.tables[index] as ChangeRows;
  return !recopy && (hasUnknown || (followed.rereads && spool.rows > 0));
}
