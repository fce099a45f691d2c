import { countGarbage } from '../../bulk/garbage';
import type { ChangeBatch } from '../../changes/batch';
import { EVENTS, endOf, type LogEvent, secondsOf, unpack } from './events';
import type { Follower } from './follower';
import type { Interpreter } from './interpreter';
import { numberOfFile, type Origin, textOf } from './position';

/** Gives the events that have come, or none after so long. */
export type TakeEvents = (millis: number) => Promise<LogEvent[]>;

const ASK_MILLIS = 50;

/** Passes through the log, and knows where it is. */
export class LogReader {
  /** The last one between transactions. */
  position = '';
  origin: Origin | undefined;
  readonly #server: string;
  readonly #takeEvents: TakeEvents;
  readonly #followers: readonly Follower[];
  readonly #interpreter: Interpreter;
  /** The least position that a follower must hear of. */
  #awaited: string | undefined = '';
  #events: readonly LogEvent[] = [];
  #next = 0;
  #file = 0;
  #offset = 0;

  constructor(server: string, takeEvents: TakeEvents, followers: readonly Follower[], interpreter: Interpreter) {
    this.#server = server;
    this.#takeEvents = takeEvents;
    this.#followers = followers;
    this.#interpreter = interpreter;
  }

  readTo(batch: ChangeBatch, position: string): Promise<void> {
    return this.readUntil(batch, () => this.position >= position);
  }

  /** Asks only between transactions. */
  async readUntil(batch: ChangeBatch, isDone: () => boolean): Promise<void> {
    const interpreter = this.#interpreter;
    while (interpreter.transaction || !this.origin || !isDone()) {
      if (this.#next === this.#events.length) {
        await batch.flushIfFull();
        this.#events = await this.#takeEvents(ASK_MILLIS);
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
      this.origin = { server: this.#server, file: this.#file, begunAt: secondsOf(event) };
      this.#interpreter.beginFile();
    } else {
      this.#interpreter.take(event, batch, this.position);
    }
  }

  async #unpack(payload: LogEvent, batch: ChangeBatch): Promise<void> {
    for await (const events of unpack(payload)) {
      for (const event of events) {
        this.#interpreter.take(event, batch, this.position);
      }
      await batch.flushIfFull();
    }
  }

  #reach(batch: ChangeBatch): void {
    const position = textOf({ file: this.#file, offset: this.#offset });
    this.position = position;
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
