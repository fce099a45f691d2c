import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { CpuSeconds } from '../results';

/** Linux reports CPU time in hundredths of a second, whatever its own tick. */
const TICKS = 100;
const FOLDER_POLL_MILLIS = 50;

export type ProcessIds = Readonly<Record<'worker' | 'temporal', number> & { postgres: number[]; mysql?: number }>;

interface ProcessTimes {
  readonly pid: number;
  readonly parent: number;
  readonly own: number;
  readonly endedChildren: number;
}

/** Gives a function that tells the CPU time spent since. */
export function watchCpu(processes: ProcessIds): () => CpuSeconds {
  const before = readCpu(processes);
  return () => {
    const after = readCpu(processes);
    for (const kind of Object.keys(after) as (keyof CpuSeconds)[]) {
      after[kind] = (after[kind] - before[kind]) / TICKS;
    }
    return after;
  };
}

/** Gives a function that tells the most megabytes that were resident since. */
export function watchMemory(pid: number): () => number {
  writeFileSync(`/proc/${pid}/clear_refs`, '5');
  return () => (Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) * 1024) / 1e6;
}

/** Gives a function that stops looking, and tells the most megabytes that the folder was seen to hold. */
export function watchFolder(folder: string): () => number {
  let peak = 0;
  const timer = setInterval(() => {
    peak = Math.max(peak, bytesIn(folder));
  }, FOLDER_POLL_MILLIS).unref();
  return () => {
    clearInterval(timer);
    return peak / 1e6;
  };
}

/** By blocks, since a split's copy of a Parquet file is mostly holes. */
function bytesIn(folder: string): number {
  const bytesOf = (name: string): number =>
    512 * (statSync(join(folder, name), { throwIfNoEntry: false })?.blocks ?? 0);
  try {
    return readdirSync(folder, { recursive: true, encoding: 'utf8' }).reduce((sum, name) => sum + bytesOf(name), 0);
  } catch {
    // A folder went away under the listing, or is not there yet.
    return 0;
  }
}

function readCpu({ postgres, mysql, worker, temporal }: ProcessIds): Record<keyof CpuSeconds, number> {
  const all = readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .flatMap(readProcess);
  const withChildren = (root: number): number =>
    all.reduce(
      (sum, { pid, parent, own, endedChildren }) =>
        sum + (pid === root ? own + endedChildren : 0) + (parent === root ? withChildren(pid) : 0),
      0,
    );
  const [, user = 0, nice = 0, system = 0, , diskWait = 0, interrupts = 0, softInterrupts = 0] = readFileSync(
    '/proc/stat',
    'utf8',
  )
    .split(/\s+/)
    .map(Number);
  return {
    machine: user + nice + system + interrupts + softInterrupts,
    diskWait,
    postgres: postgres.reduce((sum, pid) => sum + withChildren(pid), 0),
    mysql: mysql ? withChildren(mysql) : 0,
    worker: withChildren(worker) - withChildren(temporal),
    temporal: withChildren(temporal),
    command: all.find(({ pid }) => pid === process.pid)?.endedChildren ?? 0,
  };
}

function readProcess(pid: string): ProcessTimes[] {
  try {
    // The numbers are those of proc(5). The second field is a name, which may hold spaces.
    const fromThird = readFileSync(`/proc/${pid}/stat`, 'utf8')
      .replace(/^.*\) /s, '')
      .split(' ');
    const field = (number: number): number => Number(fromThird[number - 3]);
    return [{ pid: Number(pid), parent: field(4), own: field(14) + field(15), endedChildren: field(16) + field(17) }];
  } catch {
    // It has just ended.
    return [];
  }
}
