import { rm } from 'node:fs/promises';
import { plainFilesSql } from '../../connectors/bulk/plain-spool';
import type { Spool } from '../../connectors/bulk/spool';
import { duckdbType, literal, MAX_DECIMAL_DIGITS } from '../../connectors/bulk/sql';
import type { SourceColumn } from '../../connectors/columns';
import type { DirtyRow, Scan } from '../../connectors/contract';
import { Failure, messageOf } from '../../definitions/failure';
import { namesOf, quoted } from '../mapping/names';
import type { TableReading } from '../reading/table';
import { createBatch } from '../values/batch';
import { textOf } from '../values/canonical-text';
import { RowLog } from '../values/row-log';
import { listOf, type Rows, type StepContext } from './rows';

/** Rows that a spool holds. */
export interface HeldRows extends Rows {
  discard(): Promise<unknown>;
}

export interface CountedRows extends HeldRows {
  readonly count: number;
}

/** DuckDB holds a row group in memory several times over. */
const GROUP_BYTES = 12 * 1024 * 1024;

let names = 0;

/** The rows of some files that `pack` has written. */
export function rowsIn(paths: readonly string[], columns: readonly SourceColumn[]): HeldRows {
  const values = columns.map(({ type, form }, index) => ({
    sql: `c${index}::${form === 'typed' ? duckdbType(type) : 'VARCHAR'}`,
  }));
  return {
    columns,
    query: `SELECT ${listOf(values)} FROM ${plainFilesSql(paths)}`,
    discard: () => Promise.all(paths.map((path) => rm(path))),
  };
}

/**
 * Takes rows from table to table in a spool, a query at a time. So DuckDB cannot skip a row that would be dirty, and has all
 * its memory for one join or aggregate.
 */
export class Workbench {
  readonly #spool: Spool;
  readonly #context: Omit<StepContext, 'reject'>;
  readonly #reject: (rows: readonly DirtyRow[]) => Promise<void>;

  constructor(
    spool: Spool,
    context: Omit<StepContext, 'reject'>,
    reject: (rows: readonly DirtyRow[]) => Promise<void>,
  ) {
    this.#spool = spool;
    this.#context = { spelling: context.spelling, timezone: context.timezone };
    this.#reject = reject;
  }

  /** A table's columns, processed. `entered` counts the dirty rows too. */
  async read(
    { label, transform, columns }: TableReading,
    scan: Scan,
    maskingKey: string | undefined,
  ): Promise<CountedRows & { entered: number }> {
    const batch = createBatch(transform, scan, this.#spool, maskingKey);
    const values = columns.map((_, index) => ({ sql: `v${index}` }));
    const stored = await this.#store({
      columns,
      query: `SELECT ${listOf(values)} FROM (${batch.query(() => 'typed')})`,
    });
    let dirty = 0;
    for await (const rows of batch.dirtyRows()) {
      dirty += rows.length;
      await this.#reject(rows.map((row) => ({ ...row, origin: row.origin ?? label })));
    }
    const entered = await batch.rowsEntered();
    if (entered !== stored.count + dirty) {
      throw new Failure(
        'failed',
        `${label}: ${entered} rows were read, but ${stored.count} went on and ${dirty} were rejected`,
      );
    }
    return { ...stored, entered };
  }

  /** Runs what `compile` gives, and then discards the rows in `spent`. */
  async apply(compile: (context: StepContext) => Rows, spent: readonly HeldRows[] = []): Promise<CountedRows> {
    const logs = new Map<RowLog, readonly SourceColumn[]>();
    const rows = compile({
      ...this.#context,
      reject: (message, columns) => {
        const log = new RowLog(this.#spool);
        logs.set(log, columns);
        return log.reject([message, ...columns.map((column, index) => textOf({ ...column, sql: `c${index}` }))]);
      },
    });
    const stored = await this.#store(rows);
    for (const [log, columns] of logs) {
      for await (const page of log.rejects()) {
        await this.#reject(
          page.map(([message, ...texts]) => ({
            category: 'conversion',
            message: message ?? '',
            record: Object.fromEntries(columns.map(({ name }, index) => [name, texts[index] ?? null])),
          })),
        );
      }
    }
    for (const each of spent) {
      await each.discard();
    }
    return stored;
  }

  /** Writes rows to a file that can leave the spool. */
  async pack({ query }: Rows): Promise<string> {
    const file = this.#spool.file(`rows-${names++}.parquet`);
    await this.#spool.query(`COPY (${query}) TO ${literal(file)} (FORMAT parquet, PRESERVE_ORDER false,
      ROW_GROUP_SIZE_BYTES ${GROUP_BYTES}, DICTIONARY_SIZE_LIMIT 4096, COMPRESSION zstd, COMPRESSION_LEVEL 1)`);
    return file;
  }

  async #store({ query, columns }: Rows): Promise<CountedRows> {
    const table = `rows_${names++}`;
    const [[count] = []] = await this.#spool.query(`CREATE TEMP TABLE ${table} AS ${query}`).catch((error: unknown) => {
      const sums = columns.filter(({ type }) => type.kind === 'decimal' && type.precision === MAX_DECIMAL_DIGITS);
      throw /^Out of Range Error: Overflow/.test(messageOf(error))
        ? new Failure(
            'permanent',
            `a sum among ${quoted(namesOf(sums))} needs more than ${MAX_DECIMAL_DIGITS} digits. Add up a computed column of the type numeric`,
          )
        : error;
    });
    return {
      columns,
      query: `FROM ${table}`,
      count: Number(count),
      discard: () => this.#spool.query(`DROP TABLE ${table}`),
    };
  }
}
