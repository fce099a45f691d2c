import {
  ActivityCancellationType,
  type ActivityOptions,
  type ChildWorkflowOptions,
  proxyActivities,
  proxyLocalActivities,
  type RetryPolicy,
  uuid4,
} from '@temporalio/workflow';
import type { Bookkeeping, Work } from '../activities/types';

/** What every workflow of one execution of a run knows. */
export interface Execution {
  readonly runId: string;
  readonly execution: number;
  /** The id of the run's top workflow. */
  readonly workflowId: string;
  readonly heartbeatMillis: number;
  /** Splits have a queue of their own, so that they cannot starve the activities that hold their snapshots. */
  readonly splitQueue: string;
}

/** For a lost worker or a faltering server: about 45 seconds of waits. A node's `retryPolicy` comes on top. */
const INFRASTRUCTURE_RETRY: RetryPolicy = {
  initialInterval: 250,
  backoffCoefficient: 2,
  maximumInterval: 10_000,
  maximumAttempts: 10,
};

const SUMMARY_CHARACTERS = 120;
const SHORTEST_TASK_TIMEOUT_MILLIS = 5000;

/** Temporal's UI reads a summary as Markdown, in which a code span keeps names as they are. */
export function summaryOf(...parts: string[]): string {
  const text = [
    ...parts
      .filter(Boolean)
      .join(' · ')
      .replace(/[`\n\r]/g, ' '),
  ];
  const half = SUMMARY_CHARACTERS / 2;
  return `\`${(text.length > SUMMARY_CHARACTERS ? [...text.slice(0, half), '…', ...text.slice(-half)] : text).join('')}\``;
}

export function work({ heartbeatMillis }: Execution, summary: string, options?: ActivityOptions): Work {
  return proxyActivities<Work>({
    summary,
    // Heartbeats tell whether an activity lives, however long it takes.
    startToCloseTimeout: '30 days',
    heartbeatTimeout: heartbeatMillis,
    retry: INFRASTRUCTURE_RETRY,
    cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
    ...options,
  });
}

export function bookkeeping(summary: string): Bookkeeping {
  return proxyLocalActivities<Bookkeeping>({ summary, startToCloseTimeout: '1 minute', retry: INFRASTRUCTURE_RETRY });
}

export function workflowTaskTimeout({ heartbeatMillis }: Pick<Execution, 'heartbeatMillis'>): number {
  return Math.max(heartbeatMillis, SHORTEST_TASK_TIMEOUT_MILLIS);
}

export function childOptions(
  execution: Execution,
  path: string,
  label: string,
): Pick<ChildWorkflowOptions, 'workflowId' | 'staticSummary' | 'workflowTaskTimeout'> {
  return {
    workflowId: `${execution.workflowId}/${[...path].slice(-150).join('')}/${uuid4().slice(0, 8)}`,
    staticSummary: summaryOf(path, label),
    workflowTaskTimeout: workflowTaskTimeout(execution),
  };
}
