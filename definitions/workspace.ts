import { z } from 'zod';
import type { DataSourceKind } from './capabilities';
import { timezoneSchema, valuesSchema } from './common-keys';
import { Failure } from './failure';
import type { JsonObject } from './json';
import { allowedHostsSchema, channelSchema } from './outbound';
import { onlyParameters } from './parameters';
import { type Problem, refuse } from './problems';
import { ruleProblems } from './processing/check-rules';
import { ruleSettings } from './processing/rules';
import { valueProblems } from './references';
import { SourceFile, type SourceText } from './source-file';
import { suggest } from './suggest';

const commonKeys = z.object({
  type: z.string(),
  id: z
    .union([z.int(), z.string().min(1)])
    .optional()
    .describe('What a task may give as dataSourceId'),
  maxConnections: z.int().min(1).optional().describe('The most connections that all runs together may hold'),
});

const serviceSchema = z.strictObject({
  url: z.string().min(1).describe('The address that the "url" of an http node is added to'),
  headers: z.record(z.string(), z.string()).default({}).describe('Sent with each request, and kept secret'),
});

const settingKeys = z.strictObject({
  $schema: z.string().optional(),
  timezone: timezoneSchema.default('UTC'),
  heartbeatTimeoutSeconds: z.number().min(1).default(10).describe('How long a silent worker keeps its work'),
  stagingRetentionHours: z.number().min(0).default(168).describe('How long a stopped load keeps its staging'),
  runRetentionDays: z.number().min(0).default(90).describe('How long the record of a run is kept. 0 is for ever'),
  parameterGroups: z.record(z.string(), valuesSchema).default({}).describe('Parameters that definitions can share'),
  channels: z.record(z.string(), channelSchema).default({}).describe('Where alerts and notify nodes send to'),
  services: z.record(z.string(), serviceSchema).default({}).describe('Addresses and credentials for http nodes'),
  allowedHosts: allowedHostsSchema,
  ...ruleSettings,
});

export type DataSourceDefinition = z.infer<typeof commonKeys> & Readonly<Record<string, unknown>>;

export interface Workspace extends z.infer<typeof settingKeys> {
  readonly dataSources: ReadonlyMap<string, DataSourceDefinition>;
  readonly kinds: readonly DataSourceKind[];
}

/** `penstock.yaml`. */
export function workspaceSchema(
  kinds: readonly DataSourceKind[],
): z.ZodType<z.infer<typeof settingKeys> & { dataSources?: Record<string, DataSourceDefinition> | null }> {
  const options = kinds.map(({ type, settings }) => settings.extend({ ...commonKeys.shape, type: z.literal(type) }));
  const dataSource = z.discriminatedUnion(
    'type',
    options as [(typeof options)[number]],
  ) as z.ZodType as z.ZodType<DataSourceDefinition>;
  return settingKeys.extend({ dataSources: z.record(z.string(), dataSource).nullish() });
}

export function parseWorkspace(text: SourceText, kinds: readonly DataSourceKind[]): Workspace {
  const source = new SourceFile(text, 'yaml');
  const content = source.read(workspaceSchema(kinds));
  const entries = Object.entries(content.dataSources ?? {});
  refuse(
    entries.flatMap(([name, { id }]) => {
      const [first] = entries.find(([, other]) => id !== undefined && String(other.id) === String(id)) ?? [name];
      return first === name ? [] : source.problem(['dataSources', name, 'id'], `"${first}" has the id ${id} too`);
    }),
  );
  refuse(storageProblems(source, entries, kinds));
  refuse(ruleProblems(source, content));
  refuse(valueProblems(source, content.parameterGroups, ['parameterGroups'], onlyParameters({})));
  return { ...content, dataSources: new Map(entries), kinds };
}

function storageProblems(
  source: SourceFile,
  entries: readonly (readonly [string, DataSourceDefinition])[],
  kinds: readonly DataSourceKind[],
): Problem[] {
  const kindOf = ({ type }: DataSourceDefinition): DataSourceKind | undefined =>
    kinds.find((kind) => kind.type === type);
  const storages = entries.filter(([, each]) => kindOf(each)?.capabilities.addressing === 'path').map(([name]) => name);
  return entries.flatMap(([owner, definition]) =>
    (kindOf(definition)?.storages?.(definition) ?? [])
      .filter(([, name]) => !storages.includes(name))
      .map(([path, name]) =>
        source.problem(
          ['dataSources', owner, ...path],
          `"${name}" is no data source of files in penstock.yaml.${suggest(name, storages)}`,
        ),
      ),
  );
}

/** As `penstock.yaml` would spell them, with every default. */
export function settingsOf({ kinds: _kinds, $schema: _schema, dataSources, ...others }: Workspace): JsonObject {
  return { ...others, dataSources: Object.fromEntries(dataSources) } as JsonObject;
}

/** Says so where `penstock.yaml` has no channel or service of this name. */
export function missingSetting(kind: 'channel' | 'service', name: string, known: object): string | undefined {
  return Object.hasOwn(known, name)
    ? undefined
    : `the ${kind} "${name}" is not in penstock.yaml.${suggest(name, Object.keys(known))}`;
}

export interface DataSourceChoice {
  readonly dataSourceName?: string | undefined;
  readonly dataSourceId?: string | number | undefined;
}

export interface NamedDataSource {
  readonly name: string;
  readonly definition: DataSourceDefinition;
  readonly kind: DataSourceKind;
}

/** By name, else by id. */
export function findDataSource(
  workspace: Workspace,
  { dataSourceName, dataSourceId }: DataSourceChoice,
): NamedDataSource {
  const entries = [...workspace.dataSources];
  const [name, definition] =
    entries.find(([candidate]) => candidate === dataSourceName) ??
    entries.find(([, { id }]) => id !== undefined && String(id) === String(dataSourceId)) ??
    [];
  const kind = workspace.kinds.find(({ type }) => type === definition?.type);
  if (name !== undefined && definition && kind) {
    return { name, definition, kind };
  }
  if (dataSourceName !== undefined) {
    const hint = suggest(dataSourceName, [...workspace.dataSources.keys()]);
    throw new Failure('permanent', `data source "${dataSourceName}" is not in penstock.yaml.${hint}`);
  }
  throw new Failure(
    'permanent',
    dataSourceId === undefined
      ? '"dataSourceName" is missing'
      : `no data source in penstock.yaml has the id ${dataSourceId}`,
  );
}
