import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CACHE_FOLDER } from '../rig/folders';

/** Installs into the cache, unless that has succeeded before with the same `pins`. */
export async function installOnce(what: string, pins: string, install: () => Promise<unknown>): Promise<void> {
  const stamps = join(CACHE_FOLDER, 'installed');
  const stamp = join(stamps, createHash('sha256').update(`${what}\n${pins}`).digest('hex'));
  if (!existsSync(stamp)) {
    console.error(`Installing ${what} into ${CACHE_FOLDER}`);
    mkdirSync(stamps, { recursive: true });
    await install();
    writeFileSync(stamp, what);
  }
}
