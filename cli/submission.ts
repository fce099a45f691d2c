import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Saved } from '../api/definitions';
import type { DefinitionKind } from '../definitions/kinds';
import { formatProblem, InputError } from '../definitions/problems';
import type { SourceText } from '../definitions/source-file';
import { taskNameOf, WorkspaceFiles } from '../store/workspace-files';
import { type Client, definitionPath } from './client';
import type { Output } from './output';

type Texts = Readonly<Record<string, SourceText>>;

/** A file that a user has named. */
export interface Named {
  readonly kind: DefinitionKind;
  /** For a pipeline, the server reads the name from the text. */
  readonly name: string;
  readonly definition: SourceText;
}

/** With what it runs, as far as the workspace has that. */
export interface Submission extends Named {
  readonly tasks: Texts;
  readonly pipelines: Texts;
  /** The names of `pipelines`, each after those that it runs. */
  readonly order: readonly string[];
}

/** A path is taken from the current folder, else from the workspace. */
export function readNamedFile(files: WorkspaceFiles, path: string): SourceText {
  return files.read(existsSync(path) ? resolve(path) : path);
}

export function readDefinition(files: WorkspaceFiles, path: string): Named {
  const kind = /\.json$/i.test(path) ? 'task' : 'pipeline';
  if (kind === 'pipeline' && !/\.ya?ml$/i.test(path)) {
    throw new InputError([{ file: path, message: 'is neither a .pipeline.yaml nor a .copydata.json file' }]);
  }
  const definition = readNamedFile(files, path);
  return { kind, name: kind === 'task' ? taskNameOf(path) : 'pipeline', definition };
}

/** A server in the same workspace reads the other files itself. Any other is sent them. */
export async function readSubmission(workspace: string, path: string): Promise<Submission> {
  const files = new WorkspaceFiles(workspace);
  const named = readDefinition(files, path);
  if (named.kind === 'task' || !process.env.PENSTOCK_URL) {
    return { ...named, tasks: {}, pipelines: {}, order: [] };
  }
  const { parsePipeline, pipelineNamesOf, taskNamesOf } = await import('../definitions/pipeline');
  const { pipelinesByName } = await import('../store/pipeline-files');
  let local: Map<string, SourceText> | undefined;
  const taskNames: string[] = [];
  const seen = new Set<string>();
  const called = new Map<string, SourceText>();
  const visit = (text: SourceText): void => {
    const { pipeline } = parsePipeline(text);
    seen.add(pipeline.name);
    taskNames.push(...taskNamesOf(pipeline));
    for (const name of pipelineNamesOf(pipeline)) {
      local ??= pipelinesByName(files);
      const inner = local.get(name);
      if (inner && !seen.has(name)) {
        visit(inner);
        called.set(name, inner);
      }
    }
  };
  visit(named.definition);
  return {
    ...named,
    tasks: readTasks(files, taskNames),
    pipelines: Object.fromEntries(called),
    order: [...called.keys()],
  };
}

export async function submit(client: Client, submission: Submission, output: Output): Promise<Saved> {
  await sendTasks(client, submission.tasks);
  for (const name of submission.order) {
    await send(client, 'pipeline', name, submission.pipelines[name] as SourceText);
  }
  const saved = await send(client, submission.kind, submission.name, submission.definition);
  output.warn(...saved.warnings.map(formatProblem));
  return saved;
}

/** Sends these tasks to a server that does not see this workspace. */
export async function refreshTasks(client: Client, workspace: string, path: string): Promise<void> {
  if (process.env.PENSTOCK_URL) {
    const { tasks } = await client.call<{ tasks: string[] }>('GET', path);
    await sendTasks(client, readTasks(new WorkspaceFiles(workspace), tasks));
  }
}

export function send(
  client: Client,
  kind: DefinitionKind,
  name: string,
  { file, text }: { file?: string; text: string },
): Promise<Saved> {
  const query = file === undefined ? '' : `?file=${encodeURIComponent(file)}`;
  return kind === 'task'
    ? client.call('PUT', definitionPath(kind, name, query), text)
    : client.call('POST', `/pipelines${query}`, text);
}

async function sendTasks(client: Client, tasks: Texts): Promise<void> {
  for (const [name, task] of Object.entries(tasks)) {
    await send(client, 'task', name, task);
  }
}

function readTasks(files: WorkspaceFiles, names: readonly string[]): Texts {
  const wanted = [...files.taskFiles()].filter(([name]) => names.includes(name));
  return Object.fromEntries(wanted.map(([name, paths]) => [name, files.readTask(paths)]));
}
