import { countGarbage } from '../../bulk/garbage';
import { PLAIN_BYTES, PLAIN_TEXT } from '../../bulk/plain-spool';
import type { ChangeBatch, ChangeRows, Spelling } from '../../changes/batch';
import type { Feed } from '../../contract';
import { textOfRawSql } from '../../sql/raw-text';
import { EVENTS, endOf, type LogEvent, secondsOf, unpack } from './events';
import type { Follower } from './follower';
import type { Interpreter } from './interpreter';
import { numberOfFile, type Origin, textOf } from './position';

/** What a feed needs of the server. */
export interface LogServer {
  readonly id: string;
  /** The events that have come, or none after so long. */
  take(millis: number): Promise<LogEvent[]>;
  head(): Promise<string>;
  /** Waits until readers see all that has been logged. */
  awaitLogged(): Promise<void>;
}

const SPELLING: Spelling = {
  plain: ({ type }) => (type.kind === 'binary' ? PLAIN_BYTES : PLAIN_TEXT),
  canonical: ({ type }, value) => textOfRawSql(type, value),
};

const ASK_MILLIS = 50;

export class BinlogFeed implements Feed {
  readonly spelling = SPELLING;
  readonly #server: LogServer;
  readonly #followers: readonly Follower[];
  readonly #interpreter: Interpreter;
  /** The least position that a follower must hear of. */
  #awaited: string | undefined = '';
  #events: readonly LogEvent[] = [];
  #next = 0;
  #file = 0;
  #offset = 0;
  #origin: Origin | undefined;
  /** The last position between transactions. */
  #position = '';

  constructor(server: LogServer, followers: readonly Follower[], interpreter: Interpreter) {
    this.#server = server;
    this.#followers = followers;
    this.#interpreter = interpreter;
  }

  async collect(batch: ChangeBatch, isEnough: () => boolean): Promise<void> {
    await this.#readUntil(batch, () => isEnough() && !this.#followers.some(({ isInDoubt }) => isInDoubt));
    if (this.#followers.some((follower) => rereads(follower, batch))) {
      const head = await this.#server.head();
      await this.#readUntil(batch, () => this.#position >= head);
      await this.#server.awaitLogged();
    }
    for (const follower of this.#followers) {
      const rows = batch.tables[follower.index] as ChangeRows;
      rows.recopy = follower.recopy;
      rows.detail = follower.hasBegun && !follower.recopy ? follower.detail(this.#origin as Origin) : undefined;
    }
  }

  /** The server keeps its log by age, whoever reads it. */
  confirm(): void {}

  async #readUntil(batch: ChangeBatch, isDone: () => boolean): Promise<void> {
    const interpreter = this.#interpreter;
    while (interpreter.transaction || !this.#origin || !isDone()) {
      if (this.#next === this.#events.length) {
        await batch.flushIfFull();
        this.#events = await this.#server.take(ASK_MILLIS);
        this.#next = 0;
        continue;
      }
      const event = this.#events[this.#next++] as LogEvent;
      if (event.type === EVENTS.heartbeat || event.type === EVENTS.heartbeatV2) {
        continue;
      }
      countGarbage(event.end - event.start);
      // A file can pass 4 GB, and an event has only the lower bits of its place.
      this.#offset += endOf(event) === 0 ? 0 : (endOf(event) - this.#offset) >>> 0;
      if (event.type === EVENTS.payload) {
        await this.#unpack(event, batch);
      } else {
        this.#take(event, batch);
      }
      if (!interpreter.transaction) {
        this.#reach(batch);
      }
    }
  }

  #take(event: LogEvent, batch: ChangeBatch): void {
    const { bytes, start, end } = event;
    if (event.type === EVENTS.rotate) {
      this.#offset = Number(bytes.view.getBigUint64(start, true));
      this.#file = numberOfFile(bytes.buffer.toString('utf8', start + 8, end));
    } else if (event.type === EVENTS.format) {
      this.#origin = { server: this.#server.id, file: this.#file, begunAt: secondsOf(event) };
      this.#interpreter.beginFile();
    } else {
      this.#interpreter.take(event, batch, this.#position);
    }
  }

  async #unpack(payload: LogEvent, batch: ChangeBatch): Promise<void> {
    for await (const events of unpack(payload)) {
      for (const event of events) {
        this.#interpreter.take(event, batch, this.#position);
      }
      await batch.flushIfFull();
    }
  }

  #reach(batch: ChangeBatch): void {
    const position = textOf({ file: this.#file, offset: this.#offset });
    this.#position = position;
    batch.reach(position);
    if (this.#awaited !== undefined && position >= this.#awaited) {
      for (const follower of this.#followers) {
        follower.reach(position);
      }
      this.#awaited = this.#followers.flatMap(({ awaited }) => awaited ?? []).sort()[0];
      this.#interpreter.forgetTables();
    }
  }
}

function rereads({ index, followed, recopy }: Follower, batch: ChangeBatch): boolean {
  const { hasUnknown, spool } = batch.tables[index] as ChangeRows;
  return !recopy && (hasUnknown || (followed.rereads && spool.rows > 0));
}
