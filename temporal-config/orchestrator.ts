import {
  Client,
  Connection,
  WorkflowExecutionAlreadyStartedError,
  type WorkflowHandle,
  WorkflowNotFoundError,
} from '@temporalio/client';
import { msToTs } from '@temporalio/common/lib/time';
import { messageOf } from '../definitions/failure';
import { compilePlan } from '../definitions/plan';
import type { Run } from '../store/runs';
import { type Execution, summaryOf, workflowTaskTimeout } from '../workflows/context';
import type { runWorkflow } from '../workflows/run';
import { splitQueueOf, type TemporalSettings } from './settings';

const CALL_MILLIS = 10_000;

/** What Temporal knows of one execution of a run. */
export type ExecutionState = { readonly open: true } | { readonly open: false; readonly how: string } | undefined;

/** The API's way to Temporal. */
export class Orchestrator {
  /** Runs record it, so that no server takes a run of another Temporal server for lost. */
  readonly name: string;
  readonly #client: Client;
  readonly #settings: TemporalSettings;

  constructor(name: string, settings: TemporalSettings) {
    this.name = name;
    this.#settings = settings;
    // gRPC's own pause between attempts to connect grows to two minutes.
    const channelArgs = { 'grpc.initial_reconnect_backoff_ms': 50, 'grpc.max_reconnect_backoff_ms': 500 };
    const connection = Connection.lazy({ address: settings.address, channelArgs });
    this.#client = new Client({ connection, namespace: settings.namespace });
  }

  /** May be repeated: one execution is one workflow. */
  async start(run: Run, heartbeatMillis: number): Promise<void> {
    const execution: Execution = {
      runId: run.id,
      execution: run.execution,
      workflowId: workflowIdOf(run),
      heartbeatMillis,
      splitQueue: splitQueueOf(this.#settings),
    };
    try {
      await this.#call(() =>
        this.#client.workflow.start<typeof runWorkflow>('runWorkflow', {
          args: [execution, compilePlan(run.inputs.pipeline.activities)],
          workflowId: execution.workflowId,
          workflowIdReusePolicy: 'REJECT_DUPLICATE',
          taskQueue: this.#settings.taskQueue,
          workflowTaskTimeout: workflowTaskTimeout(execution),
          staticSummary: summaryOf(run.name, run.execution > 1 ? `resume ${run.execution - 1}` : ''),
        }),
      );
    } catch (error) {
      if (!(error instanceof WorkflowExecutionAlreadyStartedError)) {
        throw error;
      }
    }
  }

  /** Whether there was an open workflow to ask. */
  async cancel(run: Run): Promise<boolean> {
    return (await this.#ifFound(run, (handle) => handle.cancel())) !== undefined;
  }

  /** Needs no worker. Activities that still run learn of it from their next heartbeat. */
  async terminate(run: Run, reason: string): Promise<void> {
    await this.#ifFound(run, (handle) => handle.terminate(reason));
  }

  stateOf(run: Run): Promise<ExecutionState> {
    return this.#ifFound(run, async (handle): Promise<ExecutionState> => {
      const { name } = (await handle.describe()).status;
      if (name === 'RUNNING') {
        return { open: true };
      }
      const reason = await handle.result().then(
        () => '',
        (error: Error) => `: ${messageOf(error.cause ?? error)}`,
      );
      return { open: false, how: `${name.toLowerCase()}${reason}` };
    });
  }

  linkTo(run: Run): string | null {
    const { uiUrl, namespace } = this.#settings;
    return uiUrl ? `${uiUrl}/namespaces/${namespace}/workflows/${encodeURIComponent(workflowIdOf(run))}` : null;
  }

  async ping(): Promise<void> {
    await this.#call(
      () => this.#client.workflowService.describeNamespace({ namespace: this.#settings.namespace }),
      2000,
    );
  }

  async keepHistories(days: number): Promise<void> {
    const config = { workflowExecutionRetentionTtl: msToTs(`${days} days`) };
    await this.#call(() =>
      this.#client.workflowService.updateNamespace({ namespace: this.#settings.namespace, config }),
    );
  }

  close(): Promise<void> {
    return this.#client.connection.close();
  }

  async #ifFound<Result>(run: Run, use: (handle: WorkflowHandle) => Promise<Result>): Promise<Result | undefined> {
    try {
      return await this.#call(() => use(this.#client.workflow.getHandle(workflowIdOf(run))));
    } catch (error) {
      if (error instanceof WorkflowNotFoundError) {
        return undefined;
      }
      throw error;
    }
  }

  #call<Result>(work: () => Promise<Result>, millis = CALL_MILLIS): Promise<Result> {
    return this.#client.withDeadline(Date.now() + millis, work);
  }
}

/** A user's id can recur, in another workspace or after the store was reset. */
function workflowIdOf({ id, uuid, execution }: Run): string {
  return `${id}.${uuid.slice(0, 8)}.${execution}`;
}
