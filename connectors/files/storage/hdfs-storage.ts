import { randomUUID } from 'node:crypto';
import { open } from 'node:fs/promises';
import { Readable } from 'node:stream';
import { Failure } from '../../../definitions/failure';
import { mapConcurrently } from '../concurrently';
import { type HdfsSettings, hdfsLocation, nameNodesOf } from './hdfs-settings';
import type { Content } from './http-exchange';
import {
  byPath,
  changedSincePlanning,
  isHiddenFolder,
  joinPath,
  leavesRoot,
  nameOf,
  normalizePath,
  parentOf,
  pathBelow,
} from './paths';
import type { ByteRange, ListedFile, Storage, StoredFile } from './storage';
import { Refusal, WebHdfs } from './webhdfs';

interface Status {
  readonly pathSuffix: string;
  readonly type: 'FILE' | 'DIRECTORY' | 'SYMLINK';
  readonly length: number;
  readonly modificationTime: number;
  readonly fileId?: number;
}

interface Page {
  readonly DirectoryListing: {
    readonly partialListing: { readonly FileStatuses: { readonly FileStatus: readonly Status[] } };
    readonly remainingEntries: number;
  };
}

const MISSING = /^FileNotFoundException|\(is not a directory\)$/;

export class HdfsStorage implements Storage {
  readonly #name: string;
  readonly #settings: HdfsSettings;
  readonly #hdfs: WebHdfs;

  constructor(name: string, settings: HdfsSettings) {
    this.#name = name;
    this.#settings = settings;
    this.#hdfs = new WebHdfs(name, settings);
  }

  resolve(path: string): string {
    if (!/^(\/|\w+:\/\/)/.test(path)) {
      return normalizePath(this.#name, path);
    }
    const root = path.startsWith('/') ? this.#hdfs.absolute('') : hdfsLocation(this.#name, this.#settings);
    const found = pathBelow(this.#name, root, path);
    if (found === undefined) {
      throw leavesRoot(this.#name, path);
    }
    return found;
  }

  async identify(path: string): Promise<string> {
    const hosts = nameNodesOf(this.#name, this.#settings).map(({ host }) => host);
    return `webhdfs://${hosts.sort()[0]}${this.#hdfs.absolute(path)}`;
  }

  async stat(path: string): Promise<ListedFile | undefined> {
    const status = await this.#status(path);
    return status?.type === 'FILE' ? listed(path, status) : undefined;
  }

  async hasFolder(path: string): Promise<boolean> {
    return (await this.#status(path))?.type === 'DIRECTORY';
  }

  async list(folder: string, depth = Number.POSITIVE_INFINITY): Promise<ListedFile[]> {
    const files: ListedFile[][] = [];
    for (let folders = [folder], level = 0; folders.length > 0 && level < depth; level++) {
      const entries = (await mapConcurrently(folders, (path) => Array.fromAsync(this.#entries(path)))).flat();
      files.push(entries.flatMap(([path, status]) => (status.type === 'DIRECTORY' ? [] : listed(path, status))));
      folders = entries.flatMap(([path, { type }]) =>
        type === 'DIRECTORY' && !isHiddenFolder(nameOf(path)) ? path : [],
      );
    }
    return files.flat().sort(byPath);
  }

  /** WebHDFS has no conditional read, so the version is looked up once the first bytes are here, and after the last. */
  async *read(file: StoredFile, { start, end }: ByteRange, signal?: AbortSignal): AsyncIterable<Buffer> {
    if (start >= end) {
      return;
    }
    let received = 0;
    try {
      const query = { offset: start, length: end - start };
      for await (const chunk of this.#hdfs.transfer('OPEN', file.path, { query, signal })) {
        if (received === 0 && chunk.length < end - start) {
          await this.#checkVersion(file);
        }
        received += chunk.length;
        if (received >= end - start) {
          await this.#checkVersion(file);
        }
        yield chunk;
      }
      if (received !== end - start) {
        throw new Failure('transient', `${this.#name}:${file.path}: got ${received} of ${end - start} bytes.`);
      }
    } catch (error) {
      signal?.throwIfAborted();
      await this.#checkVersion(file);
      throw error;
    }
  }

  async upload(path: string, localFile: string, signal: AbortSignal): Promise<void> {
    const content = (await open(localFile)).createReadStream({ highWaterMark: 1024 * 1024 });
    await this.#store(path, content, signal).finally(() => content.destroy());
  }

  write(path: string, content: string | Buffer): Promise<void> {
    return this.#store(path, content);
  }

  /**
   * The draft stands beside `from`, and is there before the last look at `from`. So whoever removes `from` and then
   * clears its folder stops a copy that has frozen.
   */
  async copy(from: string, to: string): Promise<boolean> {
    const file = await this.stat(from);
    if (!file) {
      return false;
    }
    const content = Readable.from(this.read(file, { start: 0, end: file.size }), { objectMode: false });
    const copied = await this.#throughDraft(from, content, undefined, async (draft) => {
      return (await this.stat(from)) !== undefined && this.move(draft, to);
    }).catch(async (error: unknown) => ((await this.stat(from)) ? Promise.reject(error) : false));
    if (!copied) {
      await this.prune(parentOf(from), parentOf(parentOf(from)));
    }
    return copied;
  }

  /** A rename makes no folders. */
  async move(from: string, to: string): Promise<boolean> {
    for (const isFirst of [true, false]) {
      if (await this.#rename(from, to)) {
        return true;
      }
      if (!(await this.stat(from))) {
        return false;
      }
      await (isFirst && this.#hdfs.json('MKDIRS', parentOf(to)));
    }
    throw new Failure('transient', `${this.#name}:${from} cannot be renamed to ${to}.`);
  }

  async remove(paths: readonly string[]): Promise<void> {
    await mapConcurrently(paths, (path) => unlessMissing(this.#hdfs.json('DELETE', path)));
  }

  /** DELETE refuses a folder that holds anything, but would take a file. */
  async prune(folder: string, keep: string): Promise<void> {
    try {
      for (let path = folder; path !== keep && path !== '' && !(await this.stat(path)); path = parentOf(path)) {
        await this.#hdfs.json('DELETE', path);
      }
    } catch {
      // The folder is in use.
    }
  }

  async #status(path: string): Promise<Status | undefined> {
    return (await unlessMissing(this.#hdfs.json<{ FileStatus: Status }>('GETFILESTATUS', path)))?.FileStatus;
  }

  /** Only with this option does a rename replace its target in one step. A gateway that ignores it answers `false`. */
  async #rename(from: string, to: string): Promise<boolean> {
    const query = { destination: this.#hdfs.absolute(to), renameoptions: 'OVERWRITE' };
    const answer = await unlessMissing(this.#hdfs.json<{ boolean?: boolean }>('RENAME', from, { query }));
    return answer !== undefined && answer.boolean !== false;
  }

  async #store(path: string, content: Content, signal?: AbortSignal): Promise<void> {
    if (!(await this.#throughDraft(path, content, signal, (draft) => this.move(draft, path)))) {
      throw new Failure('transient', `${this.#name}:${path} was deleted while it was being written.`);
    }
  }

  /** A file on HDFS shows from its first byte, so it is written under a hidden name beside `neighbour`. */
  async #throughDraft(
    neighbour: string,
    body: Content,
    signal: AbortSignal | undefined,
    reveal: (draft: string) => Promise<boolean>,
  ): Promise<boolean> {
    const draft = joinPath(parentOf(neighbour), `.${randomUUID()}.draft`);
    let revealed = false;
    try {
      await Array.fromAsync(this.#hdfs.transfer('CREATE', draft, { body, signal }));
      revealed = await reveal(draft);
      return revealed;
    } finally {
      await this.remove(revealed ? [] : [draft]).catch(() => undefined);
    }
  }

  async *#entries(folder: string): AsyncIterable<readonly [string, Status]> {
    for (let startAfter: string | undefined = ''; startAfter !== undefined;) {
      // The name node ignores this parameter in the spelling of its documentation, `startAfter`.
      const query: Record<string, string> = startAfter ? { startafter: startAfter } : {};
      const page = await unlessMissing(this.#hdfs.json<Page>('LISTSTATUS_BATCH', folder, { query }));
      const statuses = page?.DirectoryListing.partialListing.FileStatuses.FileStatus ?? [];
      if (startAfter && statuses.some(({ pathSuffix }) => pathSuffix === startAfter)) {
        throw new Failure('permanent', `${this.#name}:${folder}: the server gives the same page of a listing again.`);
      }
      // The listing of a file is that file, without a name.
      for (const status of statuses.filter(({ pathSuffix }) => pathSuffix !== '')) {
        yield [joinPath(folder, status.pathSuffix), status];
      }
      startAfter = page?.DirectoryListing.remainingEntries ? statuses.at(-1)?.pathSuffix : undefined;
    }
  }

  async #checkVersion({ path, version }: StoredFile): Promise<void> {
    if ((await this.stat(path))?.version !== version) {
      throw changedSincePlanning(this.#name, path);
    }
  }
}

function listed(path: string, { type, length, modificationTime, fileId }: Status): ListedFile {
  const version = `${length}-${modificationTime}-${fileId}`;
  const times = { arrived: modificationTime, written: modificationTime };
  return { path, size: length, version, ...times, ...(type === 'SYMLINK' && { outside: true }) };
}

function unlessMissing<Result>(work: Promise<Result>): Promise<Result | undefined> {
  return work.catch((error: unknown) => (Refusal.is(MISSING, error) ? undefined : Promise.reject(error)));
}
