import { type ChildProcess, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readdir, rm } from 'node:fs/promises';
import { hostname } from 'node:os';
import { join } from 'node:path';

/** Tells this process from a dead one that had its id, as happens at every restart of a container. */
const INCARNATION = randomBytes(4).toString('hex');

export function isProcessAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}

/** The scratch space of all workers of a machine, with a folder for each process. */
export class SpoolArea {
  readonly directory: string;
  readonly #root: string;
  #janitor: ChildProcess | undefined;

  constructor(root: string) {
    this.#root = root;
    this.directory = join(root, `${hostname()}-${process.pid}-${INCARNATION}`);
  }

  /** The folder, which from now on goes with this process, even if that is killed: rows in it are not masked yet. */
  watched(): string {
    if (!this.#janitor) {
      // Its input closes when this process ends. In a session of its own, it outlives a signal to the whole group.
      const script = 'read -r line; exec rm -rf -- "$0"';
      this.#janitor = spawn('/bin/sh', ['-c', script, this.directory], {
        detached: true,
        stdio: ['pipe', 'ignore', 'ignore'],
      });
      this.#janitor.unref();
    }
    return this.directory;
  }

  /** Removes what workers left when their machine went down. */
  async sweep(): Promise<void> {
    for (const name of await readdir(this.#root).catch(() => [])) {
      const [, host, pid, incarnation] = /^(.*)-(\d+)-([0-9a-f]{8})$/.exec(name) ?? [];
      const isDead = Number(pid) === process.pid ? incarnation !== INCARNATION : !isProcessAlive(Number(pid));
      if (host === hostname() && isDead) {
        await rm(join(this.#root, name), { recursive: true, force: true });
      }
    }
  }

  remove(): Promise<void> {
    return rm(this.directory, { recursive: true, force: true });
  }
}
