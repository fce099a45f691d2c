import { Context } from '@temporalio/activity';
import { pathOf } from '../definitions/plan';
import { listLoads, loadRequestsAt } from '../engine/nodes/copy';
import { runStatement } from '../engine/nodes/statement';
import { hold } from '../engine/protocol/hold';
import { beginLoad, finishLoad } from '../engine/protocol/load';
import type { LoadRequest } from '../engine/protocol/load-plan';
import { stage } from '../engine/protocol/stage';
import { abandonLeftovers, closeLoads } from '../engine/protocol/stopped';
import type { Runtime } from '../engine/runtime';
import { guard, partFailure } from './guard';
import { HELD_SIGNAL, type Opening, type Work } from './types';

export function workActivities(runtime: Runtime): Work {
  return {
    runStatement: (node) => guard(runtime, (signal) => runStatement(runtime, node, signal)),
    listLoads: (node) => guard(runtime, (signal) => listLoads(runtime, node, signal)),
    openLoads: ({ node, listing, from, to }) =>
      guard(runtime, async (signal) => {
        const openings: Opening[] = [];
        for (const request of await loadRequestsAt(runtime, node, listing, from, to)) {
          signal.throwIfAborted();
          try {
            openings.push({ opened: await beginLoad(runtime, request, signal) });
          } catch (error) {
            openings.push({ failure: partFailure(runtime, error) });
          }
        }
        return openings;
      }),
    openLoad: ({ node, listing, from, to }) =>
      guard(runtime, async (signal) => {
        const [request] = await loadRequestsAt(runtime, node, listing, from, to);
        return beginLoad(runtime, request as LoadRequest, signal);
      }),
    holdLoad: (key) => guard(runtime, (signal) => hold(runtime, key, signal, (streams) => signalHeld(key, streams))),
    stageSplit: (key, index, streams) => guard(runtime, (signal) => stage(runtime, { key, index, streams }, signal)),
    publishLoad: (key) => guard(runtime, (signal) => finishLoad(runtime, key, signal)),
    closeLoads: (node) => guard(runtime, (signal) => closeLoads(runtime, node.runId, pathOf(node), signal)),
    abandonLeftovers: (node) => guard(runtime, (signal) => abandonLeftovers(runtime, node.runId, pathOf(node), signal)),
  };
}

function signalHeld(key: string, streams: number): Promise<void> {
  const { client, info } = Context.current();
  const { workflowId = '', runId } = info.workflowExecution ?? {};
  return client.workflow.getHandle(workflowId, runId).signal(HELD_SIGNAL, key, streams);
}
