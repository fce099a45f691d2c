import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { ChangeBatch } from '../../../connectors/changes/batch';
import type { Feed, FollowedTable } from '../../../connectors/contract';
import type { Runtime } from '../../runtime';

export interface OpenBatch extends AsyncDisposable {
  readonly batch: ChangeBatch;
}

/** An empty batch, with scratch space that lasts until it is disposed of. */
export async function openBatch(
  { spoolArea }: Runtime,
  tables: readonly FollowedTable[],
  { spelling }: Feed,
  from: string,
): Promise<OpenBatch> {
  await mkdir(spoolArea.watched(), { recursive: true, mode: 0o700 });
  const directory = await mkdtemp(join(spoolArea.directory, 'changes-'));
  const batch = new ChangeBatch(directory, tables, spelling, from);
  return {
    batch,
    async [Symbol.asyncDispose]() {
      await batch.snapshot?.release();
      await rm(directory, { recursive: true, force: true });
    },
  };
}
