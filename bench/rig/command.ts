import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { basename } from 'node:path';
import { stripVTControlCharacters } from 'node:util';

export interface CommandOptions {
  readonly cwd?: string;
  /** Added to this process's environment. */
  readonly env?: Readonly<Record<string, string>>;
  readonly signal?: AbortSignal;
}

const KEPT_CHARACTERS = 200_000;
const running = new Set<() => void>();

/** Gives the standard output. The command has a process group of its own, so that a stop takes its children too. */
export async function runCommand(
  program: string,
  operands: readonly string[],
  { cwd, env, signal }: CommandOptions = {},
): Promise<string> {
  signal?.throwIfAborted();
  const child = spawn(program, operands, {
    cwd,
    env: { ...process.env, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
    detached: true,
  });
  const printed = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream].setEncoding('utf8').on('data', (text: string) => {
      printed[stream] = (printed[stream] + text).slice(-KEPT_CHARACTERS);
    });
  }
  const kill = (): void => killGroup(child.pid);
  running.add(kill);
  signal?.addEventListener('abort', kill);
  try {
    const [status, killedBy] = await once(child, 'close');
    if (status !== 0) {
      throw new CommandError(`${basename(program)} ended with ${killedBy ?? status}`, printed.stderr + printed.stdout);
    }
    return printed.stdout.trim();
  } finally {
    running.delete(kill);
    signal?.removeEventListener('abort', kill);
  }
}

/** The terminal's Ctrl-C does not reach other process groups. */
export function killCommands(): void {
  for (const kill of running) {
    kill();
  }
}

export class CommandError extends Error {
  readonly printed: string;

  constructor(summary: string, printed: string) {
    super(`${summary}: ${causeIn(printed)}`);
    this.printed = printed;
  }
}

/** Stack traces of Java and Python both name the cause last. */
function causeIn(printed: string): string {
  const lines = stripVTControlCharacters(printed)
    .split('\n')
    .filter((line) => /^\S/.test(line));
  const cause =
    lines.findLast((line) => line.startsWith('Caused by')) ??
    lines.findLast((line) => /(error|exception|fatal)\b.*\w/i.test(line)) ??
    lines.at(-1) ??
    '';
  return cause.slice(0, 240);
}

function killGroup(leader: number | undefined): void {
  try {
    if (leader) {
      process.kill(-leader, 'SIGKILL');
    }
  } catch {
    // It has just ended.
  }
}
