import { z } from 'zod';
import { InputError } from '../../definitions/problems';
import { SourceFile } from '../../definitions/source-file';
import type { RowDifferences } from '../../engine/quality/diff';
import type { Report } from '../../engine/quality/reconcile';
import type { PeriodTotals } from '../../engine/quality/totals';
import { WorkspaceFiles } from '../../store/workspace-files';
import { withApi } from '../connect';
import { EXIT, formatCount, formatTable } from '../output';
import { readNamedFile } from '../submission';
import type { RunOptions } from './run';

interface ReconcileOptions extends RunOptions {
  readonly by?: string;
  readonly timeColumn?: string;
  readonly sums?: readonly string[];
  readonly diff?: boolean;
  readonly key?: readonly string[];
  readonly columns?: readonly string[];
  readonly limit?: number;
}

/** Takes two tables, or one file with the keys of a `reconcile` node. A difference ends it with status 1. */
export async function reconcile(options: ReconcileOptions, source: string, target?: string): Promise<number> {
  const { workspace, output, date, param: parameters, by, timeColumn, sums, diff, key, columns, limit } = options;
  const terms = JSON.stringify({
    date,
    parameters,
    by,
    timeColumn,
    sums,
    key,
    columns,
    limit,
    compare: diff && 'rows',
  });
  const body = { ...(target === undefined ? termsIn(workspace, source) : { source, target }), ...JSON.parse(terms) };
  const report = await withApi(workspace, { parts: 'store' }, ({ client }) =>
    client.callPatiently<Report>('/reconcile', body),
  );
  const { details, notes, summary } = report;
  output.result(report, () => [
    ...('periods' in details ? describeTotals(details.periods) : describeRows(details)),
    ...notes,
    summary,
  ]);
  return report.matches ? EXIT.succeeded : EXIT.failed;
}

function termsIn(workspace: string, path: string): object {
  if (!/\.(?:ya?ml|json)$/i.test(path)) {
    throw new InputError('name two tables, such as shop:public.orders lake:ods/orders, or one YAML file that does');
  }
  return new SourceFile(readNamedFile(new WorkspaceFiles(workspace), path), 'yaml').read(z.looseObject({}));
}

function describeTotals(periods: readonly PeriodTotals[]): string[] {
  const names = Object.keys(periods[0]?.source.sums ?? {});
  const both = (one: string, other: string): string => (one === other ? one : `${one} -> ${other}`);
  return formatTable([
    ['period', 'rows', ...names, ''],
    ...periods.map(({ period, source, target, matches }) => [
      period ?? (periods.length > 1 ? 'no time' : 'all'),
      both(formatCount(source.rows), formatCount(target.rows)),
      ...names.map((name) => both(source.sums[name] ?? 'NULL', target.sums[name] ?? 'NULL')),
      matches ? '' : 'differs',
    ]),
  ]);
}

function describeRows(differences: RowDifferences): string[] {
  return formatTable(
    Object.entries(differences).flatMap(([kind, { count, rows }]) => [
      ...rows.map(({ key, columns = [] }) => [
        kind,
        Object.entries(key)
          .map(([name, value]) => `${name} = ${value ?? 'NULL'}`)
          .join(', '),
        columns.join(', '),
      ]),
      ...(count > rows.length ? [[kind, `and ${formatCount(count - rows.length)} more`]] : []),
    ]),
  );
}
