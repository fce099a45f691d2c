import { CancellationScope, executeChild } from '@temporalio/workflow';
import type { JsonObject } from '../../definitions/json';
import { type NodeAddress, pathOf } from '../../definitions/plan';
import { bookkeeping, childOptions, type Execution, summaryOf, work } from '../context';
import { causeOf, throwIfAny } from '../failures';
import { type LoadInput, loadWorkflow } from '../load';
import { inPages, inWindow, type Range } from '../windows';

interface Listing {
  readonly id: string;
  readonly parallelism: number;
}

export async function runCopy(execution: Execution, address: NodeAddress): Promise<JsonObject> {
  const path = pathOf(address);
  try {
    const listing = await work(execution, summaryOf(path, 'list tables')).listLoads(address);
    await inPages(listing.count, false, {
      here: (range) => tablesWorkflow(execution, address, listing, range),
      asChild: (range) =>
        executeChild(tablesWorkflow, {
          ...childOptions(execution, path, `tables ${range.from + 1} to ${range.to}`),
          args: [execution, address, listing, range],
        }),
    });
    return await work(execution, summaryOf(path, 'finish')).finishLoads(address);
  } catch (error) {
    await CancellationScope.nonCancellable(() =>
      work(execution, summaryOf(path, 'clean up')).closeLoads(address),
    ).catch(() => {});
    throw error;
  }
}

/**
 * Small tables go side by side, each in one activity. The others follow one at a time with their splits side by side,
 * so the task never has more in flight than it asks for. A table that fails does not hold the others up.
 */
export async function tablesWorkflow(
  execution: Execution,
  node: NodeAddress,
  listing: Listing,
  { from, to }: Range,
): Promise<void> {
  const path = pathOf(node);
  const labels = await bookkeeping(summaryOf(path, 'name tables')).loadLabels(node.runId, listing.id, from, to);
  const large: LoadInput[] = [];
  const errors: unknown[] = [];
  const keep = (error: unknown): number => errors.push(error);
  await inWindow(labels, { width: listing.parallelism, continueOnError: true }, async (label, offset) => {
    const address = { node, listing: listing.id, position: from + offset };
    const opened = await work(execution, summaryOf(path, label, 'open'))
      .openLoad(address)
      .catch((error: unknown) => (causeOf(error).kind === 'startOver' ? undefined : Promise.reject(error)));
    if (!opened?.published) {
      large.push({ address, label, opened });
    }
  }).catch(keep);
  await inWindow(large, { width: 1, continueOnError: true }, (input) =>
    executeChild(loadWorkflow, { ...childOptions(execution, path, input.label), args: [execution, input] }),
  ).catch(keep);
  throwIfAny(errors);
}
