import { Failure } from '../definitions/failure';
import type { Json } from '../definitions/json';
import { type NodeAddress, pathOf } from '../definitions/plan';
import { itemsOf } from '../definitions/run-values';
import { decideBranch } from '../engine/nodes/condition';
import { locate, type RunView, viewOf } from '../engine/nodes/locate';
import type { Runtime } from '../engine/runtime';
import { totalRows } from '../store/reports';
import { guard } from './guard';
import type { Bookkeeping } from './types';

const LABEL_CHARACTERS = 100;

export function bookkeepingActivities(runtime: Runtime): Bookkeeping {
  const { store } = runtime;
  const keyOf = (node: NodeAddress): { runId: string; path: string } => ({ runId: node.runId, path: pathOf(node) });
  const view = async ({ runId }: NodeAddress): Promise<RunView> => viewOf(store, await store.runs.get(runId));
  const items = async (address: NodeAddress): Promise<readonly Json[]> => {
    const { node, scope } = await locate(await view(address), address, 'for_each');
    return itemsOf(node, scope);
  };
  return {
    beginNode: (node, type, execution) =>
      guard(runtime, () =>
        store.transaction(async ({ runs, nodes }) => {
          const run = await runs.get(node.runId);
          // A worker that was frozen, or a child of a terminated workflow, may not have heard yet.
          if (run.execution !== execution || run.status !== 'running') {
            throw new Failure('permanent', 'this execution of the run has ended');
          }
          return nodes.begin(keyOf(node), type, execution);
        }),
      ),
    endNode: (node, execution, end) => guard(runtime, () => store.nodes.end(keyOf(node), execution, end)),
    finishRun: (runId, execution, status, error) =>
      guard(runtime, async () => {
        await store.finishRun(runId, execution, status, error);
        runtime.log.info({ run: runId, status, error }, 'run ended');
      }),
    decideBranch: (node) => guard(runtime, async (signal) => decideBranch(runtime, await view(node), node, signal)),
    countItems: (node) => guard(runtime, async () => (await items(node)).length),
    itemLabels: (node, from, to) => guard(runtime, async () => (await items(node)).slice(from, to).map(labelOf)),
    loadLabels: (runId, listing, from, to) =>
      guard(runtime, async () =>
        (await store.listings.range(runId, listing, from, to)).map(({ label }) => label.slice(0, 200)),
      ),
    sumLoads: (node) =>
      guard(runtime, async () => {
        const loads = await store.reports.loads(node.runId, pathOf(node));
        return {
          output: { ...totalRows(loads.filter(({ state }) => state === 'published')) },
          hasLeftovers: (await store.loads.uncleaned(node.runId, pathOf(node))).length > 0,
        };
      }),
  };
}

/** An item with fields goes by its name, if it has one. Its other fields stay out of Temporal's history. */
function labelOf(item: Json): string {
  const named =
    typeof item === 'object' && item !== null
      ? Object.entries(item).find(([key]) => /name|table/i.test(key))?.[1]
      : item;
  return typeof named === 'object' || named === undefined ? '' : String(named).slice(0, LABEL_CHARACTERS);
}
