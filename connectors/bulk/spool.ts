import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { join, sep } from 'node:path';
import { type DuckDBConnection, DuckDBInstance, type DuckDBValue } from '@duckdb/node-api';
import { Failure, messageOf } from '../../definitions/failure';
import { literal } from './sql';

export interface SpoolOptions {
  readonly threads: number;
  readonly signal: AbortSignal;
}

/** Past this, DuckDB spills to the spool. */
const MEMORY_LIMIT = '1GB';

/** A scratch folder for one attempt, with an embedded DuckDB that can reach no other file and loads no extension. */
export class Spool {
  readonly directory: string;
  readonly connection: DuckDBConnection;
  readonly #instance: DuckDBInstance;
  readonly #signal: AbortSignal;

  private constructor(directory: string, instance: DuckDBInstance, connection: DuckDBConnection, signal: AbortSignal) {
    this.directory = directory;
    this.#instance = instance;
    this.connection = connection;
    this.#signal = signal;
  }

  static async open(parent: string, { threads, signal }: SpoolOptions): Promise<Spool> {
    await mkdir(parent, { recursive: true, mode: 0o700 });
    const directory = await mkdtemp(join(parent, 'spool-'));
    const instance = await DuckDBInstance.create(':memory:', {
      threads: String(threads),
      // The spool is local, so reading ahead on further threads only costs memory.
      async_threads: '0',
      memory_limit: MEMORY_LIMIT,
      temp_directory: join(directory, 'spill'),
      autoinstall_known_extensions: 'false',
      autoload_known_extensions: 'false',
    });
    const connection = await instance.connect();
    await connection.run(`
      SET TimeZone = 'UTC';
      SET Calendar = 'gregorian';
      SET enable_external_file_cache = false;
      SET disable_parquet_prefetching = true;
      SET enable_geoparquet_conversion = false;
      SET allowed_directories = [${literal(directory + sep)}];
      SET enable_external_access = false;
      SET lock_configuration = true`);
    return new Spool(directory, instance, connection, signal);
  }

  file(name: string): string {
    return join(this.directory, name);
  }

  /** Runs SQL off the event loop. It is meant for small answers: rows go to a file through COPY. */
  async query(sql: string): Promise<DuckDBValue[][]> {
    this.#signal.throwIfAborted();
    const interrupt = (): void => this.connection.interrupt();
    this.#signal.addEventListener('abort', interrupt);
    try {
      return (await this.connection.runAndReadAll(sql)).getRows();
    } catch (error) {
      this.#signal.throwIfAborted();
      // The lines after the first quote the query and the row, and neither belongs in a log or in Temporal's history.
      throw new Failure('failed', messageOf(error).split('\n', 1).join(''), { cause: error });
    } finally {
      this.#signal.removeEventListener('abort', interrupt);
    }
  }

  async close(): Promise<void> {
    this.connection.closeSync();
    this.#instance.closeSync();
    await rm(this.directory, { recursive: true, force: true });
  }
}
