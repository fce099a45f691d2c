#!/usr/bin/env node
// Each DuckDB query keeps a thread of libuv's pool, which has four. Node reads this at the pool's first use.
process.env.UV_THREADPOOL_SIZE ??= '64';
// The AWS SDK is pinned to a release that supports Node 20, so its warning about later ones does not apply.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';

import { Command, CommanderError, InvalidArgumentError, Option } from 'commander';
import { EXIT, Output } from './output';

export interface CommonOptions {
  readonly workspace: string;
  readonly output: Output;
}

const output = new Output(process.argv.includes('--json'));

function wholeNumber(most: number): (text: string) => number {
  return (text) => {
    if (!/^\d+$/.test(text) || Number(text) > most) {
      throw new InvalidArgumentError(`It must be a whole number up to ${most}.`);
    }
    return Number(text);
  };
}

function addParameter(text: string, parameters: Record<string, string> = {}): Record<string, string> {
  const [, name, value] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (name === undefined || value === undefined) {
    throw new InvalidArgumentError('Write it as name=value.');
  }
  return { ...parameters, [name]: value };
}

/** Each command's module is loaded when it runs, so that none pays for another's drivers. */
function buildProgram(finish: (status: number) => void): Command {
  const program = new Command('penstock')
    .description('Copies tables and files exactly once, in pipelines that run on Temporal')
    .version(require('../../package.json').version)
    .option('-w, --workspace <dir>', 'the workspace', '.')
    .option('--json', 'print one JSON document and nothing else')
    .configureHelp({ showGlobalOptions: true })
    .exitOverride();
  const define = <Options>(
    usage: string,
    description: string,
    load: () => Promise<(options: Options & CommonOptions, ...operands: string[]) => Promise<number>>,
  ): Command => {
    const command = program.command(usage).description(description);
    return command.action(async () => {
      const options = { ...command.optsWithGlobals(), output } as Options & CommonOptions;
      finish(await (await load())(options, ...command.args));
    });
  };
  const withRunOptions = (command: Command): Command =>
    command
      .option('--date <date>', 'the business date (default: yesterday)')
      .option('--param <name=value>', 'a parameter; may be repeated', addParameter);
  const withAddress = (command: Command): Command =>
    command
      .option('--port <port>', "the API's port (default: 4870)", wholeNumber(65_535))
      .option('--host <address>', "the API's address", '127.0.0.1');

  define('init [dir]', 'write a small working workspace', async () => (await import('./commands/init')).init);
  define(
    'validate [files...]',
    'check the workspace, or some files of it',
    async () => (await import('./bundled/load')).loadValidate().validate,
  );
  withRunOptions(
    define(
      'plan <file>',
      'show what a run would do, and write nothing',
      async () => (await import('./commands/plan')).plan,
    ),
  );
  withRunOptions(
    define('run <file>', 'run a pipeline or one task', async () => (await import('./commands/run')).run),
  ).option('--id <id>', 'the same id twice is one run');
  define(
    'resume <id>',
    'continue a failed, cancelled or interrupted run',
    async () => (await import('./commands/run')).resume,
  ).addOption(
    new Option('--assume <outcome>', 'what became of SQL whose outcome is unknown').choices([
      'committed',
      'rolled-back',
    ]),
  );
  define(
    'cancel <id>',
    'stop a run, and keep what a resume can use',
    async () => (await import('./commands/run')).cancel,
  );
  define('runs', 'list the latest runs', async () => (await import('./commands/inspect')).runs).option(
    '--limit <count>',
    'how many',
    wholeNumber(1000),
    50,
  );
  define('status <id>', 'show a run with its nodes', async () => (await import('./commands/inspect')).status);
  define('dirty <id>', "list a run's dirty rows", async () => (await import('./commands/dirty')).dirty)
    .option('--limit <count>', 'how many (default: 100, or all with --json)', wholeNumber(Number.MAX_SAFE_INTEGER))
    .option('--replay', 'load them, now that the cause is mended');
  withAddress(
    define(
      'dev',
      'run embedded Temporal with its UI, the API and a worker',
      async () => (await import('./commands/serve')).dev,
    ),
  );
  withAddress(
    define(
      'server',
      'run the API, on TEMPORAL_ADDRESS and PENSTOCK_DATABASE_URL',
      async () => (await import('./commands/serve')).server,
    ),
  );
  define(
    'worker',
    'run a worker, on TEMPORAL_ADDRESS and PENSTOCK_DATABASE_URL',
    async () => (await import('./commands/serve')).worker,
  );
  return program;
}

async function main(): Promise<void> {
  let status: number = EXIT.succeeded;
  try {
    await buildProgram((code) => {
      status = code;
    }).parseAsync();
  } catch (error) {
    status = error instanceof CommanderError ? output.usage(error) : output.failure(error);
  }
  await output.flush();
  // Drivers may keep idle sockets open.
  process.exit(status);
}

void main();
