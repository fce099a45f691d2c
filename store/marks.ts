import { sql } from 'kysely';
import type { DirtyAttempt } from './dirty-rows';
import type { Database } from './tables';

export interface MarkPage {
  /** Whether they are of rows without a value in the cursor's column. */
  readonly ofNulls: boolean;
  /** One on each line. */
  readonly hashes: string;
}

/** The hashes of the loaded rows that a cursor will read again. Each attempt stores its own, as it does dirty rows. */
export class Marks {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  async add(cursorId: string, { key, split, attempt }: DirtyAttempt, page: number, marks: MarkPage): Promise<void> {
    const place = { cursor_id: cursorId, load_key: key, split, attempt, page };
    const row = { ...place, of_nulls: Number(marks.ofNulls), settled: 0, hashes: marks.hashes };
    await this.#database.insertInto('marks').values(row).execute();
  }

  /** In pages. */
  async *settled(cursorId: string): AsyncIterable<string> {
    const all = this.#database.selectFrom('marks').where('cursor_id', '=', cursorId).where('settled', '=', 1);
    for (const place of await all.select(['load_key', 'split', 'attempt', 'page']).execute()) {
      const page = all.select('hashes').where((where) => where.and(place));
      yield (await page.executeTakeFirstOrThrow()).hashes;
    }
  }

  /** Those of the attempts that count take the place of all others, unless the load has stored none. */
  async settle(cursorId: string, key: string): Promise<void> {
    const counts = sql<boolean>`(load_key = ${key} and exists (select 1 from splits
      where splits.load_key = marks.load_key and position = marks.split and dirty_attempt = marks.attempt))`;
    const update = this.#database.updateTable('marks').set({ settled: 1 }).where('cursor_id', '=', cursorId);
    if ((await update.where(counts).executeTakeFirstOrThrow()).numUpdatedRows > 0n) {
      await this.#of(cursorId)
        .where((where) => where('load_key', '!=', key).or('settled', '=', 0))
        .execute();
    }
  }

  async forget(cursorId: string, { keepsNulls }: { keepsNulls: boolean }): Promise<void> {
    await this.#of(cursorId)
      .$if(keepsNulls, (query) => query.where('of_nulls', '=', 0))
      .execute();
  }

  #of(cursorId: string) {
    return this.#database.deleteFrom('marks').where('cursor_id', '=', cursorId);
  }
}
