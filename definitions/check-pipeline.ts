import { formulaProblems } from './check-formula';
import { checkTask, type ParsedTask } from './check-task';
import { messageOf } from './failure';
import { LIMITS } from './limits';
import { allNodes, listsOf, OUTPUT_FIELDS, type Pipeline, type PipelineNode, pipelineSchema } from './pipeline';
import { type Problem, problemsOf } from './problems';
import { type TextProblem, templateProblems, textsIn, type Visible } from './references';
import { type KeyPath, SourceFile, type SourceText } from './source-file';
import { suggest } from './suggest';
import { SOURCE_VARIABLES } from './task-texts';
import { wholeReference } from './template';
import { findDataSource, type Workspace } from './workspace';

export interface ParsedPipeline {
  readonly pipeline: Pipeline;
  readonly source: SourceFile;
}

export function parsePipeline(text: SourceText): ParsedPipeline {
  const source = new SourceFile(text, 'yaml');
  return { pipeline: source.read(pipelineSchema), source };
}

/** What a pipeline may refer to. */
export interface Surroundings {
  readonly workspace: Workspace;
  readonly taskNames: readonly string[];
  /** Throws an `InputError` for a task that does not parse. */
  task(name: string): ParsedTask | undefined;
}

interface Check extends Surroundings {
  readonly source: SourceFile;
}

/** Every mistake in a pipeline and in the tasks that it runs which can be found without reaching a data source. */
export function checkPipeline({ pipeline, source }: ParsedPipeline, surroundings: Surroundings): Problem[] {
  if (allNodes(pipeline.activities).length > LIMITS.nodes) {
    return [source.problem(['activities'], `a pipeline may have at most ${LIMITS.nodes} nodes`)];
  }
  const nothing: Visible = { parameters: [], variables: [], item: false, outputs: new Map() };
  const parameters = { ...nothing, parameters: Object.keys(pipeline.parameters) };
  const everything = { ...parameters, variables: Object.keys(pipeline.variables) };
  return [
    ...valueProblems(source, pipeline.parameters, ['parameters'], nothing),
    ...valueProblems(source, pipeline.variables, ['variables'], parameters),
    ...checkList({ ...surroundings, source }, pipeline.activities, ['activities'], everything),
  ];
}

/** What is allowed, but not what its author may think. */
export function pipelineWarnings({ pipeline, source }: ParsedPipeline): Problem[] {
  return pipeline.schedule ? [source.problem(['schedule'], '"schedule" is kept, but it starts no run')] : [];
}

function valueProblems(source: SourceFile, value: unknown, path: KeyPath, visible: Visible): Problem[] {
  return [...textsIn(value, path)].flatMap(([at, text]) =>
    locate(source, at, templateProblems(text, visible, SOURCE_VARIABLES)),
  );
}

function locate(source: SourceFile, path: KeyPath, problems: readonly TextProblem[]): Problem[] {
  return problems.map(({ message, offset }) => source.problem(path, message, offset));
}

function checkList(check: Check, nodes: readonly PipelineNode[], path: KeyPath, visible: Visible): Problem[] {
  const names = nodes.map(({ name }) => name);
  return nodes.flatMap((node, index) => {
    const problems: Problem[] = [];
    const add = (keys: KeyPath, message: string): number =>
      problems.push(check.source.problem([...path, index, ...keys], message));
    if (names.indexOf(node.name) < index) {
      add(['name'], `two nodes of this list are named "${node.name}"`);
    }
    node.dependsOn.forEach((name, entry) => {
      if (!names.includes(name)) {
        add(
          ['dependsOn', entry],
          `"${node.name}" depends on "${name}", which is not in its list.${suggest(name, names)}`,
        );
      }
    });
    const earlier = predecessors(node, nodes);
    const cycle = earlier.get(node);
    if (cycle?.every((name) => names.indexOf(name) >= index)) {
      add(['dependsOn'], `dependsOn forms a cycle: ${cycle.join(' -> ')}`);
    }
    const outputs = [...earlier.keys()].map(({ name, type }) => [name, OUTPUT_FIELDS[type]] as const);
    const here = { ...visible, outputs: new Map([...visible.outputs, ...outputs]) };
    return [...problems, ...checkNode(check, node, [...path, index], here)];
  });
}

/** The nodes that `node` waits for, each with the chain of names that leads to it. */
export function predecessors(node: PipelineNode, nodes: readonly PipelineNode[]): Map<PipelineNode, string[]> {
  const byName = new Map(nodes.map((each) => [each.name, each]));
  const found = new Map<PipelineNode, string[]>();
  const queue: [PipelineNode, string[]][] = [[node, [node.name]]];
  for (const [current, chain] of queue) {
    for (const name of current.dependsOn) {
      const next = byName.get(name);
      if (next && !found.has(next)) {
        found.set(next, [...chain, name]);
        queue.push([next, [...chain, name]]);
      }
    }
  }
  return found;
}

function checkNode(check: Check, node: PipelineNode, path: KeyPath, visible: Visible): Problem[] {
  const inside = { ...visible, item: visible.item || node.type === 'for_each' };
  return [
    ...checkOwnKeys(check, node, path, visible),
    ...Object.entries(listsOf(node)).flatMap(([key, nodes]) => checkList(check, nodes, [...path, key], inside)),
  ];
}

function checkOwnKeys(check: Check, node: PipelineNode, path: KeyPath, visible: Visible): readonly Problem[] {
  const { source } = check;
  switch (node.type) {
    case 'for_each':
      return typeof node.items === 'string' && wholeReference(node.items) === undefined
        ? [source.problem([...path, 'items'], '"items" must be a list, or one reference to a list')]
        : valueProblems(source, node.items, [...path, 'items'], visible);
    case 'if_else':
      return locate(source, [...path, 'condition'], formulaProblems(String(node.condition), visible));
    case 'sql':
      return [
        ...statementProblems(check.workspace, node.dataSource).map((message) =>
          source.problem([...path, 'dataSource'], message),
        ),
        ...locate(source, [...path, 'sql'], templateProblems(node.sql, visible)),
      ];
    case 'dts_batch':
      return checkTaskOfNode(check, node.taskName, [...path, 'taskName'], visible);
  }
}

function statementProblems(workspace: Workspace, dataSourceName: string): string[] {
  try {
    const { kind } = findDataSource(workspace, { dataSourceName });
    return kind.capabilities.statements ? [] : [`data source "${dataSourceName}" (${kind.type}) cannot run SQL`];
  } catch (error) {
    return [messageOf(error)];
  }
}

function checkTaskOfNode(check: Check, name: string, path: KeyPath, visible: Visible): readonly Problem[] {
  return problemsOf(() => {
    const task = check.task(name);
    return task
      ? checkTask(task, check.workspace, visible)
      : [
          check.source.problem(
            path,
            `there is no task "${name}" (${name}.copydata.json).${suggest(name, check.taskNames)}`,
          ),
        ];
  });
}
