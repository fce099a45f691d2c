import { Failure } from '../../definitions/failure';
import type { PublishedLoad } from '../../store/loads';
import type { Run } from '../../store/runs';
import type { Runtime } from '../runtime';
import type { StoredLoad } from './load-plan';

/** Monday's failed load must not land after Tuesday's. Loads that merely run side by side take turns in any order. */
export async function refuseIfSuperseded(
  runtime: Runtime,
  load: StoredLoad,
  partitions: readonly string[],
): Promise<void> {
  const { runs, nodes, loads } = runtime.store;
  if ((load.mode !== 'overwrite' && load.purpose !== 'replay') || movesCursor(load)) {
    return;
  }
  const run = await runs.get(load.runId);
  await refuseOtherPeriods(runtime, run, load, partitions);
  const wasInterrupted = async (): Promise<boolean> =>
    run.execution > 1 || ((await nodes.find(load))?.attempts ?? 0) > 1;
  for (const later of await laterLoads(runtime, load)) {
    const conflicts =
      load.purpose === 'replay'
        ? later.mode === 'overwrite' || load.mode === 'upsert'
        : (await wasInterrupted()) || (await runs.get(later.runId)).inputs.businessTime > run.inputs.businessTime;
    if (conflicts && overlap(partitions, later.partitions)) {
      const reason = `the later run ${later.runId} has written ${load.target}`;
      await loads.markStale(load.key, reason);
      throw new Failure(
        'permanent',
        `${reason}, and this load would put older rows over its rows. Start a new run instead`,
      );
    }
  }
}

/** Each period of a backfill replaces only what is its own. */
async function refuseOtherPeriods(
  { store }: Runtime,
  run: Run,
  load: StoredLoad,
  partitions: readonly string[],
): Promise<void> {
  const others = run.backfillId
    ? await store.loads.publishedByOtherPeriods(load.identity, run.backfillId, run.business)
    : [];
  const other = others.find((each) => overlap(partitions, each.partitions));
  if (other) {
    throw new Failure(
      'permanent',
      `run ${other.runId} of the same backfill has written this part of ${load.target}, and this period would ` +
        'overwrite it. Give each period its own partition',
    );
  }
}

/** Whether an upsert's staged rows are older than rows that a later run has published. */
export async function isOvertaken(runtime: Runtime, load: StoredLoad): Promise<boolean> {
  return (
    load.mode === 'upsert' &&
    !movesCursor(load) &&
    (await laterLoads(runtime, load)).some(({ publishedAt }) => publishedAt > load.createdAt)
  );
}

/** Such loads are in order, since each voids the one before it. */
function movesCursor({ plan: { sync } }: StoredLoad): boolean {
  return sync !== undefined && sync.kind !== 'backfill';
}

async function laterLoads({ store }: Runtime, load: StoredLoad): Promise<PublishedLoad[]> {
  const { originId } = await store.runs.get(load.runId);
  return store.loads.publishedByLaterRuns(load.identity, await store.runs.get(originId));
}

function overlap(some: readonly string[], others: readonly string[]): boolean {
  const withParents = (paths: readonly string[]): Set<string> =>
    new Set(
      paths.flatMap((path) => [
        '',
        ...path.split('/').map((_part, depth, parts) => parts.slice(0, depth + 1).join('/')),
      ]),
    );
  const [aboveSome, aboveOthers] = [withParents(some), withParents(others)];
  return some.some((path) => aboveOthers.has(path)) || others.some((path) => aboveSome.has(path));
}
