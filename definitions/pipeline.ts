import { z } from 'zod';
import type { Json } from './json';
import { LIMITS } from './limits';

export const nameSchema = z
  .string()
  .min(1)
  .max(128)
  .regex(/^[^/\\[\]\0\t\r\n]*$/, 'must not hold / \\ [ or ]');

const value: z.ZodType<Json> = z.json();
const values = z.record(z.string(), value);

const retryPolicy = z.strictObject({
  maxRetries: z.int().min(0).max(LIMITS.retries).default(0).describe('3 means four attempts'),
  minRetryIntervalMillis: z.int().min(0).default(1000),
});

const common = {
  name: nameSchema,
  description: z.string().optional(),
  dependsOn: z.array(z.string()).default([]).describe('Nodes of the same list that must succeed first'),
  retryPolicy: retryPolicy.prefault({}),
  position: z.unknown().optional().describe('Kept, and has no effect'),
};

const copyNode = z.strictObject({
  ...common,
  type: z.literal('dts_batch'),
  taskName: z.string().min(1).describe('The name of a .copydata.json file, without the suffix'),
});

const sqlNode = z.strictObject({
  ...common,
  type: z.literal('sql'),
  dataSource: z.string().min(1),
  sql: z.string().min(1).describe('One or more statements, run in one transaction'),
});

const forEachKeys = z.strictObject({
  ...common,
  type: z.literal('for_each'),
  items: z.union([z.array(value), z.string()]).describe('A list, or a reference to one'),
  concurrency: z.int().min(1).max(LIMITS.concurrency).default(1),
  continueOnError: z.boolean().default(false).describe('Whether to start further items after one has failed'),
});

const ifElseKeys = z.strictObject({
  ...common,
  type: z.literal('if_else'),
  condition: z.union([z.string().min(1), z.boolean()]).describe('A formula'),
});

export type RetryPolicy = z.infer<typeof retryPolicy>;
export type CopyNode = z.infer<typeof copyNode>;
export type SqlNode = z.infer<typeof sqlNode>;
export type ForEachNode = z.infer<typeof forEachKeys> & { activities: PipelineNode[] };
export type IfElseNode = z.infer<typeof ifElseKeys> & { then: PipelineNode[]; else: PipelineNode[] };
export type PipelineNode = CopyNode | SqlNode | ForEachNode | IfElseNode;

const node: z.ZodType<PipelineNode> = z.lazy(() =>
  z.discriminatedUnion('type', [
    copyNode,
    sqlNode,
    forEachKeys.extend({ activities: z.array(node).min(1) }),
    ifElseKeys.extend({ then: z.array(node).default([]), else: z.array(node).default([]) }),
  ]),
);

/** What `{{activities.NAME.output.FIELD}}` may name. */
export const OUTPUT_FIELDS: Readonly<Record<PipelineNode['type'], readonly string[]>> = {
  dts_batch: ['rowsRead', 'rowsWritten', 'rowsDirty'],
  sql: ['rowsAffected'],
  for_each: ['count'],
  if_else: ['result'],
};

/** A `.pipeline.yaml` file. */
export const pipelineSchema = z.strictObject({
  $schema: z.string().optional(),
  name: nameSchema,
  description: z.string().optional(),
  parameters: values.default({}).describe('With their defaults'),
  variables: values.default({}).describe('Worked out when a run starts'),
  schedule: z.strictObject({ cron: z.string() }).optional().describe('Kept. It starts no run'),
  activities: z.array(node).min(1),
});

export type Pipeline = z.infer<typeof pipelineSchema>;

export type ListKey = 'activities' | 'then' | 'else';

/** The lists of nodes inside a node, by their key. */
export function listsOf(parent: PipelineNode): Partial<Record<ListKey, PipelineNode[]>> {
  if (parent.type === 'for_each') {
    return { activities: parent.activities };
  }
  return parent.type === 'if_else' ? { then: parent.then, else: parent.else } : {};
}

export function allNodes(nodes: readonly PipelineNode[]): PipelineNode[] {
  return nodes.flatMap((each) => [each, ...Object.values(listsOf(each)).flatMap(allNodes)]);
}

export function taskNamesOf(pipeline: Pipeline): string[] {
  return [
    ...new Set(allNodes(pipeline.activities).flatMap((each) => (each.type === 'dts_batch' ? each.taskName : []))),
  ];
}

/** A task that is run by itself is a pipeline of one node. */
export function pipelineOfTask(taskName: string, parameters: Pipeline['parameters']): Pipeline {
  return pipelineSchema.parse({
    name: taskName,
    parameters,
    activities: [{ name: taskName, type: 'dts_batch', taskName }],
  });
}
