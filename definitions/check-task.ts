import type { Capabilities, DataSourceKind } from './capabilities';
import { formulaProblems } from './check-formula';
import { readingViolations, taskRuleViolations } from './check-task-rules';
import { parseColumnSource } from './column-source';
import type { Header } from './common-keys';
import { messageOf } from './failure';
import { defaultsOf, parameterProblems } from './parameters';
import { type Problem, refuse } from './problems';
import { keepsRows, otherTablesOf, taskOfTable } from './processing/table';
import type { Table } from './processing/transforms';
import { type TextProblem, templateProblems, textsIn, type Visible } from './references';
import { type KeyPath, SourceFile, type SourceText } from './source-file';
import { suggest } from './suggest';
import { type Task, taskSchema } from './task';
import { COLUMN_VARIABLES, roleOf, SOURCE_VARIABLES } from './task-texts';
import { type DataSourceChoice, findDataSource, type Workspace } from './workspace';

export interface ParsedTask {
  readonly task: Task;
  readonly header: Header & { readonly name?: string | undefined };
  readonly source: SourceFile;
}

export function parseTask(text: SourceText): ParsedTask {
  const source = new SourceFile(text, 'json');
  const { configuration, ...header } = source.read(taskSchema);
  return { task: configuration, header, source };
}

/** Every mistake in a task that can be found without reaching a data source. */
export function checkTask({ task, header, source }: ParsedTask, workspace: Workspace, around?: Visible): Problem[] {
  const own = Object.keys(defaultsOf(header, workspace.parameterGroups));
  const visible = around && { ...around, parameters: [...around.parameters, ...own] };
  const problems = parameterProblems(source, header, workspace.parameterGroups);
  const add = (path: KeyPath, message: string): void => {
    problems.push(source.problem(['configuration', ...path], message));
  };
  const kindAt = (path: KeyPath, choice: DataSourceChoice): DataSourceKind | undefined => {
    try {
      return findDataSource(workspace, choice).kind;
    } catch (error) {
      add([...path, choice.dataSourceName === undefined ? 'dataSourceId' : 'dataSourceName'], messageOf(error));
      return undefined;
    }
  };
  const [reader, writer] = (['reader', 'writer'] as const).map((side) => {
    const kind = kindAt([side, 'parameter'], task[side].parameter);
    for (const [path, message] of kind ? sideProblems(task, side, kind, workspace.kinds) : []) {
      add([side, ...path], message);
    }
    return kind?.capabilities;
  });
  const dirtyTable = task.operator.parameter.dirtyRecordsCleansing?.table;
  const dirty = dirtyTable && kindAt(['operator', 'parameter', 'dirtyRecordsCleansing', 'table'], dirtyTable);
  if (!reader || !writer) {
    return problems;
  }
  for (const [path, message] of [
    ...taskRuleViolations(task, { reader, writer, dirty: dirty?.capabilities }, workspace),
    ...textViolations(task, reader, visible),
  ]) {
    add(path, message);
  }
  for (const [index, table] of otherTablesOf(task)) {
    for (const [path, message] of tableViolations(table, workspace, visible)) {
      add(['operator', 'parameter', 'transforms', index, 'table', ...path], message);
    }
  }
  return problems;
}

/** As `checkTask`, for a table that a transform or a reconciliation reads. */
export function tableViolations(table: Table, workspace: Workspace, visible?: Visible): [KeyPath, string][] {
  let kind: DataSourceKind;
  try {
    kind = findDataSource(workspace, table).kind;
  } catch (error) {
    return [[['dataSourceName'], messageOf(error)]];
  }
  const [task, { capabilities }] = [taskOfTable(table, kind.type), kind];
  const inTask = [
    ...readingViolations(task, { reader: capabilities, writer: capabilities }, workspace),
    ...textViolations(task, capabilities, visible),
  ];
  return [
    ...[...sideProblems(task, 'reader', kind, workspace.kinds)].map(([path, message]): [KeyPath, string] => [
      path.slice(1),
      message,
    ]),
    ...inTask.map(([path, message]): [KeyPath, string] => [path.slice(2), message]),
  ];
}

function* textViolations(task: Task, reader: Capabilities, visible: Visible | undefined): Generator<[KeyPath, string]> {
  // The mapping comes after the transforms, where the source can compute nothing more.
  const mapsByFormulas = reader.expressions === 'formula' || !keepsRows(task);
  for (const [path, text] of textsIn(task)) {
    for (const { message } of textProblems(path, text, reader, mapsByFormulas, visible)) {
      yield [path, message];
    }
  }
}

export function parseCheckedTask(text: SourceText, workspace: Workspace, visible?: Visible): Task {
  const parsed = parseTask(text);
  refuse(checkTask(parsed, workspace, visible));
  return parsed.task;
}

function* sideProblems(
  task: Task,
  side: 'reader' | 'writer',
  kind: DataSourceKind,
  kinds: readonly DataSourceKind[],
): Generator<[KeyPath, string]> {
  const { type, parameter } = task[side];
  const named = kinds.find((candidate) => candidate.type === type);
  if (!named) {
    const types = kinds.map((candidate) => candidate.type);
    yield [['type'], `there is no connector "${type}".${suggest(type, types)}`];
  } else if (named.family !== kind.family) {
    yield [['type'], `the ${side}'s type is "${type}", but its data source is of type "${kind.type}"`];
  }
  const keysOf = ({ capabilities }: DataSourceKind): readonly string[] => capabilities[`${side}Keys`];
  for (const [key, value] of Object.entries(parameter)) {
    const isEmpty = value === '' || value === null || (Array.isArray(value) && value.length === 0);
    if (!isEmpty && !keysOf(kind).includes(key) && kinds.some((other) => keysOf(other).includes(key))) {
      yield [['parameter', key], `"${key}" does not apply to a ${side} of type "${kind.type}"`];
    }
  }
}

function textProblems(
  path: KeyPath,
  text: string,
  reader: Capabilities,
  mapsByFormulas: boolean,
  visible: Visible | undefined,
): TextProblem[] {
  const role = roleOf(path, reader.expressions);
  const variables = [
    ...(role === 'locator' || path.includes('querySql') ? [] : SOURCE_VARIABLES),
    ...(path.includes('typeConversionRules') ? COLUMN_VARIABLES : []),
  ];
  if (role === 'inert' || text.trim() === '') {
    return [];
  }
  const written = role === 'column' || role === 'expression' ? parseColumnSource(text) : undefined;
  if (role === 'formula' || (mapsByFormulas && (role === 'expression' || written?.kind === 'expression'))) {
    return formulaProblems(written?.kind === 'expression' ? written.text : text, visible, { columns: true });
  }
  return templateProblems(text, visible, variables);
}
