import { randomBytes } from 'node:crypto';
import type { Database } from './tables';

/** Random texts that all workers share. */
export class Secrets {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  /** The first to ask for a name makes it. */
  async ensure(name: string): Promise<string> {
    const query = this.#database.selectFrom('secrets').select('secret').where('name', '=', name);
    const found = await query.executeTakeFirst();
    if (!found) {
      const insert = this.#database
        .insertInto('secrets')
        .values({ name, secret: randomBytes(16).toString('base64url') });
      await insert.onConflict((conflict) => conflict.doNothing()).execute();
    }
    return (found ?? (await query.executeTakeFirstOrThrow())).secret;
  }
}
