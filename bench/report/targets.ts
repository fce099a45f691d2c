import { LAKE_ROUTES, nameOf, TENTH_OF } from '../cases';
import { entryOf, type Figure, fastestCompleteTool, peakOf, ratioOf } from '../figures';
import { type CaseResult, FLOOR, PENSTOCK, type Results } from '../results';
import { ROUTES, type RouteName } from '../routes';

/** One figure that a target is judged by. */
export interface Reading extends Figure {
  readonly label: string;
}

export interface Target {
  readonly work: string;
  readonly goal: string;
  readonly unit: 'x' | ' MB' | ' ms' | ' splits';
  readonly readings: readonly Reading[];
  holds(value: number): boolean;
}

/** How far a peak may grow with ten times the rows and still count as flat. */
const FLAT = 1.25;
/** Below this, a spool holds only its bookkeeping, and a ratio of sizes says nothing. */
const EMPTY_SPOOL_MEGABYTES = 1;

export const atMost =
  (limit: number) =>
  (value: number): boolean =>
    value <= limit;
export const atLeast =
  (limit: number) =>
  (value: number): boolean =>
    value >= limit;
export const exact = (label: string, value: number): Reading => ({ label, value, isLowerBound: false });

/** A lower bound that falls short decides nothing. */
export function verdictOf({ readings, holds }: Target): string {
  const short = readings.filter(({ value }) => !holds(value));
  const missed = short.filter(({ isLowerBound }) => !isLowerBound);
  if (readings.length === 0) {
    return 'not measured';
  }
  if (short.length === 0) {
    return 'met';
  }
  const [verdict, count] = missed.length > 0 ? ['missed', missed.length] : ['undecided', short.length];
  return readings.length === 1 ? verdict : `${verdict} in ${count} of ${readings.length}`;
}

export function targetsOf(results: Results): Target[] {
  const cases = Object.values(results.cases);
  if (results.suite === 'lake') {
    return LAKE_ROUTES.flatMap((route) => [
      floorTarget(cases, ROUTES[route].title, 1.2, 'the plain Parquet route', route),
      leadTarget(ROUTES[route].title, inBulk(cases, [route]), 'Spark'),
    ]);
  }
  if (results.suite === 'others') {
    return [
      leadTarget('Every route of MySQL', cases),
      floorTarget(
        cases,
        'To SQL Server',
        1.5,
        "the driver's bare bulk load and the same index build",
        'postgres-to-sql-server',
      ),
      ...memoryTargets(results),
    ];
  }
  return [
    ...speedTargets(cases),
    ...memoryTargets(results),
    // Only here is the smaller size enough to fill a split for each stream, which is what bounds the spool.
    flatTarget(results, 'A bounded spool', 'spoolMegabytes', EMPTY_SPOOL_MEGABYTES),
    resumeTarget(results),
    ...startUpTargets(results),
  ];
}

function ratios(cases: readonly CaseResult[], tool: string, other: string): Reading[] {
  return cases.flatMap((result) => {
    const ratio = ratioOf(result, tool, other);
    return ratio ? { label: nameOf(result), ...ratio } : [];
  });
}

function inBulk(cases: readonly CaseResult[], routes: readonly RouteName[]): CaseResult[] {
  return cases.filter(({ shape, route }) => shape !== 'tables' && shape !== 'single' && routes.includes(route));
}

function leadTarget(work: string, cases: readonly CaseResult[], peer = 'the fastest complete tool'): Target {
  return {
    work,
    goal: `At least 2x faster than ${peer}`,
    unit: 'x',
    readings: cases.flatMap((result) => ratios([result], fastestCompleteTool(result) ?? '', PENSTOCK)),
    holds: atLeast(2),
  };
}

function floorTarget(
  cases: readonly CaseResult[],
  work: string,
  limit: number,
  floor: string,
  ...routes: RouteName[]
): Target {
  return {
    work,
    goal: `At most ${limit}x ${floor}`,
    unit: 'x',
    readings: ratios(inBulk(cases, routes), PENSTOCK, FLOOR),
    holds: atMost(limit),
  };
}

function speedTargets(cases: readonly CaseResult[]): Target[] {
  const over = (route: RouteName): CaseResult[] => inBulk(cases, [route]);
  const nearFloor = floorTarget.bind(undefined, cases);
  return [
    leadTarget('Every route', cases),
    nearFloor('To a new table', 1.15, 'the pipe and the same index build', 'new-table'),
    {
      work: 'Overwrite of a table with a key',
      goal: 'At least 1.3x faster than pgcopydb',
      unit: 'x',
      readings: ratios(over('overwrite'), 'pgcopydb', PENSTOCK),
      holds: atLeast(1.3),
    },
    nearFloor('Append', 1.7, 'the pipe', 'append-keyed', 'append-plain'),
    nearFloor('Upsert', 1.1, 'COPY and one INSERT … ON CONFLICT', 'upsert'),
    nearFloor('To Parquet', 2.2, 'the drain', 'to-parquet'),
    {
      work: 'To Parquet, the further aim',
      goal: 'No slower than ADBC',
      unit: 'x',
      readings: ratios(over('to-parquet'), PENSTOCK, 'ADBC'),
      holds: atMost(1),
    },
    nearFloor('Parquet or CSV to PostgreSQL', 1.4, 'the pipe', 'from-parquet', 'from-csv'),
    {
      work: '200 small tables',
      goal: 'Less time than a loop of `pg_dump` piped to `psql`',
      unit: 'x',
      readings: ratios(
        cases.filter(({ shape }) => shape === 'tables'),
        PENSTOCK,
        FLOOR,
      ),
      holds: (value) => value < 1,
    },
  ];
}

function flatTarget(
  { cases }: Results,
  work: string,
  measure: 'workerMegabytes' | 'spoolMegabytes',
  least: number,
): Target {
  const readings = Object.values(cases).flatMap((large) => {
    const shape = TENTH_OF[large.shape];
    const tenth = shape && cases[nameOf({ shape, route: large.route })];
    const [before, after] = [tenth, large].map((result) => peakOf(entryOf(result, PENSTOCK), measure));
    return before === undefined || after === undefined
      ? []
      : exact(nameOf(large), Math.max(after, least) / Math.max(before, least));
  });
  return { work, goal: `At most ${FLAT}x the peak, with ten times the rows`, unit: 'x', readings, holds: atMost(FLAT) };
}

function memoryTargets(results: Results): Target[] {
  return [
    {
      work: "The worker's memory",
      goal: 'Under 600 MB',
      unit: ' MB',
      readings: Object.values(results.cases).flatMap((result) => {
        const peak = peakOf(entryOf(result, PENSTOCK), 'workerMegabytes');
        return peak === undefined ? [] : exact(nameOf(result), peak);
      }),
      holds: (value) => value < 600,
    },
    flatTarget(results, 'Flat memory', 'workerMegabytes', 0),
  ];
}

function resumeTarget({ resume }: Results): Target {
  return {
    work: 'Killed at 80%, then resumed',
    goal: 'Only the splits in flight are read again',
    unit: ' splits',
    readings: resume ? [exact(`of ${resume.splits}`, resume.splitsReadAgain)] : [],
    holds: atMost(resume?.streams ?? 0),
  };
}

function startUpTargets({ startUp }: Results): Target[] {
  return [
    {
      work: '`--help` and `validate`',
      goal: 'At most 4x `node -e 0`',
      unit: 'x',
      readings: startUp
        ? [exact('`--help`', startUp.help / startUp.node), exact('`validate`', startUp.validate / startUp.node)]
        : [],
      holds: atMost(4),
    },
    {
      work: 'A cold one-row run',
      goal: 'At most 2x the start of Temporal and an empty worker',
      unit: 'x',
      readings: startUp ? [exact('`run`', startUp.coldRun / startUp.emptyWorker)] : [],
      holds: atMost(2),
    },
  ];
}
