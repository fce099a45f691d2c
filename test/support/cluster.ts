import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { globSync } from 'tinyglobby';
import { until } from '../../harness/process';
import { EmbeddedServer } from '../../temporal-config/embedded-server';
import { TestDatabase } from './database';
import { createSetting } from './dev-workspace';
import { Trips } from './trips';
import type { Command } from './workspace';

/** Short, so that a lost worker is soon noticed. */
export const IMPATIENT = { heartbeatTimeoutSeconds: 3 };

/** A workspace with trips and the data sources of `useDevWorkspace`, and no process yet. */
export async function crashSetting(settings = {}) {
  const setting = await createSetting(settings);
  await setting.source.sql(`
    create table orders ${LIKE_ORDERS};
    insert into orders select n, 'order ' || n, n / 8.0 from generate_series(1, ${ORDERS}) as n`);
  return { ...setting, trips: new Trips(setting.workspace) };
}

export type CrashSetting = Awaited<ReturnType<typeof crashSetting>>;

export const ORDERS = 900;
export const LIKE_ORDERS = '(id bigint primary key, note text not null, amount numeric(12,3))';
/** Reads `orders` in three splits, one after the other. */
export const IN_THREE_SPLITS = { splitRows: ORDERS / 3, expectedMaxParallelism: 1 };

export const spoolsOf = (workspace) => globSync('*/*', { cwd: workspace.path('.penstock/spool'), onlyFiles: false });

/** For one test file: a Temporal server, `penstock server` and one `penstock worker`. */
export function useCluster(store: 'SQLite' | 'PostgreSQL', settings: object = IMPATIENT) {
  const cluster = {} as CrashSetting & {
    server: Command;
    /** The one that was started last. */
    worker: Command;
    temporal: Client;
    storeName: string;
    startServer(): Promise<void>;
    startWorker(): Promise<Command>;
    /** Every event of every workflow as text, payloads included. */
    histories(): Promise<string>;
  };
  const directory = mkdtempSync(join(tmpdir(), 'penstock-temporal-'));
  let temporal: EmbeddedServer;

  cluster.startServer = async () => {
    const { workspace } = cluster;
    cluster.server = workspace.start(['server', '--port', '0', '--json']);
    workspace.url = (await cluster.server.ready()).url;
    workspace.env.PENSTOCK_URL = workspace.url;
    await until('the server to be healthy', async () => (await fetch(`${workspace.url}/healthz`)).ok);
  };
  cluster.startWorker = async () => {
    cluster.worker = cluster.workspace.start(['worker', '--json']);
    await cluster.worker.ready();
    return cluster.worker;
  };
  cluster.histories = async () => {
    const texts = [];
    for await (const { history } of cluster.temporal.workflow.list().intoHistories()) {
      const decoded = (key, value) =>
        key === 'data' && typeof value === 'string' ? Buffer.from(value, 'base64').toString() : value;
      texts.push(JSON.stringify(history, decoded));
    }
    return texts.join('\n');
  };
  beforeAll(async () => {
    temporal = await EmbeddedServer.spawn({ program: process.env.PENSTOCK_TEMPORAL_PATH, directory, ui: false });
    const { workspace } = Object.assign(cluster, await crashSetting(settings));
    await temporal.ready();
    cluster.temporal = new Client({ connection: Connection.lazy({ address: temporal.address }) });
    workspace.env.TEMPORAL_ADDRESS = temporal.address;
    if (store === 'PostgreSQL') {
      const { name, url } = await TestDatabase.create();
      cluster.storeName = name;
      workspace.env.PENSTOCK_DATABASE_URL = url;
    }
    await cluster.startServer();
    await cluster.startWorker();
  });
  afterAll(async () => {
    await cluster.workspace?.remove();
    await cluster.temporal?.connection.close();
    await temporal.stop();
    rmSync(directory, { recursive: true, force: true });
  });
  return cluster;
}

/** Writes a task under the name of its target, and starts a run of it whose id is that name too. */
export function beginCopy(workspace, parts) {
  const name = parts.to.tableName ?? parts.to.path;
  workspace.task(name, parts);
  return workspace.begin('task', name, { id: name });
}
