import { Failure } from '../../../definitions/failure';
import type { WriterParameters } from '../../../definitions/task';
import { partitionFolder } from '../partition-folders';
import { joinPath } from '../storage/paths';
import type { Storage } from '../storage/storage';

const STAGING_FOLDER = '_penstock';

/** Where a writer's files go. */
export class Destination {
  readonly storage: Storage;
  readonly writer: WriterParameters;
  /** The writer's path. */
  readonly path: string;
  /** The path with the static partitions that come before any dynamic one. Every file lands in or below it. */
  readonly base: string;
  /** The columns that choose a file's folder. */
  readonly dynamicColumns: readonly string[];
  readonly #dataSource: string;

  constructor(dataSource: string, storage: Storage, writer: WriterParameters) {
    this.#dataSource = dataSource;
    this.storage = storage;
    this.writer = writer;
    this.path = storage.resolve(writer.path ?? '');
    const partitions = writer.partition ?? [];
    const repeated = partitions.find(({ name }, index) => partitions.findIndex((other) => other.name === name) < index);
    if (repeated) {
      throw new Failure('permanent', `${this.place(this.path)}: "partition" names "${repeated.name}" twice.`);
    }
    this.dynamicColumns = partitions.filter(({ value }) => value === undefined).map(({ name }) => name);
    this.base = this.folderFor([]);
  }

  /** The folder for these values of `dynamicColumns`, as far as they go. */
  folderFor(dynamicValues: readonly (string | null)[]): string {
    const folders: string[] = [];
    for (const { name, value } of this.writer.partition ?? []) {
      const chosen = value === undefined ? dynamicValues[this.dynamicColumns.indexOf(name)] : value;
      if (chosen === undefined) {
        break;
      }
      folders.push(partitionFolder(name, chosen === null ? null : String(chosen)));
    }
    return joinPath(this.path, ...folders);
  }

  staging(key: string): string {
    return joinPath(this.path, STAGING_FOLDER, key);
  }

  /** There from `prepare` until the staging area is removed, which tells a late attempt that it is late. */
  openMarker(key: string): string {
    return joinPath(this.staging(key), '_open');
  }

  place(path: string): string {
    return `${this.#dataSource}:${path}`;
  }

  /** `first` goes before the listing, so that whatever it guards cannot arrive unseen. */
  async clearStaging(key: string, first: readonly string[] = []): Promise<void> {
    await this.storage.remove([...first, this.openMarker(key)]);
    const files = await this.storage.list(this.staging(key));
    await this.storage.remove(files.map((file) => file.path));
    await this.storage.prune(this.staging(key), this.path);
  }
}
