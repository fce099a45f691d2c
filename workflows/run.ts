import { CancellationScope, isCancellation } from '@temporalio/workflow';
import type { PlanNode } from '../definitions/plan';
import { bookkeeping, type Execution, summaryOf } from './context';
import { causeOf } from './failures';
import { runNodes } from './interpreter';

/** One execution of a run. A resume is a new execution, which skips what the store shows as done. */
export async function runWorkflow(execution: Execution, nodes: readonly PlanNode[]): Promise<void> {
  const finish = (status: 'succeeded' | 'failed' | 'cancelled', error: string | null = null): Promise<void> =>
    CancellationScope.nonCancellable(() =>
      bookkeeping(summaryOf(`run ${status}`)).finishRun(execution.runId, execution.execution, status, error),
    );
  try {
    await runNodes(execution, nodes, []);
  } catch (error) {
    await (isCancellation(error) ? finish('cancelled') : finish('failed', causeOf(error).message));
    throw error;
  }
  await finish('succeeded');
}
