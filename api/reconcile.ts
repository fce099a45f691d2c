import { orchestratorOf, type Services } from './services';

/** Keeps runs from hanging in Running: starts those that Temporal never got, and ends those that it has closed. */
export async function reconcileRuns(services: Services): Promise<void> {
  const { runtime } = services;
  const orchestrator = orchestratorOf(services);
  for (const run of await runtime.store.runs.runningOn(orchestrator.name)) {
    const state = await orchestrator.stateOf(run);
    if (!state) {
      await orchestrator.start(run, runtime.leaseMillis);
    } else if (!state.open) {
      const error = `its workflow has ended in Temporal (${state.how}). Go on with: penstock resume ${run.id}`;
      await runtime.store.finishRun(run.id, run.execution, 'failed', error);
    }
  }
}

/**
 * For a command that has the embedded parts to itself. Whatever is running then was interrupted, and must not carry on
 * unasked beside the command's own run. Gives the ids.
 */
export async function stopInterruptedRuns(services: Services, cancelled: string | undefined): Promise<string[]> {
  const { store } = services.runtime;
  const orchestrator = orchestratorOf(services);
  const runs = await store.runs.runningOn(orchestrator.name);
  for (const run of runs) {
    await orchestrator.terminate(run, 'interrupted');
    await (run.id === cancelled
      ? store.finishRun(run.id, run.execution, 'cancelled', null)
      : store.finishRun(run.id, run.execution, 'failed', `it was interrupted. Go on with: penstock resume ${run.id}`));
  }
  return runs.map(({ id }) => id);
}
