import { randomUUID } from 'node:crypto';
import type { NodeAddress } from '../../definitions/address';
import { millisOf } from '../../definitions/duration';
import { Failure, NotYet } from '../../definitions/failure';
import { keyOf, type NodeKey } from '../../store/nodes';
import type { Run } from '../../store/runs';
import { connectionLimit } from '../connections';
import { type CopyTask, type Ends, listCopies } from '../copy-task';
import { digest } from '../digest';
import type { LoadRequest } from '../protocol/load-plan';
import type { Runtime } from '../runtime';
import { cursorOf } from './names';
import type { SyncSubject } from './subject';

export const PAUSE_MILLIS = 1000;

/** A node that follows its source. Its loads come and go inside one activity, so they add nothing to a history. */
export class Following {
  readonly runtime: Runtime;
  readonly run: Run;
  readonly node: NodeKey;
  readonly copy: CopyTask;
  readonly ends: Ends;
  readonly signal: AbortSignal;
  readonly isContinuous: boolean;
  /** Whether its source has a `maxConnections`. */
  readonly isLimited: boolean;

  constructor(runtime: Runtime, run: Run, address: NodeAddress, copy: CopyTask, ends: Ends, signal: AbortSignal) {
    this.runtime = runtime;
    this.run = run;
    this.node = keyOf(address);
    this.copy = copy;
    this.ends = ends;
    this.signal = signal;
    this.isContinuous = copy.task.operator.parameter.continuous === true;
    this.isLimited = Number.isFinite(connectionLimit(runtime, ends.from.dataSource.name));
  }

  intervalMillis(fallback: number): number {
    const { interval } = this.copy.task.operator.parameter;
    return interval === undefined ? fallback : millisOf(interval);
  }

  /** The tables that the task names now. */
  async subjects(): Promise<SyncSubject[]> {
    const { copy, ends } = this;
    return (await listCopies(this.runtime, copy)).flatMap(({ tables, isShard = false }) =>
      tables.map((table) => ({ copy, table, isShard, cursor: cursorOf(copy, ends, table) })),
    );
  }

  /** Nothing resumes such a load. Its cursor says where the next one begins. */
  request({ cursor }: SyncSubject, dataSources: readonly string[], design: LoadRequest['design']): LoadRequest {
    const { runId, path } = this.node;
    return {
      id: digest(randomUUID()),
      runId,
      path,
      task: cursor.task,
      purpose: 'copy',
      waits: !(this.isLimited && cursor.streamId),
      cursor,
      dataSources,
      design,
    };
  }

  fold(key: string): Promise<void> {
    return this.runtime.store.transaction(({ rounds }) => rounds.fold(key));
  }

  /** Throws where it must stop, for now or for good. */
  async checkIn(): Promise<void> {
    const { runs, definitions, pauses } = this.runtime.store;
    const { name } = this.copy;
    this.signal.throwIfAborted();
    const { execution, status } = await runs.get(this.run.id);
    if (execution !== this.run.execution || status !== 'running') {
      throw new Failure('permanent', 'this execution of the run has ended');
    }
    if ((await definitions.find('task', name))?.removed) {
      throw new Failure('permanent', `the task "${name}" has been deleted`);
    }
    if (this.isContinuous && (await pauses.has(name))) {
      throw new NotYet(PAUSE_MILLIS);
    }
  }

  log(message: string): Promise<void> {
    return this.runtime.store.logs.add(this.node, 'info', this.runtime.redact(message));
  }
}
