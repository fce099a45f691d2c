import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { InputError } from '../definitions/problems';
import type { SourceText } from '../definitions/source-file';
import type { DefinitionKind } from '../store/definitions';
import { taskNameOf, WorkspaceFiles } from '../store/workspace-files';

/** A file that a user has named, with those of its tasks that are in the workspace. */
export interface Submission {
  readonly kind: DefinitionKind;
  /** For a pipeline, the server reads the name from the text. */
  readonly name: string;
  readonly definition: SourceText;
  readonly tasks: Readonly<Record<string, SourceText>>;
}

/** A path is taken from the current folder, else from the workspace. */
export function readDefinition(files: WorkspaceFiles, path: string): Omit<Submission, 'tasks'> {
  const kind = /\.json$/i.test(path) ? 'task' : 'pipeline';
  if (kind === 'pipeline' && !/\.ya?ml$/i.test(path)) {
    throw new InputError([{ file: path, message: 'is neither a .pipeline.yaml nor a .copydata.json file' }]);
  }
  const definition = files.read(existsSync(path) ? resolve(path) : path);
  return { kind, name: kind === 'task' ? taskNameOf(path) : 'pipeline', definition };
}

/** A server in the same workspace reads the tasks itself. Any other is sent them. */
export async function readSubmission(workspace: string, path: string): Promise<Submission> {
  const files = new WorkspaceFiles(workspace);
  const named = readDefinition(files, path);
  if (named.kind === 'task' || !process.env.PENSTOCK_URL) {
    return { ...named, tasks: {} };
  }
  const [{ parsePipeline }, { taskNamesOf }] = await Promise.all([
    import('../definitions/check-pipeline'),
    import('../definitions/pipeline'),
  ]);
  return { ...named, tasks: readTasks(files, taskNamesOf(parsePipeline(named.definition).pipeline)) };
}

export function readTasks(files: WorkspaceFiles, names: readonly string[]): Record<string, SourceText> {
  const wanted = [...files.taskFiles()].filter(([name]) => names.includes(name));
  return Object.fromEntries(wanted.map(([name, paths]) => [name, files.readTask(paths)]));
}
