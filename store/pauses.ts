import type { Database } from './tables';

/** The tasks whose continuous runs are on hold. */
export class Pauses {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  async has(name: string): Promise<boolean> {
    const query = this.#database.selectFrom('paused_tasks').select('name').where('name', '=', name);
    return (await query.executeTakeFirst()) !== undefined;
  }

  async set(name: string, paused: boolean): Promise<void> {
    await (paused
      ? this.#database
          .insertInto('paused_tasks')
          .values({ name })
          .onConflict((conflict) => conflict.doNothing())
          .execute()
      : this.#database.deleteFrom('paused_tasks').where('name', '=', name).execute());
  }
}
