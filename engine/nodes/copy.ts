import type { SourceTable } from '../../connectors/contract';
import { Failure } from '../../definitions/failure';
import { type NodeAddress, pathOf } from '../../definitions/plan';
import type { Listed } from '../../store/listings';
import { oneEach, withConnections } from '../connections';
import { type CopyTask, endsOf, listCopies, parallelismOf } from '../copy-task';
import { designCopy } from '../design-copy';
import { digest } from '../digest';
import { listReplays, type ReplaySubject, replayRequest } from '../dirty/replay';
import type { LoadRequest } from '../protocol/load-plan';
import type { Runtime } from '../runtime';
import { locate, type RunView, taskOf, viewOf } from './locate';

interface CopySubject {
  readonly target: string;
  readonly tables: readonly SourceTable[];
}

export interface Listing {
  readonly id: string;
  readonly count: number;
  readonly parallelism: number;
}

export async function copyTaskAt(view: RunView, address: Omit<NodeAddress, 'runId'>): Promise<CopyTask> {
  const { node, scope } = await locate(view, address, 'dts_batch');
  return { name: node.taskName, task: await taskOf(view, node.taskName), scope, timezone: view.inputs.timezone };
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
  const copy = await copyTaskAt(viewOf(runtime.store, run), address);
  const { dataSource } = await runtime.endpoint(copy.task.reader.parameter);
  const reservation = { holder: digest(run.uuid, pathOf(address)), needs: oneEach(dataSource.name) };
  const copies = await withConnections(runtime, reservation, signal, () => listCopies(runtime, copy));
  return save(
    copies.map(({ label, ...subject }) => ({ label, subject })),
    parallelismOf(copy.task),
  );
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
  const copy = await copyTaskAt(viewOf(runtime.store, run), address);
  const ends = await endsOf(runtime, copy.task);
  return (await subjects<CopySubject>()).map(({ target, tables }) => ({
    id: digest(run.uuid, path, target),
    runId: run.id,
    path,
    task: copy.name,
    purpose: 'copy',
    dataSources: [ends.from.dataSource.name, ends.to.dataSource.name],
    design: (signal) => designCopy(runtime, copy, tables, signal),
  }));
}
