import { setTimeout as sleep } from 'node:timers/promises';
import { Failure } from '../../../definitions/failure';
import { hasCode } from '../errors';
import type { Session } from '../session';
import { quoteIdentifier } from '../words';
import { parsePosition } from './positions';

const STATE = `
  select confirmed_flush_lsn::text as confirmed, wal_status = 'lost' as "isLost",
    pg_wal_lsn_diff(pg_current_wal_lsn(), restart_lsn)::float8 as "retainedBytes"
  from pg_replication_slots where slot_name = $1`;

const DROP_UNPUBLISHED = `
  select pg_drop_replication_slot(slot_name) from pg_replication_slots
  where slot_name = $1 and not exists (select from pg_publication where pubname = slot_name)`;

export interface SlotState {
  /** Absent while the slot is being made. */
  readonly confirmed: string | undefined;
  /** Whether the server has removed WAL that it needs. */
  readonly isLost: boolean;
  readonly retainedBytes: number | null;
}

export const POLL_MILLIS = 20;

/** The temporary slot through which a feed reads a backlog. */
export function backlogSlotOf(slot: string): string {
  return `${slot}_backlog`;
}

/** A slot cannot go back. */
export function advanceSql(slot: string, position: string): string {
  return `select pg_replication_slot_advance(slot_name, '${position}') from pg_replication_slots
    where slot_name = '${slot}' and confirmed_flush_lsn < '${position}'`;
}

/** A stream's replication slot, and its publication of the same name. */
export class Slot {
  readonly #session: Session;
  readonly #name: string;

  constructor(session: Session, name: string) {
    this.#session = session;
    this.#name = name;
  }

  async state(): Promise<SlotState | undefined> {
    const [row] = await this.#session.rows<SlotState & { confirmed: string | null }>(STATE, [this.#name]);
    return row && { ...row, confirmed: parsePosition(row.confirmed ?? '') };
  }

  /** Others may be doing the same. Making a slot waits for the transactions that have written anything. */
  async ensure(): Promise<void> {
    const session = this.#session;
    // The server reads a publication as of each change, so a slot must never be older than its publication.
    if (!(await session.value('select true from pg_publication where pubname = $1', [this.#name]))) {
      await session.run(DROP_UNPUBLISHED, [this.#name]);
      const create = `create publication ${quoteIdentifier(this.#name)} with (publish_via_partition_root = true)`;
      await session.run(create).catch(unlessThere);
    }
    for (let state = await this.state(); !state?.confirmed || state.isLost; state = await this.state()) {
      if (state) {
        await (state.isLost ? this.#dropSlot() : sleep(POLL_MILLIS));
      } else {
        await session
          .run("select pg_create_logical_replication_slot($1, 'pgoutput')", [this.#name])
          .catch((error) =>
            hasCode(error, '53400') ? Promise.reject(new Failure('permanent', error.message)) : unlessThere(error),
          );
      }
    }
  }

  /** Ends the session that reads it, which may be a frozen worker's. */
  async free(): Promise<void> {
    const end =
      'select pg_terminate_backend(active_pid) from pg_replication_slots where slot_name = any ($1) and active';
    while ((await this.#session.value(end, [[this.#name, backlogSlotOf(this.#name)]])) !== undefined) {
      await sleep(POLL_MILLIS);
    }
  }

  async drop(): Promise<void> {
    await this.#dropSlot();
    await this.#session.run(`drop publication if exists ${quoteIdentifier(this.#name)}`);
  }

  async #dropSlot(): Promise<void> {
    await this.free();
    const drop = 'select pg_drop_replication_slot(slot_name) from pg_replication_slots where slot_name = $1';
    await this.#session
      .run(drop, [this.#name])
      .catch((error) => (hasCode(error, '55006') ? this.#dropSlot() : Promise.reject(error)));
  }
}

export function unlessThere(error: unknown): void {
  if (!hasCode(error, '42710', '23505')) {
    throw error;
  }
}
