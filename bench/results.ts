import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Case } from './cases';
import type { SuiteName } from './suites';
import type { ToolKind } from './tool';

export const FLOOR = 'Floor';
export const PENSTOCK = 'Penstock';

export interface CpuSeconds {
  /** All that was busy, the kernel included. */
  readonly machine: number;
  /** Idle while waiting for the disk. */
  readonly diskWait: number;
  readonly postgres: number;
  readonly mysql: number;
  readonly worker: number;
  readonly temporal: number;
  /** The command that was timed. */
  readonly command: number;
}

export interface Run {
  readonly seconds: number;
  readonly cpu: CpuSeconds;
  readonly workerMegabytes?: number;
  readonly spoolMegabytes?: number;
}

/** How a copy differs from its source. */
export interface Differences {
  /** Empty if the checksums agree. */
  readonly values: readonly string[];
  readonly types: readonly string[];
  readonly lacksKey: boolean;
}

/** What one tool made of one case. */
export interface Entry {
  readonly tool: string;
  readonly kind: ToolKind;
  runs: Run[];
  differences?: Differences;
  stoppedAfterSeconds?: number;
  declined?: string;
  failure?: string;
}

export interface CaseResult extends Pick<Case, 'shape' | 'route'> {
  readonly rows: number;
  readonly megabytes: number;
  readonly entries: readonly Entry[];
}

export interface PeerResult {
  readonly settings: string;
  readonly version?: string;
  readonly failure?: string;
}

export interface ResumeResult {
  readonly rows: number;
  readonly rowsAtKill: number;
  readonly rowsReadAgain: number;
  readonly splits: number;
  readonly splitsReadAgain: number;
  /** The most that Penstock has in flight. */
  readonly streams: number;
}

/** Median seconds. */
export type StartUpResult = Readonly<Record<'node' | 'help' | 'validate' | 'emptyWorker' | 'coldRun', number>>;

export interface LoopResult {
  readonly items: number;
  readonly seconds: number;
  /** In any one of its workflows. */
  readonly mostEvents: number;
}

export interface DrainResult {
  /** In each round's backlog. */
  readonly changes: number;
  readonly penstock: Run[];
  readonly subscription: Run[];
}

/** The `seconds` that the changes took to commit, and those from a commit until it showed in the target. */
export type LagResult = Readonly<Record<'changes' | 'seconds' | 'median' | 'p99' | 'most', number>>;

/** What the source's server read of a table and its indexes. */
export type Probing = Readonly<Record<'seconds' | 'blocks' | 'rows', number>>;

export interface IncrementalResult {
  readonly rows: number;
  /** Seconds of each full load, and of each first incremental one. */
  readonly full: number[];
  readonly first: number[];
  /** The runs that found nothing new. */
  readonly idle: Probing[];
  readonly probe: Probing;
}

export type DuelName =
  'formulas' | 'quotients' | 'join' | 'few-groups' | 'every-row' | 'diff-postgres' | 'diff-parquet';

/** Some work on a table, and the plain copies of it that were timed in between. */
export interface DuelResult {
  readonly rows: number;
  readonly runs: Run[];
  readonly copies: Run[];
}

export interface Results {
  readonly suite: SuiteName;
  machine?: string;
  readonly peers: Record<string, PeerResult>;
  readonly cases: Record<string, CaseResult>;
  /** The reason for each case that could not run. */
  readonly notMeasured: Record<string, string>;
  resume?: ResumeResult;
  startUp?: StartUpResult;
  loops?: LoopResult[];
  /** By shape. */
  drains?: Record<string, DrainResult>;
  lag?: LagResult;
  incremental?: IncrementalResult;
  duels?: Partial<Record<DuelName, DuelResult>>;
}

export function noResults(suite: SuiteName): Results {
  return { suite, peers: {}, cases: {}, notMeasured: {} };
}

/** To carry on from no results would drop the page's other figures. */
export function loadResults(file: string): Results {
  if (!existsSync(file)) {
    throw new Error(`${file} is missing, so there are no results to report or add to. Measure the whole suite first.`);
  }
  return JSON.parse(readFileSync(file, 'utf8')) as Results;
}

export function saveResults(file: string, results: Results): void {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, `${JSON.stringify(results, null, 2)}\n`);
}
