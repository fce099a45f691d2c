import { sql } from 'kysely';
import type { NodeKey } from './nodes';
import { type Database, insertPages, parseOptional, type Tables } from './tables';

/** By a column's values, by a position that the source keeps count of, or in its log of changes. */
export type CursorKind = 'column' | 'position' | 'changes';

export interface CursorName {
  readonly id: string;
  readonly task: string;
  readonly kind: CursorKind;
  /** For people. */
  readonly source: string;
  readonly target: string;
  readonly streamId: string | null;
}

/** The one load that may move a cursor next. */
export interface Claim extends NodeKey {
  readonly loadId: string;
}

export interface CursorSummary extends CursorName {
  /** What people see and set. */
  readonly position: string | null;
  /** Rises with each load that moves it, and with each edit. */
  readonly revision: number;
  /** Rises when it is set or reset. */
  readonly edits: number;
  /** The target has all that the source had at this time. */
  readonly currentAt: number | null;
  /** The identity of the target that it was reset for. */
  readonly formerTarget: string | null;
  readonly claim: Claim | undefined;
  /** The claimant's latest generation. */
  readonly loadKey: string | null;
}

/** `State` is the engine's, and absent before the first load. */
export interface Cursor<State> extends CursorSummary {
  readonly state: State | undefined;
}

/** Where a cursor stands once a load is published. */
export interface Move<State = unknown> {
  readonly position: string | null;
  readonly state: State;
  readonly currentAt?: number | undefined;
}

const SUMMARY = [
  ...(['id', 'task', 'kind', 'source', 'target', 'stream_id', 'position', 'revision', 'edits'] as const),
  ...(['current_at', 'former_target', 'claim', 'load_key'] as const),
];

const UNCLAIMED = { claim: null, load_key: null, move: null };

export class Cursors {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  async find<State>(id: string): Promise<Cursor<State> | undefined> {
    const query = this.#database.selectFrom('cursors').select([...SUMMARY, 'state']);
    const row = await query.where('id', '=', id).executeTakeFirst();
    return row && { ...summaryOf(row), state: parseOptional(row.state) };
  }

  async list(among: Partial<Record<'id' | 'task' | 'streamId' | 'target', string>>): Promise<CursorSummary[]> {
    const rows = await this.#database
      .selectFrom('cursors')
      .select(SUMMARY)
      .where((where) => where.and({ id: among.id, task: among.task, stream_id: among.streamId, target: among.target }))
      .orderBy('task')
      .orderBy('source')
      .execute();
    return rows.map(summaryOf);
  }

  /** Whether the cursor was still as it was `seen`, or was missing. */
  async claim({ streamId, ...name }: CursorName, seen: CursorSummary | undefined, claim: Claim): Promise<boolean> {
    const claimed = { ...UNCLAIMED, claim: claimText(claim), source: name.source, target: name.target };
    const query = seen
      ? this.#unchanged(seen).set(claimed).returning('id')
      : this.#database
          .insertInto('cursors')
          .values({ ...name, ...claimed, stream_id: streamId, revision: 0, edits: 0 })
          .onConflict((conflict) => conflict.doNothing())
          .returning('id');
    return (await query.executeTakeFirst()) !== undefined;
  }

  /** Whether the claim still holds. A load without a `move` leaves the cursor where it is. */
  async plan(id: string, claim: Claim, key: string, move: Move | undefined): Promise<boolean> {
    const update = this.#database
      .updateTable('cursors')
      .set({ load_key: key, move: move ? JSON.stringify(move) : null });
    const claimed = update.where('id', '=', id).where('claim', '=', claimText(claim));
    return (await claimed.executeTakeFirstOrThrow()).numUpdatedRows > 0n;
  }

  /** For a claimant that has planned nothing. */
  async release(id: string, claim: Claim): Promise<void> {
    const update = this.#database.updateTable('cursors').set(UNCLAIMED);
    await update.where('id', '=', id).where('claim', '=', claimText(claim)).execute();
  }

  async plannedMove<State>(id: string, key: string): Promise<Move<State> | undefined> {
    const query = this.#database.selectFrom('cursors').select('move').where('id', '=', id);
    return parseOptional((await query.where('load_key', '=', key).executeTakeFirst())?.move ?? null);
  }

  /** In the transaction that marks the load as published. */
  async settle(id: string, key: string): Promise<void> {
    const move = await this.plannedMove(id, key);
    const moved = move && {
      ...{ position: move.position, state: JSON.stringify(move.state), current_at: move.currentAt },
      revision: sql<number>`revision + 1`,
    };
    const update = this.#database.updateTable('cursors').set({ ...UNCLAIMED, ...moved });
    await update.where('id', '=', id).where('load_key', '=', key).execute();
  }

  /** Sets it, or without a `move` resets it. Gives whether it was still as it was seen. */
  async edit(seen: CursorSummary, move: Move | undefined, formerTarget = seen.formerTarget): Promise<boolean> {
    const update = this.#unchanged(seen).set({
      ...{ ...UNCLAIMED, position: move?.position ?? null, state: move ? JSON.stringify(move.state) : null },
      ...{ revision: seen.revision + 1, edits: seen.edits + 1, current_at: null, former_target: formerTarget },
    });
    return (await update.executeTakeFirstOrThrow()).numUpdatedRows > 0n;
  }

  /** Keeps what the source has said of a position, if the cursor is there. */
  async restate(id: string, position: string, state: unknown): Promise<void> {
    const update = this.#database.updateTable('cursors').set({ state: JSON.stringify(state) });
    await update.where('id', '=', id).where('position', '=', position).execute();
  }

  /**
   * Moves cursors over a stretch of the log that holds no change of theirs. Gives false where one has been edited since
   * it was seen.
   */
  async pass(seen: readonly CursorSummary[], position: string, currentAt: number | undefined): Promise<boolean> {
    let passed = 0;
    for (const [edits, cursors] of Map.groupBy(seen, (cursor) => cursor.edits)) {
      for (const ids of insertPages(cursors.map(({ id }) => id))) {
        // Positions of one log differ only in digits and capitals, which every collation orders alike.
        const later = sql<string>`case when position < ${position} then ${position} else position end`;
        const update = this.#database.updateTable('cursors').set({ position: later, current_at: currentAt });
        const { numUpdatedRows } = await update
          .where('id', 'in', ids)
          .where('edits', '=', edits)
          .executeTakeFirstOrThrow();
        passed += Number(numUpdatedRows);
      }
    }
    return passed === seen.length;
  }

  #unchanged({ id, claim, loadKey, revision }: CursorSummary) {
    return this.#database
      .updateTable('cursors')
      .where('id', '=', id)
      .where('revision', '=', revision)
      .where('claim', claim ? '=' : 'is', claim ? claimText(claim) : null)
      .where('load_key', loadKey === null ? 'is' : '=', loadKey);
  }
}

function claimText({ loadId, runId, path }: Claim): string {
  return JSON.stringify({ loadId, runId, path });
}

function summaryOf(row: Pick<Tables['cursors'], (typeof SUMMARY)[number]>): CursorSummary {
  const { id, task, source, target, position, revision, edits } = row;
  return {
    ...{ id, task, source, target, position, revision, edits },
    kind: row.kind as CursorKind,
    streamId: row.stream_id,
    currentAt: row.current_at,
    formerTarget: row.former_target,
    claim: parseOptional(row.claim),
    loadKey: row.load_key,
  };
}
