import type { RunView } from '../../api/views';
import { runPath } from '../client';
import { withApi } from '../connect';
import { describeLoad, describeNode, durationOf, runOutcome } from '../describe-run';
import type { CommonOptions } from '../main';
import { EXIT, formatCount, formatTable } from '../output';

export async function runs({ workspace, output, limit }: CommonOptions & { limit: number }): Promise<number> {
  const list = await withApi(workspace, { parts: 'store' }, ({ client }) =>
    client.call<RunView[]>('GET', `/runs?limit=${limit}`),
  );
  output.result(list, () =>
    formatTable([
      ['ID', 'NAME', 'DATE', 'STATUS', 'STARTED (UTC)', 'TOOK', 'WRITTEN', 'DIRTY'],
      ...list.map((run) => [
        ...[run.id, run.name, run.date, run.status, run.startedAt.slice(0, 19).replace('T', ' '), durationOf(run)],
        ...[run.rowsWritten, run.rowsDirty].map(formatCount),
      ]),
    ]),
  );
  return EXIT.succeeded;
}

export async function status({ workspace, output }: CommonOptions, id: string): Promise<number> {
  const run = await withApi(workspace, { parts: 'store' }, ({ client }) => client.call<RunView>('GET', runPath(id)));
  const isUnattended = run.status === 'running' && run.temporalUrl === null;
  output.result(run, () => [
    `${run.name}, for ${run.date}${run.temporalUrl ? `: ${run.temporalUrl}` : ''}`,
    ...run.nodes.flatMap((node) => [
      `  ${node.path}: ${describeNode(node.type === 'dts_batch' ? { ...node, output: null } : node)}`,
      ...node.loads.flatMap((load) => [`    ${describeLoad(load)}`, ...load.notes.map((note) => `      ${note}`)]),
    ]),
    ...(run.error ? [run.error] : []),
    ...runOutcome(run),
    ...(isUnattended ? [`If no command is running it, it was interrupted. Go on with: penstock resume ${id}`] : []),
  ]);
  return EXIT.succeeded;
}
