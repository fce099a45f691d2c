import { Context } from '@temporalio/activity';
import { pathOf } from '../definitions/address';
import { listLoads, loadRequestAt, loadRequestsAt } from '../engine/nodes/copy';
import { runLookup } from '../engine/nodes/lookup';
import { notify } from '../engine/nodes/notify';
import { runStatement } from '../engine/nodes/statement';
import { hold } from '../engine/protocol/hold';
import { beginLoad, finishLoad } from '../engine/protocol/load';
import { stage } from '../engine/protocol/stage';
import { abandonLeftovers, closeLoads } from '../engine/protocol/stopped';
import type { Runtime } from '../engine/runtime';
import { guard, partFailure, type Subject } from './guard';
import { HELD_SIGNAL, type Opening, type Work } from './types';

export function workActivities(runtime: Runtime): Work {
  const on = <Result>(subject: Subject, work: (signal: AbortSignal) => Promise<Result>): Promise<Result> =>
    guard(runtime, work, subject);
  return {
    runStatement: (node) => on(node, (signal) => runStatement(runtime, node, signal)),
    runLookup: (node) => on(node, (signal) => runLookup(runtime, node, signal)),
    callHttp: (node) =>
      on(node, async (signal) => (await import('../engine/nodes/http')).callHttp(runtime, node, signal)),
    notify: (node) => on(node, (signal) => notify(runtime, node, signal)),
    reconcile: (node) =>
      on(node, async (signal) => (await import('../engine/nodes/reconcile')).runReconcile(runtime, node, signal)),
    listLoads: (node) => on(node, (signal) => listLoads(runtime, node, signal)),
    openLoads: ({ node, listing }, from, to) =>
      on(node, async (signal) => {
        const openings: Opening[] = [];
        for (const request of await loadRequestsAt(runtime, node, listing, from, to)) {
          signal.throwIfAborted();
          try {
            openings.push({ opened: await beginLoad(runtime, request, signal) });
          } catch (error) {
            openings.push({ failure: await partFailure(runtime, error, node) });
          }
        }
        return openings;
      }),
    openLoad: ({ node, listing }, position) =>
      on(node, async (signal) => beginLoad(runtime, await loadRequestAt(runtime, node, listing, position), signal)),
    holdLoad: (key) => on({ key }, (signal) => hold(runtime, key, signal, (streams) => signalHeld(key, streams))),
    stageSplit: (key, index, streams) => on({ key }, (signal) => stage(runtime, { key, index, streams }, signal)),
    publishLoad: (key) => on({ key }, (signal) => finishLoad(runtime, key, signal)),
    follow: (node) =>
      on(node, async (signal) => (await import('../engine/nodes/follow')).follow(runtime, node, signal)),
    closeLoads: (node) => on(node, (signal) => closeLoads(runtime, node.runId, pathOf(node), signal)),
    abandonLeftovers: (node) => on(node, (signal) => abandonLeftovers(runtime, node.runId, pathOf(node), signal)),
  };
}

function signalHeld(key: string, streams: number): Promise<void> {
  const { client, info } = Context.current();
  const { workflowId = '', runId } = info.workflowExecution ?? {};
  return client.workflow.getHandle(workflowId, runId).signal(HELD_SIGNAL, key, streams);
}
