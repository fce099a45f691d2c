import { formatCount } from '../../cli/output';
import { nameOf } from '../cases';
import { entryOf, fastestCompleteTool, median, peakOf, ratioOf, secondsOf } from '../figures';
import { type CaseResult, type CpuSeconds, type Entry, FLOOR, PENSTOCK, type Results } from '../results';
import { otherDatabasesOf, ROUTES } from '../routes';
import { SHAPES } from '../shapes';
import { SUITES, type SuiteName } from '../suites';
import { CLOSE, LEAST_PATIENCE_SECONDS } from '../trials/race';
import { formatFigure, section, table } from './markdown';
import { peerSections } from './peers';
import { processingSection, processingTargets } from './processing';
import { syncSections, syncTargets } from './sync';
import { type Reading, type Target, targetsOf, verdictOf } from './targets';

/** With more readings than this, a target shows only their range. The other tables have each of them. */
const MOST_READINGS = 8;

const CPU_TITLES: Record<keyof CpuSeconds, string> = {
  worker: 'Worker',
  postgres: 'PostgreSQL',
  mysql: 'MySQL',
  temporal: 'Temporal',
  command: 'CLI',
  machine: 'Machine',
  diskWait: 'Disk wait',
};

const OWN_TARGETS: Partial<Record<SuiteName, typeof targetsOf>> = { sync: syncTargets, processing: processingTargets };

export function renderReport(results: Results): string {
  const cases = casesInOrder(results);
  return [
    `Measured on ${results.machine}.`,
    targetsSection(results),
    section('Not measured', table(['Case', 'Reason'], Object.entries(results.notMeasured))),
    shapesSection(cases),
    ratiosSection(cases),
    toolsSection(cases),
    resourcesSection(cases),
    resumeSection(results),
    loopSection(results),
    startUpSection(results),
    ...syncSections(results),
    processingSection(results),
    ...peerSections(results.peers, cases),
  ]
    .filter(Boolean)
    .join('\n\n');
}

export function casesInOrder({ suite, cases }: Results): CaseResult[] {
  return SUITES[suite].cases.flatMap((each) => cases[nameOf(each)] ?? []);
}

function targetsSection(results: Results): string {
  const targets = (OWN_TARGETS[results.suite] ?? targetsOf)(results);
  const rows = targets.map((target) => [target.work, target.goal, verdictOf(target), measured(target)]);
  return section(
    'Targets',
    'A figure in bold misses its target.',
    table(['Work', 'Target', 'Verdict', 'Measured'], rows),
  );
}

function measured({ readings, unit, holds }: Target): string {
  const show = (reading: Reading | undefined): string => {
    const figure = formatFigure(reading, unit === 'x' ? 2 : 0, unit);
    return reading ? `${holds(reading.value) ? figure : `**${figure}**`} ${reading.label}` : '';
  };
  const sorted = readings.toSorted((one, other) => one.value - other.value);
  return readings.length > MOST_READINGS
    ? `From ${show(sorted[0])} to ${show(sorted.at(-1))}`
    : readings.map(show).join(', ');
}

function shapesSection(cases: readonly CaseResult[]): string {
  const rows = [...new Map(cases.map((result) => [result.shape, result])).values()].map((result) => [
    result.shape,
    SHAPES[result.shape].title,
    formatCount(result.rows),
    formatCount(Math.ceil(result.megabytes)),
  ]);
  return section('Shapes', table(['Shape', 'Data', 'Rows in a table', 'MB in PostgreSQL'], rows));
}

function ratiosSection(cases: readonly CaseResult[]): string {
  const rows = cases.map((result) => {
    const fastest = fastestCompleteTool(result) ?? '';
    const lead = ratioOf(result, fastest, PENSTOCK);
    const penstock = entryOf(result, PENSTOCK);
    return [
      nameOf(result),
      ROUTES[result.route].title,
      formatFigure(secondsOf(penstock), 2),
      penstock?.runs.map(({ seconds }) => seconds.toFixed(2)).join(', ') ?? '',
      formatFigure(secondsOf(entryOf(result, FLOOR)), 2),
      formatFigure(ratioOf(result, PENSTOCK, FLOOR), 2, 'x'),
      formatFigure(lead, 2, 'x') + (lead && !lead.isLowerBound ? ` ${fastest}` : ''),
    ];
  });
  const header = [
    'Case',
    'Route',
    'Penstock, s',
    'Each run, s',
    'Floor, s',
    'To the floor',
    'Lead over complete tools',
  ];
  return section('Penstock and its floors', table(header, rows));
}

function toolsSection(cases: readonly CaseResult[]): string {
  const hasPeers = ({ entries }: CaseResult): boolean =>
    entries.some(({ tool }) => tool !== FLOOR && tool !== PENSTOCK);
  const compared = cases.filter(hasPeers);
  const entries = compared.flatMap((result) => result.entries);
  const floors = entries.filter(({ kind }) => kind === 'floor');
  const tools = [...new Set([...floors, ...entries].map(({ tool }) => tool))];
  const rows = compared.map((result) => [nameOf(result), ...tools.map((tool) => secondsCell(entryOf(result, tool)))]);
  return section(
    'Seconds by tool',
    'Whole commands, start-up included. The peer that a target is judged by runs as often as Penstock if it is within ' +
      `${CLOSE}x of it, and its median counts; any other runs once. "more than" means that the peer was stopped there, ` +
      `unfinished and unchecked, at a multiple of Penstock's first run and never before ${LEAST_PATIENCE_SECONDS} s. ` +
      '† marks changed values, and a dash work that the tool does not do. An empty cell was not run: to save time, ' +
      'some cases take only the complete tool that was fastest on the most similar one.',
    table(['Case', ...tools], rows),
  );
}

function secondsCell(entry: Entry | undefined): string {
  if (entry?.declined) {
    return '–';
  }
  const seconds = formatFigure(secondsOf(entry), 1) + (entry?.differences?.values.length ? ' †' : '');
  return seconds || (entry?.failure ? 'failed' : '');
}

function resourcesSection(cases: readonly CaseResult[]): string {
  const cpu = (entry: Entry | undefined, kind: keyof CpuSeconds): string =>
    entry ? median(entry.runs.map((run) => run.cpu[kind])).toFixed(1) : '';
  const hasMysql = cases.some(({ route }) => otherDatabasesOf(ROUTES[route]).includes('mysql'));
  const servers = hasMysql ? (['postgres', 'mysql'] as const) : (['postgres'] as const);
  const kinds = ['worker', ...servers, 'temporal', 'command', 'machine', 'diskWait'] as const;
  const floorKinds = [...servers, 'machine'] as const;
  const rows = cases
    .filter((result) => entryOf(result, PENSTOCK))
    .map((result) => {
      const penstock = entryOf(result, PENSTOCK);
      return [
        nameOf(result),
        peakOf(penstock, 'workerMegabytes')?.toFixed(0) ?? '',
        peakOf(penstock, 'spoolMegabytes')?.toFixed(0) ?? '',
        ...kinds.map((kind) => cpu(penstock, kind)),
        ...floorKinds.map((kind) => cpu(entryOf(result, FLOOR), kind)),
      ];
    });
  const header = ['Case', 'Worker MB', 'Spool MB', ...kinds.map((kind) => CPU_TITLES[kind])];
  return section(
    'Memory, disk and CPU',
    "The peaks of the worker's resident memory and of its spool over all runs, then the median CPU seconds of a run.",
    table([...header, ...floorKinds.map((kind) => `Floor: ${CPU_TITLES[kind]}`)], rows),
  );
}

function resumeSection({ resume }: Results): string {
  return section(
    'Killed and resumed',
    resume
      ? `The worker was killed once the source had sent ${formatCount(resume.rowsAtKill)} of ` +
          `${formatCount(resume.rows)} rows, with up to ${resume.streams} of ${resume.splits} splits in flight. By the ` +
          `server's statement log and statistics, ${resume.splitsReadAgain} splits and ` +
          `${formatCount(resume.rowsReadAgain)} rows more were read than in an undisturbed run.`
      : '',
  );
}

function loopSection({ loops = [] }: Results): string {
  const rows = loops.map(({ items, seconds, mostEvents }) => [
    formatCount(items),
    seconds.toFixed(1),
    `${(seconds / (loops[0]?.seconds ?? seconds)).toFixed(1)}x`,
    formatCount(mostEvents),
  ]);
  return section(
    'A long loop',
    'A `for_each` over the rows of a `lookup`, six at a time, with one `sql` node for each. One run each. Temporal ends a ' +
      'history at 51,200 events.',
    table(['Items', 'Seconds', 'To the first', 'Events in the longest history'], rows),
  );
}

function startUpSection({ startUp }: Results): string {
  const titles = {
    node: '`node -e 0`',
    help: '`penstock --help`',
    validate: '`penstock validate`, of what `penstock init` writes',
    emptyWorker: "Temporal's server and an empty worker",
    coldRun: '`penstock run` of one row, with no `penstock dev`',
  };
  const names = Object.keys(titles) as (keyof typeof titles)[];
  const rows = startUp ? names.map((name) => [titles[name], (startUp[name] * 1000).toFixed(0)]) : [];
  return section('Start-up', table(['Command', 'Median, ms'], rows));
}
