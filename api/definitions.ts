import { pipelineWarnings } from '../definitions/check-pipeline';
import { checkTask, parseTask } from '../definitions/check-task';
import { nameSchema } from '../definitions/common-keys';
import { DEFINITION_KINDS, type DefinitionKind, SUFFIXES } from '../definitions/kinds';
import { parsePipeline } from '../definitions/pipeline';
import { InputError, type Problem, refuse, unlessInputError } from '../definitions/problems';
import { checkedClosure } from '../engine/runs/library';
import { registerSchedule } from '../engine/schedules/register';
import type { Definition } from '../store/definitions';
import { Catalog } from './catalog';
import { dropStreamsOf } from './cursors';
import { pushSchedule } from './schedules';
import { RequestError, type Services } from './services';

export interface Saved {
  readonly name: string;
  readonly version: number;
  readonly warnings: readonly Problem[];
}

export interface DefinitionView {
  readonly kind: DefinitionKind;
  readonly name: string;
  readonly version: number;
  /** A task's own `name`. */
  readonly title: string | null;
  readonly owner: string | null;
  readonly folder: string | null;
  readonly description: string | null;
  /** Null for one that was sent without a file. */
  readonly file: string | null;
}

export interface DefinitionFilter {
  readonly kind: DefinitionKind;
  /** With the folders below it. */
  readonly folder?: string | undefined;
  readonly owner?: string | undefined;
}

export async function saveTask(
  { runtime }: Services,
  name: string,
  text: string,
  file: string | undefined,
): Promise<Saved> {
  if (!nameSchema.safeParse(name).success) {
    throw new InputError("a task's name has at most 128 characters, and none of / \\ [ ]");
  }
  refuse(checkTask(parseTask({ file: file ?? name + SUFFIXES.task, text }), runtime.folder.checkedSettings()));
  await new Catalog(runtime).find('task', name).catch(unlessInputError);
  const { version } = await runtime.store.definitions.save({ kind: 'task', name, text, file });
  return { name, version, warnings: [] };
}

export async function savePipeline(services: Services, text: string, file: string | undefined): Promise<Saved> {
  const { runtime } = services;
  const catalog = new Catalog(runtime);
  const workspace = runtime.folder.checkedSettings();
  const source = { file: file ?? 'pipeline.yaml', text, version: 0 };
  const parsed = parsePipeline(source);
  const { name } = parsed.pipeline;
  await checkedClosure(catalog, workspace, { ...source, ...parsed });
  await catalog.find('pipeline', name).catch(unlessInputError);
  const { version } = await runtime.store.definitions.save({ kind: 'pipeline', name, text, file });
  if (parsed.pipeline.schedule || (await runtime.store.schedules.find(name))) {
    await registerSchedule(runtime, name);
    await pushSchedule(services, name);
  }
  return { name, version, warnings: pipelineWarnings(parsed, workspace, Date.now()) };
}

/** Its versions and its runs stay. A task's replication slots go, also where its file has gone before. */
export async function removeDefinition(services: Services, kind: DefinitionKind, name: string): Promise<void> {
  const { runtime } = services;
  const catalog = new Catalog(runtime);
  const source = await catalog.fileOf(kind, name);
  if (source) {
    throw new RequestError(409, `the ${kind} "${name}" is the file ${source.file} of the workspace. Delete that`);
  }
  const definition = await catalog.find(kind, name);
  await (definition && runtime.store.definitions.remove(kind, definition));
  const hadStreams = kind === 'task' && (await dropStreamsOf(services, name));
  await (definition || hadStreams || catalog.get(kind, name));
  if (kind === 'pipeline') {
    await registerSchedule(runtime, name);
    await pushSchedule(services, name);
  }
}

/** The latest version of each. */
export async function currentDefinitions(
  { runtime }: Services,
  kinds: readonly DefinitionKind[] = DEFINITION_KINDS,
): Promise<(Definition & { kind: DefinitionKind })[]> {
  const { definitions } = runtime.store;
  await new Catalog(runtime).syncAll();
  const found = [];
  for (const kind of kinds) {
    for (const { name, version } of await definitions.list(kind)) {
      found.push({ ...((await definitions.find(kind, name, version)) as Definition), kind });
    }
  }
  return found;
}

export async function listDefinitions(
  services: Services,
  { kind, folder, owner }: DefinitionFilter,
): Promise<DefinitionView[]> {
  const asFolder = (path: string): string => `/${path}/`.replace(/\/+/g, '/');
  return (await currentDefinitions(services, [kind]))
    .map((definition) => viewDefinition(kind, definition))
    .filter((view) => view.owner === (owner ?? view.owner))
    .filter((view) => asFolder(view.folder ?? '').startsWith(asFolder(folder ?? '')));
}

/** A version with a mistake in it shows only its name. */
export function viewDefinition(kind: DefinitionKind, definition: Definition): DefinitionView {
  const { name, version, file, hasFile } = definition;
  let header: Partial<Record<'name' | 'owner' | 'folder' | 'description', string | undefined>> | undefined;
  try {
    header =
      kind === 'task' ? parseTask(definition).header : { ...parsePipeline(definition).pipeline, name: undefined };
  } catch (error) {
    header = unlessInputError(error);
  }
  const { name: title = null, owner = null, folder = null, description = null } = header ?? {};
  return { kind, name, version, title, owner, folder, description, file: hasFile ? file : null };
}
