import type { Database } from './tables';

export interface KnownColumnsKey {
  readonly task: string;
  readonly source: string;
  readonly target: string;
}

export interface ColumnHistory {
  /** The source's columns that the task has accepted. Any other is new. */
  readonly names: readonly string[];
  /** Whether the task created its target from the source's columns. */
  readonly created: boolean;
}

/** What a task's earlier successes say of its source's columns. */
export class KnownColumns {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  async find(key: KnownColumnsKey): Promise<ColumnHistory | undefined> {
    const query = this.#database.selectFrom('known_columns').select('columns');
    const row = await query.where((where) => where.and({ ...key })).executeTakeFirst();
    return row && JSON.parse(row.columns);
  }

  async save(key: KnownColumnsKey, history: ColumnHistory): Promise<void> {
    const columns = JSON.stringify(history);
    await this.#database
      .insertInto('known_columns')
      .values({ ...key, columns })
      .onConflict((conflict) => conflict.columns(['task', 'source', 'target']).doUpdateSet({ columns }))
      .execute();
  }
}
