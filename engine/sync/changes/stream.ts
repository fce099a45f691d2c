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

export function isStreamRead({ store }: Runtime, { id }: Stream): Promise<boolean> {
  return store.leases.isHeld(`stream ${id}`);
}

/** One node at a time reads a stream. Its retry takes over at once. */
export function withStream<Result>(
  runtime: Runtime,
  { id, dataSource }: Stream,
  { runId, path, target, step }: NodeKey & { readonly target: string; readonly step: string },
  signal: AbortSignal,
  work: (lease: Lease) => Promise<Result>,
): Promise<Result> {
  const resource = `stream ${id}`;
  const holder = `${resource} ${runId} ${path} ${step}`;
  const least = FEED_CONNECTIONS + Number(target === dataSource);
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
