import { Failure } from '../definitions/failure';
import { withLease } from './leases';
import type { Runtime } from './runtime';

/** The connections that some work needs to one data source. */
export interface Need {
  readonly dataSource: string;
  readonly fixed: number;
  readonly perStream: number;
}

export interface Reservation {
  /** Names the step, so that its retry takes the reservation over. */
  readonly holder: string;
  /** Absent for a command that is no run. */
  readonly runId?: string | undefined;
  readonly needs: readonly Need[];
  /** The most streams wanted. At least one is granted. */
  readonly streams?: number;
  /** For a step that comes again and again. A backfill need not leave it room, or it would never get its turn. */
  readonly isPolling?: boolean;
}

export function connectionLimit(runtime: Runtime, dataSource: string): number {
  return runtime.folder.settings().dataSources.get(dataSource)?.maxConnections ?? Number.POSITIVE_INFINITY;
}

/** For a step that talks to each of these, one connection at a time. */
export function oneEach(...dataSources: (string | undefined)[]): Need[] {
  return [...new Set(dataSources)].flatMap((dataSource) => (dataSource ? { dataSource, fixed: 1, perStream: 0 } : []));
}

/**
 * Reserves all connections of a step together, over all workers. Taken one by one, eight snapshot holders would use
 * up eight connections and nothing would move. A backfill leaves free what other runs are asking for.
 */
export async function withConnections<Result>(
  runtime: Runtime,
  { holder, runId, needs, isPolling, streams: wanted = 1 }: Reservation,
  signal: AbortSignal,
  work: (streams: number) => Promise<Result>,
): Promise<Result> {
  const limited = needs
    .map((need) => ({
      ...need,
      resource: `connections ${need.dataSource}`,
      limit: connectionLimit(runtime, need.dataSource),
    }))
    .filter(({ limit }) => Number.isFinite(limit));
  if (limited.length === 0) {
    return work(wanted);
  }
  const short = limited.find(({ fixed, perStream, limit }) => fixed + perStream > limit);
  if (short) {
    const least = short.fixed + short.perStream;
    throw new Failure(
      'permanent',
      `this load needs ${least} connections to "${short.dataSource}". Raise its maxConnections`,
    );
  }
  let streams = wanted;
  const choose = (held: ReadonlyMap<string, number>): Map<string, number> | undefined => {
    const amount = ({ fixed, perStream }: Need): number => fixed + perStream * streams;
    for (streams = wanted; streams > 0; streams--) {
      if (limited.every((need) => (held.get(need.resource) ?? 0) + amount(need) <= need.limit)) {
        return new Map(limited.map((need) => [need.resource, amount(need)]));
      }
    }
    return undefined;
  };
  const request = { holder: `connections ${holder}`, resources: limited.map(({ resource }) => resource), choose };
  const claim = new Map(limited.map(({ resource, fixed, perStream }) => [resource, fixed + perStream]));
  const precedence =
    runId === undefined || (await runtime.store.runs.get(runId)).backfillId === null
      ? { claim: isPolling ? undefined : claim }
      : { yields: true };
  return withLease(runtime, { ...request, ...precedence }, signal, () => work(streams));
}
