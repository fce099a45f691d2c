import { continueAsNew } from '@temporalio/workflow';
import type { Follows } from '../activities/types';
import { type NodeAddress, pathOf } from '../definitions/address';
import { type Execution, summaryOf, work } from './context';
import { copyTables, waitOut } from './tables';

/** A continuous run waits out whatever may pass. */
const ENDLESS = { retry: { initialInterval: 250, backoffCoefficient: 2, maximumInterval: 3000 } };

/** One round of following a source. The next is a new workflow, so that no history grows. */
export async function followWorkflow(execution: Execution, node: NodeAddress, follows: Follows): Promise<void> {
  const { follow } = work(execution, summaryOf(pathOf(node), 'follow'), follows === 'continuously' ? ENDLESS : {});
  if (await follow(node)) {
    await copyTables(execution, node).catch((error: unknown) => waitOut(error, follows));
    await continueAsNew<typeof followWorkflow>(execution, node, follows);
  }
}
