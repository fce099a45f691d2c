import { type Descent, isWithin, type NodePlace, pathOf } from '../definitions/address';
import { runTimesAt } from '../definitions/business-time';
import { messageOf } from '../definitions/failure';
import type { Json, JsonObject } from '../definitions/json';
import { inOrder, listsOf, variablesSetBy } from '../definitions/nodes/graph';
import { renderRequest } from '../definitions/nodes/http';
import type { PipelineNode } from '../definitions/nodes/schema';
import { comparisonOf } from '../definitions/processing/reconciliation';
import { itemsOf } from '../definitions/run-values';
import { masked } from '../definitions/secrets';
import { renderText, renderValue } from '../definitions/template';
import { TIME_VARIABLE_NAMES, timeVariable } from '../definitions/time-variables';
import { listCopies } from './copy-task';
import { type PlannedLoad, planLoad } from './dry-load';
import { awaitedBy } from './nodes/checker';
import { decideBranch } from './nodes/condition';
import { shownOf } from './nodes/context';
import { copyTaskAt } from './nodes/copy';
import { locate, type RunView } from './nodes/locate';
import { lookUp } from './nodes/lookup';
import { sqlOf } from './nodes/sql-text';
import { valueToSet } from './nodes/variable';
import { openTable } from './reading/table';
import type { Runtime } from './runtime';

export interface PlannedNode {
  readonly path: string;
  readonly type: PipelineNode['type'];
  readonly runOn: PipelineNode['runOn'];
  readonly sql?: string;
  /** For people. */
  readonly does?: string;
  readonly items?: number;
  readonly result?: boolean;
  readonly loads?: readonly PlannedLoad[];
  /** Why the node cannot be worked out before the nodes that it depends on have run. */
  readonly unknown?: string;
  /** Why the node would fail. */
  readonly error?: string;
}

export interface DryRun {
  readonly name: string;
  readonly parameters: JsonObject;
  readonly variables: JsonObject;
  readonly timeVariables: Readonly<Record<string, string | undefined>>;
  readonly nodes: readonly PlannedNode[];
}

/** Past this many items, a `for_each` is planned for its first ones only. */
export const MOST_PLANNED_ITEMS = 1000;

/** What a dry run has found out about the nodes before. */
interface Knowledge {
  readonly outputs: Map<string, JsonObject>;
  readonly assignments: { readonly path: string; readonly variable: string; value?: Json }[];
}

/** Works out what a run would do, by the code that a run uses. It only reads, and sends no request or message. */
export async function dryRun(
  runtime: Runtime,
  given: Pick<RunView, 'inputs' | 'isLoneTask' | 'task'>,
  signal: AbortSignal,
): Promise<DryRun> {
  const { pipeline, parameters, variables } = given.inputs;
  const times = runTimesAt(given.inputs);
  const known: Knowledge = { outputs: new Map(), assignments: [] };
  const view: RunView = {
    ...given,
    startedAt: Date.now(),
    node: async (path) => ({ status: 'succeeded', error: null, output: known.outputs.get(path) }),
    assigned: async (variable, { within, except }) =>
      known.assignments.findLast(
        (each) =>
          each.variable === variable && isWithin(each.path, within) && !isWithin(each.path, except ? [except] : []),
      ),
  };
  const planned: PlannedNode[] = [];
  const walk = async (nodes: readonly PipelineNode[], trail: readonly Descent[], isLate: boolean): Promise<void> => {
    for (const node of inOrder(nodes)) {
      signal.throwIfAborted();
      const place = { trail, name: node.name };
      const waits = isLate || node.dependsOn.length > 0;
      const details = await planNode(runtime, view, known, place, signal).catch(
        (error: unknown): Partial<PlannedNode> => ({ [waits ? 'unknown' : 'error']: runtime.redact(messageOf(error)) }),
      );
      planned.push({ path: pathOf(place), type: node.type, runOn: node.runOn, ...details });
      for (const into of descentsOf(details)) {
        await walk(
          listsOf(node)[typeof into === 'string' ? into : 'activities'] ?? [],
          [...trail, { name: node.name, into }],
          waits,
        );
      }
      if (details.unknown !== undefined) {
        known.assignments.push(...variablesSetBy([node]).map((variable) => ({ path: pathOf(place), variable })));
      }
    }
  };
  await walk(pipeline.activities, [], false);
  const timeVariables = Object.fromEntries(TIME_VARIABLE_NAMES.map((name) => [name, timeVariable(name, times)?.text]));
  const values = masked({ parameters, variables }) as Pick<DryRun, 'parameters' | 'variables'>;
  return { name: pipeline.name, ...values, timeVariables, nodes: planned };
}

/** A branch that cannot be decided yet is planned both ways. */
function descentsOf({ items, result }: Partial<PlannedNode>): Descent['into'][] {
  if (items !== undefined) {
    return Array.from({ length: Math.min(items, MOST_PLANNED_ITEMS) }, (_, index) => index);
  }
  return result === undefined ? ['then', 'else'] : [result ? 'then' : 'else'];
}

async function planNode(
  runtime: Runtime,
  view: RunView,
  known: Knowledge,
  place: NodePlace,
  signal: AbortSignal,
): Promise<Partial<PlannedNode>> {
  const { node, scope } = await locate(view, place);
  const path = pathOf(place);
  switch (node.type) {
    case 'sql':
      return { sql: sqlOf(runtime, node, scope) };
    case 'lookup': {
      const output = await lookUp(runtime, node, scope, signal);
      known.outputs.set(path, output);
      return { sql: sqlOf(runtime, node, scope), does: `finds ${output.count} rows` };
    }
    case 'set_variable': {
      const value = await valueToSet(runtime, { node, scope }, view.inputs.timezone, signal);
      known.outputs.set(path, { value });
      known.assignments.push({ path, variable: node.variable, value });
      return { does: `sets ${node.variable} to ${JSON.stringify(shownOf(value, node.variable))}` };
    }
    case 'http': {
      const { method, url } = renderRequest(node, scope);
      return { does: `sends ${method} ${url}${node.service ? ` to the service "${node.service}"` : ''}` };
    }
    case 'notify':
      return { does: `sends to "${node.channel}": ${renderText(node.message, scope)}` };
    case 'checker':
      return {
        does: `waits up to ${node.timeout} for ${awaitedBy(runtime, { node, scope }, view.inputs, signal).what}`,
      };
    case 'execute_pipeline':
      return {
        does: `runs "${node.pipelineName}" with ${JSON.stringify(shownOf(renderValue(node.parameters, scope)))}`,
      };
    case 'reconcile': {
      const tables = await Array.fromAsync([node.source, node.target], (table) =>
        openTable(runtime, table, { scope, signal, timezone: view.inputs.timezone, inferTypes: false }),
      );
      return { does: `compares the ${comparisonOf(node)} of ${tables.map(({ side }) => side.label).join(' and ')}` };
    }
    case 'for_each':
      return { items: itemsOf(node, scope).length };
    case 'if_else':
      return { result: await decideBranch(runtime, view, place, signal) };
    case 'dts_batch': {
      const task = await copyTaskAt(runtime, view, place);
      const loads: PlannedLoad[] = [];
      for (const copy of await listCopies(runtime, task)) {
        loads.push(await planLoad(runtime, task, copy, signal));
      }
      return { loads };
    }
  }
}
