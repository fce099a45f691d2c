import { ActivityCancellationType, CancellationScope, condition, defineSignal, setHandler } from '@temporalio/workflow';
import { HELD_SIGNAL, type LoadListing, type OpenedLoad } from '../activities/types';
import { pathOf } from '../definitions/address';
import { type Execution, summaryOf, work } from './context';
import { causeOf, failureOf } from './failures';
import { inWindow } from './windows';

export interface LoadInput {
  readonly loads: LoadListing;
  readonly position: number;
  readonly label: string;
  readonly opened: OpenedLoad | undefined;
}

const MOST_GENERATIONS = 5;

const held = defineSignal<[key: string, streams: number]>(HELD_SIGNAL);

/** The commit protocol for one load: open, stage each split, then seal, publish and settle. */
export async function loadWorkflow(execution: Execution, { loads, position, label, opened }: LoadInput): Promise<void> {
  const step = (...words: string[]): string => summaryOf(pathOf(loads.node), label, ...words);
  let startedOver = '';
  for (let generation = 1; ; generation++) {
    try {
      const load =
        (generation === 1 && opened) || (await work(execution, step('open', startedOver)).openLoad(loads, position));
      if (!load.published) {
        await whileHeld(execution, load, step('hold'), (streams) => stageSplits(execution, load, streams, step));
        await work(execution, step('publish')).publishLoad(load.key);
      }
      return;
    } catch (error) {
      const cause = causeOf(error);
      if (cause.kind !== 'startOver') {
        throw error;
      }
      if (generation === MOST_GENERATIONS) {
        throw failureOf({
          ...cause,
          kind: 'failed',
          message: `${label} had to start over too often: ${cause.message}`,
        });
      }
      startedOver = `starting over: ${cause.message}`;
    }
  }
}

async function stageSplits(
  execution: Execution,
  load: OpenedLoad,
  most: number,
  step: (...words: string[]) => string,
): Promise<void> {
  const phases = Map.groupBy(load.pending, ({ phase = 0 }) => phase);
  for (const [, splits] of [...phases].toSorted(([one], [other]) => one - other)) {
    const streams = Math.min(most, splits.length);
    await inWindow(splits, { width: streams }, ({ index, label }) =>
      work(execution, step(`split ${index + 1}/${load.splitCount}`, label), {
        taskQueue: execution.splitQueue,
      }).stageSplit(load.key, index, streams),
    );
  }
}

/** Runs `stage` while another activity keeps the snapshot open and the connections reserved. */
async function whileHeld(
  execution: Execution,
  load: OpenedLoad,
  summary: string,
  stage: (streams: number) => Promise<void>,
): Promise<void> {
  if (!load.needsHolding) {
    return stage(Math.min(load.parallelism, load.pending.length));
  }
  let streams = 0;
  let lost: unknown;
  setHandler(held, (key, granted) => {
    streams = key === load.key ? granted : streams;
  });
  const [holding, staging] = [new CancellationScope(), new CancellationScope()];
  // The holder ends by itself with the last split, so nothing needs to wait for it.
  holding
    .run(() => work(execution, summary, { cancellationType: ActivityCancellationType.TRY_CANCEL }).holdLoad(load.key))
    .catch((error: unknown) => {
      lost = error;
      staging.cancel();
    });
  try {
    await staging.run(async () => {
      await condition(() => streams > 0);
      await stage(streams);
    });
  } catch (error) {
    throw lost ?? error;
  } finally {
    holding.cancel();
  }
}
