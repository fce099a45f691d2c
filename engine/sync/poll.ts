import { setTimeout as sleep } from 'node:timers/promises';
import { Failure } from '../../definitions/failure';
import { withConnections } from '../connections';
import { parallelismOf } from '../copy-task';
import { inLanes } from '../lanes';
import { reservationOf } from '../nodes/context';
import { abandon } from '../protocol/clean-up';
import { beginLoad } from '../protocol/load';
import { type LoadDesign, storedLoad } from '../protocol/load-plan';
import { designSync } from './design';
import type { Following } from './following';
import type { SyncSubject } from './subject';

const INTERVAL_MILLIS = 5000;

/** Loads what is new, again and again. It ends where a load needs the steps of a workflow. */
export async function poll(following: Following): Promise<void> {
  const { runtime, run, node, ends, copy, signal } = following;
  const reservation = { ...reservationOf({ run, key: node }, ends.from.dataSource.name), isPolling: true };
  await following.checkIn();
  for (let began = Date.now(); ;) {
    await sleep(Math.max(0, began + following.intervalMillis(INTERVAL_MILLIS) - Date.now()), undefined, { signal });
    began = Date.now();
    await following.checkIn();
    const subjects = await withConnections(runtime, reservation, signal, () => following.subjects());
    const done = await inLanes(subjects, parallelismOf(copy.task), (subject) => loadIfSmall(following, subject));
    if (done.includes(false)) {
      return;
    }
  }
}

async function loadIfSmall(following: Following, subject: SyncSubject): Promise<boolean> {
  const { runtime, ends, signal } = following;
  const request = following.request(subject, [ends.from.dataSource.name, ends.to.dataSource.name], async () => {
    const { plan, ...design } = await designSync(runtime, subject, signal);
    return { ...design, plan: { ...plan, load: { ...plan.load, isFleeting: true } } } satisfies LoadDesign;
  });
  try {
    const { key, published } = await beginLoad(runtime, request, signal);
    await (published || abandon(runtime, await storedLoad(runtime, key), signal));
    await following.fold(key);
    return published;
  } catch (error) {
    return error instanceof Failure && error.kind === 'startOver' ? false : Promise.reject(error);
  }
}
