import type { BackfillView } from '../../api/backfill-views';
import type { GapView, ScheduleView } from '../../api/schedules';
import { definitionPath } from '../client';
import { read, withApi } from '../connect';
import { follow } from '../follow';
import { EXIT, formatCount, formatTable } from '../output';
import type { CommonOptions } from '../program';
import { type NameOptions, onDefinition } from './definitions';

interface GapOptions extends CommonOptions {
  readonly fill?: boolean;
  readonly concurrency?: number;
}

export async function schedules({ workspace, output }: CommonOptions): Promise<number> {
  const list = await read<ScheduleView[]>(workspace, '/schedules');
  output.result(list, () => (list.length > 0 ? list.flatMap(describeSchedule) : ['No pipeline has a schedule.']));
  return EXIT.succeeded;
}

export const pause = (options: NameOptions, name: string): Promise<number> => change(options, name, '/pause');
export const unpause = (options: NameOptions, name: string): Promise<number> => change(options, name, '/unpause');

/** A pipeline's schedule, or a task's continuous runs. */
function change(options: NameOptions, name: string, action: string): Promise<number> {
  return onDefinition(options, name, async (client, path) => {
    const view = await client.call<ScheduleView | Pick<ScheduleView, 'name' | 'paused'>>('POST', path + action);
    options.output.result(view, () =>
      'next' in view
        ? describeSchedule(view)
        : [`Continuous runs of ${view.name} ${view.paused ? 'are paused' : 'go on'}.`],
    );
  });
}

export async function gaps({ workspace, output, fill, concurrency }: GapOptions, name: string): Promise<number> {
  const path = definitionPath('pipeline', name, '/gaps');
  const list = await read<GapView[]>(workspace, path);
  if (fill && list.length > 0) {
    return withApi(workspace, { parts: 'all' }, async (connection) =>
      follow(connection, await connection.client.call<BackfillView>('POST', `${path}/fill`, { concurrency }), output),
    );
  }
  const rows = list.map(({ period, scheduledAt, reason }) => [period, scheduledAt, reason]);
  output.result(list, () =>
    list.length > 0
      ? [
          ...formatTable([['PERIOD', 'SCHEDULED', 'WHY IT HAS NO RUN'], ...rows]),
          `Fill with: penstock gaps ${name} --fill`,
        ]
      : [`${name} has no gaps.`],
  );
  return EXIT.succeeded;
}

function describeSchedule({ name, cron, every, at, timezone, paused, next, gaps }: ScheduleView): string[] {
  const rule = cron ?? (every ? `every ${every}` : `once at ${at}`);
  return [
    `${name}: ${rule} (${timezone})${paused ? ', paused' : ''}`,
    ...next.map(({ time, period }) => `  ${time} for ${period}`),
    ...(gaps > 0 ? [`  ${formatCount(gaps)} ${gaps === 1 ? 'gap' : 'gaps'}. List with: penstock gaps ${name}`] : []),
  ];
}
