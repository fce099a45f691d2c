import { randomUUID } from 'node:crypto';
import type { DataSourceChoice } from '../../definitions/workspace';
import { connectionLimit, oneEach, withConnections } from '../connections';
import { type CopyTask, USUAL_PARALLELISM } from '../copy-task';
import type { Runtime } from '../runtime';
import type { Inspection } from './sides';

export interface Occasion extends Pick<CopyTask, 'scope' | 'timezone'> {
  readonly signal: AbortSignal;
  /** Of a node, whose retry takes its connections over. */
  readonly holder?: string;
  readonly runId?: string;
}

/** Reads from some data sources, in this process. Where one has `maxConnections`, it takes one connection to each. */
export async function inspect<Result>(
  runtime: Runtime,
  dataSources: readonly DataSourceChoice[],
  { signal, runId, holder = randomUUID() }: Occasion,
  work: (inspection: Inspection) => Promise<Result>,
): Promise<Result> {
  const names = await Promise.all(dataSources.map(async (choice) => (await runtime.endpoint(choice)).dataSource.name));
  const streams = names.some((name) => Number.isFinite(connectionLimit(runtime, name))) ? 1 : USUAL_PARALLELISM;
  return withConnections(runtime, { holder, runId, needs: oneEach(...names) }, signal, () =>
    work({ runtime, streams, signal, notes: new Set(), unparsed: new Map() }),
  );
}
