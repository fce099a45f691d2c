import { runTimesAt } from '../../definitions/business-time';
import { predecessors } from '../../definitions/check-pipeline';
import { parseTask } from '../../definitions/check-task';
import type { Json, JsonObject } from '../../definitions/json';
import { listsOf, type PipelineNode } from '../../definitions/pipeline';
import { type NodeAddress, pathOf } from '../../definitions/plan';
import { itemsOf, scopeOf } from '../../definitions/run-values';
import type { SourceText } from '../../definitions/source-file';
import type { Task } from '../../definitions/task';
import type { Scope } from '../../definitions/template';
import type { Run, RunInputs } from '../../store/runs';
import type { Store } from '../../store/store';

/** What nodes read of a run. A dry run has one too. */
export interface RunView {
  readonly inputs: RunInputs;
  task(name: string): Promise<SourceText>;
  output(path: string): Promise<JsonObject | undefined>;
}

export interface Located<Type extends PipelineNode['type']> {
  readonly node: Extract<PipelineNode, { type: Type }>;
  readonly scope: Scope;
}

export function viewOf(store: Store, run: Run): RunView {
  return {
    inputs: run.inputs,
    task: async (name) => (await store.definitions.find('task', name, run.taskVersions[name])) as SourceText,
    output: async (path) => (await store.nodes.find({ runId: run.id, path }))?.output,
  };
}

/** The node at an address, and what references mean there. Nothing it depends on ever changes, so a resume agrees. */
export async function locate<Type extends PipelineNode['type']>(
  view: RunView,
  { trail, name }: Omit<NodeAddress, 'runId'>,
  type: Type,
): Promise<Located<Type>> {
  const { inputs } = view;
  const times = runTimesAt(inputs.businessTime, inputs.scheduledTime, inputs.timezone);
  let nodes: readonly PipelineNode[] = inputs.pipeline.activities;
  let local: { readonly activities: JsonObject; readonly item?: Json } = { activities: {} };
  for (const [depth, step] of [...trail, { name, into: undefined }].entries()) {
    const node = nodes.find((candidate) => candidate.name === step.name) as PipelineNode;
    for (const earlier of predecessors(node, nodes).keys()) {
      const output = await view.output(pathOf({ trail: trail.slice(0, depth), name: earlier.name }));
      local = { ...local, activities: { ...local.activities, [earlier.name]: { output: output ?? {} } } };
    }
    const scope = scopeOf(inputs, times, local);
    if (step.into === undefined && node.type === type) {
      return { node: node as Located<Type>['node'], scope };
    }
    if (node.type === 'for_each') {
      local = { ...local, item: itemsOf(node, scope)[Number(step.into)] ?? null };
    }
    nodes = listsOf(node)[typeof step.into === 'string' ? step.into : 'activities'] ?? [];
  }
  throw new TypeError(`${pathOf({ trail, name })} is not a ${type} node`);
}

const MOST_PARSED_TASKS = 32;
/** By their text. Each load asks for its task, which may name thousands of tables. */
const parsedTasks = new Map<string, Task>();

export async function taskOf(view: RunView, name: string): Promise<Task> {
  const source = await view.task(name);
  const task = parsedTasks.get(source.text) ?? parseTask(source).task;
  if (parsedTasks.size > MOST_PARSED_TASKS) {
    parsedTasks.clear();
  }
  parsedTasks.set(source.text, task);
  return task;
}
