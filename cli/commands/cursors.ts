import type { CursorView } from '../../api/cursors';
import { read } from '../connect';
import { EXIT, formatTable } from '../output';
import type { CommonOptions } from '../program';
import { onDefinition } from './definitions';

interface CursorOptions extends CommonOptions {
  readonly set?: string;
  readonly reset?: boolean;
  readonly table?: string;
}

const BYTES = new Intl.NumberFormat('en-US', {
  notation: 'compact',
  style: 'unit',
  unit: 'byte',
  unitDisplay: 'narrow',
});

export async function cursors(options: CommonOptions, task?: string): Promise<number> {
  if (task !== undefined) {
    return cursor(options, task);
  }
  const views = await read<CursorView[]>(options.workspace, '/cursors');
  options.output.result(views, () => describe(views, 'No task has a cursor.'));
  return EXIT.succeeded;
}

export function cursor({ set: value, reset, table, ...options }: CursorOptions, task: string): Promise<number> {
  return onDefinition({ ...options, kind: 'task' }, task, async (client, path) => {
    const views = await (reset || value !== undefined
      ? client.call<CursorView[]>('POST', `${path}/cursors/${reset ? 'reset' : 'set'}`, { table, value })
      : client.call<CursorView[]>('GET', `${path}/cursors`));
    const done = reset ? [`Reset. The next run loads ${table ?? 'everything'} again.`] : [];
    options.output.result(views, () => [...done, ...describe(views, reset ? undefined : `${task} has no cursor yet.`)]);
  });
}

function describe(views: readonly CursorView[], none: string | undefined): string[] {
  if (views.length === 0) {
    return none ? [none] : [];
  }
  const captures = views.some(({ stream }) => stream !== null);
  const size = (bytes: number | null): string => (bytes === null ? '' : BYTES.format(bytes).replace('BB', 'GB'));
  const rows = views.map((view) => [
    ...[`${view.task}${view.paused ? ' (paused)' : ''}`, view.source, view.target, view.value ?? 'none yet'],
    view.lagSeconds === null ? '' : `${view.lagSeconds.toFixed(1)} s`,
    ...(captures ? [size(view.behindBytes), size(view.retainedBytes)] : []),
  ]);
  const heading = ['TASK', 'SOURCE', 'TARGET', 'CURSOR', 'LAG', ...(captures ? ['BEHIND', 'RETAINED'] : [])];
  return [...formatTable([heading, ...rows]), ...new Set(views.flatMap(({ error }) => error ?? []))];
}
