import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Runtime } from '../engine/runtime';
import type { WorkspaceFolder } from '../store/workspace-folder';
import { EmbeddedServer } from '../temporal-config/embedded-server';
import { tryLock } from '../temporal-config/file-lock';
import { findTemporal } from '../temporal-config/find-temporal';
import type { Orchestrator } from '../temporal-config/orchestrator';
import type { TemporalSettings } from '../temporal-config/settings';
import type { Stack } from './stack';
import { StateFolder } from './state-folder';

const HISTORY_DAYS = 30;
const READY_MILLIS = 60_000;

export interface Embedded {
  readonly runtime: Runtime;
  readonly orchestrator: Orchestrator;
  readonly temporal: TemporalSettings;
}

/** Whether this process now has the workspace's embedded parts to itself. */
export function lockWorkspace(stack: Stack, folder: WorkspaceFolder): boolean {
  const state = new StateFolder(folder.directory);
  state.create();
  const lock = tryLock(state.file('lock'));
  if (lock) {
    state.withdraw();
    stack.defer(() => lock.release());
  }
  return lock !== undefined;
}

/** Starts Temporal and opens the store. `load` runs while Temporal boots, which takes about as long as loading modules. */
export async function startEmbedded(
  stack: Stack,
  folder: WorkspaceFolder,
  { ui, logLevel, load }: { ui: boolean; logLevel: string; load: () => Promise<unknown> },
): Promise<Embedded> {
  const server = await EmbeddedServer.spawn({
    program: await findTemporal(process.env),
    directory: folder.state(),
    ui,
  });
  stack.defer(() => server.stop());
  const runtime = await (await import('./parts')).openRuntime(stack, folder, logLevel);
  const [{ Orchestrator }] = await Promise.all([import('../temporal-config/orchestrator'), load()]);
  await server.ready();

  const temporal = { address: server.address, namespace: 'default', taskQueue: 'penstock', uiUrl: server.uiUrl };
  const isShared = Boolean(process.env.PENSTOCK_DATABASE_URL);
  const orchestrator = new Orchestrator(isShared ? `embedded ${hostname()} ${folder.directory}` : 'embedded', temporal);
  stack.defer(() => orchestrator.close());
  // The port opens a moment before the namespace is there.
  for (const deadline = Date.now() + READY_MILLIS; ; await sleep(20)) {
    try {
      await orchestrator.keepHistories(HISTORY_DAYS);
      break;
    } catch (error) {
      if (Date.now() > deadline) {
        throw error;
      }
    }
  }
  if (!isShared) {
    await runtime.store.leases.releaseAll();
  }
  return { runtime, orchestrator, temporal };
}
