import { sql } from 'kysely';
import type { Part, Receipt, Split } from '../connectors/contract';
import type { Json } from '../definitions/json';
import { type Database, insertPages, parseOptional } from './tables';

export interface SplitKey {
  readonly key: string;
  readonly index: number;
}

/** A source's split, with what the engine adds to it. */
export interface StoredSplit extends Split {
  /** Whether it may hold rows that are loaded already, or that the next load will read again. */
  readonly hasTies?: boolean;
  readonly part?: Part;
  readonly leg?: Leg;
}

/** What a split does in a load whose transforms take more than one table, or all rows at once. */
export interface Leg {
  /** Which table it reads: 0 is the task's own. Without one it combines what the others have left. */
  readonly table?: number;
  /** The `shared` of that table's plan. */
  readonly shared?: Json;
  /** The first step that needs all rows. */
  readonly barrier: number;
  /** It begins once all splits of lower phases are done. */
  readonly phase: number;
  /** Whether its rows wait in a parcel for another split, and do not go to the target. */
  readonly waits: boolean;
}

/** The checkpoints of a load: a split is done once it has a receipt. */
export class Splits {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  async create(key: string, splits: readonly StoredSplit[], first = 0): Promise<void> {
    const rows = splits.map((split, index) => ({
      load_key: key,
      position: first + index,
      split: JSON.stringify(split),
      rows_estimated: split.rows === undefined ? null : Math.round(split.rows),
      ...{ attempts: 0, dirty_attempt: 0, rows_seen: 0, rows_read: 0, rows_dirty: 0 },
    }));
    for (const page of insertPages(rows)) {
      await this.#database.insertInto('splits').values(page).execute();
    }
  }

  /** Forgets the splits from an index on. */
  async forgetFrom({ key, index }: SplitKey): Promise<void> {
    await this.#database.deleteFrom('splits').where('load_key', '=', key).where('position', '>=', index).execute();
  }

  /** Numbers a new attempt. Gives nothing for a split that is done. */
  async begin(split: SplitKey): Promise<{ split: StoredSplit; attempt: number } | undefined> {
    const row = await this.#unfinished(split)
      .set({ attempts: sql`attempts + 1`, dirty_attempt: sql`attempts + 1`, rows_seen: 0, rows_read: 0, rows_dirty: 0 })
      .returning(['split', 'attempts'])
      .executeTakeFirst();
    return row && { split: JSON.parse(row.split), attempt: row.attempts };
  }

  /** What the latest attempt has seen so far. `rowsSeen` is an estimate. */
  async progress(
    split: SplitKey,
    attempt: number,
    counts: { rowsSeen?: number; rowsRead?: number; rowsDirty?: number },
  ): Promise<void> {
    await this.#unfinished(split)
      .set({ rows_seen: counts.rowsSeen, rows_read: counts.rowsRead, rows_dirty: counts.rowsDirty })
      .where('attempts', '=', attempt)
      .execute();
  }

  /** The first receipt wins. */
  async finish(split: SplitKey, receipt: Receipt): Promise<void> {
    await this.#unfinished(split)
      .set({
        receipt: JSON.stringify(receipt),
        dirty_attempt: receipt.attempt,
        rows_estimated: receipt.rowsRead,
        rows_seen: receipt.rowsRead,
        rows_read: receipt.rowsRead,
        rows_dirty: receipt.rowsDirty,
      })
      .execute();
  }

  async list(key: string): Promise<{ split: StoredSplit; attempts: number; receipt: Receipt | undefined }[]> {
    const query = this.#database.selectFrom('splits').select(['split', 'attempts', 'receipt']);
    const rows = await query.where('load_key', '=', key).orderBy('position').execute();
    return rows.map((row) => ({ ...row, split: JSON.parse(row.split), receipt: parseOptional(row.receipt) }));
  }

  /** The indexes of the splits that are not done. */
  async pending(key: string): Promise<number[]> {
    const query = this.#database.selectFrom('splits').select('position').where('load_key', '=', key);
    return (await query.where('receipt', 'is', null).orderBy('position').execute()).map(({ position }) => position);
  }

  /** Of the splits that are done, but for one. */
  async dirtyCount(key: string, except: number): Promise<number> {
    const { rows } = await this.#database
      .selectFrom('splits')
      .select(sql<number>`coalesce(sum(rows_dirty), 0)`.as('rows'))
      .where('load_key', '=', key)
      .where('position', '!=', except)
      .where('receipt', 'is not', null)
      .executeTakeFirstOrThrow();
    return rows;
  }

  #unfinished({ key, index }: SplitKey) {
    return this.#database
      .updateTable('splits')
      .where('load_key', '=', key)
      .where('position', '=', index)
      .where('receipt', 'is', null);
  }
}
