import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../definitions/failure';
import type { Runtime } from '../engine/runtime';

/** Runs a chore now, and again after each pause. A round that fails is logged. */
export function repeat(
  pauseMillis: number,
  runtime: Runtime,
  chore: string,
  round: (signal: AbortSignal) => Promise<void>,
): { stop(): Promise<void> } {
  const stopping = new AbortController();
  const { signal } = stopping;
  const loop = (async (): Promise<void> => {
    while (!signal.aborted) {
      await round(signal).catch(
        (error: unknown) => signal.aborted || runtime.log.warn({ chore }, runtime.redact(messageOf(error))),
      );
      await sleep(pauseMillis, undefined, { signal }).catch(() => {});
    }
  })();
  return {
    stop() {
      stopping.abort();
      return loop;
    },
  };
}
