import type { DirtyRowView, RunView } from '../../api/views';
import { type Client, runPath } from '../client';
import { withApi } from '../connect';
import type { CommonOptions } from '../main';
import { EXIT, formatCount } from '../output';
import { follow, refreshTasks } from './run';

interface DirtyOptions extends CommonOptions {
  readonly limit?: number;
  readonly replay?: boolean;
}

const PAGE_ROWS = 10_000;
const ROWS_FOR_PEOPLE = 100;

export async function dirty({ workspace, output, limit, replay }: DirtyOptions, id: string): Promise<number> {
  if (replay) {
    return withApi(workspace, { parts: 'all' }, async (connection) => {
      await refreshTasks(connection.client, workspace, id);
      return follow(connection, await connection.client.call<RunView>('POST', runPath(id, '/dirty/replay')), output);
    });
  }
  const most = limit ?? (output.isJson ? Number.POSITIVE_INFINITY : ROWS_FOR_PEOPLE);
  const { rows, total } = await withApi(workspace, { parts: 'store' }, ({ client }) => fetchRows(client, id, most));
  output.result(rows, () => [
    ...rows.flatMap(({ node, target, category, origin, column, message, record }) => [
      [node, target, origin, column && `column "${column}"`, category, message].filter(Boolean).join(': '),
      `  ${JSON.stringify(record)}`,
    ]),
    `${rows.length < total ? `${formatCount(rows.length)} of ` : ''}${formatCount(total)} dirty ${total === 1 ? 'row' : 'rows'}`,
  ]);
  return EXIT.succeeded;
}

async function fetchRows(client: Client, id: string, most: number): Promise<{ rows: DirtyRowView[]; total: number }> {
  const rows: DirtyRowView[] = [];
  for (;;) {
    const query = `/dirty?limit=${Math.min(PAGE_ROWS, most - rows.length)}&offset=${rows.length}`;
    const { body, headers } = await client.ask<DirtyRowView[]>('GET', runPath(id, query));
    const total = Number(headers['x-total-count']);
    rows.push(...body);
    if (body.length === 0 || rows.length >= Math.min(most, total)) {
      return { rows, total };
    }
  }
}
