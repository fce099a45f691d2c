import { randomUUID } from 'node:crypto';
import { sql } from 'kysely';
import type { Pipeline } from '../definitions/pipeline';
import type { RunValues } from '../definitions/run-values';
import type { Database, Tables } from './tables';

export type RunStatus = 'running' | 'succeeded' | 'failed' | 'cancelled';

/** What is fixed when a run starts, and which a resume keeps. */
export interface RunInputs extends RunValues {
  readonly pipeline: Pipeline;
  readonly businessTime: number;
  readonly scheduledTime: number;
  readonly timezone: string;
}

export type TaskVersions = Readonly<Record<string, number>>;

export interface NewRun {
  readonly id: string;
  /** The run whose dirty rows this one replays, else its own id. */
  readonly originId: string;
  readonly kind: Tables['runs']['kind'];
  readonly name: string;
  readonly inputs: RunInputs;
  readonly taskVersions: TaskVersions;
  /** Names the Temporal server that has its latest execution. */
  readonly orchestrator: string;
}

export interface Run extends NewRun {
  /** Unlike `id`, which users choose, it never recurs. */
  readonly uuid: string;
  /** Rises with each new run. */
  readonly number: number;
  readonly status: RunStatus;
  /** 1, and one more for each resume. */
  readonly execution: number;
  readonly error: string | null;
  readonly createdAt: number;
  readonly finishedAt: number | null;
}

export class Runs {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  /** Gives false where the id is taken. */
  async create({ id, originId, kind, name, inputs, taskVersions, orchestrator }: NewRun): Promise<boolean> {
    const created = await this.#database
      .insertInto('runs')
      .values({
        id,
        uuid: randomUUID(),
        number: sql`(select coalesce(max(number), 0) + 1 from runs)`,
        origin_id: originId,
        kind,
        name,
        status: 'running',
        execution: 1,
        orchestrator,
        inputs: JSON.stringify(inputs),
        task_versions: JSON.stringify(taskVersions),
        created_at: Date.now(),
      })
      .onConflict((conflict) => conflict.doNothing())
      .returning('id')
      .executeTakeFirst();
    return created !== undefined;
  }

  async find(id: string): Promise<Run | undefined> {
    const row = await this.#database.selectFrom('runs').selectAll().where('id', '=', id).executeTakeFirst();
    return row && runOf(row);
  }

  async get(id: string): Promise<Run> {
    return runOf(await this.#database.selectFrom('runs').selectAll().where('id', '=', id).executeTakeFirstOrThrow());
  }

  /** The newest first. */
  async list({ status, limit, offset = 0 }: { status?: RunStatus; limit: number; offset?: number }): Promise<Run[]> {
    const rows = await this.#database
      .selectFrom('runs')
      .selectAll()
      .$if(status !== undefined, (query) => query.where('status', '=', status ?? ''))
      .orderBy('number', 'desc')
      .limit(limit)
      .offset(offset)
      .execute();
    return rows.map(runOf);
  }

  async statusOf(id: string): Promise<RunStatus | undefined> {
    const row = await this.#database.selectFrom('runs').select('status').where('id', '=', id).executeTakeFirst();
    return row?.status as RunStatus | undefined;
  }

  async runningOn(orchestrator: string): Promise<Run[]> {
    const query = this.#database.selectFrom('runs').selectAll().where('status', '=', 'running');
    return (await query.where('orchestrator', '=', orchestrator).execute()).map(runOf);
  }

  /** Begins the execution after the given one. Of two calls at once, one does. */
  async restart({ id, execution, taskVersions, orchestrator }: Run): Promise<void> {
    await this.#database
      .updateTable('runs')
      .set({
        status: 'running',
        execution: execution + 1,
        orchestrator,
        task_versions: JSON.stringify(taskVersions),
        error: null,
        finished_at: null,
      })
      .where('id', '=', id)
      .where('execution', '=', execution)
      .execute();
  }

  /** Whether this call ended that execution. */
  async finish(id: string, execution: number, status: RunStatus, error: string | null): Promise<boolean> {
    const { numUpdatedRows } = await this.#database
      .updateTable('runs')
      .set({ status, error, finished_at: Date.now() })
      .where('id', '=', id)
      .where('execution', '=', execution)
      .where('status', '=', 'running')
      .executeTakeFirstOrThrow();
    return numUpdatedRows > 0n;
  }
}

function runOf(row: Tables['runs']): Run {
  return {
    id: row.id,
    uuid: row.uuid,
    number: row.number,
    originId: row.origin_id,
    kind: row.kind,
    name: row.name,
    status: row.status as RunStatus,
    execution: row.execution,
    orchestrator: row.orchestrator,
    inputs: JSON.parse(row.inputs),
    taskVersions: JSON.parse(row.task_versions),
    error: row.error,
    createdAt: row.created_at,
    finishedAt: row.finished_at,
  };
}
