import { randomUUID } from 'node:crypto';
import { type Database, insertPages } from './tables';

export interface Listed<Subject> {
  readonly label: string;
  readonly subject: Subject;
}

/** The loads that one attempt of a `dts_batch` node found. Workflows refer to them by position. */
export class Listings {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  async save(runId: string, loads: readonly Listed<unknown>[]): Promise<string> {
    const listing = randomUUID();
    const rows = loads.map(({ label, subject }, position) => ({
      run_id: runId,
      listing,
      position,
      label,
      subject: JSON.stringify(subject),
    }));
    for (const page of insertPages(rows)) {
      await this.#database.insertInto('listed_loads').values(page).execute();
    }
    return listing;
  }

  async range<Subject>(runId: string, listing: string, from: number, to: number): Promise<Listed<Subject>[]> {
    const rows = await this.#database
      .selectFrom('listed_loads')
      .select(['label', 'subject'])
      .where('run_id', '=', runId)
      .where('listing', '=', listing)
      .where('position', '>=', from)
      .where('position', '<', to)
      .orderBy('position')
      .execute();
    return rows.map(({ label, subject }) => ({ label, subject: JSON.parse(subject) }));
  }

  async clear(runId: string): Promise<void> {
    await this.#database.deleteFrom('listed_loads').where('run_id', '=', runId).execute();
  }
}
