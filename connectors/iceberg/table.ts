import { Failure, messageOf } from '../../definitions/failure';
import { mapConcurrently } from '../files/concurrently';
import { ADDED, type Entry, type Manifest, readManifest, readManifestList } from './format/manifests';
import { currentSnapshot, pathInHistory, type Snapshot, specOf, type TableMetadata } from './format/metadata';
import { type Partitioner, partitionersOf, type Range, sourceRange } from './format/partitions';
import { compareValues, fromBytes, type Value } from './format/values';
import type { TableFiles } from './table-files';

/** One version of a table, and the files of its current snapshot. */
export class Table {
  readonly label: string;
  readonly metadata: TableMetadata;
  readonly files: TableFiles;
  readonly #specs = new Map<number, Partitioner[]>();

  constructor(label: string, metadata: TableMetadata, files: TableFiles) {
    this.label = label;
    this.metadata = metadata;
    this.files = files;
    if (metadata['format-version'] > 2) {
      throw this.refusal(`format version ${metadata['format-version']}`);
    }
  }

  get snapshot(): Snapshot | undefined {
    return currentSnapshot(this.metadata);
  }

  refusal(feature: string): Failure {
    return new Failure('permanent', `${this.label} uses ${feature}, which Penstock cannot apply.`);
  }

  partitioners(specId: number): Partitioner[] {
    return this.#specs.getOrInsertComputed(specId, () =>
      partitionersOf(specOf(this.metadata, specId), (id) => pathInHistory(this.metadata, id)),
    );
  }

  /** Those that may list a live file. */
  async manifests(): Promise<Manifest[]> {
    const manifests = this.snapshot ? await this.manifestList(this.snapshot) : [];
    return manifests.filter((manifest) => manifest.added_files_count !== 0 || manifest.existing_files_count !== 0);
  }

  async manifestList({ 'manifest-list': list }: Snapshot): Promise<Manifest[]> {
    if (list === undefined) {
      throw this.refusal('a snapshot without a manifest list');
    }
    return this.#decode(list, readManifestList);
  }

  async entries(manifest: Manifest): Promise<Entry[]> {
    if (manifest.key_metadata) {
      throw this.refusal('encryption');
    }
    const spec = this.partitioners(manifest.partition_spec_id);
    return this.#decode(manifest.manifest_path, (bytes) => readManifest(bytes, manifest, spec));
  }

  /** Every live file, or those that some manifests have added. Each goes through `keep`, so that a large table's statistics need not all be held. */
  async live<Kept>(keep: (entry: Entry) => Kept, addedBy?: readonly Manifest[]): Promise<Kept[]> {
    const read = async (manifest: Manifest): Promise<Kept[]> =>
      (await this.entries(manifest))
        .filter(({ status, snapshot_id: id }) => !addedBy || (status === ADDED && id === manifest.added_snapshot_id))
        .map(keep);
    return (await mapConcurrently(addedBy ?? (await this.manifests()), read)).flat();
  }

  /** What a file's statistics and its partition say about the values of a field. */
  range({ specId, data_file: file }: Entry, { id, type }: { id: number; type: string }): Range {
    const bound = (side: 'lower_bounds' | 'upper_bounds'): Value | undefined => {
      const bytes = file[side]?.find(({ key }) => key === id)?.value;
      return bytes && fromBytes(type, bytes);
    };
    const ranges: Range[] = [[bound('lower_bounds'), bound('upper_bounds')]];
    for (const [index, field] of this.partitioners(specId).entries()) {
      const value = file.partition[index] ?? null;
      if (field['source-id'] === id && value !== null) {
        ranges.push(sourceRange(field, value));
      }
    }
    const sorted = (side: 0 | 1): Value[] => ranges.flatMap((range) => range[side] ?? []).sort(compareValues);
    return [sorted(0).at(-1), sorted(1)[0]];
  }

  async #decode<Content>(address: string, decode: (bytes: Buffer) => Promise<Content>): Promise<Content> {
    return decode(await this.files.read(address)).catch((error: unknown) => {
      throw new Failure('permanent', `${this.label}: ${address} cannot be read: ${messageOf(error)}`);
    });
  }
}

/** Whether two ranges may share a value. */
export function overlap([low, high]: Range, [otherLow, otherHigh]: Range): boolean {
  const isAbove = (left: Value | undefined, right: Value | undefined): boolean =>
    left !== undefined && right !== undefined && compareValues(left, right) > 0;
  return !isAbove(low, otherHigh) && !isAbove(otherLow, high);
}
