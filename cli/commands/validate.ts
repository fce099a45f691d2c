import { basename, join } from 'node:path';
import { checkPipeline, parsePipeline, pipelineWarnings } from '../../definitions/check-pipeline';
import { checkTask, type ParsedTask, parseTask } from '../../definitions/check-task';
import { formatProblem, type Problem, problemsOf, refuse } from '../../definitions/problems';
import { SETTINGS_FILE, WorkspaceFolder } from '../../store/workspace-folder';
import type { CommonOptions } from '../main';
import { EXIT } from '../output';
import { readDefinition } from '../submission';

/** Checks files against one another. It reaches no data source, and needs no secret. */
export async function validate({ workspace: directory, output }: CommonOptions, ...paths: string[]): Promise<number> {
  const folder = new WorkspaceFolder(directory);
  const workspace = folder.settings();
  const taskFiles = folder.taskFiles();
  const task = (name: string): ParsedTask | undefined => {
    const files = taskFiles.get(name);
    return files && parseTask(folder.readTask(files));
  };
  const warnings: Problem[] = [];
  const pipelineFiles = new Map<string, string>();
  const check = (path: string): Problem[] => {
    const { kind, name, definition } = readDefinition(folder, path);
    if (kind === 'task') {
      return checkTask((paths.length === 0 && task(name)) || parseTask(definition), workspace);
    }
    const parsed = parsePipeline(definition);
    const first = pipelineFiles.get(parsed.pipeline.name) ?? definition.file;
    pipelineFiles.set(parsed.pipeline.name, first);
    warnings.push(...pipelineWarnings(parsed));
    if (first !== definition.file) {
      warnings.push(
        parsed.source.problem(['name'], `${first} has the same name, so the API cannot start either by it`),
      );
    }
    return checkPipeline(parsed, { workspace, task, taskNames: [...taskFiles.keys()] });
  };

  const all = (): string[] =>
    [...folder.files('task'), ...folder.files('pipeline')].map((file) => join(folder.directory, file));
  const files = paths.length > 0 ? paths.filter((path) => basename(path) !== SETTINGS_FILE) : all();
  refuse(files.flatMap((file) => problemsOf(() => check(file))));
  output.warn(...warnings.map(formatProblem));
  output.result({ valid: true, files: files.length + 1, problems: [], warnings }, () => [
    `${SETTINGS_FILE} and ${files.length} more ${files.length === 1 ? 'file are' : 'files are'} valid.`,
  ]);
  return EXIT.succeeded;
}
