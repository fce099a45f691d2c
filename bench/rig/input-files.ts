import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { installPythonPackages, runPython } from '../install/python';
import type { FileFormat } from '../routes';
import { writeCsv } from './psql';
import { type Source, selectRanges } from './source';

/** The source's rows as files, written once by pyarrow or `psql`, and the same for every tool. */
export class InputFiles {
  readonly #source: Source;
  readonly #root: string;

  constructor(source: Source, root: string) {
    this.#source = source;
    this.#root = root;
  }

  async folderOf(format: FileFormat): Promise<string> {
    const folder = join(this.#root, format);
    if (!existsSync(folder)) {
      await mkdir(folder);
      await (format === 'csv'
        ? writeCsv(this.#source.address, selectRanges(this.#source), folder)
        : this.#writeParquet(folder));
    }
    return folder;
  }

  async #writeParquet(folder: string): Promise<void> {
    await installPythonPackages('pyarrow', 'duckdb', 'duckdb-extension-postgres-scanner');
    const { url } = this.#source.address;
    await runPython('write_parquet', { url, queries: selectRanges(this.#source), folder });
  }
}
