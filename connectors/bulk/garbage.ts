import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

// Moving bytes makes many buffers and few objects, which misleads V8 twice. It sees no reason to collect young objects,
// so used buffers pile up. And it keeps the heap's limit within a few megabytes, against which those buffers count, so
// it marks the whole heap over and over. That can take more time than all the work.
setFlagsFromString('--heap-growing-percent=150');
setFlagsFromString('--expose-gc');
const collect = runInNewContext('gc') as NodeJS.GCFunction;
setFlagsFromString('--no-expose-gc');

const COLLECT_AFTER_BYTES = 8 * 1024 * 1024;
let uncollected = 0;

/** Hears of buffers that have been used up. */
export function countGarbage(bytes: number): void {
  uncollected += bytes;
  if (uncollected >= COLLECT_AFTER_BYTES) {
    uncollected = 0;
    collect({ type: 'minor' });
  }
}
