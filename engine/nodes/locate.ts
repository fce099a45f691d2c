import { LRUCache } from 'lru-cache';
import { DateTime } from 'luxon';
import { type NodePlace, pathOf, prefixesOf } from '../../definitions/address';
import { type RunMoments, runTimesAt } from '../../definitions/business-time';
import { type ParsedTask, parseTask } from '../../definitions/check-task';
import type { Json, JsonObject } from '../../definitions/json';
import { listsOf, predecessors, variablesSetBy } from '../../definitions/nodes/graph';
import type { NodeOf, NodeType, PipelineNode } from '../../definitions/nodes/schema';
import { itemAt, scopeOf } from '../../definitions/run-values';
import type { SourceText } from '../../definitions/source-file';
import type { Scope } from '../../definitions/template';
import type { Among } from '../../store/assignments';
import type { NodeRecord } from '../../store/nodes';
import type { Run, RunInputs } from '../../store/runs';
import type { Store } from '../../store/store';

/** What nodes read of a run. A dry run has one too. */
export interface RunView {
  readonly inputs: RunInputs;
  readonly isLoneTask: boolean;
  /** What `NOW()` gives. A resume keeps it. */
  readonly startedAt: number;
  task(name: string): Promise<SourceText>;
  node(path: string): Promise<Pick<NodeRecord, 'status' | 'error' | 'output'> | undefined>;
  /** The last value that any of these nodes has given a variable. A dry run may not know which it is. */
  assigned(variable: string, among: Among): Promise<{ readonly value?: Json } | undefined>;
}

export interface Located<Type extends NodeType> {
  readonly node: NodeOf<Type>;
  readonly scope: Scope;
  scopeWith(parameters: JsonObject): Scope;
}

export function viewOf(store: Store, run: Run): RunView {
  return {
    inputs: run.inputs,
    isLoneTask: run.kind === 'task',
    startedAt: run.createdAt,
    task: async (name) => (await store.definitions.find('task', name, run.taskVersions[name])) as SourceText,
    node: (path) => store.nodes.findWhole({ runId: run.id, path }),
    assigned: (variable, among) => store.assignments.latest(run.id, variable, among),
  };
}

export function timesOf(
  inputs: RunMoments & Pick<RunInputs, 'timezone'>,
  startedAt: number,
): Parameters<typeof scopeOf>[1] {
  return { ...runTimesAt(inputs), started: DateTime.fromMillis(startedAt, { zone: inputs.timezone }) };
}

/** The node at a place, and what references mean there. It sees only what it has waited for, so a resume agrees. */
export async function locate<Type extends NodeType>(
  view: RunView,
  { trail, name }: NodePlace,
  type?: Type,
): Promise<Located<Type>> {
  const { inputs } = view;
  const times = timesOf(inputs, view.startedAt);
  const variables = new Map(Object.entries(inputs.variables));
  const assign = async (setters: readonly PipelineNode[], among: Among): Promise<void> => {
    for (const variable of variablesSetBy(setters)) {
      const found = await view.assigned(variable, among);
      if (found?.value !== undefined) {
        variables.set(variable, found.value);
      } else if (found) {
        variables.delete(variable);
      }
    }
  };
  let nodes: readonly PipelineNode[] = inputs.pipeline.activities;
  const activities = new Map<string, Json>();
  let loops: { readonly item?: Json; readonly items: JsonObject } = { items: {} };
  const scopeWith = (parameters: JsonObject): Scope =>
    scopeOf({ parameters, variables: Object.fromEntries(variables) }, times, {
      ...loops,
      activities: Object.fromEntries(activities),
    });
  for (const [depth, step] of [...trail, { name, into: undefined }].entries()) {
    const pathHere = (of: { name: string }): string => pathOf({ trail: trail.slice(0, depth), name: of.name });
    const node = nodes.find((candidate) => candidate.name === step.name) as PipelineNode;
    const earlier = [...predecessors(node, nodes).keys()];
    for (const each of earlier) {
      const { status = 'skipped', error, output = {} } = (await view.node(pathHere(each))) ?? {};
      activities.set(each.name, { status, error: error ?? '', output });
    }
    const setters = earlier.filter((each) => variablesSetBy([each]).length > 0);
    await assign(setters, { within: setters.map(pathHere).flatMap(prefixesOf) });
    const scope = scopeWith(inputs.parameters);
    if (step.into === undefined && node.type === (type ?? node.type)) {
      return { node: node as NodeOf<Type>, scope, scopeWith };
    }
    if (node.type === 'for_each') {
      const item = itemAt(node, scope, Number(step.into));
      loops = { item, items: { ...loops.items, [node.name]: item } };
      await assign([node], { within: [`${pathHere(node)}[`], except: `${pathHere(node)}[${step.into}]/` });
    }
    nodes = listsOf(node)[typeof step.into === 'string' ? step.into : 'activities'] ?? [];
  }
  throw new TypeError(`${pathOf({ trail, name })} is not a ${type} node`);
}

/** By their text. Each load asks for its task, which may name thousands of tables. */
const parsedTasks = new LRUCache<string, Omit<ParsedTask, 'source'>>({ max: 32 });

export async function taskOf(view: RunView, name: string): Promise<Omit<ParsedTask, 'source'>> {
  const text = await view.task(name);
  const { task, header } = parsedTasks.get(text.text) ?? parseTask(text);
  parsedTasks.set(text.text, { task, header });
  return { task, header };
}
