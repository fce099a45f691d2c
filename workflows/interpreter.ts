import { CancellationScope, isCancellation, sleep } from '@temporalio/workflow';
import type { NodeEnd } from '../activities/types';
import { type Descent, type NodeAddress, pathOf } from '../definitions/address';
import type { JsonObject } from '../definitions/json';
import type { PlanNode } from '../definitions/plan';
import { bookkeeping, type Execution, summaryOf } from './context';
import { cancellationOf, causeOf, failureOf, throwIfAny, withTimeout } from './failures';
import { runCopy } from './nodes/copy';
import { runExecutePipeline } from './nodes/execute-pipeline';
import { runForEach } from './nodes/for-each';
import { runIfElse } from './nodes/if-else';
import { runChecker, runSetVariable, runStep } from './nodes/steps';

/** A node that a failure has kept from running counts as failed too. */
type Outcome = 'succeeded' | 'failed' | 'skipped' | 'cancelled';

/** Runs each node of a list as soon as those it depends on have ended. A failure stops only what depends on it. */
export async function runNodes(
  execution: Execution,
  nodes: readonly PlanNode[],
  trail: readonly Descent[],
): Promise<void> {
  const errors: unknown[] = [];
  const started = new Map<string, Promise<Outcome>>();
  const run = async (node: PlanNode): Promise<Outcome> => {
    const earlier = await Promise.all(nodes.filter(({ name }) => node.dependsOn.includes(name)).map(outcomeOf));
    const address = { runId: execution.runId, trail, name: node.name };
    const instead = outcomeWithoutRunning(node, earlier);
    try {
      if (instead === undefined) {
        await runWithRetries(execution, node, address);
      } else if (instead === 'skipped') {
        await bookkeeping(summaryOf(pathOf(address), instead)).skipNode(address, node.type, execution.execution);
      }
      return instead ?? 'succeeded';
    } catch (error) {
      errors.push(error);
      return isCancellation(error) ? 'cancelled' : 'failed';
    }
  };
  const outcomeOf = (node: PlanNode): Promise<Outcome> => {
    const result = started.get(node.name) ?? run(node);
    started.set(node.name, result);
    return result;
  };
  await Promise.all(nodes.map(outcomeOf));
  throwIfAny(errors);
}

/** Gives nothing for a node that is to run. */
function outcomeWithoutRunning({ runOn }: PlanNode, earlier: readonly Outcome[]): Outcome | undefined {
  if (earlier.includes('cancelled')) {
    return 'cancelled';
  }
  if (earlier.includes('failed')) {
    return runOn === 'success' ? 'failed' : undefined;
  }
  const isInSkippedBranch = runOn === 'success' && earlier.length > 0 && !earlier.includes('succeeded');
  return runOn === 'failure' || isInSkippedBranch ? 'skipped' : undefined;
}

/** The one place where a node's `retryPolicy` and `timeout` are applied. */
async function runWithRetries(execution: Execution, node: PlanNode, address: NodeAddress): Promise<void> {
  const path = pathOf(address);
  const { type, handlers, carriesVariables, timeout } = node;
  const { maxRetries, minRetryIntervalMillis } = node.retryPolicy;
  const end = (outcome: NodeEnd): Promise<void> =>
    CancellationScope.nonCancellable(() =>
      bookkeeping(summaryOf(path, outcome.status)).endNode(address, execution.execution, outcome),
    );
  for (
    let retries = 0;
    await bookkeeping(summaryOf(path, 'begin')).beginNode(
      address,
      { type, handlers, carriesVariables },
      execution.execution,
    );
    retries++
  ) {
    try {
      const output = await withTimeout(timeout, () => runOnce(execution, node, address));
      return await end({ status: 'succeeded', output });
    } catch (error) {
      const cancellation = cancellationOf(error);
      if (cancellation) {
        await end({ status: 'cancelled' });
        throw cancellation;
      }
      const { kind, message, located } = causeOf(error);
      const willRetry = retries < maxRetries && kind !== 'permanent';
      await end({ status: willRetry ? 'retrying' : 'failed', error: message });
      if (!willRetry) {
        throw failureOf({ kind, message: located ? message : `${path}: ${message}`, located: true });
      }
      await sleep(minRetryIntervalMillis, {
        summary: summaryOf(path, `retry ${retries + 1} of ${maxRetries}`, message),
      });
    }
  }
}

/** Gives the node's output, unless it has stored that itself. */
function runOnce(execution: Execution, node: PlanNode, address: NodeAddress): Promise<JsonObject | undefined> {
  switch (node.type) {
    case 'dts_batch':
      return runCopy(execution, address);
    case 'sql':
    case 'lookup':
    case 'http':
    case 'notify':
    case 'reconcile':
      return runStep(execution, node.type, address);
    case 'set_variable':
      return runSetVariable(address);
    case 'checker':
      return runChecker(execution, node.waitMillis, address);
    case 'execute_pipeline':
      return runExecutePipeline(execution, address);
    case 'for_each':
      return runForEach(execution, node, address);
    case 'if_else':
      return runIfElse(execution, node, address);
  }
}
