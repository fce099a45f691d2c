import { Context } from '@temporalio/activity';
import { pathOf } from '../definitions/plan';
import { listLoads, loadRequestAt } from '../engine/nodes/copy';
import { runStatement } from '../engine/nodes/statement';
import { hold } from '../engine/protocol/hold';
import { beginLoad, finishLoad } from '../engine/protocol/load';
import { stage } from '../engine/protocol/stage';
import { abandonLeftovers, closeLoads } from '../engine/protocol/stopped';
import type { Runtime } from '../engine/runtime';
import { totalRows } from '../store/reports';
import { guard } from './guard';
import { HELD_SIGNAL, type Work } from './types';

export function workActivities(runtime: Runtime): Work {
  return {
    runStatement: (node) => guard(runtime, (signal) => runStatement(runtime, node, signal)),
    listLoads: (node) => guard(runtime, (signal) => listLoads(runtime, node, signal)),
    openLoad: ({ node, listing, position }) =>
      guard(runtime, async (signal) =>
        beginLoad(runtime, await loadRequestAt(runtime, node, listing, position), signal),
      ),
    holdLoad: (key) => guard(runtime, (signal) => hold(runtime, key, signal, (streams) => signalHeld(key, streams))),
    stageSplit: (key, index, streams) => guard(runtime, (signal) => stage(runtime, { key, index, streams }, signal)),
    publishLoad: (key) => guard(runtime, (signal) => finishLoad(runtime, key, signal)),
    closeLoads: (node) => guard(runtime, (signal) => closeLoads(runtime, node.runId, pathOf(node), signal)),
    finishLoads: (node) =>
      guard(runtime, async (signal) => {
        await abandonLeftovers(runtime, node.runId, pathOf(node), signal);
        const loads = await runtime.store.reports.loads(node.runId, pathOf(node));
        return { ...totalRows(loads.filter(({ state }) => state === 'published')) };
      }),
  };
}

function signalHeld(key: string, streams: number): Promise<void> {
  const { client, info } = Context.current();
  const { workflowId = '', runId } = info.workflowExecution ?? {};
  return client.workflow.getHandle(workflowId, runId).signal(HELD_SIGNAL, key, streams);
}
