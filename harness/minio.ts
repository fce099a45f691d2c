import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import getPort from 'get-port';
import { HOST, stopProcess, until } from './process';
import { findPrograms } from './programs';

export interface S3Server {
  readonly endpoint: string;
  readonly accessKeyId: string;
  readonly secretAccessKey: string;
  stop(): Promise<void>;
}

export async function startMinio(): Promise<S3Server> {
  const { minio } = await findPrograms('minio-server', ['minio']);
  const directory = await mkdtemp(join(tmpdir(), 'penstock-minio-'));
  const address = `${HOST}:${await getPort({ host: HOST })}`;
  const keys = { accessKeyId: 'penstock', secretAccessKey: randomBytes(12).toString('hex') };
  const server = spawn(minio, ['server', join(directory, 'data'), '--address', address], {
    stdio: 'ignore',
    env: {
      HOME: directory,
      MINIO_ROOT_USER: keys.accessKeyId,
      MINIO_ROOT_PASSWORD: keys.secretAccessKey,
      MINIO_UPDATE: 'off',
      MINIO_BROWSER: 'off',
      MINIO_CALLHOME_ENABLE: 'off',
    },
  });
  await until('MinIO', async () => (await fetch(`http://${address}/minio/health/cluster`)).ok);
  return {
    endpoint: `http://${address}`,
    ...keys,
    async stop() {
      await stopProcess(server, 'SIGKILL');
      await rm(directory, { recursive: true, force: true });
    },
  };
}
