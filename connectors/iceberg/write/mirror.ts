import type { Load } from '../../contract';
import { keyOf } from './layout';
import { asValues, BATCH_BYTES, bySize, sameKey, type Workbench } from './workbench';
import type { WrittenFile } from './written-file';

/** The files of a load, with those of a mirror's parts. */
export interface Staged {
  readonly own: readonly WrittenFile[];
  /** These have only the key's columns. */
  readonly removed: readonly WrittenFile[];
  readonly corrected: readonly WrittenFile[];
}

/** The rows of a first copy as the source had them at one moment. Only files with an outdated row are written again. */
export async function correctedCopy(bench: Workbench, load: Load, staged: Staged): Promise<WrittenFile[]> {
  const { own, removed, corrected } = staged;
  if (removed.length + corrected.length === 0) {
    return [...own];
  }
  const { spool, writer } = await bench.open();
  const { fields } = bench.layout;
  const key = keyOf(load);
  const outdated = await bench.select([...removed, ...corrected], key);
  await spool.query(`CREATE OR REPLACE TEMP TABLE outdated AS ${outdated.query}`);
  await outdated.release();
  const result = [...corrected];
  for (const batch of bySize(own, ({ size }) => size, BATCH_BYTES)) {
    const keys = await bench.select(batch, key);
    const hits = await spool.query(
      `SELECT DISTINCT own.file FROM (${keys.query}) own SEMI JOIN outdated ON ${sameKey(key, 'own', 'outdated')}`,
    );
    await keys.release();
    const stale = hits.map(([index]) => batch[Number(index)] as WrittenFile);
    const { query, release } = await bench.select(stale, fields);
    const same = key.map((field, index) => `own.v${fields.indexOf(field)} = outdated.c${index}`).join(' AND ');
    const kept = `SELECT own.* FROM (SELECT ${asValues(fields)} FROM (${query})) own ANTI JOIN outdated ON ${same}`;
    result.push(...batch.filter((file) => !stale.includes(file)), ...(await (await writer.data(kept, fields)).store()));
    await release();
  }
  return result;
}
