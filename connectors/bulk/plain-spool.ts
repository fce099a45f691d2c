import { type Bytes, bytesAt } from './bytes';
import { type PlainColumn, type PlainType, writePlainParquet } from './plain-parquet';
import type { Spool } from './spool';
import { literal } from './sql';
import { sum } from './sum';

/** A `PlainColumn` that is being written. */
export interface GrowingColumn {
  present: Bytes;
  values: Bytes;
}

export const PLAIN_TEXT: PlainType = { type: 'BYTE_ARRAY', converted_type: 'UTF8' };
export const PLAIN_BYTES: PlainType = { type: 'BYTE_ARRAY' };

/** Nothing fits into it, so it is never written. */
const NO_BYTES = bytesAt(Buffer.alloc(0));
const FILE_BYTES = 4 * 1024 * 1024;

let spools = 0;

/** Collects the rows of a split in plain Parquet files. A source adds values to `columns`, and counts the rows. */
export class PlainSpool {
  readonly columns: readonly GrowingColumn[];
  rows = 0;
  readonly #spool: Pick<Spool, 'file'>;
  readonly #name = `source-${spools++}`;
  readonly #types: readonly PlainType[];
  readonly #files: string[] = [];
  #rowsWritten = 0;

  constructor(spool: Pick<Spool, 'file'>, types: readonly PlainType[]) {
    this.#spool = spool;
    this.#types = types;
    this.columns = types.map(emptyColumn);
  }

  async flushIfFull(): Promise<void> {
    if (sum(this.columns.map(({ present, values }) => present.at + values.at)) >= FILE_BYTES) {
      await this.#flush();
    }
  }

  /** Gives what follows FROM to read the columns as `c0`, `c1`, … */
  async finish(): Promise<string> {
    return this.columns.length === 0 ? `range(${this.rows})` : plainFilesSql(await this.files());
  }

  /** Writes the last rows. There is at least one file. */
  async files(): Promise<readonly string[]> {
    if (this.rows > this.#rowsWritten || this.#files.length === 0) {
      await this.#flush();
    }
    return this.#files;
  }

  async #flush(): Promise<void> {
    const file = this.#spool.file(`${this.#name}-${this.#files.length}.parquet`);
    this.#files.push(file);
    const columns = this.columns.map(takeColumn);
    await writePlainParquet(file, this.#types, { count: this.rows - this.#rowsWritten, columns });
    this.#rowsWritten = this.rows;
  }
}

export function plainFilesSql(files: readonly string[]): string {
  return `read_parquet([${files.map(literal).join(', ')}], hive_partitioning = false)`;
}

export function emptyColumn(): GrowingColumn {
  return { present: NO_BYTES, values: NO_BYTES };
}

/** Valid until more is added to the column. */
export function takeColumn({ present, values }: GrowingColumn): PlainColumn {
  return { present: take(present), values: take(values) };
}

function take(bytes: Bytes): Buffer {
  const filled = bytes.buffer.subarray(0, bytes.at);
  bytes.at = 0;
  return filled;
}
