import { formatCount } from '../../cli/output';
import { median } from '../figures';
import type { Probing, Results, Run } from '../results';
import { section, table } from './markdown';
import { atLeast, atMost, exact, type Target } from './targets';

/** Planning a query probes the index too, and a run asks more than one. */
const MOST_PROBES = 10;

const secondsOf = (runs: readonly Pick<Run, 'seconds'>[]): number[] => runs.map(({ seconds }) => seconds);
const each = (seconds: readonly number[]): string[] => [
  median(seconds).toFixed(2),
  seconds.map((value) => value.toFixed(2)).join(', '),
];
const mostOf = (runs: readonly Probing[], count: 'blocks' | 'rows'): number =>
  Math.max(...runs.map((run) => run[count]));

export function syncTargets({ drains = {}, lag, incremental }: Results): Target[] {
  const leads = Object.entries(drains).map(([shape, { penstock, subscription }]) =>
    exact(shape, median(secondsOf(subscription)) / median(secondsOf(penstock))),
  );
  const draining = { work: 'Draining a backlog', unit: 'x', readings: leads } as const;
  return [
    { ...draining, goal: 'No slower than a subscription', holds: atLeast(1) },
    { ...draining, goal: 'Aim: 2x faster than a subscription', holds: atLeast(2) },
    {
      ...{ work: 'Following', goal: 'Aim: a lag under 2 s', unit: ' ms', holds: (millis) => millis < 2000 },
      readings: lag ? [exact('at the 99th percentile', lag.p99 * 1000)] : [],
    },
    {
      ...{ work: 'Nothing new', goal: `At most ${MOST_PROBES}x the blocks of one index probe`, unit: 'x' },
      readings: incremental ? [exact('the probe', mostOf(incremental.idle, 'blocks') / incremental.probe.blocks)] : [],
      holds: atMost(MOST_PROBES),
    },
  ];
}

export function syncSections(results: Results): string[] {
  return [drainSection(results), lagSection(results), incrementalSection(results)];
}

function drainSection({ drains = {} }: Results): string {
  const rows = Object.entries(drains).flatMap(([shape, { changes, penstock, subscription }]) =>
    Object.entries({ Penstock: penstock, Subscription: subscription }).map(([tool, runs]) => [
      ...[shape, formatCount(changes), tool, ...each(secondsOf(runs))],
      ...(['postgres', 'worker', 'machine'] as const).map((kind) =>
        median(runs.map(({ cpu }) => cpu[kind])).toFixed(1),
      ),
      runs === penstock ? Math.max(...runs.map((run) => run.workerMegabytes ?? 0)).toFixed(0) : '',
    ]),
  );
  const cpu = ['PostgreSQL', 'Worker', 'Machine'].map((title) => `${title}, CPU s`);
  return section(
    'Draining a backlog',
    table(['Shape', 'Changes', 'Tool', 'Median, s', 'Each run, s', ...cpu, 'Worker MB'], rows),
  );
}

function lagSection({ lag }: Results): string {
  const counts = lag ? [lag.changes, Math.round(lag.changes / lag.seconds)].map(formatCount) : [];
  const rows = lag ? [[...counts, ...[lag.median, lag.p99, lag.most].map((seconds) => seconds.toFixed(2))]] : [];
  return section(
    'Lag under a steady load',
    table(['Changes', 'Committed a second', 'Median, s', '99th percentile, s', 'Most, s'], rows),
  );
}

function incrementalSection({ incremental }: Results): string {
  if (!incremental) {
    return '';
  }
  const { rows, full, first, idle, probe } = incremental;
  const read = (runs: readonly Probing[]): string[] => [mostOf(runs, 'blocks'), mostOf(runs, 'rows')].map(formatCount);
  return section(
    'Incremental loads',
    `Of ${formatCount(rows)} rows.`,
    table(
      ['Work', 'Median, s', 'Each run, s', 'Blocks read', 'Rows and index entries read'],
      [
        ['A full load', ...each(full)],
        ['A first incremental load', ...each(first)],
        ['A run with nothing new', ...each(secondsOf(idle)), ...read(idle)],
        ['One `select max(updated_at)`', '', '', ...read([probe])],
      ],
    ),
  );
}
