import { Failure } from '../../definitions/failure';
import { oneEach, withConnections } from '../connections';
import { digest } from '../digest';
import { checkIdleLoad } from '../quality/verdict';
import type { Runtime } from '../runtime';
import { claimCursor, claimOf } from './claim';
import { abandon, discardIfOver } from './clean-up';
import {
  type LoadDesign,
  type LoadPlan,
  type LoadRequest,
  type PlannedReads,
  type StoredLoad,
  sinkOf,
  targetLoadOf,
} from './load-plan';
import { isOvertaken, refuseIfSuperseded } from './order';
import { conclude, settleIn } from './turn';

/** Step 1. Gives the load's current generation: the one from before if it still holds, else a new one. */
export async function open(runtime: Runtime, request: LoadRequest, signal: AbortSignal): Promise<StoredLoad> {
  const { loads, splits } = runtime.store;
  const latest = (): Promise<StoredLoad | undefined> => loads.latest(request.id);
  const connected = <Result>(work: () => Promise<Result>): Promise<Result> =>
    withConnections(
      runtime,
      { holder: request.id, runId: request.runId, needs: oneEach(...request.dataSources) },
      signal,
      work,
    );

  const found = await latest();
  const concluded = found && (await conclude(runtime, found, signal));
  if (concluded?.state === 'published') {
    return concluded;
  }
  await claimCursor(runtime, request, signal);
  // The load that had the cursor in between may have voided this one.
  const previous = request.cursor && concluded ? await latest() : concluded;
  const design = await connected(() => request.design(signal));
  const twin = await publishedTwin(runtime, request, design, signal);
  if (twin) {
    return twin;
  }
  const reason = previous && (await reasonToStartOver(runtime, previous, design));
  signal.throwIfAborted();
  if (previous && reason === undefined) {
    const { read, fixed } = previous.plan;
    await loads.adopt(previous.key, request.runId, { ...design.plan, read, fixed });
  } else if (!previous || (await abandon(runtime, previous, signal)).state === 'void') {
    const hadStaged = previous && (await splits.pending(previous.key)).length < previous.plan.read.splitCount;
    const notes = hadStaged ? [...design.notes, `The load started over: ${reason}.`] : design.notes;
    const { key } = generationAfter(request, previous);
    const reads = await connected(() => design.planReads({ key, startedOver: reason }));
    const warnings = reads.isIdle ? await checkIdleLoad(runtime, { ...request, ...design }) : [];
    const isOwn = await create(
      runtime,
      request,
      { ...design, notes: [...notes, ...(reads.notes ?? []), ...warnings] },
      reads,
      previous,
    );
    await ((isOwn && reads.isIdle) || discardIfOver(runtime, key));
  }
  const load = (await latest()) as StoredLoad;
  if (load.state === 'open') {
    await connected(async () => {
      const sink = await sinkOf(runtime, load.plan);
      if (!sink.partitions) {
        await refuseIfSuperseded(runtime, load, ['']);
      }
      await sink.prepare(targetLoadOf(load));
      await discardIfOver(runtime, load.key);
    });
  }
  return load;
}

/**
 * A load's id follows the words by which its task names the target. Where a resume brings other words for the same
 * target, the load under the old id is abandoned, unless it is published.
 */
async function publishedTwin(
  runtime: Runtime,
  { id, runId, path, purpose, cursor }: LoadRequest,
  { identity, plan }: LoadDesign,
  signal: AbortSignal,
): Promise<StoredLoad | undefined> {
  if (purpose !== 'copy' || cursor || (await runtime.store.runs.get(runId)).execution === 1) {
    return undefined;
  }
  const subjectOf = ({ origin, writer }: LoadPlan): string =>
    digest(origin.kind === 'connector' && origin.tables, writer.path, writer.partition);
  for (const load of await runtime.store.loads.liveAt<StoredLoad['plan']>(runId, path, identity)) {
    if (load.id !== id && subjectOf(load.plan) === subjectOf(plan)) {
      const twin = await abandon(runtime, load, signal);
      if (twin.state === 'published') {
        return twin;
      }
    }
  }
  return undefined;
}

async function reasonToStartOver(runtime: Runtime, load: StoredLoad, design: LoadDesign): Promise<string | undefined> {
  if (load.stale !== null || load.state === 'void') {
    return load.stale ?? 'its staging had been discarded';
  }
  if (load.fingerprint !== design.fingerprint) {
    return 'the task, the source or the target has changed';
  }
  return (await isOvertaken(runtime, load)) ? 'a later run has written the target since its rows were read' : undefined;
}

function generationAfter(
  { id }: Pick<LoadRequest, 'id'>,
  previous: StoredLoad | undefined,
): { generation: number; key: string } {
  const generation = (previous?.generation ?? 0) + 1;
  return { generation, key: `${id}_${generation}` };
}

/** Whether this call has made it. */
async function create(
  runtime: Runtime,
  request: LoadRequest,
  { plan, source, target, identity, fingerprint, notes }: LoadDesign,
  { splits, shared, stable, move, isIdle }: PlannedReads,
  previous: StoredLoad | undefined,
): Promise<boolean> {
  const { id, runId, path, task, purpose, cursor } = request;
  const { generation, key } = generationAfter({ id }, previous);
  const fixed = isIdle ? undefined : await (await sinkOf(runtime, plan)).fix?.({ key, ...plan.load });
  return runtime.store.transaction(async (store) => {
    const isFirst = await store.loads.create({
      key,
      id,
      generation,
      runId,
      path,
      task,
      purpose,
      source,
      target,
      identity,
      fingerprint,
      notes,
      mode: plan.load.mode,
      plan: { ...plan, read: { shared, stable, splitCount: splits.length }, fixed },
    });
    if (isFirst) {
      await store.splits.create(key, splits);
    }
    if (isFirst && previous) {
      await store.dirtyRows.forget(previous.key);
    }
    if (isFirst && cursor && !(await store.cursors.plan(cursor.id, claimOf(request), key, move))) {
      throw new Failure('transient', `another load has taken over the cursor on ${cursor.source}`);
    }
    if (isFirst && isIdle) {
      await settleIn(store, { key, plan }, { attempt: 0, rowsWritten: 0, rowsDirty: 0 });
      await store.splits.finish({ key, index: 0 }, { attempt: 0, rowsRead: 0, rowsStaged: 0, rowsDirty: 0 });
      await store.loads.setCleaned(key);
    }
    return isFirst;
  });
}
