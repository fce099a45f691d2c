import type { CopyOut } from '../copy-out';
import type { Session } from '../session';
import { parsePosition } from './positions';
import { advanceSql, backlogSlotOf } from './slot';

const FEWEST_BYTES = 16 * 1024 * 1024;
/** The server keeps a part in a temporary file, and a part holds whole transactions. This bounds that file. */
const MOST_BYTES = 2 * 1024 * 1024 * 1024;
/** The first part is small, so that the target soon has work. Each costs the server a pass over the one before. */
const FIRST_MESSAGES = 40_000;
const MOST_MESSAGES = 320_000;

/**
 * Reads much of the log through SQL, from a temporary copy of the slot. That takes the server less than half the time of
 * a stream, which makes a system call for each record and for each message.
 */
export class Backlog {
  readonly #session: Session;
  readonly #slot: string;
  readonly #copy: string;
  #part: CopyOut | undefined;
  #messages = FIRST_MESSAGES / 2;

  private constructor(session: Session, slot: string) {
    this.#session = session;
    this.#slot = slot;
    this.#copy = backlogSlotOf(slot);
  }

  /** Only where it leaves a slot free for others. */
  static async openIfLarge(session: Session, slot: string, from: string): Promise<Backlog | undefined> {
    const backlog = new Backlog(session, slot);
    const isOpen = await session.value(`select pg_copy_logical_replication_slot('${slot}', '${backlog.#copy}', true)
      where pg_current_wal_lsn() - '${from}' between ${FEWEST_BYTES} and ${MOST_BYTES}
        and current_setting('temp_file_limit') = '-1'
        and (select count(*) + 1 from pg_replication_slots) < current_setting('max_replication_slots')::int`);
    await (isOpen && session.run(`${advanceSql(backlog.#copy, from)}; set work_mem = '128MB'`));
    return isOpen ? backlog : undefined;
  }

  /** Whether its last part has reached the end of the log. */
  get isRead(): boolean {
    return this.#part !== undefined && this.#part.rowCount < this.#messages;
  }

  nextPart(): CopyOut {
    this.#messages = Math.min(2 * this.#messages, MOST_MESSAGES);
    const options = `'proto_version', '1', 'publication_names', '${this.#slot}'`;
    const changes = `pg_logical_slot_get_binary_changes('${this.#copy}', null, ${this.#messages}, ${options})`;
    this.#part = this.#session.messages(`copy (select data from ${changes}) to stdout (format binary)`);
    return this.#part;
  }

  async passed(): Promise<string> {
    const query = `select confirmed_flush_lsn from pg_replication_slots where slot_name = '${this.#copy}'`;
    return parsePosition(String(await this.#session.value(query))) ?? '';
  }

  /** The slot itself skips what is confirmed sooner than a stream would. */
  async drop(confirmed: string | undefined): Promise<void> {
    await this.#session.run(`select pg_drop_replication_slot('${this.#copy}')`);
    await (confirmed && this.#session.run(advanceSql(this.#slot, confirmed)));
  }
}
