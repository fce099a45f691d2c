import { z } from 'zod';
import { manualRunMoments } from '../definitions/business-time';
import { checkTask, parseTask, tableViolations } from '../definitions/check-task';
import { Failure } from '../definitions/failure';
import type { JsonObject } from '../definitions/json';
import { LIMITS } from '../definitions/limits';
import { defaultsOf, onlyParameters } from '../definitions/parameters';
import { InputError, refuse } from '../definitions/problems';
import { reconciliationViolations } from '../definitions/processing/check-reconciliation';
import { reconciliationSchema } from '../definitions/processing/reconciliation';
import { parseTableName } from '../definitions/processing/table';
import { type Table, tableSchema } from '../definitions/processing/transforms';
import { renderValues, scopeOf } from '../definitions/run-values';
import type { KeyPath, SourceText } from '../definitions/source-file';
import { timesOf } from '../engine/nodes/locate';
import type { Occasion } from '../engine/quality/inspect';
import type { Report } from '../engine/quality/reconcile';
import type { ScanReport } from '../engine/quality/scan';
import type { Runtime } from '../engine/runtime';
import { textSchema } from './dry-run';
import { runOptionsSchema } from './runs';

const namedTable = z.union([z.string().min(1), tableSchema]).describe('A table, or its name as in shop:public.orders');

export const reconcileSchema = reconciliationSchema.extend({
  ...runOptionsSchema.shape,
  source: namedTable,
  target: namedTable,
});

export const scanSchema = runOptionsSchema.extend({
  source: namedTable.optional(),
  task: textSchema.optional().describe('In place of a source: a task, whose tables are scanned'),
  rows: z.int().min(1).max(LIMITS.scanRows).default(1000),
  matchRate: z.number().gt(0).max(1).default(0.8),
  rules: z.array(z.string()).min(1).optional(),
});

type Options = z.infer<typeof runOptionsSchema>;

/** Compares two tables in this process, while the caller waits. */
export async function reconcileTables(
  runtime: Runtime,
  request: z.infer<typeof reconcileSchema>,
  signal: AbortSignal,
): Promise<Report> {
  const workspace = runtime.folder.checkedSettings();
  const given = { ...request, source: tableOf(runtime, request.source), target: tableOf(runtime, request.target) };
  refuseViolations(reconciliationViolations(given, workspace, onlyParameters(request.parameters ?? {})));
  const { reconcile } = await import('../engine/quality/reconcile');
  return reconcile(runtime, given, occasionOf(runtime, request, signal)).catch(asInputError(runtime));
}

export async function scanTables(
  runtime: Runtime,
  request: z.infer<typeof scanSchema>,
  signal: AbortSignal,
): Promise<ScanReport[]> {
  const { source, task } = request;
  if ((source === undefined) === (task === undefined)) {
    throw new InputError('give either "source" or "task"');
  }
  const { scanTable } = await import('../engine/quality/scan');
  const scan = async (): Promise<ScanReport[]> => {
    const { tables, occasion } = task
      ? await tablesOfTask(runtime, task, request, signal)
      : oneTable(runtime, source ?? '', request, signal);
    return Array.fromAsync(tables, (table) => scanTable(runtime, table, request, occasion));
  };
  return scan().catch(asInputError(runtime));
}

type Scanned = { readonly tables: readonly Table[]; readonly occasion: Occasion };

function oneTable(runtime: Runtime, source: string | Table, options: Options, signal: AbortSignal): Scanned {
  const table = tableOf(runtime, source);
  refuseViolations(tableViolations(table, runtime.folder.checkedSettings(), onlyParameters(options.parameters ?? {})));
  return { tables: [table], occasion: occasionOf(runtime, options, signal) };
}

/** As the source has them, before the task masks anything. */
async function tablesOfTask(
  runtime: Runtime,
  text: SourceText,
  options: Options,
  signal: AbortSignal,
): Promise<Scanned> {
  const workspace = runtime.folder.checkedSettings();
  const parsed = parseTask(text);
  refuse(checkTask(parsed, workspace, onlyParameters(options.parameters ?? {})));
  const occasion = occasionOf(runtime, options, signal, defaultsOf(parsed.header, workspace.parameterGroups));
  const { tablesReadBy } = await import('../engine/reading/listing');
  return { tables: await tablesReadBy(runtime, parsed.task, occasion.scope), occasion };
}

function tableOf(runtime: Runtime, table: string | Table): Table {
  return typeof table === 'string' ? parseTableName(table, runtime.folder.checkedSettings()) : table;
}

function occasionOf(
  runtime: Runtime,
  { date, parameters }: Options,
  signal: AbortSignal,
  defaults: JsonObject = {},
): Occasion {
  const { timezone } = runtime.folder.settings();
  const times = timesOf({ ...manualRunMoments(date ?? undefined, timezone, new Date()), timezone }, Date.now());
  const values = { parameters: { ...renderValues(defaults, times), ...parameters }, variables: {} };
  return { signal, timezone, scope: scopeOf(values, times) };
}

function refuseViolations(violations: readonly [KeyPath, string][]): void {
  refuse(
    violations.map(([path, message]) => ({ message: path.length > 0 ? `${path.join('.')}: ${message}` : message })),
  );
}

/** What waiting cannot mend, such as a column that is not there, is the caller's to mend. */
function asInputError(runtime: Runtime): (error: unknown) => never {
  return (error) => {
    throw error instanceof Failure && error.kind === 'permanent'
      ? new InputError(runtime.redact(error.message))
      : error;
  };
}
