import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';

export const HOST = '127.0.0.1';

export function hasExited(child: ChildProcess): boolean {
  return child.exitCode !== null || child.signalCode !== null;
}

export async function stopProcess(child: ChildProcess, signal: NodeJS.Signals): Promise<void> {
  if (!hasExited(child)) {
    child.kill(signal);
    await once(child, 'exit');
  }
}

/** Polls until `probe` gives something. An error counts as not yet, and is reported if the time runs out. */
export async function until<Value>(
  what: string,
  probe: () => Promise<Value> | Value,
  millis = 60_000,
): Promise<Exclude<NonNullable<Value>, false>> {
  let failure: unknown;
  for (const deadline = Date.now() + millis; Date.now() < deadline; await sleep(25)) {
    try {
      const value = await probe();
      if (value) {
        return value as Exclude<NonNullable<Value>, false>;
      }
    } catch (error) {
      failure = error;
    }
  }
  throw new Error(`timed out waiting for ${what}`, { cause: failure });
}
