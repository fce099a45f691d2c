import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

const RECLAIM_BYTES = 8 * 1024 * 1024;

setFlagsFromString('--expose-gc');
const collect = runInNewContext('gc') as (options: { type: 'minor' }) => void;
setFlagsFromString('--no-expose-gc');
let unreclaimed = 0;

/**
 * Counts bytes that have passed through in buffers. Those lie outside V8's heap, so they never bring on its cheap
 * collection of young objects. Left alone, every 32 MB of them cost a full one, which takes a hundred times as long.
 */
export function reclaimBuffers(bytes: number): void {
  unreclaimed += bytes;
  if (unreclaimed >= RECLAIM_BYTES) {
    unreclaimed = 0;
    collect({ type: 'minor' });
  }
}
