import { basename } from 'node:path';
import { checkPipeline, type ParsedPipeline, parsePipeline, pipelineWarnings } from '../definitions/check-pipeline';
import { checkTask, parseTask } from '../definitions/check-task';
import { nameSchema, type Pipeline, taskNamesOf } from '../definitions/pipeline';
import { InputError, type Problem, refuse } from '../definitions/problems';
import type { SourceText } from '../definitions/source-file';
import { suggest } from '../definitions/suggest';
import type { Runtime } from '../engine/runtime';
import { type Definition, type DefinitionKind, SUFFIXES } from '../store/definitions';
import { RequestError } from './services';

export interface Saved {
  readonly name: string;
  readonly version: number;
  readonly warnings: readonly Problem[];
}

/** The pipelines and tasks that one request sees: the store's latest versions, kept up with the workspace's files. */
export class Catalog {
  readonly #runtime: Runtime;
  #taskFiles: Map<string, string[]> | undefined;

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  async saveTask(name: string, text: string, file: string | undefined): Promise<Saved> {
    if (!nameSchema.safeParse(name).success) {
      throw new InputError("a task's name has at most 128 characters, and none of / \\ [ ]");
    }
    refuse(checkTask(parseTask({ file: file ?? name + SUFFIXES.task, text }), this.#runtime.folder.checkedSettings()));
    await this.findTask(name).catch(unlessInputError);
    return {
      ...versionOf(await this.#runtime.store.definitions.save({ kind: 'task', name, text, file })),
      warnings: [],
    };
  }

  async savePipeline(text: string, file: string | undefined): Promise<Saved> {
    const parsed = parsePipeline({ file: file ?? 'pipeline.yaml', text });
    const { name } = parsed.pipeline;
    await this.check(parsed, await this.tasksOf(parsed.pipeline));
    await this.#syncPipeline(name).catch(unlessInputError);
    const saved = await this.#runtime.store.definitions.save({ kind: 'pipeline', name, text, file });
    return { ...versionOf(saved), warnings: pipelineWarnings(parsed) };
  }

  async check(parsed: ParsedPipeline, tasks: ReadonlyMap<string, SourceText>): Promise<void> {
    const taskNames = await this.#names('task');
    const task = (name: string): ReturnType<typeof parseTask> | undefined => {
      const text = tasks.get(name);
      return text && parseTask(text);
    };
    refuse(checkPipeline(parsed, { workspace: this.#runtime.folder.checkedSettings(), taskNames, task }));
  }

  /** Those of a pipeline's tasks that exist. */
  async tasksOf(pipeline: Pipeline): Promise<Map<string, Definition>> {
    const tasks = new Map<string, Definition>();
    for (const name of taskNamesOf(pipeline)) {
      const task = await this.findTask(name);
      if (task) {
        tasks.set(name, task);
      }
    }
    return tasks;
  }

  /** A task whose file was deleted is gone. */
  async findTask(name: string): Promise<Definition | undefined> {
    const { folder, store } = this.#runtime;
    const files = this.#files().get(name);
    if (files) {
      await store.definitions.sync({ kind: 'task', name, ...folder.readTask(files) });
    }
    const latest = await store.definitions.find('task', name);
    return latest?.synced && !files ? undefined : latest;
  }

  /** The given version, else the latest. */
  async get(kind: DefinitionKind, name: string, version: number | undefined): Promise<Definition> {
    const { definitions } = this.#runtime.store;
    const latest = async (): Promise<Definition | undefined> =>
      kind === 'task' ? this.findTask(name) : this.#syncPipeline(name);
    const found = await (version === undefined ? latest() : definitions.find(kind, name, version));
    if (!found) {
      const others = (await this.#names(kind)).filter((other) => other !== name);
      throw new RequestError(
        404,
        `there is no ${kind} "${name}"${version ? ` of version ${version}` : ''}.${suggest(name, others)}`,
      );
    }
    return found;
  }

  async #syncPipeline(name: string): Promise<Definition | undefined> {
    const { folder, store } = this.#runtime;
    const before = await store.definitions.find('pipeline', name);
    const [text, other] = folder
      .files('pipeline')
      .map((file) => folder.read(file))
      .filter((candidate) => {
        // A file that no longer parses must not let its older version run.
        const wasIt = candidate.file === before?.file || basename(candidate.file, SUFFIXES.pipeline) === name;
        try {
          return (wasIt || candidate.text.includes(name)) && parsePipeline(candidate).pipeline.name === name;
        } catch (error) {
          return wasIt ? true : unlessInputError(error);
        }
      });
    if (text && other) {
      throw new InputError([{ file: other.file, line: 1, message: `${text.file} is named "${name}" too. Rename one` }]);
    }
    if (text) {
      await store.definitions.sync({ kind: 'pipeline', name, ...text });
    }
    const latest = await store.definitions.find('pipeline', name);
    return latest?.synced && !text ? undefined : latest;
  }

  async #names(kind: DefinitionKind): Promise<string[]> {
    const stored = await this.#runtime.store.definitions.names(kind);
    return [...new Set([...(kind === 'task' ? this.#files().keys() : []), ...stored])];
  }

  #files(): Map<string, string[]> {
    this.#taskFiles ??= this.#runtime.folder.taskFiles();
    return this.#taskFiles;
  }
}

function versionOf({ name, version }: Definition): Pick<Saved, 'name' | 'version'> {
  return { name, version };
}

function unlessInputError(error: unknown): undefined {
  if (error instanceof InputError) {
    return undefined;
  }
  throw error;
}
