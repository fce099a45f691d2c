import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { CreateBucketCommand, S3Client } from '@aws-sdk/client-s3';
import type { Stack } from '../cli/stack';
import { startMinio } from '../harness/minio';
import { type PostgresServer, startPostgres } from '../harness/postgres';
import { stopProcess } from '../harness/process';

const run = promisify(execFile);
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';

const MAIN = join(__dirname, '../cli/main.js');

/** Durability is left on. The log is large enough that no checkpoint falls into a measurement. */
const POSTGRES_SETTINGS = { shared_buffers: '1GB', max_wal_size: '16GB', checkpoint_timeout: '1h', autovacuum: 'off' };

export interface TaskEnd {
  readonly dataSourceName: 'pg' | 'disk' | 'bucket';
  readonly [key: string]: unknown;
}

/** PostgreSQL, MinIO and `penstock dev`, all on this machine. */
export class Rig {
  readonly #postgres: PostgresServer;
  readonly #workspace: string;
  readonly #dev: ChildProcess;

  private constructor(postgres: PostgresServer, workspace: string, dev: ChildProcess) {
    this.#postgres = postgres;
    this.#workspace = workspace;
    this.#dev = dev;
  }

  static async start(stack: Stack): Promise<Rig> {
    const postgres = await startPostgres(POSTGRES_SETTINGS);
    stack.defer(postgres.stop);
    const { stop, endpoint, ...credentials } = await startMinio();
    stack.defer(stop);
    const s3 = new S3Client({ endpoint, region: 'us-east-1', forcePathStyle: true, credentials: { ...credentials } });
    await s3.send(new CreateBucketCommand({ Bucket: 'bench' }));

    const workspace = mkdtempSync(join(tmpdir(), 'penstock-bench-'));
    stack.defer(() => rmSync(workspace, { recursive: true, force: true }));
    mkdirSync(join(workspace, 'disk'));
    const dataSources = {
      pg: { type: 'pg', url: `${postgres.url}/postgres` },
      disk: { type: 'file', path: 'disk' },
      bucket: { type: 'tos', bucket: 'bench', endpoint, ...credentials },
    };
    writeFileSync(join(workspace, 'penstock.yaml'), JSON.stringify({ dataSources }));
    const dev = spawn(process.execPath, [MAIN, 'dev', '--port', '0'], {
      cwd: workspace,
      stdio: ['ignore', 'pipe', 'ignore'],
    });
    stack.defer(() => stopProcess(dev, 'SIGTERM'));
    await Promise.race([
      once(dev.stdout, 'data'),
      once(dev, 'exit').then(() => Promise.reject(new Error('penstock dev did not start'))),
    ]);
    return new Rig(postgres, workspace, dev);
  }

  async sql(...statements: string[]): Promise<string> {
    return this.psql(...statements.flatMap((statement) => ['-c', statement]));
  }

  async psql(...options: string[]): Promise<string> {
    return (await run(this.#postgres.psql, this.#psqlOptions(...options))).stdout.trim();
  }

  /** `psql | psql`, or without `into`, `psql > /dev/null`. No byte passes through this process. */
  async copyWithPsql(query: string, into?: string): Promise<void> {
    const script = `"$@" -c "$FROM" ${into ? '| "$@" -c "$INTO"' : '> /dev/null'}`;
    const env = { FROM: `copy (${query}) to stdout (format binary)`, INTO: `copy ${into} from stdin (format binary)` };
    await run('/bin/sh', ['-c', script, 'sh', this.#postgres.psql, ...this.#psqlOptions()], { env });
  }

  /** Through `penstock run`. */
  async copy(from: TaskEnd, to: TaskEnd, operator: object = {}): Promise<void> {
    const end = (parameter: TaskEnd): object => ({
      type: parameter.dataSourceName === 'pg' ? 'pg' : 'file',
      parameter,
    });
    const configuration = { reader: end(from), writer: end(to), operator: { parameter: operator } };
    writeFileSync(join(this.#workspace, 'bench.copydata.json'), JSON.stringify({ configuration }));
    await run(process.execPath, [MAIN, 'run', 'bench.copydata.json'], { cwd: this.#workspace });
  }

  /** The most memory that `penstock dev` has held since the last call, where Linux's /proc tells. */
  takePeakMegabytes(): number | undefined {
    const proc = `/proc/${this.#dev.pid}`;
    if (!existsSync(proc)) {
      return undefined;
    }
    const kibibytes = Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`${proc}/status`, 'utf8'))?.[1]);
    writeFileSync(`${proc}/clear_refs`, '5');
    return (kibibytes * 1024) / 1e6;
  }

  #psqlOptions(...more: string[]): string[] {
    return ['-XAtq', '-v', 'ON_ERROR_STOP=1', '-d', `${this.#postgres.url}/postgres`, ...more];
  }
}
