import { isDeepStrictEqual } from 'node:util';
import type { Spool } from '../../../connectors/bulk/spool';
import { type ChangeBatch, type ChangeRows, OPERATIONS, type Spelling } from '../../../connectors/changes/batch';
import type { FollowedTable, Load, Position } from '../../../connectors/contract';
import { Failure } from '../../../definitions/failure';
import type { Cursor } from '../../../store/cursors';
import type { StoredSplit } from '../../../store/splits';
import { withConnections } from '../../connections';
import { claimCursor, claimOf } from '../../protocol/claim';
import { stagingNeeds } from '../../protocol/hold';
import { finishLoad } from '../../protocol/load';
import type { LoadDesign, LoadRequest } from '../../protocol/load-plan';
import { open } from '../../protocol/open';
import type { GivenRows } from '../../protocol/split-staging';
import { stage } from '../../protocol/stage';
import { widens } from '../../values/compatibility';
import type { Following } from '../following';
import { hasDailyTarget } from '../names';
import { isSameTarget, type KnownTarget, onCursor, type SyncSubject, termsOf } from '../subject';
import { type Capture, type CaptureState, designCapture, pipesAsFollowed, typesOf } from './capture';
import { logScan } from './log-scan';
import { mirrorScans } from './mirror-scans';

export type PlacedCursor = Cursor<CaptureState> & { readonly position: string; readonly state: CaptureState };

export interface StagedChanges {
  readonly key: string;
  readonly request: LoadRequest;
}

/** One table of a feed. Each batch with changes of it is one load. */
export class TableFollower {
  readonly subject: SyncSubject;
  /** As it was when the feed began. */
  readonly cursor: PlacedCursor;
  /** As the store has it. */
  position: Position;
  readonly #following: Following;
  readonly #capture: Capture;
  readonly #target: KnownTarget;

  constructor(following: Following, subject: SyncSubject, cursor: PlacedCursor, capture: Capture) {
    this.#following = following;
    this.subject = subject;
    this.cursor = cursor;
    this.#capture = capture;
    // A first copy may have made the table, so that is known only afterwards.
    this.#target = { incarnation: capture.design.incarnation, ...cursor.state.target };
    this.position = { text: cursor.position, detail: cursor.state.detail };
  }

  get followed(): FollowedTable {
    const { followed, isMirror } = this.#capture;
    const views = this.state.seen?.views ?? [];
    return {
      ...followed,
      table: this.subject.table,
      position: this.position,
      views,
      isMirror,
    };
  }

  get state(): CaptureState {
    return this.#stateAt(this.position);
  }

  /** Why the target no longer has the rows that the cursor stands for, if so. */
  reasonToCopy({ design, followed, isMirror } = this.#capture): string | undefined {
    const { types, terms } = this.cursor.state;
    const [target, { copy }] = [this.#target, this.subject];
    const retyped = followed.columns.find(({ name, type }) => {
      const before = Object.hasOwn(types, name) ? types[name] : undefined;
      return before && !isDeepStrictEqual(before, type) && !(widens(before, type) && before.kind === type.kind);
    });
    if (retyped) {
      return `column "${retyped.name}" has another type`;
    }
    if (isMirror && terms !== termsOf(copy.task, design)) {
      return "the task's condition or mapping has changed";
    }
    const isGone = isMirror && (!design.targetExists || target.incarnation !== design.incarnation);
    const isOther = !isSameTarget(target, design) && (isMirror || !hasDailyTarget(copy));
    return isGone || isOther ? `${design.target} is not the target that had its rows` : undefined;
  }

  /**
   * Stages the table's changes, which may be done while those before them are published. Fails with `startOver` where the
   * feed must begin again.
   */
  async stage(rows: ChangeRows, batch: ChangeBatch, spelling: Spelling): Promise<StagedChanges> {
    const following = this.#following;
    const { runtime, signal, ends } = following;
    let capture = this.#capture;
    const request = following.request(this.subject, [ends.to.dataSource.name], async () => {
      capture = await this.#captureNow();
      return this.#design(capture, rows);
    });
    const { key, plan } = await open(runtime, { ...request, cursor: undefined }, signal);
    const reservation = { holder: key, runId: request.runId, needs: stagingNeeds(plan, false) };
    await withConnections(runtime, reservation, signal, () =>
      runtime.withSpool(signal, async (spool) => {
        const scans = await this.#scans(capture, rows, batch, spelling, spool);
        for (const [index, given] of scans.slice(0, plan.read.splitCount).entries()) {
          await stage(runtime, { key, index, streams: 1, given }, signal);
        }
      }),
    );
    return { key, request };
  }

  /** The load takes the cursor only now, and only if that is where its changes begin. */
  async publish({ key, request }: StagedChanges, rows: ChangeRows, batch: ChangeBatch): Promise<void> {
    const { runtime, signal } = this.#following;
    const { id, source, edits } = this.cursor;
    const reached = { text: batch.reached, detail: rows.detail ?? this.position.detail };
    const move = {
      position: reached.text,
      state: this.#stateAt(reached),
      currentAt: Math.floor(batch.committedAt / 1000),
    };
    await claimCursor(runtime, request, signal);
    const isPlanned = await runtime.store.transaction(async ({ cursors }) => {
      const [now] = await cursors.list({ id });
      const isThere = now?.position === this.position.text && now.edits === edits;
      await (isThere || cursors.release(id, claimOf(request)));
      return isThere && cursors.plan(id, claimOf(request), key, move);
    });
    if (!isPlanned) {
      throw new Failure('startOver', `the cursor on ${source} has been moved`);
    }
    await finishLoad(runtime, key, signal);
    this.position = reached;
    await this.#following.fold(key);
  }

  /** The table is described for every batch, so that no change is written without a column that has come since. */
  async #captureNow(): Promise<Capture> {
    const { runtime, signal } = this.#following;
    const { source } = this.subject.cursor;
    const capture = await designCapture(runtime, this.subject, signal);
    if (!isDeepStrictEqual(capture.followed, this.#capture.followed) || this.reasonToCopy(capture)) {
      throw new Failure('startOver', `${source} or its target has been altered`);
    }
    return capture;
  }

  #design({ design, followed, isMirror }: Capture, rows: ChangeRows): LoadDesign {
    const truncates = isMirror && rows.counts[OPERATIONS.truncate] !== 0;
    const mayRemove =
      rows.counts[OPERATIONS.delete] !== 0 || rows.hasUnknown || followed.rereads || design.plan.transform.having;
    const load: Partial<Load> = {
      isFleeting: true,
      ...(isMirror && { mirror: 'changes' }),
      ...(truncates && { mode: 'overwrite' }),
    };
    const { plan, ...rest } = onCursor(design, this.subject, { kind: 'changes' }, load);
    return {
      ...rest,
      plan: {
        ...plan,
        origin: { kind: 'changes' },
        pipe: isMirror && pipesAsFollowed(design, followed) ? 'text' : undefined,
      },
      async planReads({ key } = {}) {
        const removed: StoredSplit = { label: 'deleted keys', detail: null, part: { kind: 'removed', key: `${key}r` } };
        const splits = [{ label: 'changes', detail: null }, ...(isMirror && mayRemove && !truncates ? [removed] : [])];
        return { splits, shared: null, stable: false, splitBy: 'transactions' };
      },
    };
  }

  async #scans(
    { design, followed, isMirror }: Capture,
    rows: ChangeRows,
    batch: ChangeBatch,
    spelling: Spelling,
    spool: Spool,
  ): Promise<GivenRows[]> {
    const { transform } = design.plan;
    const changes = {
      ...{ rows, spelling, followed, source: design.planner, signal: this.#following.signal },
      ...{
        transform,
        maskingKey: await this.#following.runtime.maskingKeyFor(transform),
        snapshot: batch.snapshot?.id,
      },
    };
    if (!isMirror) {
      const scan = await logScan(changes, spool);
      return [{ spool, scan: async () => scan }];
    }
    const { rows: kept, removed } = await mirrorScans({ ...changes, pipes: pipesAsFollowed(design, followed) }, spool);
    return [kept, removed];
  }

  #stateAt({ text, detail }: Position): CaptureState {
    const { table, terms, seen } = this.cursor.state;
    const types = typesOf(this.#capture.followed);
    return { table, terms, target: this.#target, detail, types, seen: seen && text < seen.until ? seen : undefined };
  }
}
