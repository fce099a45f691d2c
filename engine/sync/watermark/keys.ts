import { isDeepStrictEqual } from 'node:util';
import type { SourceColumn } from '../../../connectors/columns';
import type { Load } from '../../../connectors/contract';
import type { CopyDesign } from '../../design-copy';
import { findByName, namesOf } from '../../mapping/names';
import { firstTransformOf, type Ties } from '../../protocol/load-plan';
import { inputOf } from '../../values/transform';
import { type SyncSubject, unfitCursor } from '../subject';
import type { Watermark } from './fit';
import { familyOf } from './values';

/** Of an upsert that writes the cursor's column. Where it has the source's own key, the source's row is the newest. */
export function versionOf(design: CopyDesign, column: SourceColumn): Load['version'] {
  const { mode, keyColumns, columns } = design.plan.load;
  const target = columns.find(({ name }) => sourceNameOf(design, name) === column.name);
  const isOrdered =
    target && familyOf(target.type) && target.type.kind !== 'binary' && !keyColumns.includes(target.name);
  const key = keyColumns.map((name) => sourceNameOf(design, name));
  const keepsNewer = !isDeepStrictEqual(new Set(key), new Set(design.sourceKey));
  return mode === 'upsert' && isOrdered ? { column: target.name, keepsNewer } : undefined;
}

/** An upsert takes a row again when anything in it changes. An append must never, so its columns stay as they were. */
export function tiesOf(
  subject: SyncSubject,
  design: CopyDesign,
  column: SourceColumn,
  stored: Watermark | undefined,
): Ties {
  const { side, sourceKey, plan } = design;
  const named = (plan.writer.keyColumns ?? []).map((name) => sourceNameOf(design, name));
  const key = sourceKey.length > 0 || named.includes(undefined) ? sourceKey : (named as string[]);
  const read = namesOf(firstTransformOf(plan).inputs.filter(({ expression }) => expression === undefined));
  const usual: NonNullable<Watermark['identity']> =
    plan.load.mode === 'upsert'
      ? { by: sourceKey.length > 0 ? 'key' : 'row', names: [...sourceKey, ...read] }
      : (stored?.identity ?? (key.length > 0 ? { by: 'key', names: key } : { by: 'count', names: read }));
  const identity = [...new Set([column.name, ...usual.names])].map((name) => {
    const found = findByName(side.columns, name);
    if (!found) {
      const cause = `rows with equal values were told apart by "${name}", which the source no longer has`;
      throw unfitCursor(subject, cause, 'Check that the target has every row up to the cursor');
    }
    return found;
  });
  return { column, identity, by: usual.by };
}

/** Of the source's column that goes into one of the target as it is, or hashed. */
function sourceNameOf({ plan: { transform, reshaping } }: CopyDesign, targetName: string): string | undefined {
  const output = findByName(
    transform.outputs.map((each) => ({ ...each, name: each.target.name })),
    targetName,
  );
  const input = output && !reshaping ? inputOf(transform, output) : undefined;
  return input?.expression === undefined ? input?.name : undefined;
}
