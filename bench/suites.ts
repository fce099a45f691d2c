import { type Case, LAKE_CASES, OTHER_DATABASE_CASES, POSTGRESQL_CASES } from './cases';

/** What one command measures, and one section of the page reports. */
export interface Suite {
  readonly cases: readonly Case[];
  /** Of the main shape, by default. */
  readonly rows: number;
  /** The name in the comments around its section. */
  readonly marker: string;
  /** A file beside the page. */
  readonly chart?: string;
  /** Start-up, the long loop and the resume. */
  readonly hasTrials: boolean;
}

const DEFINITIONS = {
  postgresql: { cases: POSTGRESQL_CASES, rows: 3_000_000, marker: 'bench', chart: 'benchmarks.svg', hasTrials: true },
  others: { cases: OTHER_DATABASE_CASES, rows: 1_000_000, marker: 'bench-others', hasTrials: false },
  lake: { cases: LAKE_CASES, rows: 3_000_000, marker: 'bench-lake', hasTrials: false },
  sync: { cases: [], rows: 1_000_000, marker: 'bench-sync', hasTrials: false },
  processing: { cases: [], rows: 10_000_000, marker: 'bench-processing', hasTrials: false },
} as const satisfies Record<string, Suite>;

export type SuiteName = keyof typeof DEFINITIONS;
export const SUITES: Readonly<Record<SuiteName, Suite>> = DEFINITIONS;
