import { CancellationScope, sleep } from '@temporalio/workflow';
import type { NodeEnd } from '../activities/types';
import type { JsonObject } from '../definitions/json';
import { type Descent, type NodeAddress, type PlanNode, pathOf } from '../definitions/plan';
import { bookkeeping, type Execution, summaryOf } from './context';
import { cancellationOf, causeOf, failureOf, throwIfAny } from './failures';
import { runCopy } from './nodes/copy';
import { runForEach } from './nodes/for-each';
import { runIfElse } from './nodes/if-else';
import { runSql } from './nodes/sql';

/** Runs each node of a list as soon as those it depends on have succeeded. A failure stops only what depends on it. */
export async function runNodes(
  execution: Execution,
  nodes: readonly PlanNode[],
  trail: readonly Descent[],
): Promise<void> {
  const errors: unknown[] = [];
  const started = new Map<string, Promise<boolean>>();
  const run = async (node: PlanNode): Promise<boolean> => {
    const earlier = await Promise.all(nodes.filter(({ name }) => node.dependsOn.includes(name)).map(succeeds));
    try {
      if (earlier.every(Boolean)) {
        await runWithRetries(execution, node, { runId: execution.runId, trail, name: node.name });
        return true;
      }
    } catch (error) {
      errors.push(error);
    }
    return false;
  };
  const succeeds = (node: PlanNode): Promise<boolean> => {
    const result = started.get(node.name) ?? run(node);
    started.set(node.name, result);
    return result;
  };
  await Promise.all(nodes.map(succeeds));
  throwIfAny(errors);
}

/** The one place where a node's `retryPolicy` is applied. */
async function runWithRetries(execution: Execution, node: PlanNode, address: NodeAddress): Promise<void> {
  const path = pathOf(address);
  const { maxRetries, minRetryIntervalMillis } = node.retryPolicy;
  const end = (outcome: NodeEnd): Promise<void> =>
    CancellationScope.nonCancellable(() =>
      bookkeeping(summaryOf(path, outcome.status)).endNode(address, execution.execution, outcome),
    );
  for (
    let retries = 0;
    await bookkeeping(summaryOf(path, 'begin')).beginNode(address, node.type, execution.execution);
    retries++
  ) {
    try {
      return await end({ status: 'succeeded', output: await runOnce(execution, node, address) });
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

/** Gives the node's output. */
function runOnce(execution: Execution, node: PlanNode, address: NodeAddress): Promise<JsonObject> {
  switch (node.type) {
    case 'dts_batch':
      return runCopy(execution, address);
    case 'sql':
      return runSql(execution, address);
    case 'for_each':
      return runForEach(execution, node, address);
    case 'if_else':
      return runIfElse(execution, node, address);
  }
}
