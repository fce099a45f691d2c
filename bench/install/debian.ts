import { delimiter, join } from 'node:path';
import { globSync } from 'tinyglobby';
import which from 'which';
import { runCommand } from '../rig/command';
import { CACHE_FOLDER, emptyFolder } from '../rig/folders';
import { installOnce } from './once';

export interface Program {
  readonly path: string;
  readonly env: Readonly<Record<string, string>>;
}

/** From the PATH, or else Debian's package of that name and some libraries, unpacked into the cache and not installed. */
export async function findOrUnpack(name: string, ...libraries: string[]): Promise<Program> {
  const found = which.sync(name, { nothrow: true });
  if (found) {
    return { path: found, env: {} };
  }
  const folder = join(CACHE_FOLDER, name);
  await installOnce(name, libraries.join(), async () => {
    await emptyFolder(folder);
    await runCommand('apt-get', ['download', name, ...libraries], { cwd: folder });
    for (const archive of globSync('*.deb', { cwd: folder })) {
      await runCommand('dpkg', ['--extract', archive, '.'], { cwd: folder });
    }
  });
  const libraryFolders = globSync('usr/lib/*-linux-*', { cwd: folder, absolute: true, onlyDirectories: true });
  return { path: join(folder, 'usr/bin', name), env: { LD_LIBRARY_PATH: libraryFolders.join(delimiter) } };
}
