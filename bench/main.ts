import { availableParallelism, cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { formatCount } from '../cli/output';
import { Stack } from '../cli/stack';
import { type Case, casesOf, STREAMS } from './cases';
import { Rig } from './rig';

interface Measurement {
  readonly seconds: number;
  readonly megabytes: number | undefined;
}

const { values: options } = parseArgs({
  options: {
    rows: { type: 'string', default: '3000000' },
    rounds: { type: 'string', default: '3' },
    only: { type: 'string', default: '' },
  },
});

/** Cases that are compared take turns, so that a slow minute of the machine does not fall on one of them alone. */
async function bench(stack: Stack): Promise<void> {
  const rig = await Rig.start(stack);
  await rig.psql('-v', `rows=${Number(options.rows)}`, '-f', 'bench/table.sql');
  const cases = casesOf(rig, Number(options.rows)).filter(
    ({ name, isBaseline }) => isBaseline || new RegExp(options.only, 'i').test(name),
  );
  const results = new Map<string, Measurement[]>(cases.map(({ name }) => [name, []]));
  const checksums = new Map<string, string>();
  const rounds = { pipe: Number(options.rounds), converted: Number(options.rounds), others: 1 };
  for (const [group, count] of Object.entries(rounds)) {
    for (const each of Array.from({ length: count }, () =>
      cases.filter((candidate) => candidate.group === group),
    ).flat()) {
      const measurement = await measure(rig, each);
      await verify(rig, each, checksums);
      results.get(each.name)?.push(measurement);
      console.error(`${each.name}: ${measurement.seconds.toFixed(2)} s`);
    }
  }
  const machine = `${availableParallelism()} cores (${cpus()[0]?.model}), Node ${process.versions.node}`;
  console.log(
    `\n${formatCount(Number(options.rows))} rows, ${STREAMS} streams, PostgreSQL ${await rig.sql('show server_version')}, ${machine}\n`,
  );
  console.log(table(cases, results));
}

async function measure(rig: Rig, { prepare, run, isBaseline }: Case): Promise<Measurement> {
  await rig.sql('drop table if exists copied', prepare ?? '', 'checkpoint');
  rig.takePeakMegabytes();
  const start = performance.now();
  await run();
  return { seconds: (performance.now() - start) / 1000, megabytes: isBaseline ? undefined : rig.takePeakMegabytes() };
}

async function verify(rig: Rig, { name, expected }: Case, checksums: Map<string, string>): Promise<void> {
  const checksum = (query: string): Promise<string> =>
    rig.sql(`select count(*), sum(hashtextextended(t::text, 0)) from (${query}) as t`);
  if (expected !== undefined) {
    checksums.set(expected, checksums.get(expected) ?? (await checksum(expected)));
    if ((await checksum('select * from copied')) !== checksums.get(expected)) {
      throw new Error(`${name}: the target's checksum differs from the source's`);
    }
  }
}

function table(cases: readonly Case[], results: ReadonlyMap<string, readonly Measurement[]>): string {
  const times = (name: string): number[] =>
    (results.get(name) ?? []).map(({ seconds }) => seconds).sort((one, other) => one - other);
  const median = (name: string): number => times(name)[Math.floor(times(name).length / 2)] ?? Number.NaN;
  const rows = cases.map(({ name, against }) => {
    const peaks = (results.get(name) ?? []).flatMap(({ megabytes }) => megabytes ?? []);
    return [
      name,
      median(name).toFixed(2),
      times(name)
        .map((seconds) => seconds.toFixed(2))
        .join(', '),
      against && results.has(against) ? `${(median(name) / median(against)).toFixed(2)}x ${against.toLowerCase()}` : '',
      peaks.length > 0 ? Math.max(...peaks).toFixed(0) : '',
    ];
  });
  const header = ['Work', 'Median, s', 'Each run, s', 'Ratio', 'Peak MB'];
  return [header, header.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

const stack = new Stack();
void bench(stack).finally(() => stack.stop());
