import { formatCount } from '../../cli/output';
import { median } from '../figures';
import type { DuelName, DuelResult, Results, Run } from '../results';
import { section, table } from './markdown';
import { atMost, exact, type Reading, type Target } from './targets';

const TITLES: Record<DuelName, string> = {
  formulas: 'Three usual formulas and two masks',
  quotients: 'Three costly formulas and two masks',
  join: 'A join with 130,000 rows',
  'few-groups': 'A group-by into 15 groups',
  'every-row': 'A group-by with a group for each row',
  'diff-postgres': 'A diff with PostgreSQL',
  'diff-parquet': 'A diff with Parquet',
};

const secondsOf = (runs: readonly Run[]): number => median(runs.map(({ seconds }) => seconds));
const ratioOf = ({ runs, copies }: DuelResult): number => secondsOf(runs) / secondsOf(copies);

export function processingTargets({ duels = {} }: Results): Target[] {
  const readings = (...names: DuelName[]): Reading[] =>
    names.flatMap((name) => (duels[name] ? exact(name, ratioOf(duels[name])) : []));
  return [
    {
      work: 'Three formulas and two masks',
      goal: 'At most 1.4x the plain copy to Parquet',
      unit: 'x',
      holds: atMost(1.4),
      readings: readings('formulas', 'quotients'),
    },
    {
      work: 'Finding one changed row',
      goal: 'Less time than the copy',
      unit: 'x',
      holds: (ratio) => ratio < 1,
      readings: readings('diff-postgres', 'diff-parquet'),
    },
  ];
}

export function processingSection({ duels = {} }: Results): string {
  const rows = (Object.entries(duels) as [DuelName, DuelResult][]).map(([name, duel]) => {
    const { runs, copies } = duel;
    const each = (of: readonly Run[]): string => of.map(({ seconds }) => seconds.toFixed(1)).join(', ');
    const most = (kind: 'workerMegabytes' | 'spoolMegabytes'): string =>
      formatCount(Math.max(...runs.map((run) => run[kind] ?? 0)));
    return [
      name,
      TITLES[name],
      formatCount(duel.rows),
      each(runs),
      each(copies),
      `${ratioOf(duel).toFixed(2)}x`,
      most('workerMegabytes'),
      most('spoolMegabytes'),
    ];
  });
  return section(
    'Beside a plain copy',
    table(['Trial', 'Work', 'Rows', 'Each run, s', 'Each copy, s', 'Ratio of medians', 'Worker MB', 'Spool MB'], rows),
  );
}
