import { mkdtempSync, rmSync } from 'node:fs';
import { availableParallelism, cpus, tmpdir, totalmem } from 'node:os';
import { join } from 'node:path';
import type { Stack } from '../../cli/stack';
import { type PostgresServer, startPostgres } from '../../harness/postgres';
import type { Server } from '../engines/engine';
import { ENGINES } from '../engines/engines';
import {
  asPlain,
  isFile,
  isLakeTable,
  isOtherDatabase,
  type LakeTable,
  type OtherDatabase,
  type Route,
} from '../routes';
import type { ShapeName } from '../shapes';
import { type Job, STREAMS } from '../tool';
import { Bucket } from './bucket';
import { type Address, addressOf, query, queryValue } from './database';
import { emptyFolder } from './folders';
import { InputFiles } from './input-files';
import { Lake } from './lake';
import { generateSource, movedTo, type Source } from './source';
import type { ProcessIds } from './usage';
import { Workspace } from './workspace';

/** Durability is left on. */
const POSTGRES_SETTINGS = {
  shared_buffers: '1GB',
  timezone: 'UTC',
  // No checkpoint or vacuum falls into a measurement, and no run pays for new log segments that the next one reuses.
  min_wal_size: '16GB',
  max_wal_size: '32GB',
  checkpoint_timeout: '1h',
  autovacuum: 'off',
  // So that a statement log can be read through SQL.
  logging_collector: 'on',
  log_destination: 'jsonlog',
  log_rotation_size: '0',
};

export const CONNECTOR_TYPES = {
  postgres: 'pg',
  mysql: 'mysql',
  sqlServer: 'sql_server',
  iceberg: 'iceberg',
  hive: 'hive',
};

/** One shape at a time, in the servers that all tools share. */
export interface Loaded {
  readonly shape: ShapeName;
  readonly source: Source;
  readonly files: InputFiles;
  /** The other places that hold the shape by now. */
  readonly filled: Set<OtherDatabase | LakeTable>;
}

/** PostgreSQL, MinIO, a Penstock workspace, and the other servers that the cases need. */
export class Rig {
  readonly folder: string;
  readonly bucket: Bucket;
  readonly workspace: Workspace;
  readonly target: Address;
  readonly #postgres: PostgresServer;
  /** The same, unless changes are captured. */
  readonly #targetServer: PostgresServer;
  readonly #others = new Map<OtherDatabase, Server>();
  #lake: Lake | undefined;
  #loaded: Loaded | undefined;

  private constructor(folder: string, postgres: PostgresServer, targetServer: PostgresServer, bucket: Bucket) {
    this.folder = folder;
    this.bucket = bucket;
    this.workspace = new Workspace(join(folder, 'workspace'));
    this.#postgres = postgres;
    this.#targetServer = targetServer;
    this.target = addressOf('postgres', targetServer.url, 'target');
  }

  static async start(
    stack: Stack,
    others: Iterable<OtherDatabase>,
    hasLake: boolean,
    logical?: Record<string, string>,
  ): Promise<Rig> {
    const folder = mkdtempSync(join(tmpdir(), 'penstock-bench-'));
    stack.defer(() => rmSync(folder, { recursive: true, force: true }));
    const start = async (): Promise<PostgresServer> => {
      const server = await startPostgres({ ...POSTGRES_SETTINGS, ...logical });
      stack.defer(server.stop);
      return server;
    };
    const postgres = await start();
    // In one server, whoever reads the source's log would also have to read past all that is written to the target.
    const targetServer = logical ? await start() : postgres;
    await query(addressOf('postgres', targetServer.url, 'postgres'), 'create database target');
    const rig = new Rig(folder, postgres, targetServer, await Bucket.start(stack));
    for (const name of others) {
      rig.#others.set(name, await ENGINES[name].start(stack));
    }
    rig.#lake = hasLake ? await Lake.start(stack) : undefined;
    stack.defer(() => rig.workspace.stopDev());
    return rig;
  }

  get processIds(): ProcessIds {
    return {
      postgres: [...new Set([this.#postgres.pid(), this.#targetServer.pid()])],
      mysql: this.#others.get('mysql')?.pid,
      ...this.workspace.processIds,
    };
  }

  /** In the source's server, beside its database. */
  get maintenance(): Address {
    return addressOf('postgres', this.#postgres.url, 'postgres');
  }

  async describe(): Promise<string> {
    const [postgres] = (await queryValue(this.target, 'show server_version')).split(' ');
    const hardware = `${availableParallelism()} cores (${cpus()[0]?.model}) and ${Math.round(totalmem() / 2 ** 30)} GiB`;
    const titles = [...this.#others.values(), this.#lake].flatMap((server) => server?.title ?? []);
    const servers = [`PostgreSQL ${postgres}`, ...titles].join('; ');
    return `${hardware}, which all parts share; ${STREAMS} streams; ${servers}; Node ${process.versions.node}`;
  }

  /** Generates a shape in the place of the last one. */
  async load(shape: ShapeName, mainRows: number): Promise<Loaded> {
    return this.#loaded?.shape === shape ? this.#loaded : this.reload(shape, mainRows);
  }

  /** As `load`, also where the last shape is the same. */
  async reload(shape: ShapeName, mainRows: number): Promise<Loaded> {
    await query(this.maintenance, 'drop database if exists source with (force)', 'create database source');
    const source = await generateSource(addressOf('postgres', this.#postgres.url, 'source'), shape, mainRows);
    const inputs = join(this.folder, 'inputs');
    await emptyFolder(inputs);
    this.#writeDataSources(source.address, this.target);
    const files = new InputFiles(source, inputs, this.#lake?.parquetSettings);
    this.#loaded = { shape, source, files, filled: new Set() };
    return this.#loaded;
  }

  /** Also points the workspace's data sources at the route's ends. */
  async jobFor(loaded: Loaded, route: Route): Promise<Job> {
    const source = isOtherDatabase(route.from) ? await this.#sourceIn(route.from, loaded) : loaded.source;
    const target = isOtherDatabase(route.to) ? this.#server(route.to).target : this.target;
    this.#writeDataSources(source.address, target);
    const { from } = asPlain(route);
    const input = isFile(from) ? await loaded.files.folderOf(from) : '';
    if (isLakeTable(route.from) && !loaded.filled.has(route.from)) {
      await this.#lake?.declare(route.from, source, input);
      loaded.filled.add(route.from);
    }
    if (input && route.isOnS3) {
      await this.bucket.upload(input);
    }
    const [output, scratch] = [join(this.folder, 'output'), join(this.folder, 'scratch')];
    const iceberg = this.#lake?.iceberg;
    return { route, source, origin: loaded.source, target, streams: STREAMS, input, output, scratch, iceberg };
  }

  /** With a fresh `penstock dev`, so that its memory is that of this work alone. */
  async withDev<Result>(work: () => Promise<Result>): Promise<Result> {
    await this.workspace.startDev();
    try {
      return await work();
    } finally {
      await this.workspace.stopDev();
    }
  }

  async #sourceIn(database: OtherDatabase, { source, filled }: Loaded): Promise<Source> {
    const address = this.#server(database).source;
    if (!filled.has(database)) {
      await ENGINES[database].fill(source, address);
      filled.add(database);
    }
    return movedTo(address, source);
  }

  #server(database: OtherDatabase): Server {
    const server = this.#others.get(database);
    if (!server) {
      throw new Error(`the rig was started without ${database}`);
    }
    return server;
  }

  #writeDataSources(source: Address, target: Address): void {
    const dataSources = {
      source: dataSourceAt(source),
      target: dataSourceAt(target),
      disk: { type: 'file', path: this.folder },
      bucket: this.bucket.dataSource,
      ...this.#lake?.dataSources('disk'),
    };
    this.workspace.write('penstock.yaml', { dataSources });
  }
}

/** No tool uses TLS. */
function dataSourceAt({ database, url }: Address): object {
  const options = database === 'mysql' ? '?ssl-mode=DISABLED&get-server-public-key=true' : '';
  return { type: CONNECTOR_TYPES[database], url: url + options };
}
