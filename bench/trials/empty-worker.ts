import { until } from '../../harness/process';
import { EmbeddedServer } from '../../temporal-config/embedded-server';

/** The floor of a cold run: Temporal's server with Penstock's flags, and a worker that is ready to poll. */
async function startAndLeave([program = '', directory = '', codePath = '']: string[]): Promise<void> {
  const server = await EmbeddedServer.spawn({ program, directory, ui: false });
  // Loaded while the server boots, as Penstock does.
  const { NativeConnection, Worker } = await import('@temporalio/worker');
  await server.ready();
  const connection = await NativeConnection.connect({ address: server.address });
  // The port opens a moment before the namespace is there.
  await until('the namespace', () => connection.workflowService.describeNamespace({ namespace: 'default' }));
  await Worker.create({ connection, taskQueue: 'empty', workflowBundle: { codePath } });
  await server.stop();
  process.exit(0);
}

void startAndLeave(process.argv.slice(2));
