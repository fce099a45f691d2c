import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { CursorView } from '../../api/cursors';
import type { DefinitionView, Saved } from '../../api/definitions';
import type { DiffView, VersionView } from '../../api/versions';
import { DEFINITION_KINDS, type DefinitionKind } from '../../definitions/kinds';
import { formatProblem, InputError } from '../../definitions/problems';
import { WorkspaceFiles } from '../../store/workspace-files';
import { type Client, definitionPath, queryOf } from '../client';
import { withApi } from '../connect';
import { EXIT, formatTable, formatTime } from '../output';
import type { CommonOptions } from '../program';

export interface NameOptions extends CommonOptions {
  readonly kind?: DefinitionKind;
}

type WithText = DefinitionView & { readonly text: string };

export async function list({
  workspace,
  output,
  folder,
  owner,
}: CommonOptions & { folder?: string; owner?: string }): Promise<number> {
  const found = await withApi(workspace, { parts: 'store' }, ({ client }) =>
    listAll(client, queryOf({ folder, owner })),
  );
  const rows = found.map((each) => [
    ...[each.folder ?? '', each.kind, each.name, String(each.version), each.owner ?? ''],
    [each.title, each.description?.split('\n')[0]].filter(Boolean).join(': '),
  ]);
  output.result(found, () =>
    formatTable([['FOLDER', 'KIND', 'NAME', 'VERSION', 'OWNER', 'DESCRIPTION'], ...rows.sort()]),
  );
  return EXIT.succeeded;
}

export function history(options: NameOptions, name: string): Promise<number> {
  return onDefinition(options, name, async (client, path) => {
    const versions = await client.call<VersionView[]>('GET', `${path}/versions?limit=1000`);
    const rows = versions.map(({ version, savedAt, file }) => [
      String(version),
      formatTime(savedAt),
      file ?? 'the API',
    ]);
    options.output.result(versions, () => formatTable([['VERSION', 'SAVED (UTC)', 'FROM'], ...rows]));
  });
}

export function diff(options: NameOptions, name: string, from?: string, to?: string): Promise<number> {
  return onDefinition(options, name, async (client, path) => {
    const found = await client.call<DiffView>('GET', `${path}/diff${queryOf({ from, to })}`);
    options.output.result(found, () => [
      found.diff.replaceAll('\r', '').trimEnd() || `The versions ${found.from} and ${found.to} are the same.`,
    ]);
  });
}

/** The file changes too, or running it would undo this. One that holds what the history lacks is left alone. */
export function rollback(options: NameOptions, name: string, version: string): Promise<number> {
  const { workspace, output } = options;
  return onDefinition(options, name, async (client, path) => {
    const saved = await client.call<Saved>('POST', `${path}/rollback`, {
      version: /^\d+$/.test(version) ? Number(version) : version,
    });
    const now = await client.call<WithText>('GET', `${path}?version=${saved.version}`);
    const before = await client.call<WithText>('GET', `${path}?version=${Math.max(1, saved.version - 1)}`);
    const files = new WorkspaceFiles(workspace);
    const file = files.files(now.kind).find((each) => each === now.file);
    const isRewritten = file !== undefined && files.read(file).text === before.text;
    if (isRewritten) {
      writeFileSync(join(files.directory, file), now.text);
    }
    output.warn(...saved.warnings.map(formatProblem));
    output.result({ ...saved, file: isRewritten ? file : null }, () => [
      `Version ${saved.version} of ${saved.name} is the text of version ${version}.`,
      ...(isRewritten ? [`Wrote ${file}`] : []),
      ...(file && files.read(file).text !== now.text
        ? [`${file} is left as it is, and is used again when it next changes or is run.`]
        : []),
    ]);
  });
}

export function remove(options: NameOptions, name: string): Promise<number> {
  return onDefinition(options, name, async (client, path) => {
    options.output.result(await client.call('DELETE', path), () => [`Deleted ${name}. Its versions and runs stay.`]);
  });
}

async function listAll(client: Client, query = ''): Promise<DefinitionView[]> {
  const found: DefinitionView[] = [];
  for (const kind of DEFINITION_KINDS) {
    found.push(...(await client.call<DefinitionView[]>('GET', `/${kind}s${query}`)));
  }
  return found;
}

/** A definition goes by its name, or by its file. */
export function onDefinition(
  { workspace, kind }: NameOptions,
  name: string,
  work: (client: Client, path: string) => Promise<void>,
): Promise<number> {
  return withApi(workspace, { parts: 'store' }, async ({ client }) => {
    const [found, other] = (await listAll(client)).filter(
      (each) => each.kind === (kind ?? each.kind) && (each.name === name || each.file === join(name)),
    );
    if (other) {
      throw new InputError(`a pipeline and a task are named "${name}". Choose with --kind`);
    }
    // A task whose file is gone may still have cursors.
    const isFormerTask = async (): Promise<boolean> =>
      (await client.call<CursorView[]>('GET', definitionPath('task', name, '/cursors')).catch(() => [])).length > 0;
    const foundKind = found?.kind ?? kind ?? ((await isFormerTask()) ? 'task' : 'pipeline');
    await work(client, definitionPath(foundKind, found?.name ?? name));
    return EXIT.succeeded;
  });
}
