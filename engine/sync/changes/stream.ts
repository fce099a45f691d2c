import type { ChangeLog } from '../../../connectors/contract';
import { Failure } from '../../../definitions/failure';
import type { NodeKey } from '../../../store/nodes';
import type { Stream } from '../../../store/streams';
import { connectionLimit, withConnections } from '../../connections';
import { type Lease, withLease } from '../../leases';
import type { Runtime } from '../../runtime';

/** The feed, the view that a batch keeps open, and one for describing and reading. */
const FEED_CONNECTIONS = 3;

export async function changeLogOf(runtime: Runtime, stream: Pick<Stream, 'dataSource' | 'name'>): Promise<ChangeLog> {
  const { connector, dataSource } = await runtime.endpoint({ dataSourceName: stream.dataSource });
  const log = connector.changes?.(dataSource, stream.name);
  if (!log) {
    throw new Failure('permanent', `data source "${stream.dataSource}" is no longer one whose changes can be captured`);
  }
  return log;
}

type Reader = NodeKey & { readonly step: string };

export const CONTINUOUSLY = 'continuously';

export async function readerOf({ store }: Runtime, { id }: Pick<Stream, 'id'>): Promise<Reader | undefined> {
  const holder = await store.leases.holderOf(`stream ${id}`);
  return holder === undefined ? undefined : JSON.parse(holder);
}

/** It would wait for ever. */
export async function refuseIfFollowed(runtime: Runtime, streamId: string, runId: string): Promise<void> {
  const reader = await readerOf(runtime, { id: streamId });
  if (
    reader?.step === CONTINUOUSLY &&
    reader.runId !== runId &&
    (await runtime.store.runs.statusOf(reader.runId)) === 'running'
  ) {
    const way = `To move that one to the task's current version, run: penstock resume ${reader.runId}`;
    throw new Failure('permanent', `run ${reader.runId} is following these changes. ${way}`);
  }
}

/** One node at a time reads a stream. Its retry takes over at once. */
export function withStream<Result>(
  runtime: Runtime,
  { id, dataSource }: Stream,
  { runId, path, target, step }: Reader & { readonly target: string },
  signal: AbortSignal,
  work: (lease: Lease) => Promise<Result>,
): Promise<Result> {
  const resource = `stream ${id}`;
  const holder = JSON.stringify({ runId, path, step, id });
  const least = FEED_CONNECTIONS + Number(target === dataSource || step === CONTINUOUSLY);
  if (connectionLimit(runtime, dataSource) < least) {
    throw new Failure(
      'permanent',
      `change capture needs ${least} connections to "${dataSource}". Raise its maxConnections`,
    );
  }
  const choose = (held: ReadonlyMap<string, number>): Map<string, number> | undefined =>
    held.has(resource) ? undefined : new Map([[resource, 1]]);
  const needs = [{ dataSource, fixed: FEED_CONNECTIONS, perStream: 0 }];
  return withLease(runtime, { holder, resources: [resource], choose }, signal, (lease) =>
    withConnections(runtime, { holder, runId, needs }, signal, () => work(lease)),
  );
}
