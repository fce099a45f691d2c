import { randomUUID } from 'node:crypto';
import type { BigIntStats } from 'node:fs';
import * as fs from 'node:fs/promises';
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { Failure, messageOf } from '../../../definitions/failure';
import { mapConcurrently } from '../concurrently';
import { byPath, changedSincePlanning, isHiddenFolder, joinPath, leavesRoot, normalizePath, parentOf } from './paths';
import type { ByteRange, ListedFile, Storage, StoredFile } from './storage';

const CHUNK_BYTES = 1024 * 1024;
const PERMANENT_CODES = ['EACCES', 'EPERM', 'EROFS', 'ENOTDIR', 'EISDIR', 'EEXIST', 'ELOOP', 'ENAMETOOLONG'];
const TRANSIENT_CODES = ['ENOENT', 'EMFILE', 'ENFILE', 'ESTALE', 'EAGAIN', 'EBUSY'];

export class LocalStorage implements Storage {
  readonly #name: string;
  readonly #root: string;
  #realRoot: Promise<string> | undefined;

  constructor(name: string, root: string) {
    this.#name = name;
    this.#root = root;
  }

  resolve(path: string): string {
    const absolute = resolve(this.#root, path);
    if (!contains(this.#root, absolute)) {
      throw leavesRoot(this.#name, path);
    }
    return normalizePath(this.#name, relative(this.#root, absolute).split(sep).join('/'));
  }

  identify(path: string): Promise<string> {
    return this.#explained(path, async () => `file://${await this.#confined(path)}`);
  }

  stat(path: string): Promise<ListedFile | undefined> {
    return this.#explained(path, async () => {
      const stats = await unlessMissing(fs.stat(await this.#confined(path), { bigint: true }));
      return stats?.isFile() ? listed(path, stats) : undefined;
    });
  }

  hasFolder(path: string): Promise<boolean> {
    return this.#explained(path, async () => {
      return (await unlessMissing(fs.stat(await this.#confined(path))))?.isDirectory() ?? false;
    });
  }

  list(folder: string, depth = Number.POSITIVE_INFINITY): Promise<ListedFile[]> {
    return this.#explained(folder, async () => {
      const files: ListedFile[] = [];
      await this.#walk(folder, [await this.#confined(folder)], depth, files);
      return files.sort(byPath);
    });
  }

  async *read(file: StoredFile, { start, end }: ByteRange, signal?: AbortSignal): AsyncIterable<Buffer> {
    const opened = async (): Promise<fs.FileHandle | undefined> =>
      unlessMissing(fs.open(await this.#confined(file.path)));
    const handle = await this.#explained(file.path, opened);
    if (!handle) {
      throw changedSincePlanning(this.#name, file.path);
    }
    try {
      for (let position = start; position < end;) {
        signal?.throwIfAborted();
        const chunk = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, end - position));
        const { bytesRead } = await handle.read(chunk, 0, chunk.length, position);
        if (bytesRead === 0 || versionOf(await handle.stat({ bigint: true })) !== file.version) {
          throw changedSincePlanning(this.#name, file.path);
        }
        position += bytesRead;
        yield chunk.subarray(0, bytesRead);
      }
    } finally {
      await handle.close();
    }
  }

  upload(path: string, localFile: string): Promise<void> {
    return this.#create(path, async (target) => {
      await fs.rename(localFile, target).catch((error: unknown) => {
        return codeOf(error) === 'EXDEV' ? fs.copyFile(localFile, target) : Promise.reject(error);
      });
      await sync(target);
    });
  }

  write(path: string, text: string | Buffer): Promise<void> {
    return this.#create(path, (target) => fs.writeFile(target, text, { flush: true }));
  }

  copy(from: string, to: string): Promise<boolean> {
    return this.#explained(to, async () => {
      const draft = `${from}-${randomUUID()}`;
      const target = await this.#entry(draft);
      await unlessMissing(fs.copyFile(await this.#confined(from), target).then(() => sync(target)));
      return this.move(draft, to);
    });
  }

  async move(from: string, to: string): Promise<boolean> {
    if (!(await this.stat(from))) {
      return false;
    }
    const source = await this.#entry(from);
    let moved = false;
    await this.#create(to, async (target) => {
      try {
        await fs.rename(source, target);
        moved = true;
      } catch (error) {
        if (await unlessMissing(fs.stat(source))) {
          throw error;
        }
      }
    });
    return moved;
  }

  async remove(paths: readonly string[]): Promise<void> {
    await mapConcurrently(paths, (path) =>
      this.#explained(path, async () => unlessMissing(fs.unlink(await this.#entry(path)))),
    );
    await mapConcurrently([...new Set(paths.map(parentOf))], (folder) => unlessMissing(sync(join(this.#root, folder))));
  }

  async prune(folder: string, keep: string): Promise<void> {
    for (let path = folder; path !== keep && path !== ''; path = parentOf(path)) {
      try {
        await unlessMissing(fs.rmdir(await this.#entry(path)));
      } catch {
        return;
      }
    }
  }

  /** `trail` holds the real path of each folder on the way here, so that a link to one of them ends the walk. */
  async #walk(folder: string, trail: readonly string[], depth: number, files: ListedFile[]): Promise<void> {
    const here = trail.at(-1) ?? '';
    const entries = (await unlessMissing(fs.readdir(here, { withFileTypes: true }))) ?? [];
    const subfolders: [string, string][] = [];
    await mapConcurrently(entries, async (entry) => {
      const path = joinPath(folder, entry.name);
      const real = entry.isSymbolicLink() ? await realPath(join(here, entry.name)) : join(here, entry.name);
      if (entry.isSymbolicLink() && !(await this.#contains(real))) {
        files.push({ path, size: 0, version: '', arrived: 0, outside: true });
        return;
      }
      const stats = await unlessMissing(fs.stat(real, { bigint: true }));
      if (stats?.isFile()) {
        files.push(listed(path, stats));
      } else if (stats?.isDirectory() && depth > 1 && !isHiddenFolder(entry.name) && !trail.includes(real)) {
        subfolders.push([path, real]);
      }
    });
    for (const [path, real] of subfolders) {
      await this.#walk(path, [...trail, real], depth - 1, files);
    }
  }

  #create(path: string, fill: (target: string) => Promise<void>): Promise<void> {
    return this.#explained(path, async () => {
      const target = await this.#entry(path);
      const firstCreated = await fs.mkdir(dirname(target), { recursive: true });
      await fill(target);
      const top = dirname(firstCreated ?? target);
      for (let changed = target; changed.length > top.length; changed = dirname(changed)) {
        await sync(dirname(changed));
      }
    });
  }

  async #contains(real: string): Promise<boolean> {
    this.#realRoot ??= realPath(this.#root);
    return contains(await this.#realRoot, real);
  }

  async #confined(path: string): Promise<string> {
    const real = await realPath(join(this.#root, path));
    if (!(await this.#contains(real))) {
      throw leavesRoot(this.#name, path);
    }
    return real;
  }

  /** Where a name stands, without following the name itself if it is a link. */
  async #entry(path: string): Promise<string> {
    return join(await this.#confined(parentOf(path)), basename(path));
  }

  async #explained<Result>(path: string, work: () => Promise<Result>): Promise<Result> {
    try {
      return await work();
    } catch (error) {
      const code = codeOf(error);
      if (code === undefined) {
        throw error;
      }
      const kind = PERMANENT_CODES.includes(code)
        ? 'permanent'
        : TRANSIENT_CODES.includes(code)
          ? 'transient'
          : 'failed';
      throw new Failure(kind, `${this.#name}:${path}: ${messageOf(error)}`, { cause: error });
    }
  }
}

function contains(root: string, path: string): boolean {
  const rest = relative(root, path);
  return rest !== '..' && !rest.startsWith(`..${sep}`) && !isAbsolute(rest);
}

/** Follows the links in as much of a path as exists. */
async function realPath(path: string): Promise<string> {
  return (await unlessMissing(fs.realpath(path))) ?? join(await realPath(dirname(path)), basename(path));
}

function listed(path: string, stats: BigIntStats): ListedFile {
  const times = { arrived: Number(stats.ctimeMs), written: Number(stats.mtimeMs) };
  return { path, size: Number(stats.size), version: versionOf(stats), ...times };
}

function versionOf(stats: BigIntStats): string {
  return `${stats.size}-${stats.mtimeNs}-${stats.ino}`;
}

async function sync(path: string): Promise<void> {
  const handle = await fs.open(path);
  try {
    await handle.sync();
  } finally {
    await handle.close();
  }
}

function codeOf(error: unknown): string | undefined {
  return typeof error === 'object' && error !== null && 'code' in error ? String(error.code) : undefined;
}

function unlessMissing<Result>(work: Promise<Result>): Promise<Result | undefined> {
  return work.catch((error: unknown) =>
    codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR' ? undefined : Promise.reject(error),
  );
}
