import { setTimeout as sleep } from 'node:timers/promises';
import Sqlite from 'libsql';

export interface FileLock {
  release(): void;
}

/**
 * A lock that the kernel frees when its process dies, and never while it is merely frozen. Node has no flock(), but
 * an open SQLite transaction holds one.
 */
export function tryLock(file: string): FileLock | undefined {
  const database = new Sqlite(file, { timeout: 0 });
  try {
    database.exec('pragma journal_mode = off; begin exclusive');
    return {
      release() {
        database.exec('rollback');
        database.close();
      },
    };
  } catch (error) {
    database.close();
    if ((error as { code?: string }).code === 'SQLITE_BUSY') {
      return undefined;
    }
    throw error;
  }
}

export async function waitForLock(file: string): Promise<FileLock> {
  for (;;) {
    const lock = tryLock(file);
    if (lock) {
      return lock;
    }
    await sleep(100 + Math.random() * 100);
  }
}
