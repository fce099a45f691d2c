import { partOf } from '../../connectors/changes/parts';
import { Failure, messageOf } from '../../definitions/failure';
import { oneEach, withConnections } from '../connections';
import type { Runtime } from '../runtime';
import {
  keyOfTable,
  otherReadingsOf,
  type StoredLoad,
  sinkOf,
  sourceNameOf,
  sourceOf,
  storedLoad,
  targetLoadOf,
} from './load-plan';
import { conclude } from './turn';

/** Remembers a `startOver` failure, so that the next open plans a new generation whichever worker runs it. */
export async function markingStale<Result>(
  runtime: Runtime,
  key: string,
  work: () => Promise<Result>,
): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof Failure && error.kind === 'startOver') {
      await runtime.store.loads.markStale(key, runtime.redact(error.message));
    }
    throw error;
  }
}

/** Makes sure that a generation is never published, unless it is already. Gives it as it then is. */
export async function abandon(runtime: Runtime, load: StoredLoad, signal: AbortSignal): Promise<StoredLoad> {
  let current = load;
  while (current.state === 'open' || current.state === 'publishing') {
    await conclude(runtime, current, signal);
    await runtime.store.loads.void(load.key);
    current = await storedLoad(runtime, load.key);
  }
  await cleanUp(runtime, current, signal);
  return current;
}

/** Discards the staging of a load that is over. What cannot be reached now is left to the sweeper. */
export async function cleanUp(runtime: Runtime, load: StoredLoad, signal: AbortSignal): Promise<void> {
  if (load.cleaned) {
    return;
  }
  const needs = oneEach(sourceNameOf(load.plan), load.plan.writer.dataSourceName);
  await tolerating(runtime, load, () =>
    withConnections(runtime, { holder: `clean ${load.key}`, runId: load.runId, needs }, signal, async () => {
      await discard(runtime, load);
      await runtime.store.loads.setCleaned(load.key);
      const splits = await runtime.store.splits.list(load.key);
      if (splits.length > 1 || load.state === 'void' || splits.some(({ attempts }) => attempts > 1)) {
        await (await sourceOf(runtime, load.plan)).release?.(load.key);
      }
    }),
  );
}

/** A task's own statements may change its source, and would wait for the locks of a frozen holder or reader. */
export async function freeSource(runtime: Runtime, load: StoredLoad, signal: AbortSignal): Promise<void> {
  const { preSqls, postSqls } = load.plan.writer;
  if (preSqls?.length || postSqls?.length) {
    const reservation = { holder: `clean ${load.key}`, runId: load.runId, needs: oneEach(sourceNameOf(load.plan)) };
    await tolerating(runtime, load, () =>
      withConnections(runtime, reservation, signal, async () =>
        (await sourceOf(runtime, load.plan)).release?.(load.key),
      ),
    );
  }
}

/** An attempt that was frozen may wake after its load is over. It takes away what it has just written. */
export async function discardIfOver(runtime: Runtime, key: string): Promise<void> {
  if (await runtime.store.loads.isOver(key)) {
    const load = await storedLoad(runtime, key);
    await tolerating(runtime, load, () => discard(runtime, load));
  }
}

async function discard(runtime: Runtime, load: StoredLoad): Promise<void> {
  const { outcome, intent } = load;
  await discardParts(runtime, load);
  await (await sinkOf(runtime, load.plan)).discard(targetLoadOf(load), outcome && { outcome, intent });
  await (await sourceOf(runtime, load.plan)).discard?.(load.key);
  for (const [index, { reader, tables }] of otherReadingsOf(load.plan).entries()) {
    const { connector, dataSource } = await runtime.endpoint(reader);
    await connector.source(dataSource, reader, tables).discard?.(keyOfTable(load.key, index + 1));
  }
  await ((load.plan.reshaping || load.plan.checks) && runtime.store.parcels.forget(load.key));
}

export async function discardParts(runtime: Runtime, load: StoredLoad): Promise<void> {
  const splits = load.plan.load.mirror ? await runtime.store.splits.list(load.key) : [];
  for (const part of splits.flatMap(({ split }) => split.part ?? [])) {
    await (await sinkOf(runtime, load.plan)).discard(partOf(targetLoadOf(load), part));
    await (load.plan.checks && runtime.store.parcels.forget(part.key));
  }
}

export async function tolerating(runtime: Runtime, load: StoredLoad, work: () => Promise<unknown>): Promise<void> {
  try {
    await work();
  } catch (error) {
    runtime.log.warn(
      { run: load.runId, target: load.target },
      `could not clean up: ${runtime.redact(messageOf(error))}`,
    );
  }
}
