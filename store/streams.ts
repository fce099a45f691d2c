import { randomBytes } from 'node:crypto';
import type { Database } from './tables';

/** What a database keeps of its log for one task. It is stored before the database hears of it. */
export interface Stream {
  readonly id: string;
  readonly task: string;
  readonly dataSource: string;
  /** What the database knows it by. It is random, since two workspaces may have a task of one name. */
  readonly name: string;
  /** When its task was found to capture no changes any more. */
  readonly orphanedAt: number | null;
}

export class Streams {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  async ensure({ id, task, dataSource }: Pick<Stream, 'id' | 'task' | 'dataSource'>): Promise<Stream> {
    await this.#database
      .insertInto('streams')
      .values({ id, task, data_source: dataSource, name: `penstock_${randomBytes(8).toString('hex')}` })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
    return (await this.list({ id }))[0] as Stream;
  }

  list(among: { readonly id?: string; readonly task?: string }): Promise<Stream[]> {
    return this.#database
      .selectFrom('streams')
      .select(['id', 'task', 'data_source as dataSource', 'name', 'orphaned_at as orphanedAt'])
      .where((where) => where.and(among))
      .execute();
  }

  async setOrphaned(id: string, at: number | null): Promise<void> {
    await this.#database.updateTable('streams').set({ orphaned_at: at }).where('id', '=', id).execute();
  }

  async forget(id: string): Promise<void> {
    await this.#database.deleteFrom('streams').where('id', '=', id).execute();
  }
}
