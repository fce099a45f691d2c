import type { DirtyCategory, DirtyRow } from '../connectors/contract';
import { runTimesAt } from '../definitions/business-time';
import type { JsonObject } from '../definitions/json';
import type { StoredDirtyRow } from '../store/dirty-rows';
import type { NodeStatus } from '../store/nodes';
import { type LoadReport, type RowCounts, totalRows } from '../store/reports';
import type { Run, RunStatus } from '../store/runs';
import type { Services } from './services';

export interface NodeView {
  /** Such as `each_table[2]/wanted/copy`. */
  readonly path: string;
  readonly name: string;
  readonly type: string;
  readonly status: NodeStatus;
  readonly attempts: number;
  readonly output: JsonObject | null;
  readonly error: string | null;
  readonly startedAt: string;
  readonly finishedAt: string | null;
  readonly loads: readonly Omit<LoadReport, 'path'>[];
}

export interface RunView extends RowCounts {
  readonly id: string;
  readonly status: RunStatus;
  readonly error: string | null;
  readonly kind: Run['kind'];
  readonly name: string;
  readonly date: string;
  readonly parameters: JsonObject;
  readonly tasks: readonly string[];
  readonly resumes: number;
  readonly startedAt: string;
  readonly finishedAt: string | null;
  readonly temporalUrl: string | null;
  readonly nodes: readonly NodeView[];
}

export interface DirtyRowView {
  readonly run: string;
  readonly node: string;
  readonly time: string;
  readonly source: string;
  readonly target: string;
  readonly category: DirtyCategory;
  readonly column: string | null;
  /** A file and its line. */
  readonly origin: string | null;
  readonly message: string;
  readonly record: DirtyRow['record'];
}

const iso = (millis: number): string => new Date(millis).toISOString();

export async function viewRun({ runtime: { store }, orchestrator }: Services, run: Run): Promise<RunView> {
  const loads = await store.reports.loads(run.id);
  const loadsByNode = new Map<string, NodeView['loads'][number][]>();
  for (const { path, ...load } of loads) {
    loadsByNode
      .set(path, loadsByNode.get(path) ?? [])
      .get(path)
      ?.push(load);
  }
  const { businessTime, scheduledTime, timezone, parameters } = run.inputs;
  return {
    id: run.id,
    status: run.status,
    // A generation that was given up counts only while the run is not done: it may hold the dirty rows that stopped it.
    ...totalRows(loads.filter(({ state }) => state === 'published' || run.status !== 'succeeded')),
    error: run.error,
    kind: run.kind,
    name: run.name,
    date: runTimesAt(businessTime, scheduledTime, timezone).business.toFormat('yyyy-MM-dd'),
    parameters,
    tasks: Object.keys(run.taskVersions),
    resumes: run.execution - 1,
    startedAt: iso(run.createdAt),
    finishedAt: run.finishedAt === null ? null : iso(run.finishedAt),
    temporalUrl: orchestrator?.linkTo(run) ?? null,
    nodes: (await store.nodes.list(run.id)).map(({ path, output, startedAt, finishedAt, ...node }) => ({
      path,
      name: path.slice(path.lastIndexOf('/') + 1),
      ...node,
      output: output ?? null,
      startedAt: iso(startedAt),
      finishedAt: finishedAt === null ? null : iso(finishedAt),
      loads: loadsByNode.get(path) ?? [],
    })),
  };
}

export function viewDirtyRow({ runId, node, time, column, origin, ...row }: StoredDirtyRow): DirtyRowView {
  return { run: runId, node, time: iso(time), column: column ?? null, origin: origin ?? null, ...row };
}
