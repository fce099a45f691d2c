import { OPERATIONS } from '../../../connectors/changes/batch';
import type { ChangeLog, FollowedTable, Part, Source } from '../../../connectors/contract';
import { Failure } from '../../../definitions/failure';
import type { Move } from '../../../store/cursors';
import type { StoredSplit } from '../../../store/splits';
import type { Stream } from '../../../store/streams';
import { oneEach, withConnections } from '../../connections';
import { discardParts, markingStale } from '../../protocol/clean-up';
import { type StoredLoad, sourceOf, storedLoad } from '../../protocol/load-plan';
import { stage } from '../../protocol/stage';
import type { Runtime } from '../../runtime';
import { openBatch } from './batches';
import type { CaptureState, Followed } from './capture';
import { changeLogOf, withStream } from './stream';

interface FirstCopy {
  readonly load: StoredLoad;
  readonly move: Move<CaptureState>;
  readonly log: ChangeLog;
  /** Replaces the load's parts and its cursor's move, unless a later attempt has come. */
  replace(move: Move<CaptureState>, parts?: readonly StoredSplit[]): Promise<void>;
}

/**
 * Between the last split of a first copy and its publish. Where all splits saw the same transactions, the cursor is told
 * which. Otherwise a mirror's rows are corrected by the changes up to now, so that no transaction shows in part.
 */
export async function completeFirstCopy(runtime: Runtime, key: string, signal: AbortSignal): Promise<void> {
  const { store } = runtime;
  const load = await storedLoad(runtime, key);
  const { sync, read, writer } = load.plan;
  const cursorId = sync?.kind === 'firstCopy' && load.state === 'open' ? sync.cursorId : undefined;
  const move = cursorId && (await store.cursors.plannedMove<CaptureState>(cursorId, key));
  const splits = move ? await store.splits.list(key) : [];
  if (!move || (splits.length > read.splitCount && splits.every(({ receipt }) => receipt))) {
    return;
  }
  const [cursor] = await store.cursors.list({ id: cursorId });
  const [stream] = (await store.streams.list({ id: cursor?.streamId ?? '' })) as [Stream];
  const attempt = await store.loads.nextAttempt(key);
  const replace: FirstCopy['replace'] = (next, parts = []) =>
    store.transaction(async ({ loads, splits, cursors }) => {
      if (!(await loads.isLatestAttempt(key, attempt)) || !cursor?.claim) {
        throw new Failure('transient', 'another attempt has taken the load over');
      }
      await splits.forgetFrom({ key, index: read.splitCount });
      await splits.create(key, parts, read.splitCount);
      await cursors.plan(cursorId, cursor.claim, key, next);
    });
  // An earlier attempt may have moved the position on, and its corrections are about to go.
  const { begun = move } = move.state;
  const copy = { load, move: begun, replace, log: await changeLogOf(runtime, stream) };
  const views = [...new Set(splits.slice(0, read.splitCount).map(({ receipt }) => receipt?.view))];
  if (!load.plan.load.mirror || (views.length === 1 && views[0] !== undefined)) {
    const reservation = { holder: `head ${key}`, runId: load.runId, needs: oneEach(stream.dataSource) };
    const until = await withConnections(runtime, reservation, signal, () => copy.log.head(signal));
    const seen = views.includes(undefined) ? undefined : { views: views as string[], until };
    return replace({ ...begun, state: { ...begun.state, seen } });
  }
  const place = { runId: load.runId, path: load.path, target: writer.dataSourceName ?? '', step: key };
  await withStream(runtime, stream, place, signal, () =>
    markingStale(runtime, key, () => correct(runtime, copy, attempt, signal)),
  );
}

async function correct(runtime: Runtime, copy: FirstCopy, attempt: number, signal: AbortSignal): Promise<void> {
  const { load, move, log } = copy;
  const { key, plan, runId } = load;
  const followed = plan.sync?.followed as Followed;
  const until = await log.head(signal);
  const { table, detail } = move.state;
  const [position] = await log.review([{ table, position: { text: move.position ?? '', detail } }], signal);
  if (!position || 'recopy' in position) {
    throw new Failure('startOver', `${position?.recopy} during the first copy`);
  }
  const following: FollowedTable = {
    ...followed,
    table,
    position,
    views: [],
    isMirror: true,
  };
  await log.follow([following], signal, async (feed) => {
    await using opened = await openBatch(runtime, [following], feed, position.text);
    const { batch } = opened;
    await feed.collect(batch, () => batch.reached >= until);
    const [rows] = batch.tables;
    if (!rows || rows.recopy || rows.counts[OPERATIONS.truncate]) {
      throw new Failure('startOver', `${rows?.recopy ?? 'the table was truncated'} during the first copy`);
    }
    const kinds: Part['kind'][] = rows.spool.rows > 0 ? ['corrected', 'removed'] : [];
    const parts = kinds.map((kind) => ({
      label: `${kind} rows`,
      detail: null,
      part: { kind, key: `${key}${kind[0]}${attempt}` },
    }));
    const reservation = { holder: key, runId, needs: oneEach(plan.writer.dataSourceName) };
    await withConnections(runtime, reservation, signal, async () => {
      await discardParts(runtime, load);
      await copy.replace(
        {
          ...move,
          position: batch.reached,
          state: { ...move.state, detail: rows.detail ?? position.detail, begun: move },
        },
        parts,
      );
      if (parts.length === 0) {
        return;
      }
      await runtime.withSpool(signal, async (spool) => {
        const { mirrorScans } = await import('./mirror-scans');
        const { transform } = plan;
        const changes = {
          rows,
          followed,
          signal,
          transform,
          spelling: feed.spelling,
          maskingKey: await runtime.maskingKeyFor(transform),
        };
        const source = (): Promise<Source> => describedSource(runtime, load, signal);
        const scans = await mirrorScans({ ...changes, source, snapshot: batch.snapshot?.id }, spool);
        for (const [offset, given] of [scans.rows, scans.removed].entries()) {
          await stage(runtime, { key, index: plan.read.splitCount + offset, streams: 1, given }, signal);
        }
      });
    });
  });
}

async function describedSource(runtime: Runtime, { plan }: StoredLoad, signal: AbortSignal): Promise<Source> {
  const source = (await sourceOf(runtime, plan)) as Source;
  const spool = (): ReturnType<Runtime['openSpool']> => runtime.openSpool(signal);
  await source.describe({ inferTypes: false, expressions: [], keepPartitions: async () => [], spool, signal });
  return source;
}
