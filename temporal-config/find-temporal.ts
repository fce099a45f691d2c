import { execFile } from 'node:child_process';
import { mkdir, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import envPaths from 'env-paths';
import which from 'which';
import { messageOf } from '../definitions/failure';
import type { Environment } from '../definitions/secrets';
import { installFromCondaForge } from './conda';

/** The `temporal` program: from a setting, the PATH, conda-forge, or else the download that Temporal's SDK makes. */
export async function findTemporal(environment: Environment): Promise<string> {
  const cache = environment.PENSTOCK_CACHE_DIR || envPaths('penstock', { suffix: '' }).cache;
  const found = environment.PENSTOCK_TEMPORAL_PATH || which.sync('temporal', { nothrow: true });
  if (found) {
    return found;
  }
  try {
    const programs = await installFromCondaForge(cache, 'temporalio-cli>=1.7');
    return programs ? join(programs, 'temporal') : await downloadWithSdk(join(cache, 'temporal-download'));
  } catch (error) {
    throw new Error(
      'cannot find or install the Temporal CLI. Put "temporal" or "micromamba" on the PATH, ' +
        `or set PENSTOCK_TEMPORAL_PATH. The cause: ${messageOf(error)}`,
    );
  }
}

async function downloadWithSdk(downloadDir: string): Promise<string> {
  await mkdir(downloadDir, { recursive: true });
  const downloaded = async (): Promise<string | undefined> =>
    (await readdir(downloadDir)).find((name) => name.startsWith('temporal') && !name.endsWith('.downloading'));
  if (!(await downloaded())) {
    // The SDK downloads only in order to start a server. Its own process keeps that from claiming this one's runtime.
    const script = `require(${JSON.stringify(require.resolve('@temporalio/testing'))}).TestWorkflowEnvironment
      .createLocal({ server: { executable: { type: 'cached-download', downloadDir: process.argv[1] } } })
      .then((server) => server.teardown())`;
    await promisify(execFile)(process.execPath, ['--eval', script, downloadDir]);
  }
  return join(downloadDir, (await downloaded()) ?? 'temporal');
}
