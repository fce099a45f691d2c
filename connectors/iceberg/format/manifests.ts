import { readAvro, writeAvro } from './avro';
import { avroName, decimalBytes, FIELD_NAMES, MANIFEST_LIST_SCHEMA, manifestSchema } from './manifest-schemas';
import type { Schema, Snapshot } from './metadata';
import type { Partitioner } from './partitions';
import { logicalType } from './types';
import { bigEndian, extremes, fromBytes, isCounted, isDecimal, toBytes, type Value } from './values';

export const DATA = 0;
export const POSITION_DELETES = 1;
export const EQUALITY_DELETES = 2;

export const EXISTING = 0;
export const ADDED = 1;
export const DELETED = 2;

export type ByColumn<Item> = readonly { readonly key: number; readonly value: Item }[] | null;

/** A file of rows or of deletes. What is not named here is carried over as it was read. */
export interface ContentFile {
  readonly content: number;
  readonly file_path: string;
  readonly file_format: string;
  readonly partition: readonly (Value | null)[];
  readonly record_count: bigint;
  readonly file_size_in_bytes: bigint;
  readonly column_sizes?: ByColumn<bigint>;
  readonly value_counts?: ByColumn<bigint>;
  readonly null_value_counts?: ByColumn<bigint>;
  readonly lower_bounds?: ByColumn<Buffer>;
  readonly upper_bounds?: ByColumn<Buffer>;
  readonly key_metadata?: Buffer | null;
  readonly split_offsets?: readonly bigint[] | null;
  readonly equality_ids?: readonly (number | bigint)[] | null;
  readonly referenced_data_file?: string | null;
}

/** With what it inherits from its manifest filled in. */
export interface Entry {
  readonly status: number;
  readonly snapshot_id: bigint;
  readonly sequence_number: bigint;
  readonly file_sequence_number: bigint | null;
  readonly data_file: ContentFile;
  readonly specId: number;
}

/** A row of a manifest list. Version 1 may lack the counts. */
export interface Manifest {
  readonly manifest_path: string;
  readonly manifest_length: bigint;
  readonly partition_spec_id: number;
  readonly content: number;
  readonly sequence_number: bigint;
  readonly min_sequence_number: bigint;
  readonly added_snapshot_id: bigint;
  readonly added_files_count?: number | null;
  readonly existing_files_count?: number | null;
  readonly deleted_files_count?: number | null;
  readonly key_metadata?: Buffer | null;
}

/** What the manifests of one spec in one new snapshot share. */
export interface ManifestContext {
  readonly snapshot: Snapshot;
  readonly schema: Schema;
  readonly partitioners: readonly Partitioner[];
}

export async function readManifestList(bytes: Buffer): Promise<Manifest[]> {
  const ofVersion1 = { content: DATA, sequence_number: 0n, min_sequence_number: 0n };
  return (await readAvro<Manifest>(bytes, FIELD_NAMES)).map((manifest) => ({ ...ofVersion1, ...manifest }));
}

export function writeManifestList(snapshot: Snapshot, manifests: readonly Manifest[]): Promise<Buffer> {
  return writeAvro(MANIFEST_LIST_SCHEMA, manifests, {
    'snapshot-id': snapshot['snapshot-id'],
    'parent-snapshot-id': snapshot['parent-snapshot-id'] ?? 'null',
    'sequence-number': String(snapshot['sequence-number']),
    'format-version': '2',
  });
}

/** The files that are live. */
export async function readManifest(bytes: Buffer, manifest: Manifest, spec: readonly Partitioner[]): Promise<Entry[]> {
  const entries = await readAvro<Partial<Entry> & Pick<Entry, 'status' | 'data_file'>>(bytes, FIELD_NAMES);
  return entries
    .filter(({ status }) => status !== DELETED)
    .map(({ status, snapshot_id, sequence_number, file_sequence_number, data_file: file }) => {
      const values = Object.values(file.partition);
      const partition = spec.map(({ type = '' }, index) => fromAvro(type, values[index] ?? null));
      return {
        status,
        snapshot_id: snapshot_id ?? manifest.added_snapshot_id,
        sequence_number: sequence_number ?? manifest.sequence_number,
        file_sequence_number: file_sequence_number ?? (status === ADDED ? manifest.sequence_number : null),
        data_file: { ...file, content: file.content ?? DATA, partition },
        specId: manifest.partition_spec_id,
      };
    });
}

/** The entries are of one spec, and all of rows or all of deletes. */
export async function writeManifest(
  { snapshot, schema, partitioners }: ManifestContext,
  entries: readonly Entry[],
  path: string,
): Promise<{ manifest: Manifest; bytes: Buffer }> {
  const { specId, data_file: first } = entries[0] as Entry;
  const rows = entries.map(({ data_file: file, ...entry }) => {
    const partition = partitioners.map((field, index) => [
      avroName(field),
      toAvro(field, file.partition[index] ?? null),
    ]);
    const equality_ids = file.equality_ids?.map(Number) ?? null;
    return { ...entry, data_file: { ...file, equality_ids, partition: Object.fromEntries(partition) } };
  });
  const bytes = await writeAvro(manifestSchema(partitioners), rows, {
    schema: JSON.stringify(schema),
    'schema-id': String(schema['schema-id']),
    'partition-spec': JSON.stringify(partitioners, ['name', 'transform', 'source-id', 'field-id']),
    'partition-spec-id': String(specId),
    'format-version': '2',
    content: first.content === DATA ? 'data' : 'deletes',
  });
  const sequence = BigInt(snapshot['sequence-number'] ?? 0);
  const live = entries.filter(({ status }) => status !== DELETED);
  const manifest = {
    manifest_path: path,
    manifest_length: BigInt(bytes.length),
    partition_spec_id: specId,
    content: Math.min(first.content, 1),
    sequence_number: sequence,
    min_sequence_number: (extremes(live.map((entry) => entry.sequence_number))?.[0] as bigint) ?? sequence,
    added_snapshot_id: BigInt(snapshot['snapshot-id']),
    ...counts('added', ADDED, entries),
    ...counts('existing', EXISTING, entries),
    ...counts('deleted', DELETED, entries),
    partitions: partitioners.map((field, index) => summaryOf(field, index, entries)),
  };
  return { manifest, bytes };
}

export function total(files: readonly ContentFile[], key: 'record_count' | 'file_size_in_bytes'): bigint {
  return files.reduce((sum, file) => sum + file[key], 0n);
}

function counts(word: string, status: number, entries: readonly Entry[]): object {
  const files = entries.filter((entry) => entry.status === status).map((entry) => entry.data_file);
  return { [`${word}_files_count`]: files.length, [`${word}_rows_count`]: total(files, 'record_count') };
}

function summaryOf({ type = '' }: Partitioner, index: number, entries: readonly Entry[]): object {
  const values = entries.map((entry) => entry.data_file.partition[index] ?? null);
  const bounds = extremes(values.filter((value) => value !== null).filter((value) => !Number.isNaN(value)));
  const [lower_bound = null, upper_bound = null] = bounds?.map((value) => toBytes(type, value)) ?? [];
  return { contains_null: values.includes(null), contains_nan: values.some(Number.isNaN), lower_bound, upper_bound };
}

function fromAvro(type: string, stored: Value | string | null): Value | null {
  if (typeof stored === 'string') {
    return type === 'uuid' ? Buffer.from(stored.replaceAll('-', ''), 'hex') : Buffer.from(stored);
  }
  if (typeof stored === 'number' && isCounted(type)) {
    return BigInt(stored);
  }
  return Buffer.isBuffer(stored) && isDecimal(type) ? fromBytes(type, stored) : stored;
}

function toAvro({ type = '' }: Partitioner, value: Value | null): unknown {
  const logical = logicalType(type);
  if (value === null) {
    return null;
  }
  if (logical.kind === 'decimal') {
    return bigEndian(value as bigint, decimalBytes(logical.precision));
  }
  return type === 'string' ? String(value) : ['int', 'date'].includes(type) ? Number(value) : value;
}
