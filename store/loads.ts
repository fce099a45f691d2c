import { sql, type Updateable } from 'kysely';
import type { Outcome } from '../connectors/contract';
import type { BusinessKey } from '../definitions/business-time';
import type { Json } from '../definitions/json';
import type { WriteMode } from '../definitions/task';
import { type Database, parseOptional, pathWithin, type Tables } from './tables';

/**
 * - `open`: being staged, or waiting for a resume.
 * - `publishing`: a publish has begun, and only the target knows whether it landed.
 * - `void`: this generation will never be published.
 */
export type LoadState = 'open' | 'publishing' | 'published' | 'void';

/**
 * A `report` writes another load's dirty rows to the task's table for them. A `former` copy is one whose node was
 * run again. Neither counts towards a run.
 */
export type LoadPurpose = 'copy' | 'replay' | 'report' | 'former';

/** One generation of one load. `Plan` is the engine's. */
export interface NewLoad<Plan> {
  readonly key: string;
  readonly id: string;
  readonly generation: number;
  readonly runId: string;
  readonly path: string;
  readonly task: string;
  readonly purpose: LoadPurpose;
  readonly fingerprint: string;
  readonly source: string;
  readonly target: string;
  readonly identity: string;
  readonly mode: WriteMode;
  readonly plan: Plan;
  readonly notes: readonly string[];
}

export interface LoadRecord<Plan> extends NewLoad<Plan> {
  readonly state: LoadState;
  /** Why this generation cannot be resumed. */
  readonly stale: string | null;
  readonly snapshot: string | null;
  readonly partitions: readonly string[] | undefined;
  readonly intent: Json | undefined;
  readonly outcome: Outcome | undefined;
  /** Whether its staging is gone. */
  readonly cleaned: boolean;
  readonly createdAt: number;
}

export interface PublishedLoad {
  readonly runId: string;
  readonly mode: WriteMode;
  readonly partitions: readonly string[];
  readonly publishedAt: number;
}

const MOST_NOTES = 200;

export class Loads {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  /** Whether this call created it. */
  async create({ runId, plan, notes, ...load }: NewLoad<unknown>): Promise<boolean> {
    const zero = { attempts: 0, rows_written: 0, rows_rejected: 0, dirty_attempt: 0, cleaned: 0 };
    const json = { plan: JSON.stringify(plan), notes: JSON.stringify(notes) };
    const created = await this.#database
      .insertInto('loads')
      .values({ ...load, ...zero, ...json, run_id: runId, state: 'open', created_at: Date.now() })
      .onConflict((conflict) => conflict.doNothing())
      .returning('key')
      .executeTakeFirst();
    return created !== undefined;
  }

  async get<Plan>(key: string): Promise<LoadRecord<Plan>> {
    return loadOf(await this.#all().where('key', '=', key).executeTakeFirstOrThrow());
  }

  /** Whether it is published or void. */
  async isOver(key: string): Promise<boolean> {
    const query = this.#database.selectFrom('loads').select('state').where('key', '=', key);
    const { state } = await query.executeTakeFirstOrThrow();
    return state === 'published' || state === 'void';
  }

  async find<Plan>(key: string): Promise<LoadRecord<Plan> | undefined> {
    const row = await this.#all().where('key', '=', key).executeTakeFirst();
    return row && loadOf(row);
  }

  async latest<Plan>(id: string): Promise<LoadRecord<Plan> | undefined> {
    const row = await this.#all().where('id', '=', id).orderBy('generation', 'desc').limit(1).executeTakeFirst();
    return row && loadOf(row);
  }

  /** The keys of the loads whose staging is still there: of all runs, of one, or of one node. */
  async uncleaned(runId?: string, path?: string): Promise<string[]> {
    const rows = await this.#database
      .selectFrom('loads')
      .select('key')
      .where((where) => where.and({ cleaned: 0, run_id: runId, path }))
      .execute();
    return rows.map(({ key }) => key);
  }

  async publishingTo<Plan>(identity: string): Promise<LoadRecord<Plan>[]> {
    const rows = await this.#all().where('identity', '=', identity).where('state', '=', 'publishing').execute();
    return rows.map((row) => loadOf(row));
  }

  /** What one node has loaded into a target, or may still. */
  async liveAt<Plan>(runId: string, path: string, identity: string): Promise<LoadRecord<Plan>[]> {
    const query = this.#all().where((where) => where.and({ run_id: runId, path, identity, purpose: 'copy' }));
    return (await query.where('state', '!=', 'void').execute()).map((row) => loadOf(row));
  }

  /** What runs that began after the run with this number have published to a target. */
  async publishedByLaterRuns(identity: string, run: { number: number; createdAt: number }): Promise<PublishedLoad[]> {
    const query = this.#publishedTo(identity).where('published_at', '>=', run.createdAt);
    return (await query.where('runs.number', '>', run.number).execute()).map(publishedOf);
  }

  /** What the other periods of a backfill have published to a target. */
  async publishedByOtherPeriods(identity: string, backfillId: string, period: BusinessKey): Promise<PublishedLoad[]> {
    const rows = await this.#publishedTo(identity)
      .where('runs.backfill_id', '=', backfillId)
      .where((where) => where('business_date', '!=', period.date).or('business_clock', '!=', period.clock))
      .execute();
    return rows.map(publishedOf);
  }

  #publishedTo(identity: string) {
    return this.#database
      .selectFrom('loads')
      .innerJoin('runs', 'runs.id', 'loads.run_id')
      .select(['run_id', 'mode', 'partitions', 'published_at'])
      .where('identity', '=', identity)
      .where('state', '=', 'published')
      .where((where) => where('rows_written', '>', 0).or('mode', '=', 'overwrite'))
      .where('purpose', 'in', ['copy', 'former']);
  }

  /** The rows that another run of the task last published to the same target, by the same node if there is one. */
  async rowsOfLastRun({
    task,
    identity,
    path,
    runId,
  }: Pick<NewLoad<unknown>, 'task' | 'identity' | 'path' | 'runId'>): Promise<number | undefined> {
    const row = await this.#publishedTo(identity)
      .select('rows_written')
      .where('task', '=', task)
      .where('run_id', '!=', runId)
      .orderBy(sql`case when path = ${path} then 0 else 1 end`)
      .orderBy('published_at', 'desc')
      .limit(1)
      .executeTakeFirst();
    return row?.rows_written;
  }

  /** Whether any load has written a published load's target since. */
  async isWrittenSince({ key, identity }: Pick<NewLoad<unknown>, 'key' | 'identity'>): Promise<boolean> {
    const time = this.#database.selectFrom('loads').select('published_at').where('key', '=', key);
    return (await this.#publishedTo(identity).where('published_at', '>', time).limit(1).execute()).length > 0;
  }

  /** For nodes that are about to run again. */
  async retire(runId: string, prefixes: readonly string[]): Promise<void> {
    const update = this.#database.updateTable('loads').set({ purpose: 'former' }).where('purpose', '=', 'copy');
    await update.where('run_id', '=', runId).where(pathWithin(prefixes)).execute();
  }

  /** Keeps what is staged, under a plan whose settings may have changed. */
  async adopt(key: string, runId: string, plan: unknown): Promise<void> {
    await this.#change(key, ['open'], { run_id: runId, plan: JSON.stringify(plan) });
  }

  /** Whether `previous` was still the load's snapshot. */
  async replaceSnapshot(key: string, previous: string | null, snapshot: string): Promise<boolean> {
    const update = this.#database.updateTable('loads').set({ snapshot }).where('key', '=', key);
    const result = await update.where('snapshot', previous === null ? 'is' : '=', previous).executeTakeFirstOrThrow();
    return result.numUpdatedRows > 0n;
  }

  async addNotes(key: string, added: readonly string[]): Promise<void> {
    for (let done = added.length === 0; !done;) {
      const { notes } = await this.#database
        .selectFrom('loads')
        .select('notes')
        .where('key', '=', key)
        .executeTakeFirstOrThrow();
      const merged = JSON.stringify([...new Set([...JSON.parse(notes), ...added])].slice(0, MOST_NOTES));
      const update = this.#database.updateTable('loads').set({ notes: merged }).where('key', '=', key);
      done = (await update.where('notes', '=', notes).executeTakeFirstOrThrow()).numUpdatedRows > 0n;
    }
  }

  async markStale(key: string, reason: string): Promise<void> {
    await this.#change(key, ['open', 'publishing'], { stale: reason });
  }

  /** Numbers an attempt at a step that concerns the whole load. */
  async nextAttempt(key: string): Promise<number> {
    const { attempts } = await this.#database
      .updateTable('loads')
      .set({ attempts: sql`attempts + 1` })
      .where('key', '=', key)
      .returning('attempts')
      .executeTakeFirstOrThrow();
    return attempts;
  }

  /** Whether the load is open, and no attempt has been numbered after this one. It stays so until the commit. */
  async isLatestAttempt(key: string, attempt: number): Promise<boolean> {
    const update = this.#database.updateTable('loads').set({ attempts: attempt }).where('key', '=', key);
    const latest = update.where('state', '=', 'open').where('attempts', '=', attempt);
    return (await latest.executeTakeFirstOrThrow()).numUpdatedRows > 0n;
  }

  beginPublish(key: string, attempt: number, partitions: readonly string[]): Promise<boolean> {
    const changes = { state: 'publishing', dirty_attempt: attempt, rows_rejected: 0 };
    return this.#change(key, ['open'], { ...changes, partitions: JSON.stringify(partitions) });
  }

  async countRejected(key: string, rows: number): Promise<void> {
    await this.#change(key, ['publishing'], { rows_rejected: rows });
  }

  remember(key: string, intent: Json): Promise<boolean> {
    return this.#change(key, ['publishing'], { intent: JSON.stringify(intent) });
  }

  /** For a publish that is known not to have landed. */
  async reopen(key: string): Promise<void> {
    await this.#change(key, ['publishing'], { state: 'open', intent: null });
  }

  settle(key: string, outcome: Outcome): Promise<boolean> {
    return this.#change(key, ['open', 'publishing'], {
      state: 'published',
      outcome: JSON.stringify(outcome),
      rows_written: outcome.rowsWritten,
      rows_rejected: outcome.rowsDirty,
      dirty_attempt: outcome.attempt,
      published_at: Date.now(),
    });
  }

  void(key: string): Promise<boolean> {
    return this.#change(key, ['open'], { state: 'void' });
  }

  async setCleaned(key: string): Promise<void> {
    await this.#change(key, ['published', 'void'], { cleaned: 1 });
  }

  #all() {
    return this.#database.selectFrom('loads').selectAll();
  }

  /** Whether the load was in one of the states. */
  async #change(key: string, from: readonly LoadState[], changes: Updateable<Tables['loads']>): Promise<boolean> {
    const update = this.#database.updateTable('loads').set(changes).where('key', '=', key).where('state', 'in', from);
    return (await update.executeTakeFirstOrThrow()).numUpdatedRows > 0n;
  }
}

function publishedOf(row: Pick<Tables['loads'], 'run_id' | 'mode' | 'partitions' | 'published_at'>): PublishedLoad {
  return {
    runId: row.run_id,
    mode: row.mode as WriteMode,
    partitions: parseOptional(row.partitions) ?? [''],
    publishedAt: row.published_at ?? 0,
  };
}

function loadOf<Plan>(row: Tables['loads']): LoadRecord<Plan> {
  const { key, id, generation, path, task, fingerprint, source, target, identity, stale, snapshot } = row;
  return {
    key,
    id,
    generation,
    path,
    task,
    fingerprint,
    source,
    target,
    identity,
    stale,
    snapshot,
    runId: row.run_id,
    purpose: row.purpose as LoadPurpose,
    state: row.state as LoadState,
    mode: row.mode as WriteMode,
    plan: JSON.parse(row.plan),
    notes: JSON.parse(row.notes),
    partitions: parseOptional(row.partitions),
    intent: parseOptional(row.intent),
    outcome: parseOptional(row.outcome),
    cleaned: row.cleaned === 1,
    createdAt: row.created_at,
  };
}
