import type { Column } from '../connectors/columns';
import { typeName } from '../connectors/type-names';
import { runTimesAt } from '../definitions/business-time';
import { messageOf } from '../definitions/failure';
import type { JsonObject } from '../definitions/json';
import { listsOf, type PipelineNode } from '../definitions/pipeline';
import { type Descent, pathOf } from '../definitions/plan';
import { itemsOf } from '../definitions/run-values';
import { renderSql } from '../definitions/sql-template';
import { TIME_VARIABLE_NAMES, timeVariable } from '../definitions/time-variables';
import { type Copy, type CopyTask, listCopies } from './copy-task';
import { designCopy } from './design-copy';
import { decideBranch } from './nodes/condition';
import { copyTaskAt } from './nodes/copy';
import { locate, type RunView } from './nodes/locate';
import { sinkOf } from './protocol/load-plan';
import type { Runtime } from './runtime';
import { type Assessment, assessConversion } from './values/compatibility';

export interface PlannedColumn extends Assessment {
  readonly source: string;
  readonly sourceType: string;
  readonly target: string;
  readonly targetType: string;
}

export interface PlannedLoad {
  readonly source: string;
  readonly target: string;
  readonly mode: string;
  readonly condition: string | null;
  readonly partition: readonly string[];
  readonly key: readonly string[];
  readonly ddl: readonly string[];
  readonly preSqls: readonly string[];
  readonly postSqls: readonly string[];
  readonly replaces: string | null;
  readonly columns: readonly PlannedColumn[];
  readonly skippedColumns: readonly string[];
  readonly transfer: 'pipe' | 'checked';
  readonly splitBy: string;
  readonly splits: readonly { readonly label: string; readonly rows: number | null }[];
  readonly notes: readonly string[];
}

export interface PlannedNode {
  readonly path: string;
  readonly type: PipelineNode['type'];
  readonly sql?: string;
  readonly items?: number;
  readonly result?: boolean;
  readonly loads?: readonly PlannedLoad[];
  /** Why the node cannot be worked out before the nodes that it depends on have run. */
  readonly unknown?: string;
  /** Why the node would fail. */
  readonly error?: string;
}

export interface DryRun {
  readonly name: string;
  readonly parameters: JsonObject;
  readonly variables: JsonObject;
  readonly timeVariables: Readonly<Record<string, string | undefined>>;
  readonly nodes: readonly PlannedNode[];
}

/** Past this many items, a `for_each` is planned for its first ones only. */
export const MOST_PLANNED_ITEMS = 1000;

/** Works out what a run would do, by the code that a run uses. It only reads. */
export async function dryRun(runtime: Runtime, view: RunView, signal: AbortSignal): Promise<DryRun> {
  const { pipeline, parameters, variables, businessTime, scheduledTime, timezone } = view.inputs;
  const times = runTimesAt(businessTime, scheduledTime, timezone);
  const planned: PlannedNode[] = [];
  const walk = async (nodes: readonly PipelineNode[], trail: readonly Descent[], isLate: boolean): Promise<void> => {
    for (const node of nodes) {
      signal.throwIfAborted();
      const address = { trail, name: node.name };
      const waits = isLate || node.dependsOn.length > 0;
      const details = await planNode(runtime, view, node, address, signal).catch(
        (error: unknown): Partial<PlannedNode> => ({ [waits ? 'unknown' : 'error']: runtime.redact(messageOf(error)) }),
      );
      planned.push({ path: pathOf(address), type: node.type, ...details });
      for (const into of descentsOf(details)) {
        await walk(
          listsOf(node)[typeof into === 'string' ? into : 'activities'] ?? [],
          [...trail, { name: node.name, into }],
          waits,
        );
      }
    }
  };
  await walk(pipeline.activities, [], false);
  const timeVariables = Object.fromEntries(TIME_VARIABLE_NAMES.map((name) => [name, timeVariable(name, times)?.text]));
  return { name: pipeline.name, parameters, variables, timeVariables, nodes: planned };
}

/** A branch that cannot be decided yet is planned both ways. */
function descentsOf({ items, result }: Partial<PlannedNode>): Descent['into'][] {
  if (items !== undefined) {
    return Array.from({ length: Math.min(items, MOST_PLANNED_ITEMS) }, (_, index) => index);
  }
  return result === undefined ? ['then', 'else'] : [result ? 'then' : 'else'];
}

async function planNode(
  runtime: Runtime,
  view: RunView,
  node: PipelineNode,
  address: { trail: readonly Descent[]; name: string },
  signal: AbortSignal,
): Promise<Partial<PlannedNode>> {
  switch (node.type) {
    case 'sql':
      return { sql: renderSql(node.sql, (await locate(view, address, 'sql')).scope) };
    case 'for_each':
      return { items: itemsOf(node, (await locate(view, address, 'for_each')).scope).length };
    case 'if_else':
      return { result: await decideBranch(runtime, view, address, signal) };
    case 'dts_batch': {
      const task = await copyTaskAt(view, address);
      const loads: PlannedLoad[] = [];
      for (const copy of await listCopies(runtime, task)) {
        loads.push(await planLoad(runtime, task, copy, signal));
      }
      return { loads };
    }
  }
}

async function planLoad(runtime: Runtime, task: CopyTask, { tables }: Copy, signal: AbortSignal): Promise<PlannedLoad> {
  const { plan, mapping, source, target, notes, planReads } = await designCopy(runtime, task, tables, signal);
  const { splits, splitBy } = await planReads();
  const { ddl, replaces } = await (await sinkOf(runtime, plan)).preview({ key: 'plan', ...plan.load });
  const { writer, origin } = plan;
  const spell = ({ native, type }: Column): string => native?.name ?? typeName(type);
  return {
    source,
    target,
    mode: plan.load.mode,
    condition: (origin.kind === 'connector' && origin.reader.condition) || null,
    partition: (writer.partition ?? []).map(({ name, value }) => (value === undefined ? name : `${name}=${value}`)),
    key: plan.load.keyColumns,
    ddl,
    preSqls: writer.preSqls ?? [],
    postSqls: writer.postSqls ?? [],
    replaces: replaces ?? null,
    columns: mapping.outputs.map(({ label, column, target: into, onLoss }) => ({
      ...{ source: label, sourceType: spell(column), target: into.name, targetType: spell(into) },
      ...assessConversion(column, into, { onLoss, timezone: task.timezone }),
    })),
    skippedColumns: mapping.skipped,
    transfer: plan.pipe ? 'pipe' : 'checked',
    splitBy,
    splits: splits.map(({ label, rows }) => ({ label, rows: rows === undefined ? null : Math.round(rows) })),
    notes,
  };
}
