import { CancellationScope, executeChild } from '@temporalio/workflow';
import { type NodeAddress, pathOf } from '../../definitions/address';
import type { JsonObject } from '../../definitions/json';
import { bookkeeping, childOptions, type Execution, summaryOf, work } from '../context';
import { followWorkflow } from '../follow';
import { copyTables } from '../tables';

export async function runCopy(execution: Execution, address: NodeAddress): Promise<JsonObject> {
  const path = pathOf(address);
  try {
    const { follows } = await copyTables(execution, address);
    if (follows) {
      await executeChild(followWorkflow, {
        ...childOptions(execution, path, 'follow'),
        args: [execution, address, follows],
      });
    }
    return await finish(execution, address);
  } catch (error) {
    await CancellationScope.nonCancellable(() =>
      work(execution, summaryOf(path, 'clean up')).closeLoads(address),
    ).catch(() => {});
    throw error;
  }
}

async function finish(execution: Execution, address: NodeAddress): Promise<JsonObject> {
  const path = pathOf(address);
  const { sumLoads } = bookkeeping(summaryOf(path, 'count rows'));
  const { output, hasLeftovers } = await sumLoads(address);
  if (!hasLeftovers) {
    return output;
  }
  // A leftover may turn out to be published, and then its rows count.
  await work(execution, summaryOf(path, 'clean up')).abandonLeftovers(address);
  return (await sumLoads(address)).output;
}
