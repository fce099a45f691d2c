import { appendFile } from 'node:fs/promises';
import { readJsonPages } from '../../bulk/json-pages';
import type { DirtyRow } from '../../contract';

const LONGEST_RECORD = 64 * 1024;

/** The lines of a split that could not be parsed. They wait in the spool, since they may be all of it. */
export class MalformedRows {
  readonly #file: string;
  readonly #locate: (origin: string) => string;
  #pending: string[] = [];
  #written = false;

  constructor(file: string, locate: (origin: string) => string) {
    this.#file = file;
    this.#locate = locate;
  }

  add(origin: string, message: string, text: string): void {
    const row: DirtyRow = {
      category: 'other',
      message,
      origin: this.#locate(origin),
      record: text.slice(0, LONGEST_RECORD),
    };
    this.#pending.push(`${JSON.stringify(row)}\n`);
  }

  async flush(): Promise<void> {
    if (this.#pending.length > 0) {
      await appendFile(this.#file, this.#pending.join(''));
      this.#pending = [];
      this.#written = true;
    }
  }

  async *batches(): AsyncIterable<readonly DirtyRow[]> {
    if (this.#written) {
      yield* readJsonPages<DirtyRow>(this.#file);
    }
  }
}
