import { sql } from 'kysely';
import type { Database } from './tables';

/** A run that follows its source makes loads without end. The store keeps their sum, and those with dirty rows. */
export class Rounds {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  /** Adds a load that is over and cleaned to the one before it, and forgets it. It belongs in a transaction. */
  async fold(key: string): Promise<void> {
    const database = this.#database;
    const clean = database
      .selectFrom('loads')
      .where('cleaned', '=', 1)
      .where(sql<boolean>`not exists (select 1 from dirty_rows where load_key = loads.key)`);
    const load = await clean.selectAll().where('key', '=', key).executeTakeFirst();
    if (!load) {
      return;
    }
    const { run_id, path, source, target, state } = load;
    const earlier = await clean
      .select(['key', 'notes'])
      .where((where) => where.and({ run_id, path, source, target, state: 'published', purpose: 'copy' }))
      .where('key', '!=', key)
      .orderBy('created_at', 'desc')
      .limit(1)
      .executeTakeFirst();
    if (state === 'published') {
      if (!earlier) {
        return;
      }
      const { rows_written: rows, published_at, notes } = load;
      await database
        .updateTable('loads')
        .set({ rows_written: sql`rows_written + ${rows}`, ...(rows > 0 && { published_at }) })
        .set({ notes: latestNotes(earlier.notes, notes) })
        .where('key', '=', earlier.key)
        .execute();
      const read = sql<number>`(select sum(rows_read) from splits as own where own.load_key = ${key})`;
      await database
        .updateTable('splits')
        .set({ rows_read: sql`rows_read + ${read}` })
        .where((where) => where.and({ load_key: earlier.key, position: 0 }))
        .execute();
    }
    await database.deleteFrom('splits').where('load_key', '=', key).execute();
    await database.deleteFrom('loads').where('key', '=', key).execute();
  }
}

const MOST_NOTES = 20;

function latestNotes(...lists: readonly string[]): string {
  return JSON.stringify([...new Set(lists.flatMap((list): string[] => JSON.parse(list)))].slice(-MOST_NOTES));
}
