import { Command, Option } from 'commander';
import { LIMITS } from '../definitions/limits';
import { date, kind, names, parameter, share, wholeNumber } from './options';
import type { Output } from './output';

export interface CommonOptions {
  readonly workspace: string;
  readonly output: Output;
}

type Action<Options> = (options: Options & CommonOptions, ...operands: string[]) => Promise<number>;
type Define = <Options>(usage: string, description: string, load: () => Action<Options>) => Command;

/** Each command's module is loaded when it runs, so that none pays for another's drivers. */
const modules = {
  cursors: (): typeof import('./commands/cursors') => require('./commands/cursors'),
  definitions: (): typeof import('./commands/definitions') => require('./commands/definitions'),
  dirty: (): typeof import('./commands/dirty') => require('./commands/dirty'),
  export: (): typeof import('./commands/export') => require('./commands/export'),
  import: (): typeof import('./commands/import') => require('./commands/import'),
  init: (): typeof import('./commands/init') => require('./commands/init'),
  inspect: (): typeof import('./commands/inspect') => require('./commands/inspect'),
  plan: (): typeof import('./commands/plan') => require('./commands/plan'),
  reconcile: (): typeof import('./commands/reconcile') => require('./commands/reconcile'),
  scan: (): typeof import('./commands/scan') => require('./commands/scan'),
  run: (): typeof import('./commands/run') => require('./commands/run'),
  schedules: (): typeof import('./commands/schedules') => require('./commands/schedules'),
  serve: (): typeof import('./commands/serve') => require('./commands/serve'),
  bundled: (): typeof import('./bundled/load') => require('./bundled/load'),
};

export function buildProgram(output: Output, finish: (status: number) => void): Command {
  const program = new Command('penstock')
    .description('Copies tables and files exactly once, in pipelines that run on Temporal')
    .version(require('../../package.json').version)
    .option('-w, --workspace <dir>', 'the workspace', '.')
    .option('--json', 'print one JSON document and nothing else')
    .configureHelp({ showGlobalOptions: true })
    .exitOverride();
  const groups = {
    'Workspace:': defineWorkspace,
    'Runs:': defineRuns,
    'Schedules:': defineSchedules,
    'Cursors:': defineCursors,
    'Data quality:': defineQuality,
    'Servers:': defineServers,
  };
  for (const [heading, defineAll] of Object.entries(groups)) {
    defineAll((usage, description, load) => {
      const command = program.command(usage).description(description).helpGroup(heading);
      return command.action(async () => {
        finish(await load()({ ...command.optsWithGlobals<object>(), output } as never, ...command.args));
      });
    });
  }
  return program;
}

function defineWorkspace(define: Define): void {
  define('init [dir]', 'write a small working workspace', () => modules.init().init);
  define(
    'validate [files...]',
    'check the workspace, or some files of it',
    () => modules.bundled().loadValidate().validate,
  );
  define('list', 'list the pipelines and tasks', () => modules.definitions().list)
    .option('--folder <folder>', 'only those in or below this folder')
    .option('--owner <owner>', 'only those of this owner');
  define('history <name>', 'list the versions of a pipeline or task', () => modules.definitions().history).addOption(
    kind(),
  );
  define(
    'diff <name> [from] [to]',
    'compare two versions (default: the last two)',
    () => modules.definitions().diff,
  ).addOption(kind());
  define('rollback <name> <version>', 'go back to an earlier version', () => modules.definitions().rollback).addOption(
    kind(),
  );
  define('delete <name>', 'delete a pipeline or task that has no file', () => modules.definitions().remove).addOption(
    kind(),
  );
  define(
    'export <file>',
    'write settings and definitions to one file, without secrets',
    () => modules.export().exportWorkspace,
  );
  define('import <file>', 'add what an export holds', () => modules.import().importWorkspace).option(
    '--overwrite',
    'replace definitions that differ',
  );
}

function defineRuns(define: Define): void {
  define('plan <file>', 'show what a run would do, and write nothing', () => modules.plan().plan)
    .addOption(date())
    .addOption(parameter());
  define('run <file>', 'run a pipeline or one task', () => modules.run().run)
    .addOption(date())
    .addOption(parameter())
    .option('--id <id>', 'the same id twice is one run');
  define(
    'resume <id>',
    'continue a failed, cancelled or interrupted run or backfill',
    () => modules.run().resume,
  ).addOption(
    new Option('--assume <outcome>', 'what became of SQL or a request whose outcome is unknown').choices([
      'committed',
      'rolled-back',
    ]),
  );
  define('rerun <id>', 'run a node again, with all that comes after it', () => modules.run().rerun).requiredOption(
    '--from <node>',
    "the node's name or path",
  );
  define('cancel <id>', 'stop a run or backfill, and keep what a resume can use', () => modules.run().cancel);
  define('runs', 'list the latest runs', () => modules.inspect().runs)
    .option('--limit <count>', 'how many', wholeNumber(1000), 50)
    .option('--name <name>', 'only those of this pipeline or task')
    .option('--status <status>', 'only those that are running, succeeded, failed or cancelled');
  define('status <id>', 'show a run with its nodes, or a backfill with its periods', () => modules.inspect().status);
  define('logs <id>', "show a run's log", () => modules.inspect().logs).option(
    '--node <node>',
    'only of this name or path',
  );
  define('dirty <id>', "list a run's dirty rows", () => modules.dirty().dirty)
    .option('--limit <count>', 'how many (default: 100, or all with --json)', wholeNumber(Number.MAX_SAFE_INTEGER))
    .option('--replay', 'load them, now that the cause is mended');
}

function defineSchedules(define: Define): void {
  const concurrency = (): Option =>
    new Option('--concurrency <count>', 'the most periods at once (default: 1)').argParser(wholeNumber(100));
  define('schedules', 'list the schedules, each with its next five rounds', () => modules.schedules().schedules);
  define(
    'pause <name>',
    "stop a pipeline's rounds, or a task's continuous runs",
    () => modules.schedules().pause,
  ).addOption(kind());
  define('unpause <name>', 'let them go on', () => modules.schedules().unpause).addOption(kind());
  define('gaps <pipeline>', 'list the rounds that got no run', () => modules.schedules().gaps)
    .option('--fill', 'run them, as a backfill')
    .addOption(concurrency());
  define('backfill <file>', 'run a pipeline or task for each period of a range', () => modules.run().backfill)
    .requiredOption('--from <date>', 'the first business date, or date and hour')
    .requiredOption('--to <date>', 'the last one, which is included')
    .addOption(new Option('--by <period>', "default: the schedule's, else day").choices(['day', 'hour', 'schedule']))
    .addOption(concurrency())
    .addOption(parameter())
    .option('--id <id>', 'the same id twice is one backfill');
  define('backfills', 'list the latest backfills', () => modules.inspect().backfills);
}

function defineCursors(define: Define): void {
  define('cursors [task]', 'list how far incremental and cdc tasks have come', () => modules.cursors().cursors);
  define('cursor <task>', "show, set or reset a task's cursors", () => modules.cursors().cursor)
    .addOption(new Option('--set <value>', 'go on after this value or position').conflicts('reset'))
    .option('--reset', 'load everything again')
    .option('--table <table>', 'only that of this source table');
}

function defineQuality(define: Define): void {
  define(
    'scan <source>',
    "propose masking rules for a table, such as shop:public.users, or for a task's",
    () => modules.scan().scan,
  )
    .option('--rows <count>', 'how many rows to look at (default: 1000)', wholeNumber(LIMITS.scanRows))
    .option('--match-rate <share>', "how many of a column's values must match (default: 0.8)", share)
    .option('--rules <names>', 'only these rules', names)
    .addOption(date())
    .addOption(parameter());
  define(
    'reconcile <source> [target]',
    'compare two tables, named here or in a file',
    () => modules.reconcile().reconcile,
  )
    .option('--time-column <column>', 'count the rows of each period of this column')
    .addOption(new Option('--by <period>', 'default: day').choices(['day', 'week', 'month']))
    .option('--sums <columns>', 'add these up too', names)
    .option('--diff', 'name the missing, extra and changed rows instead')
    .option('--key <columns>', 'what pairs the rows of a diff (default: the primary key)', names)
    .option('--columns <columns>', 'what a diff compares (default: all)', names)
    .option(
      '--limit <count>',
      'how many rows of each kind it names (default: 100)',
      wholeNumber(LIMITS.namedDifferences),
    )
    .addOption(date())
    .addOption(parameter());
}

function defineServers(define: Define): void {
  const withAddress = (command: Command): Command =>
    command
      .option('--port <port>', "the API's port (default: 4870)", wholeNumber(65_535))
      .option('--host <address>', "the API's address", '127.0.0.1');
  withAddress(define('dev', 'run embedded Temporal with its UI, the API and a worker', () => modules.serve().dev));
  withAddress(
    define('server', 'run the API, on TEMPORAL_ADDRESS and PENSTOCK_DATABASE_URL', () => modules.serve().server),
  );
  define('worker', 'run a worker, on TEMPORAL_ADDRESS and PENSTOCK_DATABASE_URL', () => modules.serve().worker);
}
