import { randomBytes } from 'node:crypto';
import { existsSync, linkSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

/** How commands find the process that runs a workspace's embedded parts. */
export interface Announcement {
  readonly url: string;
  readonly instance: string;
  readonly pid: number;
  readonly command: string;
}

/** A workspace's `.penstock`. */
export class StateFolder {
  readonly directory: string;

  constructor(workspace: string) {
    this.directory = resolve(workspace, '.penstock');
  }

  file(name: string): string {
    return join(this.directory, name);
  }

  create(): void {
    if (mkdirSync(this.directory, { recursive: true, mode: 0o700 })) {
      writeFileSync(this.file('.gitignore'), '*\n');
    }
  }

  /** PENSTOCK_TOKEN, else the workspace's own, if it has one yet. */
  findToken(): string | undefined {
    return process.env.PENSTOCK_TOKEN || this.#read('token')?.trim();
  }

  ensureToken(): string {
    if (!this.findToken()) {
      this.create();
      const draft = this.#draft(randomBytes(32).toString('base64url'));
      try {
        // Unlike a rename, a link fails if another process was first.
        linkSync(draft, this.file('token'));
      } catch (error) {
        if (!this.findToken()) {
          throw error;
        }
      } finally {
        rmSync(draft);
      }
    }
    return this.findToken() as string;
  }

  announcement(): Announcement | undefined {
    return JSON.parse(this.#read('server.json') || 'null') ?? undefined;
  }

  announce(announcement: Announcement): void {
    renameSync(this.#draft(JSON.stringify(announcement)), this.file('server.json'));
  }

  withdraw(): void {
    rmSync(this.file('server.json'), { force: true });
  }

  #draft(content: string): string {
    const file = this.file(`draft-${process.pid}`);
    writeFileSync(file, content, { mode: 0o600, flush: true });
    return file;
  }

  #read(name: string): string | undefined {
    return existsSync(this.file(name)) ? readFileSync(this.file(name), 'utf8') : undefined;
  }
}
