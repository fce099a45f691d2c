import type { ScanReport } from '../../engine/quality/scan';
import { WorkspaceFiles } from '../../store/workspace-files';
import { withApi } from '../connect';
import { EXIT, formatCount, formatTable } from '../output';
import { readDefinition } from '../submission';
import type { RunOptions } from './run';

interface ScanOptions extends RunOptions {
  readonly rows?: number;
  readonly matchRate?: number;
  readonly rules?: readonly string[];
}

export async function scan(
  { workspace, output, date, param, rows, matchRate, rules }: ScanOptions,
  source: string,
): Promise<number> {
  const subject = /\.copydata\.json$/i.test(source)
    ? { task: readDefinition(new WorkspaceFiles(workspace), source).definition }
    : { source };
  const reports = await withApi(workspace, { parts: 'store' }, ({ client }) =>
    client.callPatiently<ScanReport[]>('/scan', { ...subject, date, parameters: param, rows, matchRate, rules }),
  );
  output.result(reports, () => reports.flatMap(describeScan));
  return EXIT.succeeded;
}

function describeScan({ source, rows, findings, masking, notes }: ScanReport): string[] {
  const lines = findings.map(({ column, rule, matchRate, values }) => [
    column,
    rule,
    `${Math.floor(matchRate * 100)}% of ${formatCount(values)} values`,
  ]);
  return [
    `${source}: ${findings.length} sensitive column(s) in ${formatCount(rows)} row(s)`,
    ...formatTable(lines, '  '),
    ...(findings.length > 0 ? [`  Add to the task's operator.parameter: "masking": ${JSON.stringify(masking)}`] : []),
    ...notes.map((note) => `  ${note}`),
  ];
}
