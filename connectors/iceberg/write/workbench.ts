import type { Spool } from '../../bulk/spool';
import type { Turn } from '../../contract';
import type { Field } from '../format/metadata';
import type { ScanContext, Selection } from '../read/select-files';
import { selectFiles } from '../read/select-files';
import type { TableFiles } from '../table-files';
import { FileWriter } from './file-writer';
import type { Layout } from './layout';
import type { WrittenFile } from './written-file';

/** How much of a table's files the spool holds at a time. */
export const BATCH_BYTES = 256 * 1024 * 1024;

/** The scratch space in which a publish reads and writes rows. Most publishes never open it. */
export class Workbench implements AsyncDisposable {
  readonly layout: Layout;
  readonly turn: Turn;
  readonly #files: TableFiles;
  #opened: Promise<ScanContext & { readonly writer: FileWriter }> | undefined;

  constructor(layout: Layout, files: TableFiles, turn: Turn) {
    this.layout = layout;
    this.turn = turn;
    this.#files = files;
  }

  open(): Promise<ScanContext & { readonly writer: FileWriter }> {
    const { attempt, signal } = this.turn;
    this.#opened ??= this.turn.spool().then((spool: Spool) => ({
      ...{ spool, signal, files: this.#files, nameMapping: [], pace: () => undefined },
      writer: new FileWriter(this.layout, this.#files, spool, `publish-${attempt}`, signal),
    }));
    return this.#opened;
  }

  async query(sql: string): Promise<unknown[][]> {
    return (await this.open()).spool.query(sql);
  }

  /** Reads files of this load back. */
  async select(files: readonly WrittenFile[], fields: readonly Field[]): Promise<Selection> {
    const scanned = files.map(({ path, size, rows }) => ({ path, size, rows, sequence: 0, partition: '' }));
    return selectFiles(await this.open(), scanned, fields);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await (await this.#opened)?.spool.close();
  }
}

/** A selection's columns under the names that a writer takes. */
export function asValues(fields: readonly Field[]): string {
  return fields.map((_, index) => `c${index} AS v${index}`).join(', ');
}

/** Whether the rows of two selections that begin with the key's columns have one key. */
export function sameKey(key: readonly Field[], left: string, right: string): string {
  return key.map((_, index) => `${left}.c${index} = ${right}.c${index}`).join(' AND ');
}

/** Runs of items, each of which ends once it has this many bytes. */
export function bySize<Item>(items: readonly Item[], sizeOf: (item: Item) => number, bytes: number): Item[][] {
  const batches: Item[][] = [];
  let filled = bytes;
  for (const item of items) {
    if (filled >= bytes) {
      batches.push([]);
      filled = 0;
    }
    batches.at(-1)?.push(item);
    filled += sizeOf(item);
  }
  return batches;
}
