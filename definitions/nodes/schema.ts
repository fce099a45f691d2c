import { z } from 'zod';
import { nameSchema, valueSchema, valuesSchema } from '../common-keys';
import { durationSchema } from '../duration';
import { LIMITS } from '../limits';
import { reconciliationSchema } from '../processing/reconciliation';
import { scalarSchema } from '../task-mapping';

const text = z.string().min(1);

const retryPolicy = z.strictObject({
  maxRetries: z.int().min(0).max(LIMITS.retries).default(0).describe('3 means four attempts'),
  minRetryIntervalMillis: z.int().min(0).default(1000),
});

const common = {
  name: nameSchema,
  description: z.string().optional(),
  dependsOn: z.array(z.string()).default([]).describe('Nodes of the same list that must end first'),
  runOn: z
    .enum(['success', 'failure', 'always'])
    .default('success')
    .describe('Whether it runs if all of dependsOn have succeeded, if any has failed, or either way'),
  retryPolicy: retryPolicy.prefault({}),
  timeout: durationSchema.optional().describe('For each attempt'),
  position: z.unknown().optional().describe('Kept, and has no effect'),
};

const copyNode = z.strictObject({
  ...common,
  type: z.literal('dts_batch'),
  taskName: text.describe('The name of a .copydata.json file, without the suffix'),
});

const sqlNode = z.strictObject({
  ...common,
  type: z.literal('sql'),
  dataSource: text,
  sql: text.describe('One or more statements, run in one transaction'),
});

const lookupNode = z.strictObject({
  ...common,
  type: z.literal('lookup'),
  dataSource: text,
  sql: text.describe('One query, whose rows are the output'),
});

const setVariableNode = z.strictObject({
  ...common,
  type: z.literal('set_variable'),
  variable: z.string().regex(/^[\p{L}_][\p{L}\p{N}_-]*$/u, 'must be a name of letters, digits, _ and -'),
  value: valueSchema.optional().describe('With its references filled in'),
  formula: text.optional().describe('In place of a value'),
});

const httpNode = z.strictObject({
  ...common,
  type: z.literal('http'),
  service: text.optional().describe('A service of penstock.yaml, which has the address and the credentials'),
  url: text.optional().describe("With a service, what follows the service's address"),
  method: z
    .string()
    .regex(/^(?:GET|HEAD|POST|PUT|PATCH|DELETE)$/i, 'must be one of GET, HEAD, POST, PUT, PATCH, DELETE')
    .optional()
    .describe('Default: POST with a body, else GET'),
  headers: z.record(z.string(), z.string()).default({}),
  body: valueSchema.optional().describe('Text, or a mapping or list that is sent as JSON'),
  idempotent: z.boolean().optional().describe('Whether it may be sent twice. Default: for all but POST and PATCH'),
});

const notifyNode = z.strictObject({
  ...common,
  type: z.literal('notify'),
  channel: text.describe('A channel of penstock.yaml'),
  title: text.optional().describe("Default: the pipeline's name and business date"),
  message: text,
});

const checkerNode = z.strictObject({
  ...common,
  type: z.literal('checker'),
  dataSource: text.optional(),
  sql: text.optional().describe('Waits for a row whose first value is not false, 0 or NULL'),
  path: text.optional().describe('Waits for a file, or for files in a folder or that a glob matches'),
  partition: z
    .array(z.strictObject({ name: text, value: scalarSchema }))
    .min(1)
    .optional()
    .describe('Waits until this partition below the path is complete'),
  pipelineName: text.optional().describe('Waits for a run of it that has succeeded'),
  date: text.optional().describe("That run's business date, and perhaps hour. Default: this run's"),
  interval: durationSchema.default('10s').describe('Between two looks'),
  timeout: durationSchema.default('1h').describe('How long each attempt waits'),
});

const executePipelineNode = z.strictObject({
  ...common,
  type: z.literal('execute_pipeline'),
  pipelineName: text,
  parameters: valuesSchema.default({}),
});

const reconcileNode = z.strictObject({
  ...common,
  type: z.literal('reconcile'),
  ...reconciliationSchema.shape,
  onMismatch: z.enum(['fail', 'warn']).default('fail').describe('Whether a difference fails the node'),
});

const forEachKeys = z.strictObject({
  ...common,
  type: z.literal('for_each'),
  items: z.union([z.array(valueSchema), z.string()]).describe('A list, or a reference to one'),
  concurrency: z.int().min(1).max(LIMITS.concurrency).default(1),
  continueOnError: z.boolean().default(false).describe('Whether to start further items after one has failed'),
});

const ifElseKeys = z.strictObject({
  ...common,
  type: z.literal('if_else'),
  condition: z.union([text, z.boolean()]).describe('A formula'),
});

const LEAVES = [
  copyNode,
  sqlNode,
  lookupNode,
  setVariableNode,
  httpNode,
  notifyNode,
  checkerNode,
  executePipelineNode,
  reconcileNode,
] as const;

export type RetryPolicy = z.infer<typeof retryPolicy>;
export type ForEachNode = z.infer<typeof forEachKeys> & { activities: PipelineNode[] };
export type IfElseNode = z.infer<typeof ifElseKeys> & { then: PipelineNode[]; else: PipelineNode[] };
export type PipelineNode = z.infer<(typeof LEAVES)[number]> | ForEachNode | IfElseNode;
export type NodeType = PipelineNode['type'];
export type NodeOf<Type extends NodeType> = Extract<PipelineNode, { type: Type }>;

export const nodeSchema: z.ZodType<PipelineNode> = z.lazy(() =>
  z.discriminatedUnion('type', [
    ...LEAVES,
    forEachKeys.extend({ activities: z.array(nodeSchema).min(1) }),
    ifElseKeys.extend({ then: z.array(nodeSchema).default([]), else: z.array(nodeSchema).default([]) }),
  ]),
);

/** What `{{activities.NAME.output.FIELD}}` may name. */
export const OUTPUT_FIELDS: Readonly<Record<NodeType, readonly string[]>> = {
  dts_batch: ['rowsRead', 'rowsWritten', 'rowsDirty'],
  sql: ['rowsAffected'],
  lookup: ['count', 'rows', 'first'],
  set_variable: ['value'],
  http: ['status', 'body'],
  notify: [],
  checker: [],
  execute_pipeline: ['runId', 'rowsRead', 'rowsWritten', 'rowsDirty'],
  reconcile: ['matches', 'sourceRows', 'targetRows', 'differences', 'details'],
  for_each: ['count'],
  if_else: ['result'],
};
