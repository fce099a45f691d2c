import type { NodeView, RunView } from '../api/views';
import type { RowCounts } from '../store/reports';
import { formatCount, formatDuration } from './output';

export function describeRows({ rowsRead, rowsWritten, rowsDirty }: RowCounts): string {
  return `${formatCount(rowsRead)} rows read, ${formatCount(rowsWritten)} written, ${formatCount(rowsDirty)} dirty`;
}

export function describeLoad(load: NodeView['loads'][number]): string {
  const stopped =
    load.state === 'published' ? '' : ` (${load.splitsDone} of ${load.splits} splits staged, not published)`;
  return `${load.source} to ${load.target}: ${describeRows(load)}${stopped}`;
}

export function describeNode({ status, attempts, output, error }: NodeView): string {
  const details = Object.entries(output ?? {}).map(([name, value]) => `${name} ${value}`);
  const attempt =
    attempts > 1 || status === 'retrying' ? ` after ${attempts} ${attempts === 1 ? 'attempt' : 'attempts'}` : '';
  return `${status}${attempt}${details.length > 0 ? ` (${details.join(', ')})` : ''}${error ? `: ${error}` : ''}`;
}

export function durationOf({ startedAt, finishedAt }: RunView): string {
  return formatDuration((finishedAt ? Date.parse(finishedAt) : Date.now()) - Date.parse(startedAt));
}

export function runOutcome(run: RunView): string[] {
  const { id, status } = run;
  return [
    `Run ${id} ${status === 'running' ? 'is running for' : `${status} after`} ${durationOf(run)}: ${describeRows(run)}`,
    ...(run.rowsDirty > 0 ? [`List the dirty rows with: penstock dirty ${id}`] : []),
    ...(status === 'failed' || status === 'cancelled' ? [`Go on with: penstock resume ${id}`] : []),
  ];
}
