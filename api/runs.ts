import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { parseCheckedTask } from '../definitions/check-task';
import { messageOf } from '../definitions/failure';
import { pipelineOfTask } from '../definitions/pipeline';
import { InputError } from '../definitions/problems';
import type { Definition, DefinitionKind } from '../store/definitions';
import type { NewRun, Run, TaskVersions } from '../store/runs';
import { Catalog } from './catalog';
import { prepareRun, runOptionsSchema } from './prepare-run';
import { orchestratorOf, RequestError, type Services } from './services';

const idSchema = z
  .string()
  .regex(/^[\p{L}\p{N}_][\p{L}\p{N}_.:+@=-]{0,127}$/u, 'may hold up to 128 letters, digits and _ . : + @ = -');

export const startSchema = runOptionsSchema.extend({
  id: idSchema.nullish().describe('The same id twice is one run'),
  version: z.int().positive().optional().describe('Default: the latest'),
});

export const resumeSchema = z.strictObject({
  assume: z.enum(['committed', 'rolled-back']).optional().describe('What became of SQL whose outcome is unknown'),
});

export interface Started {
  readonly run: Run;
  readonly isNew: boolean;
}

export async function findRun({ runtime }: Services, id: string): Promise<Run> {
  const run = idSchema.safeParse(id).success && (await runtime.store.runs.find(id));
  if (!run) {
    throw new RequestError(404, `there is no run "${id}"`);
  }
  return run;
}

export async function startRun(
  services: Services,
  kind: DefinitionKind,
  name: string,
  request: z.infer<typeof startSchema>,
): Promise<Started> {
  const catalog = new Catalog(services.runtime);
  const runnable = { ...(await catalog.get(kind, name, request.version)), kind };
  const { inputs, tasks } = await prepareRun<Definition>(services.runtime, catalog, runnable, request, (pipeline) =>
    catalog.tasksOf(pipeline),
  );
  const id = request.id ?? newRunId();
  return create(services, { id, originId: id, kind, name, inputs, taskVersions: versionsOf(tasks) });
}

/** A replay is a run of its own, which takes the dirty rows of a run into their targets. */
export async function replayRun(services: Services, id: string): Promise<Started> {
  const { store } = services.runtime;
  const origin = await findRun(services, (await findRun(services, id)).originId);
  if ((await store.dirtyRows.replayable(origin.id)).length === 0) {
    throw new RequestError(
      409,
      `run ${origin.id} has no dirty rows to replay. A load that failed is resumed, and a malformed line is mended in its file`,
    );
  }
  const taskVersions = await currentTaskVersions(services, origin);
  const inputs = { ...origin.inputs, pipeline: pipelineOfTask('replay', {}) };
  return create(services, {
    id: newRunId(),
    originId: origin.id,
    kind: 'replay',
    name: origin.name,
    inputs,
    taskVersions,
  });
}

/** A run that is still running is left alone, unless a task of it has changed. */
export async function resumeRun(
  services: Services,
  id: string,
  { assume }: z.infer<typeof resumeSchema>,
): Promise<Run> {
  const { store } = services.runtime;
  const orchestrator = orchestratorOf(services);
  const run = await findRun(services, id);
  if (run.status === 'succeeded') {
    return run;
  }
  const taskVersions = await currentTaskVersions(services, run);
  if (run.status === 'running' && run.orchestrator === orchestrator.name) {
    if (JSON.stringify(taskVersions) === JSON.stringify(run.taskVersions) && (await orchestrator.stateOf(run))?.open) {
      return run;
    }
    await orchestrator.terminate(run, 'resumed with the current version of its tasks');
  }
  if (assume) {
    await settleStatement(services, run, assume);
  }
  await store.runs.restart({ ...run, taskVersions, orchestrator: orchestrator.name });
  return launch(services, id);
}

export async function cancelRun(services: Services, id: string): Promise<Run> {
  const run = await findRun(services, id);
  const orchestrator = orchestratorOf(services);
  if (run.status === 'running' && run.orchestrator !== orchestrator.name) {
    throw new RequestError(409, `run ${id} is on another Temporal server. Cancel it through the API that started it`);
  }
  if (run.status === 'running' && !(await orchestrator.cancel(run))) {
    await services.runtime.store.finishRun(id, run.execution, 'cancelled', null);
  }
  return findRun(services, id);
}

async function create(services: Services, run: Omit<NewRun, 'orchestrator'>): Promise<Started> {
  const isNew = await services.runtime.store.runs.create({ ...run, orchestrator: orchestratorOf(services).name });
  const stored = isNew ? await launch(services, run.id) : await findRun(services, run.id);
  if (stored.kind !== run.kind || stored.name !== run.name) {
    throw new RequestError(409, `the id "${run.id}" belongs to a run of the ${stored.kind} "${stored.name}"`);
  }
  return { run: stored, isNew };
}

/** The run is in the store by now. If Temporal cannot be reached, reconciliation starts it when it can. */
async function launch(services: Services, id: string): Promise<Run> {
  const { runtime } = services;
  const run = await findRun(services, id);
  await orchestratorOf(services)
    .start(run, runtime.leaseMillis)
    .catch((error: unknown) => runtime.log.warn({ run: id }, `the run waits for Temporal: ${messageOf(error)}`));
  return run;
}

/** A task that has been deleted keeps the version that the run has. */
async function currentTaskVersions({ runtime }: Services, run: Run): Promise<TaskVersions> {
  const workspace = runtime.folder.checkedSettings();
  const catalog = new Catalog(runtime);
  const versions = new Map(Object.entries(run.taskVersions));
  for (const [name, version] of versions) {
    const latest = await catalog.findTask(name);
    if (latest && latest.text !== (await runtime.store.definitions.find('task', name, version))?.text) {
      parseCheckedTask(latest, workspace);
      versions.set(name, latest.version);
    }
  }
  return Object.fromEntries(versions);
}

/** One at a time, since each needs its own look at the database. */
async function settleStatement({ runtime }: Services, run: Run, assume: 'committed' | 'rolled-back'): Promise<void> {
  const unknown = await runtime.store.statements.unknown(run.id);
  const named = unknown.find(({ path }) => run.error?.startsWith(`${path}: `)) ?? unknown[0];
  if (!named) {
    throw new InputError(`run ${run.id} has no SQL whose outcome is unknown, so there is nothing to assume`);
  }
  const state = assume === 'committed' ? 'committed' : 'started';
  await runtime.store.statements.advance({ runId: run.id, path: named.path }, named.attempt, { state });
}

function versionsOf(tasks: ReadonlyMap<string, Definition>): TaskVersions {
  return Object.fromEntries([...tasks].map(([name, { version }]) => [name, version]));
}

function newRunId(): string {
  return `${new Date().toISOString().slice(0, 10).replaceAll('-', '')}-${randomBytes(4).toString('hex')}`;
}
