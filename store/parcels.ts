import { createReadStream } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { setImmediate } from 'node:timers/promises';
import type { Database } from './tables';

/** One file of one attempt. Only that of the attempt whose receipt counts is ever read. */
export interface ParcelName {
  readonly key: string;
  readonly purpose: 'rows' | 'checks';
  readonly split: number;
  readonly attempt: number;
}

const PAGE_BYTES = 2 * 1024 * 1024;

/** Files that one step of a load leaves for a later one, which may run on a worker that shares no disk with it. */
export class Parcels {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  async put({ key, ...name }: ParcelName, file: string, signal: AbortSignal): Promise<void> {
    let page = 0;
    for await (const bytes of createReadStream(file, { highWaterMark: PAGE_BYTES, signal })) {
      await this.#database
        .insertInto('parcels')
        .values({ load_key: key, ...name, page: page++, bytes })
        .execute();
    }
  }

  get({ key, ...name }: ParcelName, file: string, signal: AbortSignal): Promise<void> {
    const query = this.#database.selectFrom('parcels').select('bytes');
    const pages = async function* (): AsyncIterable<Buffer> {
      for (let page = 0; ; page++) {
        const row = await query.where((where) => where.and({ load_key: key, ...name, page })).executeTakeFirst();
        if (!row) {
          return;
        }
        yield Buffer.from(row.bytes);
      }
    };
    return writeFile(file, pages(), { signal });
  }

  /** A page at a time, since SQLite holds up the heartbeats while it works. */
  async forget(key: string): Promise<void> {
    const query = this.#database.selectFrom('parcels').select(['load_key', 'purpose', 'split', 'attempt', 'page']);
    for (const page of await query.where('load_key', '=', key).execute()) {
      await this.#database
        .deleteFrom('parcels')
        .where((where) => where.and(page))
        .execute();
      await setImmediate();
    }
  }
}
