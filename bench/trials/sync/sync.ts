import { MAIN_SHAPE } from '../../cases';
import type { Options } from '../../options';
import type { Results } from '../../results';
import type { Rig } from '../../rig/rig';
import { SHAPES } from '../../shapes';
import { drainBacklogs } from './drain';
import { measureIncremental } from './incremental';
import { measureLag } from './lag';

/** Beside the rig's own. A subscription that is enabled would otherwise start up to five seconds late. */
export const LOGICAL_SETTINGS = { wal_level: 'logical', wal_retrieve_retry_interval: '50ms' };

/** The trials by their names for `--only`. Each changes its table, so it gets a new one. */
export function syncTrials(rig: Rig, { rows, rounds }: Options, results: Results): [string, () => Promise<void>][] {
  const drain = (shape: typeof MAIN_SHAPE | 'uuid'): [string, () => Promise<void>] => [
    `${shape}/drain`,
    async () => {
      const loaded = await rig.reload(shape, Math.round((rows * rows) / SHAPES[shape].rows(rows)));
      results.drains = { ...results.drains, [shape]: await drainBacklogs(rig, loaded, rounds) };
    },
  ];
  return [
    drain(MAIN_SHAPE),
    drain('uuid'),
    [
      'lag',
      async () => {
        results.lag = await measureLag(rig, await rig.reload(MAIN_SHAPE, rows));
      },
    ],
    [
      'incremental',
      async () => {
        results.incremental = await measureIncremental(rig, await rig.reload(MAIN_SHAPE, rows), rounds);
      },
    ],
  ];
}
