import type { SourceTable } from '../../connectors/contract';
import { type NodeAddress, type NodePlace, pathOf } from '../../definitions/address';
import { runTimesAt } from '../../definitions/business-time';
import { Failure } from '../../definitions/failure';
import { defaultsOf } from '../../definitions/parameters';
import { otherTablesOf } from '../../definitions/processing/table';
import { renderValues } from '../../definitions/run-values';
import { syncModeOf } from '../../definitions/sync';
import { mappingOf } from '../../definitions/task-mapping';
import type { CursorName } from '../../store/cursors';
import type { Listed } from '../../store/listings';
import { keyOf } from '../../store/nodes';
import type { Run } from '../../store/runs';
import { withConnections } from '../connections';
import { type Copy, type CopyTask, endsOf, listCopies, parallelismOf } from '../copy-task';
import { designCopy } from '../design-copy';
import { listReplays, type ReplaySubject, replayRequest } from '../dirty/replay';
import type { LoadRequest } from '../protocol/load-plan';
import { nodeIdentity } from '../runs/ids';
import type { Runtime } from '../runtime';
import { designBackfill } from '../sync/backfill';
import { refuseIfFollowed } from '../sync/changes/stream';
import { designSync } from '../sync/design';
import { cursorOf, streamIdOf } from '../sync/names';
import { reservationOf } from './context';
import { locate, type RunView, taskOf, viewOf } from './locate';

interface CopySubject extends Omit<Copy, 'label'> {
  readonly cursor?: CursorName;
  /** Of a node that has many loads on its cursor: that cursor's revision. */
  readonly round?: number;
}

export type Follows = 'toTheEnd' | 'continuously';

export interface Listing {
  readonly id: string;
  readonly count: number;
  readonly parallelism: number;
  /** Set where the node goes on to follow its source. */
  readonly follows?: Follows | undefined;
}

/** The pipeline's parameters beat the task's own, unless the task asks otherwise. */
export async function copyTaskAt(runtime: Runtime, view: RunView, place: NodePlace): Promise<CopyTask> {
  const { inputs } = view;
  const { node, scopeWith } = await locate(view, place, 'dts_batch');
  const { task, header } = await taskOf(view, node.taskName);
  // A resume may bring a task that names a group which was not there when the run started.
  const groups = { ...runtime.folder.settings().parameterGroups, ...inputs.parameterGroups };
  const own = renderValues(defaultsOf(header, groups), runTimesAt(inputs));
  const ownFirst = !view.isLoneTask && mappingOf(task)['ndi.param-set.transfer-first'];
  const scope = scopeWith(ownFirst ? { ...inputs.parameters, ...own } : { ...own, ...inputs.parameters });
  return { name: node.taskName, task, scope, timezone: inputs.timezone };
}

/** Finds the loads of a `dts_batch` node: one for each target. */
export async function listLoads(runtime: Runtime, address: NodeAddress, signal: AbortSignal): Promise<Listing> {
  const run = await runtime.store.runs.get(address.runId);
  const save = async (loads: Listed<CopySubject | ReplaySubject>[], parallelism: number): Promise<Listing> => ({
    id: await runtime.store.listings.save(run.id, loads),
    count: loads.length,
    parallelism,
  });
  if (run.kind === 'replay') {
    return save(await listReplays(runtime, run), 1);
  }
  const copy = await copyTaskAt(runtime, viewOf(runtime.store, run), address);
  const refusals = (run.backfillId && (await runtime.store.backfills.find(run.backfillId))?.inputs.refusals) || {};
  if (Object.hasOwn(refusals, copy.name)) {
    throw new Failure('permanent', refusals[copy.name] ?? '');
  }
  const { dataSource } = await runtime.endpoint(copy.task.reader.parameter);
  const reservation = reservationOf({ run, key: keyOf(address) }, dataSource.name);
  const copies = await withConnections(runtime, reservation, signal, () => listCopies(runtime, copy));
  const follows = (await isBackfill(runtime, run)) ? undefined : followsOf(copy);
  if (follows && syncModeOf(copy.task) === 'cdc') {
    await refuseIfFollowed(runtime, streamIdOf(copy, await endsOf(runtime, copy.task)), run.id);
  }
  const subjects = syncModeOf(copy.task) === 'full' ? copies : await onCursors(runtime, copy, copies, follows);
  const loads = subjects.map(({ label, ...subject }) => ({ label, subject }));
  return { ...(await save(loads, parallelismOf(copy.task))), follows };
}

function followsOf({ task }: CopyTask): Follows | undefined {
  return task.operator.parameter.continuous ? 'continuously' : syncModeOf(task) === 'cdc' ? 'toTheEnd' : undefined;
}

/** A round that the schedule has missed is an ordinary run, in which a cursor catches up. */
async function isBackfill({ store }: Runtime, { backfillId }: Run): Promise<boolean> {
  return backfillId !== null && !(await store.backfills.find(backfillId))?.inputs.fillsGaps;
}

/** A table whose changes are followed needs a load only for its first copy. */
async function onCursors(
  runtime: Runtime,
  copy: CopyTask,
  copies: readonly Copy[],
  follows: Follows | undefined,
): Promise<(Copy & CopySubject)[]> {
  const ends = await endsOf(runtime, copy.task);
  const stored = new Map((await runtime.store.cursors.list({ task: copy.name })).map((cursor) => [cursor.id, cursor]));
  return copies.flatMap((each) => {
    const cursor = cursorOf(copy, ends, each.tables[0] as SourceTable);
    const { revision = 0, position = null } = stored.get(cursor.id) ?? {};
    const isCopied = follows && cursor.kind === 'changes' && position !== null;
    return isCopied ? [] : { ...each, cursor, round: follows && revision };
  });
}

export async function loadRequestAt(
  runtime: Runtime,
  address: NodeAddress,
  listing: string,
  position: number,
): Promise<LoadRequest> {
  const [request] = await loadRequestsAt(runtime, address, listing, position, position + 1);
  return { ...(request as LoadRequest), waits: true };
}

/** The listed loads from one position up to another. */
export async function loadRequestsAt(
  runtime: Runtime,
  address: NodeAddress,
  listing: string,
  from: number,
  to: number,
): Promise<LoadRequest[]> {
  const run = await runtime.store.runs.get(address.runId);
  const path = pathOf(address);
  const subjects = async <Subject>(): Promise<Subject[]> => {
    const range = await runtime.store.listings.range<Subject>(run.id, listing, from, to);
    if (range.length < to - from) {
      throw new Failure('failed', 'the execution that listed this load has ended');
    }
    return range.map(({ subject }) => subject);
  };
  if (run.kind === 'replay') {
    return Promise.all((await subjects<ReplaySubject>()).map((subject) => replayRequest(runtime, run, path, subject)));
  }
  const copy = await copyTaskAt(runtime, viewOf(runtime.store, run), address);
  const ends = await endsOf(runtime, copy.task);
  const others = await Promise.all(otherTablesOf(copy.task).map(([, table]) => runtime.endpoint(table)));
  const backfills = await isBackfill(runtime, run);
  return (await subjects<CopySubject>()).map(({ target, tables, cursor, round, isShard = false }) => ({
    id: cursor ? nodeIdentity(run, path, cursor.id, String(round)) : nodeIdentity(run, path, target),
    cursor,
    runId: run.id,
    path,
    task: copy.name,
    purpose: 'copy',
    dataSources: [ends.from, ends.to, ...others].map(({ dataSource }) => dataSource.name),
    design(signal) {
      const subject = cursor && { copy, cursor, isShard, table: tables[0] as SourceTable };
      if (!subject) {
        return designCopy(runtime, copy, tables, signal);
      }
      return backfills ? designBackfill(runtime, subject, run.inputs, signal) : designSync(runtime, subject, signal);
    },
  }));
}
