import { setTimeout as sleep } from 'node:timers/promises';
import type { Saved } from '../../api/catalog';
import type { RunView } from '../../api/views';
import { formatProblem } from '../../definitions/problems';
import type { SourceText } from '../../definitions/source-file';
import { WorkspaceFiles } from '../../store/workspace-files';
import { type Client, runPath, UnreachableError } from '../client';
import { type Connection, withApi } from '../connect';
import { runOutcome } from '../describe-run';
import type { CommonOptions } from '../main';
import { EXIT, type Output } from '../output';
import { Progress } from '../progress';
import { readSubmission, readTasks } from '../submission';

export interface RunOptions extends CommonOptions {
  readonly id?: string;
  readonly date?: string;
  readonly param?: Readonly<Record<string, string>>;
}

const REFRESH_MILLIS = 400;
const PATIENCE_MILLIS = 30_000;

export async function run({ workspace, output, id, date, param }: RunOptions, file: string): Promise<number> {
  const { kind, name, definition, tasks } = await readSubmission(workspace, file);
  return withApi(workspace, { parts: 'all' }, async (connection) => {
    const { client, interrupted } = connection;
    await putTasks(client, tasks);
    const saved = await (kind === 'task'
      ? putTask(client, name, definition)
      : client.call<Saved>('POST', `/pipelines${fileQuery(definition)}`, definition.text));
    output.warn(...saved.warnings.map(formatProblem));
    const request = { id, date, parameters: param, version: saved.version };
    const started = await client.call<RunView>('POST', `/${kind}s/${encodeURIComponent(saved.name)}/runs`, request);
    const going = interrupted.includes(started.id)
      ? await client.call<RunView>('POST', runPath(started.id, '/resume'))
      : started;
    return follow(connection, going, output);
  });
}

export function resume(
  { workspace, output, assume }: CommonOptions & { assume?: string },
  id: string,
): Promise<number> {
  return withApi(workspace, { parts: 'all' }, async (connection) => {
    await refreshTasks(connection.client, workspace, id);
    return follow(
      connection,
      await connection.client.call<RunView>('POST', runPath(id, '/resume'), { assume }),
      output,
    );
  });
}

export function cancel({ workspace, output }: CommonOptions, id: string): Promise<number> {
  return withApi(workspace, { parts: 'temporal', cancel: id }, async (connection) => {
    const asked = await connection.client.call<RunView>('POST', runPath(id, '/cancel'));
    const deadline = Date.now() + PATIENCE_MILLIS;
    const ended = await waitFor(connection, asked, () => Date.now() < deadline);
    output.result(ended, () =>
      ended.status === 'running' ? [`Run ${id} is asked to stop, and waits for a worker to do so.`] : runOutcome(ended),
    );
    return EXIT.succeeded;
  });
}

/** Shows a run until it ends, and gives the exit status. The first Ctrl-C cancels it, and the second leaves. */
export async function follow(connection: Connection, started: RunView, output: Output): Promise<number> {
  const progress = new Progress(output, started);
  const onInterrupt = (): void => {
    progress.say('Cancelling. Press Ctrl-C again to leave at once.');
    connection.client.call('POST', runPath(started.id, '/cancel')).catch((error: Error) => progress.say(error.message));
  };
  process.once('SIGINT', onInterrupt);
  try {
    const ended = await waitFor(connection, started, (current) => {
      progress.show(current);
      return true;
    });
    progress.show(ended);
    output.result(ended, () => runOutcome(ended));
    if (ended.error) {
      output.warn(ended.error);
    }
    return ended.status === 'succeeded' ? EXIT.succeeded : EXIT.failed;
  } finally {
    progress.close();
    process.off('SIGINT', onInterrupt);
  }
}

/** Outlasts a restart of the server. */
async function waitFor(
  connection: Connection,
  started: RunView,
  goOn: (current: RunView) => boolean,
): Promise<RunView> {
  let current = started;
  for (let lastAnswer = Date.now(); current.status === 'running' && goOn(current); ) {
    try {
      current = await connection.client.call<RunView>('GET', runPath(started.id, `?wait=${REFRESH_MILLIS}`));
      lastAnswer = Date.now();
    } catch (error) {
      if (!(error instanceof UnreachableError)) {
        throw error;
      }
      if (Date.now() - lastAnswer > PATIENCE_MILLIS) {
        throw new UnreachableError(`${error.message}. Go on with: penstock resume ${started.id}`);
      }
      await sleep(REFRESH_MILLIS);
      await connection.reconnect();
    }
  }
  return current;
}

/** Sends the tasks of a run to a server that does not see this workspace. */
export async function refreshTasks(client: Client, workspace: string, id: string): Promise<void> {
  if (process.env.PENSTOCK_URL) {
    const { tasks } = await client.call<RunView>('GET', runPath(id));
    await putTasks(client, readTasks(new WorkspaceFiles(workspace), tasks));
  }
}

async function putTasks(client: Client, tasks: Readonly<Record<string, SourceText>>): Promise<void> {
  for (const [name, task] of Object.entries(tasks)) {
    await putTask(client, name, task);
  }
}

function putTask(client: Client, name: string, task: SourceText): Promise<Saved> {
  return client.call<Saved>('PUT', `/tasks/${encodeURIComponent(name)}${fileQuery(task)}`, task.text);
}

function fileQuery({ file }: SourceText): string {
  return `?file=${encodeURIComponent(file)}`;
}
