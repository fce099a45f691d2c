import { parentOf } from '../../files/storage/paths';
import type { Field } from '../format/metadata';
import type { ScannedFile } from '../read/pieces';
import { isLoadFolder } from './layout';
import type { Replaced, Survivor } from './replaced';
import { asValues, BATCH_BYTES, bySize, type Workbench } from './workbench';
import type { WrittenFile } from './written-file';

/** So many files of one tier are joined into one of the next, so that a row is written again once for each tier. */
const FAN_IN = 8;
const TIER_BYTES = [128 * 1024, 1024 * 1024, 8 * 1024 * 1024];
const FEW_DELETES = 1000;

/**
 * The files that an upsert writes again, so that frequent ones do not get slower: small ones, and those that have lost
 * most of their rows. What other writers have made may be sorted in some way, and is left alone.
 */
export function worthRewriting({ layout }: Workbench, files: readonly Survivor[]): Survivor[] {
  const own = files.filter(
    ({ file, specId }) => specId === layout.spec['spec-id'] && isLoadFolder(parentOf(file.path)),
  );
  const tierOf = ({ size }: ScannedFile): number =>
    size * FAN_IN > layout.fileBytes ? -1 : TIER_BYTES.findIndex((bytes) => size < bytes);
  const small = own.filter(({ file }) => tierOf(file) >= 0);
  const tiers = [...Map.groupBy(small, ({ file }) => `${tierOf(file)} ${file.partition}`).values()];
  const hollow = own.filter(({ file, rowsLeft = file.rows }) => file.rows - rowsLeft > Math.max(FEW_DELETES, rowsLeft));
  const wanted = new Set([...tiers.filter((tier) => tier.length >= FAN_IN).flat(), ...hollow]);
  // The rest is left to the next commits.
  return bySize([...wanted], ({ file }) => file.size + 256 * 1024, BATCH_BYTES)[0] ?? [];
}

/** Writes the rows that these files keep. */
export async function rewrite(
  bench: Workbench,
  replaced: Replaced,
  files: readonly Survivor[],
  fields: readonly Field[],
): Promise<WrittenFile[]> {
  if (files.length === 0) {
    return [];
  }
  const { query, release } = await replaced.scan(files, fields);
  const kept = `SELECT ${asValues(fields)} FROM (SELECT old.* FROM (${query}) old ANTI JOIN replaced USING (file, place))`;
  const written = await (await (await bench.open()).writer.data(kept, fields)).store();
  await release();
  return written;
}
