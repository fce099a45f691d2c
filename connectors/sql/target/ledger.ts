import { isRowError, unlessMissing } from '../failure';
import type { SqlSession } from '../session';
import type { Job } from './dialect';

/** In the place of a split's index, for the row that says that the load is published. */
export const PUBLISHED = -1;

/**
 * One load's rows in the table that commits together with its data. That table has the primary key (`load_key`,
 * `part`), the JSON text `receipt`, and `written_at` with a default.
 */
export class Ledger {
  readonly #session: SqlSession;
  readonly #table: string;
  readonly #key: string;

  constructor({ session, place, load }: Pick<Job, 'session' | 'place' | 'load'>) {
    this.#session = session;
    this.#table = session.words.qualified(place.ledger);
    this.#key = session.words.sqlValue(load.key);
  }

  /** Gives nothing where there is no ledger. That may fail a transaction, so one must look first. */
  async read<Entry>(part: number): Promise<Entry | undefined> {
    const query = `select receipt from ${this.#table} where load_key = ${this.#key} and part = ${part}`;
    const json = await this.#session.value<string>(query).catch(unlessMissing);
    return json === undefined ? undefined : JSON.parse(json);
  }

  /** Fails where another attempt has committed this part, and waits for one that is about to. */
  async write(part: number, entry: object): Promise<void> {
    const values = `${this.#key}, ${part}, ${this.#session.words.sqlValue(JSON.stringify(entry))}`;
    await this.#session.run(`insert into ${this.#table} (load_key, part, receipt) values (${values})`);
  }

  /** As `write`, but gives false where it fails so. The transaction must then be rolled back. */
  claim(part: number, entry: object): Promise<boolean> {
    return this.write(part, entry).then(
      () => true,
      (error) => (isRowError(error) && error.category === 'key_conflict' ? false : Promise.reject(error)),
    );
  }

  async forget(parts: 'splits' | 'all'): Promise<void> {
    const remove = `delete from ${this.#table} where load_key = ${this.#key} and part ${parts === 'all' ? '>=' : '>'} ${PUBLISHED}`;
    await this.#session.run(remove).catch(unlessMissing);
  }
}
