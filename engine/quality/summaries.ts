import { isDeepStrictEqual } from 'node:util';
import { sum } from '../../connectors/bulk/sum';
import type { SourceColumn } from '../../connectors/columns';
import type { Summary } from '../../connectors/contract';
import { inLanes } from '../lanes';
import { namesOf } from '../mapping/names';
import type { SplitReading } from '../reading/splits';
import type { OpenTable } from '../reading/table';
import type { ComparedColumns } from './row-digests';
import { type Both, type Inspection, SIDES, type Side } from './sides';

export interface Narrowed {
  readonly plans: Both<SplitReading['plan']>;
  /** Those of each side that the plans leave out. */
  readonly equalRows: number;
}

/** With more of its buckets to read, a table is sooner read whole, in splits. */
const MOST_DIFFERING = 0.25;

/** Where both servers can sum up their rows in the same way, only the buckets that differ have to be read. */
export async function narrowedByServers(
  { signal, streams }: Inspection,
  tables: Both<OpenTable>,
  { key, others }: ComparedColumns,
): Promise<Narrowed | undefined> {
  const sources = { source: await tables.source.planner(), target: await tables.target.planner() };
  const columnsAt = (side: Side, pairs: ComparedColumns['key']): SourceColumn[] => pairs.map((pair) => pair[side]);
  const isAsStored = (side: Side): boolean => {
    const {
      derived = [],
      hidden,
      replaceCharacters,
    } = tables[side].reading(namesOf(columnsAt(side, [...key, ...others]))).transform;
    return derived.length === 0 && !hidden && replaceCharacters.length === 0;
  };
  if (![...key, ...others].every(isAlike) || !SIDES.every((side) => sources[side].summarize && isAsStored(side))) {
    return undefined;
  }
  const [source, target] = (await inLanes(SIDES, streams, async (side) =>
    sources[side].summarize?.(columnsAt(side, key), columnsAt(side, others), signal),
  )) as [Summary, Summary];
  const all = new Set([...source.buckets.keys(), ...target.buckets.keys()]);
  const isEqual = (bucket: number): boolean =>
    isDeepStrictEqual(source.buckets.get(bucket), target.buckets.get(bucket));
  const { true: equal = [], false: differing = [] } = Object.groupBy(all, (bucket) => String(isEqual(bucket)));
  if (source.method !== target.method || differing.length > all.size * MOST_DIFFERING) {
    return undefined;
  }
  return {
    plans: { source: async () => source.plan(differing), target: async () => target.plan(differing) },
    equalRows: sum(equal.map((bucket) => source.buckets.get(bucket)?.rows ?? 0)),
  };
}

function isAlike({ source, target }: Both<SourceColumn>): boolean {
  const { kind } = source.type;
  return kind === 'text' || kind === 'decimal'
    ? kind === target.type.kind
    : isDeepStrictEqual(source.type, target.type);
}
