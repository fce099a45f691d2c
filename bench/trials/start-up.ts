import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { findTemporal } from '../../temporal-config/find-temporal';
import { check, requireExact } from '../checks/check';
import { median } from '../figures';
import type { StartUpResult } from '../results';
import { runCommand } from '../rig/command';
import { emptyFolder } from '../rig/folders';
import type { Loaded, Rig } from '../rig/rig';
import { prepareTarget } from '../rig/target';
import { Workspace } from '../rig/workspace';
import { ROUTES } from '../routes';
import { writeTask } from '../tools/penstock';
import { time } from './time';

const QUICK_ROUNDS = 15;
const COLD_ROUNDS = 5;

/** Whole commands, with no `penstock dev` up. `oneRow` is what the cold run copies. */
export async function measureStartUp(rig: Rig, oneRow: Loaded): Promise<StartUpResult> {
  const example = new Workspace(join(rig.folder, 'example'));
  await example.penstock(['init']);
  const quick = await takeTurns(QUICK_ROUNDS, {
    node: () => time(() => runCommand(process.execPath, ['-e', '0'])),
    help: () => time(() => example.penstock(['--help'])),
    validate: () => time(() => example.penstock(['validate'])),
  });

  const job = await rig.jobFor(oneRow, ROUTES['new-table']);
  const task = writeTask('cold', job, rig);
  const emptyWorker = await prepareEmptyWorker(join(rig.folder, 'empty-worker'));
  const cold = await takeTurns(COLD_ROUNDS, {
    emptyWorker: () => time(() => runCommand(process.execPath, emptyWorker)),
    async coldRun() {
      await prepareTarget(job);
      const seconds = await time(() => rig.workspace.penstock(['run', task]));
      requireExact('the cold run', job, await check(rig, oneRow, job, 'penstock'));
      return seconds;
    },
  });
  return { ...quick, ...cold };
}

/** Gives the medians. One round more comes first and is not counted, since it creates the databases. */
async function takeTurns<Name extends string>(
  rounds: number,
  commands: Record<Name, () => Promise<number>>,
): Promise<Record<Name, number>> {
  const series = (Object.keys(commands) as Name[]).map((name) => ({ name, times: [] as number[] }));
  for (let round = 0; round <= rounds; round++) {
    for (const { name, times } of series) {
      times.push(await commands[name]());
    }
  }
  return Object.fromEntries(series.map(({ name, times }) => [name, median(times.slice(1))])) as Record<Name, number>;
}

/** Gives Node's operands. */
async function prepareEmptyWorker(folder: string): Promise<string[]> {
  const { bundleWorkflowCode, DefaultLogger } = await import('@temporalio/worker');
  const { code } = await bundleWorkflowCode({
    workflowsPath: require.resolve('./empty-workflow'),
    logger: new DefaultLogger('WARN'),
  });
  const bundle = join(folder, 'bundle.js');
  await emptyFolder(folder);
  await writeFile(bundle, code);
  return [require.resolve('./empty-worker'), await findTemporal(process.env), folder, bundle];
}
