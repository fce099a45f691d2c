import type { Capabilities } from '../capabilities';
import { formulaProblems } from '../check-formula';
import { checkTask, type ParsedTask } from '../check-task';
import { messageOf } from '../failure';
import { LIMITS } from '../limits';
import { defaultsOf } from '../parameters';
import { type ParsedPipeline, type Pipeline, pipelineNamesOf } from '../pipeline';
import { type Problem, problemsOf } from '../problems';
import { reconciliationViolations } from '../processing/check-reconciliation';
import { contestedProblem, type TextProblem, templateProblems, textsIn, type Visible } from '../references';
import type { KeyPath } from '../source-file';
import { sqlStatements } from '../sql-regions';
import { suggest } from '../suggest';
import { SOURCE_VARIABLES } from '../task-texts';
import { wholeReference } from '../template';
import { findDataSource, missingSetting, type Workspace } from '../workspace';
import { httpMistakes } from './http';
import type { NodeOf, PipelineNode } from './schema';

/** What a pipeline may refer to. */
export interface Surroundings {
  readonly workspace: Workspace;
  readonly taskNames: readonly string[];
  pipelineNames(): readonly string[];
  /** Each throws an `InputError` for a definition that does not parse. */
  findTask(name: string): ParsedTask | undefined;
  findPipeline(name: string): Pipeline | undefined;
}

export interface NodeCheck extends Surroundings, ParsedPipeline {
  /** The variables of the run, and those of the parallel items around this place. */
  readonly shared: readonly string[];
  /** The innermost parallel loop, and the variables that its items must leave alone. */
  readonly outside?: { readonly loop: string; readonly variables: readonly string[] };
}

/** The keys of a node that lead to a mistake, its message if there is one, and where in the text it stands. */
export type Mistake = readonly [keys: KeyPath, message: string | undefined, offset?: number];

export function checkOwnKeys(
  check: NodeCheck,
  node: PipelineNode,
  path: KeyPath,
  visible: Visible,
): readonly Problem[] {
  return problemsOf(() => {
    const task = node.type === 'dts_batch' && check.findTask(node.taskName);
    return task
      ? checkTask(task, check.workspace, visible)
      : mistakesOf(check, node, visible).flatMap(([keys, message, offset]) =>
          message === undefined ? [] : check.source.problem([...path, ...keys], message, offset),
        );
  });
}

function mistakesOf(check: NodeCheck, node: PipelineNode, visible: Visible): Mistake[] {
  const { workspace } = check;
  const texts = <Node>(of: Node, ...keys: (keyof Node)[]): Mistake[] =>
    keys.flatMap((key) =>
      [...textsIn(of[key], [key])].flatMap(([at, text]) =>
        within(at, templateProblems(text, visible, key === 'items' ? SOURCE_VARIABLES : [])),
      ),
    );
  switch (node.type) {
    case 'for_each':
      return typeof node.items === 'string' && wholeReference(node.items) === undefined
        ? [[['items'], '"items" must be a list, or one reference to a list']]
        : texts(node, 'items');
    case 'if_else':
      return within(['condition'], formulaProblems(String(node.condition), visible));
    case 'dts_batch': {
      const name = node.taskName;
      return [[['taskName'], `there is no task "${name}" (${name}.copydata.json).${suggest(name, check.taskNames)}`]];
    }
    case 'sql':
      return [dataSourceMistake(workspace, node.dataSource, 'sql'), ...texts(node, 'sql')];
    case 'lookup':
      return [dataSourceMistake(workspace, node.dataSource, 'sql', node.sql), ...texts(node, 'sql')];
    case 'set_variable':
      return [...assignmentMistakes(check, node, visible), ...texts(node, 'value')];
    case 'http':
      return [...httpMistakes(node, workspace), ...texts(node, 'url', 'headers', 'body')];
    case 'notify':
      return [
        [['channel'], missingSetting('channel', node.channel, workspace.channels)],
        ...texts(node, 'title', 'message'),
      ];
    case 'checker':
      return [...checkerMistakes(check, node), ...texts(node, 'sql', 'path', 'partition', 'date')];
    case 'execute_pipeline':
      return [...callMistakes(check, node), ...texts(node, 'parameters')];
    case 'reconcile':
      return reconciliationViolations(node, workspace, visible);
  }
}

function within(keys: KeyPath, problems: readonly TextProblem[]): Mistake[] {
  return problems.map(({ message, offset }) => [keys, message, offset]);
}

const ABILITIES = {
  sql: { has: ({ syntax }: Capabilities) => syntax !== undefined, lack: 'cannot run SQL' },
  path: { has: ({ addressing }: Capabilities) => addressing === 'path', lack: 'has no files' },
};

/** `query` is SQL that must be one statement, in the data source's syntax. */
function dataSourceMistake(
  workspace: Workspace,
  dataSourceName: string,
  need: keyof typeof ABILITIES,
  query?: string,
): Mistake {
  try {
    const { type, capabilities } = findDataSource(workspace, { dataSourceName }).kind;
    if (query !== undefined && capabilities.syntax && sqlStatements(query, capabilities.syntax).length !== 1) {
      return [['sql'], '"sql" must be one query here'];
    }
    const { has, lack } = ABILITIES[need];
    return [['dataSource'], has(capabilities) ? undefined : `data source "${dataSourceName}" (${type}) ${lack}`];
  } catch (error) {
    return [['dataSource'], messageOf(error)];
  }
}

function assignmentMistakes({ outside }: NodeCheck, node: NodeOf<'set_variable'>, visible: Visible): Mistake[] {
  const { variable, value, formula } = node;
  const escapes = outside?.variables.includes(variable)
    ? `the items of "${outside.loop}" run side by side, so they cannot set "${variable}", which is also known ` +
      'outside them. Take a new name, or set the concurrency to 1'
    : undefined;
  return [
    [[], (value === undefined) === (formula === undefined) ? 'give either "value" or "formula"' : undefined],
    [['variable'], escapes ?? contestedProblem(variable, visible)],
    ...(formula === undefined ? [] : within(['formula'], formulaProblems(formula, visible))),
  ];
}

const CHECKER_KEYS = {
  sql: ['dataSource'],
  path: ['dataSource', 'partition'],
  pipelineName: ['date'],
} as const;

function checkerMistakes(check: NodeCheck, node: NodeOf<'checker'>): Mistake[] {
  const [subject, other] = (['sql', 'path', 'pipelineName'] as const).filter((key) => node[key] !== undefined);
  if (subject === undefined || other !== undefined) {
    return [[[], 'a checker waits for exactly one of "sql", "path" and "pipelineName"']];
  }
  const allowed: readonly string[] = CHECKER_KEYS[subject];
  const stray = (['dataSource', 'partition', 'date'] as const)
    .filter((key) => node[key] !== undefined && !allowed.includes(key))
    .map((key): Mistake => [[key], `"${key}" does not go with "${subject}"`]);
  if (subject !== 'pipelineName') {
    return [
      ...stray,
      node.dataSource === undefined
        ? [[], '"dataSource" is missing']
        : dataSourceMistake(check.workspace, node.dataSource, subject, node.sql),
    ];
  }
  const name = node.pipelineName ?? '';
  if (name === check.pipeline.name) {
    const blocks = 'while this run waits, the earlier one could not get its turn. Set "overlap: allow"';
    return [
      ...stray,
      [[subject], node.date ? undefined : 'this run would wait for itself. Give an earlier "date"'],
      [[subject], check.pipeline.overlap === 'allow' ? undefined : blocks],
    ];
  }
  return [...stray, [[subject], check.pipelineNames().includes(name) ? undefined : noPipeline(check, name)]];
}

function callMistakes(check: NodeCheck, { pipelineName, parameters }: NodeOf<'execute_pipeline'>): Mistake[] {
  const called = pipelineName === check.pipeline.name ? check.pipeline : check.findPipeline(pipelineName);
  if (!called) {
    return [[['pipelineName'], noPipeline(check, pipelineName)]];
  }
  const known = Object.keys(defaultsOf(called, check.workspace.parameterGroups));
  return [
    [['pipelineName'], chainProblem(check, pipelineName)],
    ...Object.keys(parameters)
      .filter((name) => !known.includes(name))
      .map(
        (name): Mistake => [
          ['parameters', name],
          `the pipeline "${pipelineName}" has no parameter "${name}".${suggest(name, known)}`,
        ],
      ),
  ];
}

/** Follows the calls level by level, with one chain of names for each pipeline of a level. */
function chainProblem({ pipeline, findPipeline }: NodeCheck, called: string): string | undefined {
  let level = new Map([[called, [pipeline.name, called]]]);
  for (let depth = 1; level.size > 0; depth++) {
    const cycle = [...level].find(([name, chain]) => chain.indexOf(name) < chain.length - 1);
    if (cycle) {
      return `these pipelines would run one another for ever: ${cycle[1].join(' -> ')}`;
    }
    if (depth > LIMITS.pipelineDepth) {
      return `pipelines may run one another at most ${LIMITS.pipelineDepth} levels deep`;
    }
    const next = [...level].flatMap(([name, chain]) => {
      const found = findPipeline(name);
      return (found ? pipelineNamesOf(found) : []).map((inner): [string, string[]] => [inner, [...chain, inner]]);
    });
    level = new Map(next);
  }
  return undefined;
}

function noPipeline({ pipelineNames }: NodeCheck, name: string): string {
  return `there is no pipeline "${name}".${suggest(name, pipelineNames())}`;
}
