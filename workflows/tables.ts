import { executeChild, sleep } from '@temporalio/workflow';
import type { Follows, Listing } from '../activities/types';
import { type NodeAddress, pathOf } from '../definitions/address';
import { bookkeeping, childOptions, type Execution, summaryOf, work } from './context';
import { cancellationOf, causeOf, failureOf, throwIfAny } from './failures';
import { type LoadInput, loadWorkflow } from './load';
import { inPages, inWindow, type Range, rangesOf } from './windows';

/** Temporal takes longer over an activity than a small table does. */
const MOST_IN_BATCH = 20;
/** So that the lanes end at about the same time. */
const BATCHES_PER_LANE = 4;
const OUTAGE_PAUSE_MILLIS = 3000;

/** Lists a node's loads, and takes each through the protocol. */
export async function copyTables(execution: Execution, address: NodeAddress): Promise<Listing> {
  const path = pathOf(address);
  const listing = await work(execution, summaryOf(path, 'list tables')).listLoads(address);
  await inPages(listing.count, false, {
    here: (range) => tablesWorkflow(execution, address, listing, range),
    asChild: (range) =>
      executeChild(tablesWorkflow, {
        ...childOptions(execution, path, `tables ${range.from + 1} to ${range.to}`),
        args: [execution, address, listing, range],
      }),
  }).catch((error: unknown) => waitOut(error, listing.follows));
  return listing;
}

/** A continuous run comes back to what has failed for a reason that may pass. */
export function waitOut(error: unknown, follows: Follows | undefined): Promise<void> {
  return follows === 'continuously' && !cancellationOf(error) && causeOf(error).kind === 'transient'
    ? sleep(OUTAGE_PAUSE_MILLIS)
    : Promise.reject(error);
}

/**
 * Small tables go side by side, several in one activity. The others follow one at a time with their splits side by side,
 * so the task never has more in flight than it asks for. A table that fails does not hold the others up.
 */
export async function tablesWorkflow(
  execution: Execution,
  node: NodeAddress,
  listing: Listing,
  { from, to }: Range,
): Promise<void> {
  const path = pathOf(node);
  const loads = { node, listing: listing.id };
  const labels = await bookkeeping(summaryOf(path, 'name tables')).loadLabels(loads, from, to);
  const large: LoadInput[] = [];
  const errors: unknown[] = [];
  const keep = (error: unknown): number => errors.push(error);
  const size = Math.min(MOST_IN_BATCH, Math.ceil(labels.length / listing.parallelism / BATCHES_PER_LANE));
  await inWindow(rangesOf({ from, to }, size), { width: listing.parallelism, continueOnError: true }, async (batch) => {
    const more = batch.to - batch.from - 1;
    const summary = summaryOf(path, `${labels[batch.from - from]}${more > 0 ? ` and ${more} more` : ''}`, 'open');
    const openings = await work(execution, summary).openLoads(loads, batch.from, batch.to);
    for (const [offset, opening] of openings.entries()) {
      const position = batch.from + offset;
      const opened = 'opened' in opening ? opening.opened : undefined;
      // A failure that may pass is tried again with the large loads, where it holds no other up.
      if ('failure' in opening && !['startOver', 'transient'].includes(opening.failure.kind)) {
        keep(failureOf({ ...opening.failure, located: false }));
      } else if (!opened?.published) {
        large.push({ loads, position, label: labels[position - from] ?? '', opened });
      }
    }
  }).catch(keep);
  // Those that have their cursors go first, or two runs could wait for each other's.
  large.sort((one, other) => Number(!one.opened) - Number(!other.opened));
  await inWindow(large, { width: 1, continueOnError: true }, (input) =>
    executeChild(loadWorkflow, { ...childOptions(execution, path, input.label), args: [execution, input] }),
  ).catch(keep);
  throwIfAny(errors);
}
