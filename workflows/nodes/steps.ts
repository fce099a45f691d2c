import { type NodeAddress, pathOf } from '../../definitions/address';
import type { JsonObject } from '../../definitions/json';
import { bookkeeping, type Execution, summaryOf, waits, work } from '../context';

const ACTIVITIES = {
  sql: 'runStatement',
  lookup: 'runLookup',
  http: 'callHttp',
  notify: 'notify',
  reconcile: 'reconcile',
} as const;

/** For the nodes that are one activity. */
export async function runStep(
  execution: Execution,
  type: keyof typeof ACTIVITIES,
  address: NodeAddress,
): Promise<JsonObject | undefined> {
  return (await work(execution, summaryOf(pathOf(address), type))[ACTIVITIES[type]](address)) ?? undefined;
}

export async function runSetVariable(address: NodeAddress): Promise<undefined> {
  await bookkeeping(summaryOf(pathOf(address), 'set variable')).setVariable(address);
}

export async function runChecker(execution: Execution, waitMillis: number, address: NodeAddress): Promise<undefined> {
  await waits(execution, summaryOf(pathOf(address), 'wait')).check(address, Date.now() + waitMillis);
}
