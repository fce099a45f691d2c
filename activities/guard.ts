import { ApplicationFailure, CancelledFailure, Context } from '@temporalio/activity';
import { Failure, type FailureKind, messageOf } from '../definitions/failure';
import { InputError } from '../definitions/problems';
import type { Runtime } from '../engine/runtime';
import type { WordedFailure } from './types';

const HEARTBEAT_MILLIS = 250;

/** Runs one activity: sends its heartbeats, hands it the cancellation signal, and words its failure for Temporal. */
export async function guard<Result>(runtime: Runtime, work: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
  const context = Context.current();
  const heartbeats = context.info.isLocal ? undefined : setInterval(() => context.heartbeat(), HEARTBEAT_MILLIS);
  try {
    return await work(context.cancellationSignal);
  } catch (error) {
    throw forTemporal(runtime, context, error);
  } finally {
    clearInterval(heartbeats);
  }
}

/** Words the failure of one part of an activity, which goes on with the others unless it has been stopped. */
export function partFailure(runtime: Runtime, error: unknown): WordedFailure {
  const context = Context.current();
  if (context.cancellationSignal.aborted) {
    throw error;
  }
  return wordAndLog(runtime, context, error);
}

/** The failure carries no cause and no stack, since Temporal's history keeps it and its UI shows it. */
function forTemporal(runtime: Runtime, context: Context, error: unknown): Error {
  if (context.cancellationDetails?.cancelRequested) {
    return new CancelledFailure('cancelled');
  }
  const { kind, message } = wordAndLog(runtime, context, error);
  return Object.assign(ApplicationFailure.create({ message, type: kind, nonRetryable: kind !== 'transient' }), {
    stack: '',
  });
}

function wordAndLog(runtime: Runtime, context: Context, error: unknown): WordedFailure {
  // A worker that shuts down, or wakes after its time, has not been cancelled: another one carries on.
  const wasStopped = context.cancellationSignal.aborted;
  const kind = wasStopped ? 'transient' : kindOf(error);
  const message = wasStopped ? 'the worker stopped before this step was done' : runtime.redact(messageOf(error));
  const { activityType: step, attempt, workflowExecution } = context.info;
  const stack = isDefect(error) ? runtime.redact(error.stack ?? '') : undefined;
  runtime.log[stack ? 'error' : 'info'](
    { step, attempt, workflow: workflowExecution?.workflowId, kind, stack },
    message,
  );
  return { kind, message };
}

/** What no connector has judged comes from the store or the machine, and may pass. */
function kindOf(error: unknown): FailureKind {
  if (error instanceof Failure) {
    return error.kind;
  }
  if (error instanceof InputError) {
    return 'permanent';
  }
  return isDefect(error) ? 'failed' : 'transient';
}

function isDefect(error: unknown): error is Error {
  return error instanceof TypeError || error instanceof RangeError || error instanceof SyntaxError;
}
