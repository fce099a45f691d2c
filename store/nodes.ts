import { sql } from 'kysely';
import type { JsonObject } from '../definitions/json';
import type { RunStatus } from './runs';
import { type Database, parseOptional, type Tables } from './tables';

export type NodeStatus = RunStatus | 'retrying';

export interface NodeRecord {
  readonly path: string;
  readonly type: string;
  readonly status: NodeStatus;
  /** Over all executions of the run. */
  readonly attempts: number;
  readonly output: JsonObject | undefined;
  readonly error: string | null;
  readonly startedAt: number;
  readonly finishedAt: number | null;
}

export interface NodeKey {
  readonly runId: string;
  readonly path: string;
}

/** The nodes that a run has reached. One that has succeeded never changes again. */
export class Nodes {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  /** Counts an attempt. Gives false for a node that has succeeded already. */
  async begin({ runId, path }: NodeKey, type: string, execution: number): Promise<boolean> {
    const begun = await this.#database
      .insertInto('nodes')
      .values({ run_id: runId, path, type, status: 'running', attempts: 1, execution, started_at: Date.now() })
      .onConflict((conflict) =>
        conflict
          .columns(['run_id', 'path'])
          .doUpdateSet({ status: 'running', attempts: sql`nodes.attempts + 1`, execution, finished_at: null })
          .where('nodes.status', '!=', 'succeeded'),
      )
      .returning('path')
      .executeTakeFirst();
    return begun !== undefined;
  }

  async end(
    { runId, path }: NodeKey,
    execution: number,
    { status, output, error }: { status: NodeStatus; output?: JsonObject; error?: string },
  ): Promise<void> {
    await this.#database
      .updateTable('nodes')
      .set({
        status,
        output: output ? JSON.stringify(output) : null,
        error: error ?? null,
        finished_at: status === 'retrying' ? null : Date.now(),
      })
      .where('run_id', '=', runId)
      .where('path', '=', path)
      .where('execution', '=', execution)
      .where('status', '!=', 'succeeded')
      .execute();
  }

  /** For a run that ended without its nodes having a say. */
  async endUnfinished(runId: string, status: RunStatus): Promise<void> {
    await this.#database
      .updateTable('nodes')
      .set({ status, finished_at: Date.now() })
      .where('run_id', '=', runId)
      .where('status', 'in', ['running', 'retrying'])
      .execute();
  }

  async find({ runId, path }: NodeKey): Promise<NodeRecord | undefined> {
    const row = await this.#ofRun(runId).where('path', '=', path).executeTakeFirst();
    return row && nodeOf(row);
  }

  /** In the order in which they began. */
  async list(runId: string): Promise<NodeRecord[]> {
    return (await this.#ofRun(runId).orderBy('started_at').orderBy('path').execute()).map(nodeOf);
  }

  #ofRun(runId: string) {
    return this.#database.selectFrom('nodes').selectAll().where('run_id', '=', runId);
  }
}

function nodeOf(row: Tables['nodes']): NodeRecord {
  return {
    path: row.path,
    type: row.type,
    status: row.status as NodeStatus,
    attempts: row.attempts,
    output: parseOptional(row.output),
    error: row.error,
    startedAt: row.started_at,
    finishedAt: row.finished_at,
  };
}
