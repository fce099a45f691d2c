import { Command, InvalidArgumentError, Option } from 'commander';
import { SUITES, type SuiteName } from './suites';

export interface Options {
  readonly suite: SuiteName;
  readonly rows: number;
  readonly rounds: number;
  readonly only?: RegExp;
  readonly tools?: RegExp;
  readonly patience?: number;
  readonly allPeers: boolean;
  readonly write: boolean;
  readonly report: boolean;
  readonly verbose: boolean;
  /** Nothing was chosen or changed. */
  readonly isFull: boolean;
}

function positive(text: string): number {
  if (!(Number(text) > 0)) {
    throw new InvalidArgumentError('It must be a number above zero.');
  }
  return Number(text);
}

const pattern = (text: string): RegExp => new RegExp(text, 'i');

export function parseOptions(): Options {
  const command = new Command('npm run bench --')
    .description(
      'Measures Penstock against its floors and peers. With no option but --suite, it writes that section of docs/benchmarks.md.',
    )
    .addOption(
      new Option(
        '--suite <name>',
        'others is MySQL and SQL Server, lake is Iceberg and Hive, sync is change capture and cursors, processing is formulas, transforms and diffs',
      )
        .choices(Object.keys(SUITES))
        .default('postgresql'),
    )
    .option('--rows <count>', 'rows of the main shape, which the others follow (default: by suite)', positive)
    .option('--rounds <count>', 'runs of Penstock, its floor and the peers close to it', positive, 3)
    .option(
      '--only <regex>',
      'cases by shape/route, such as lineitem/to-parquet; also resume, start-up and loop, or a trial of sync or processing',
      pattern,
    )
    .option('--tools <regex>', 'tools by name, such as floor|penstock', pattern)
    .option('--patience <times>', "stop a peer at so many times Penstock's time (default: by case)", positive)
    .option('--all-peers', 'run every peer in the cases that leave some out to save time', false)
    .option('--write', 'replace the measured cases in docs/benchmarks.md', false)
    .option('--report', 'measure nothing, and report the results that were last written', false)
    .option('--verbose', 'show all that a failing peer printed', false)
    .parse();
  const options = command.opts<Omit<Options, 'isFull' | 'rows'> & { rows?: number }>();
  if (options.write && options.tools) {
    command.error("--write does not go with --tools: a case's floor, Penstock and peers are replaced together");
  }
  const choices = ['rows', 'rounds', 'only', 'tools', 'patience', 'allPeers', 'report'];
  return {
    ...options,
    rows: options.rows ?? SUITES[options.suite].rows,
    isFull: choices.every((name) => command.getOptionValueSource(name) !== 'cli'),
  };
}
