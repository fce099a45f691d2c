import { Failure } from '../../../definitions/failure';
import type { ReaderParameters } from '../../../definitions/task';
import { sum } from '../../bulk/sum';
import type { PlanRequest, Split } from '../../contract';
import { splitWeights } from '../../files/read/plan-splits';
import { nameOf } from '../../files/storage/paths';
import type { Entry, Manifest } from '../format/manifests';
import { currentSchema } from '../format/metadata';
import { partitionText } from '../format/partitions';
import { valueText } from '../format/values';
import type { Table } from '../table';
import { DeleteIndex, listed, readable, type ScannedFile } from './pieces';
import type { ScanTask } from './scan';

type NamedPartition = NonNullable<ReaderParameters['multiplePartitionList']>[number];

const SPLIT_BYTES = 32 * 1024 * 1024;

/** The files of the current snapshot, or those that `appends` add, that the task can want, with their deletes. */
export async function wantedFiles(
  table: Table,
  reader: ReaderParameters,
  { pruning }: PlanRequest,
  appends: readonly Manifest[] | undefined,
): Promise<{ files: ScannedFile[]; offsets: Map<string, number[]>; deletes: DeleteIndex }> {
  const named = (reader.multiplePartitionList ?? []).filter((partition) => partition.length > 0);
  const { fields } = currentSchema(table.metadata);
  const judged = (pruning?.columns ?? []).flatMap((name) => fields.filter((field) => field.name === name));
  const live = await table.live((entry) => {
    const file = listed(table, entry);
    return {
      ...file,
      offsets: entry.data_file.split_offsets?.map(Number) ?? [],
      isIn: named.map((partition) => file.isData && isInPartition(table, entry, partition)),
      ranges: judged.map(({ id, type }) =>
        table
          .range(entry, { id, type: String(type) })
          .map((value) => (value === undefined ? null : (valueText(String(type), value) ?? null))),
      ),
    };
  }, appends);
  const missing = named.find((_, index) => !live.some(({ isIn }) => isIn[index]));
  if (missing && !appends) {
    const path = missing.map(({ name, value }) => `${name}=${value}`).join('/');
    throw new Failure('permanent', `${table.label} has no partition ${path}. Check "multiplePartitionList".`);
  }
  const data = live.filter(({ isData, isIn }) => isData && (named.length === 0 || isIn.includes(true)));
  const kept = await pruning?.keep(data.map(({ ranges }) => ranges));
  const wanted = data.filter((_, index) => kept?.[index] ?? true);
  return {
    // Files of one partition share their deletes, so they go into the same splits.
    files: [...Map.groupBy(wanted, ({ file }) => file.partition).values()].flat().map((each) => readable(table, each)),
    offsets: new Map(wanted.map(({ file, offsets }) => [file.path, offsets])),
    deletes: new DeleteIndex(table, live),
  };
}

function isInPartition(table: Table, { specId, data_file: file }: Entry, partition: NamedPartition): boolean {
  const spec = table.partitioners(specId).filter(({ kind }) => kind !== 'void');
  return partition.every(({ name, value }) => {
    const field = spec.find((each) => each.name.toLowerCase() === name.toLowerCase());
    if (!field) {
      const known = spec.map((each) => `"${each.name}"`).join(', ') || 'nothing';
      throw new Failure(
        'permanent',
        `${table.label} has files that are partitioned by ${known}, not by "${name}". Choose its rows with "filters".`,
      );
    }
    const text = partitionText(field, file.partition[table.partitioners(specId).indexOf(field)] ?? null);
    const wanted = value === null ? null : String(value);
    return text === (field.type === 'boolean' ? (wanted?.[0]?.toLowerCase() ?? null) : wanted);
  });
}

/** Cuts large files between their row groups, and groups small ones. */
export function splitsOf(
  { files, offsets, deletes }: Awaited<ReturnType<typeof wantedFiles>>,
  request: PlanRequest,
): Split[] {
  const bytesOf = ({ range, size }: ScannedFile): number => (range ? range[1] - range[0] : size);
  const sizes = files.map((file) => ({ rows: file.rows, bytes: file.size }));
  const { weigh, target } = splitWeights(sizes, SPLIT_BYTES, request);
  const weightOf = (file: ScannedFile): number => weigh({ rows: file.rows, bytes: bytesOf(file) });

  const groups: ScannedFile[][] = [];
  let filled = Number.POSITIVE_INFINITY;
  for (const piece of files.flatMap((file) => cut(file, offsets.get(file.path) ?? [], weightOf(file) / target))) {
    // A split ends where that brings it nearer to the target.
    if (filled + weightOf(piece) / 2 > target && groups.length < request.maxSplits) {
      groups.push([]);
      filled = 0;
    }
    groups.at(-1)?.push(piece);
    filled += weightOf(piece);
  }
  return (groups.length > 0 ? groups : [[]]).map((group) => ({
    label: labelOf(group),
    rows: Math.round(sum(group.map(({ rows }) => rows))),
    bytes: sum(group.map(bytesOf)),
    detail: { files: group, deletes: deletes.for(group) } satisfies ScanTask,
  }));
}

/** Into about as many parts as asked for. Where the manifest does not say where row groups start, some may be empty. */
function cut(file: ScannedFile, offsets: readonly number[], parts: number): ScannedFile[] {
  const count = Math.round(parts);
  const even = Array.from({ length: count }, (_, index) => Math.floor((file.size * index) / count));
  const starts = even.slice(1).map((start) => (offsets.length > 0 ? offsets.find((each) => each >= start) : start));
  const edges = [...new Set([0, ...starts.filter((start) => start !== undefined), file.size])].sort((a, b) => a - b);
  return edges.length <= 2
    ? [file]
    : edges.slice(1).map((end, index) => {
        const start = edges[index] as number;
        return { ...file, range: [start, end], rows: (file.rows * (end - start)) / file.size };
      });
}

function labelOf([first, ...others]: readonly ScannedFile[]): string {
  if (!first) {
    return 'no files';
  }
  const start = `${nameOf(first.path)}${first.range?.[0] ? ` from byte ${first.range[0]}` : ''}`;
  return others.length > 0 ? `${start} and ${others.length} more` : start;
}
