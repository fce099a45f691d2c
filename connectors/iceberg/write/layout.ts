import { isDeepStrictEqual } from 'node:util';
import { Failure } from '../../../definitions/failure';
import type { JsonObject } from '../../../definitions/json';
import type { WriterParameters } from '../../../definitions/task';
import type { TargetColumn } from '../../columns';
import type { Load } from '../../contract';
import { checkColumnNames } from '../../files/write/column-names';
import {
  childrenOf,
  currentSchema,
  type Field,
  findField,
  type IcebergType,
  type PartitionSpec,
  pathTo,
  type Schema,
  specOf,
  type TableMetadata,
} from '../format/metadata';
import { type Partitioner, partitionersOf } from '../format/partitions';
import { icebergType, isFixed, logicalType } from '../format/types';
import type { Destination } from './destination';
import { namedPartitions } from './named-partitions';
import { checkTransform } from './transforms';

/** What all steps of a load agree on. It is stored with the plan. */
export type Layout = {
  readonly uuid: string;
  /** With the columns that the load adds. */
  readonly schema: Schema;
  /** Those of the load's columns, in their order. */
  readonly fields: readonly Field[];
  readonly spec: PartitionSpec;
  /** The places in `spec` of the partitions that the task names. */
  readonly named: readonly number[];
  /** The load's own. */
  readonly dataFolder: string;
  readonly metadataFolder: string;
  readonly compression: string;
  readonly fileBytes: number;
  /** The table that the catalog has staged, where the load makes it. */
  readonly creation?: TableMetadata;
};

export const COMPRESSION_PROPERTY = 'write.parquet.compression-codec';

const CODECS = ['snappy', 'zstd', 'gzip', 'brotli', 'uncompressed'];
const FILE_BYTES = 512 * 1024 * 1024;

export function layoutOf({ fixed }: Load): Layout {
  return fixed as Layout;
}

export function keyOf(load: Load): Field[] {
  return load.keyColumns.map((key) => layoutOf(load).fields.find(({ name }) => name === key) as Field);
}

export function isLoadFolder(folder: string): boolean {
  return /\/penstock-\w+$/.test(folder);
}

export function partitionersIn({ spec, schema }: Pick<Layout, 'spec' | 'schema'>): Partitioner[] {
  return partitionersOf(spec, (id) => pathTo(schema.fields, id));
}

/** Numbered after `lastId`. */
function newFields(columns: readonly TargetColumn[], lastId: number): Field[] {
  let id = lastId + columns.length;
  return columns.map(({ name, type, nullable }, index) => ({
    id: lastId + index + 1,
    name,
    required: !nullable,
    type: icebergType(type, () => ++id),
  }));
}

/** Even a part of the key is optional, since the table's files have no value for it. */
export function addedFields(columns: readonly TargetColumn[], lastId: number): Field[] {
  return newFields(columns, lastId).map((field) => ({ ...field, required: false }));
}

export function highestId(fields: readonly Field[]): number {
  return Math.max(0, ...fields.map(({ id, type }) => Math.max(id, highestId(childrenOf(type)))));
}

/** The body of a request to create the table. */
export function definitionOf(label: string, load: Load, writer: WriterParameters): JsonObject & Pick<Layout, 'schema'> {
  const fields = newFields(load.columns, 0);
  const fieldOf = (name: string): Field => findField(fields, name) as Field;
  const key = load.keyColumns.map(fieldOf);
  const canIdentify = key.every(({ type }) => typeof type === 'string' && !['float', 'double'].includes(type));
  const identifiers = canIdentify ? key.map(({ id }) => id) : [];
  const schema: Schema = { type: 'struct', 'schema-id': 0, fields, 'identifier-field-ids': identifiers };
  const partitions = (writer.partition ?? []).map(({ name, transform = 'identity' }, index) => {
    const source = fieldOf(name);
    const suffix = transform === 'identity' ? '' : `_${transform.replace(/\[.*/, '').replace('truncate', 'trunc')}`;
    return { 'source-id': source.id, 'field-id': 1000 + index, name: `${source.name}${suffix}`, transform };
  });
  const spec = { 'spec-id': 0, fields: partitions };
  for (const field of partitionersIn({ spec, schema })) {
    checkTransform(label, field);
  }
  return { schema, 'partition-spec': spec, properties: { 'format-version': '2' } };
}

export function planLayout(destination: Destination, load: Load, metadata: TableMetadata): Layout {
  const { label, writer } = destination;
  const { properties = {}, location } = metadata;
  const before = currentSchema(metadata);
  const added = load.columns.filter(({ name }) => !before.fields.some((field) => field.name === name));
  const schema = { ...before, fields: [...before.fields, ...addedFields(added, metadata['last-column-id'])] };
  const fields = load.columns.map(({ name, type }) => {
    const field = schema.fields.find((each) => each.name === name) as Field;
    const isNew = load.creates || load.addedColumns.includes(name);
    if (!isDeepStrictEqual(logicalType(field.type), type) || (!isNew && !before.fields.includes(field))) {
      throw new Failure('transient', `column "${name}" of ${label} has changed while the load was planned.`);
    }
    return field;
  });
  // An upsert writes the other columns too, with what they held.
  checkWritable(label, load.mode === 'upsert' ? schema.fields : fields);
  const spec = specOf(metadata);
  const partitioners = partitionersIn({ spec, schema });
  for (const field of partitioners) {
    checkTransform(label, field);
  }
  const folder = (kind: string): string =>
    (properties[`write.${kind}.path`] ?? `${location.replace(/\/+$/, '')}/${kind}`).replace(/\/+$/, '');
  const codec = writer.compression ?? (load.creates ? undefined : properties[COMPRESSION_PROPERTY]?.toLowerCase());
  return {
    ...{ uuid: metadata['table-uuid'], schema, fields, spec },
    named: namedPartitions(destination, load, schema, partitioners),
    dataFolder: `${folder('data')}/penstock-${load.key}`,
    metadataFolder: folder('metadata'),
    compression: codec === 'none' ? 'uncompressed' : (CODECS.find((each) => each === codec) ?? 'snappy'),
    fileBytes: Math.min(FILE_BYTES, Number(properties['write.target-file-size-bytes']) || FILE_BYTES),
    ...(load.creates && { creation: metadata }),
  };
}

function checkWritable(label: string, fields: readonly Field[]): void {
  checkColumnNames(
    label,
    fields.map(({ name }) => name),
  );
  const fixed = fields.find(({ type }) => holdsFixed(type));
  if (fixed) {
    throw new Failure(
      'permanent',
      `column "${fixed.name}" of ${label} holds the type fixed, which Penstock cannot write.`,
    );
  }
}

function holdsFixed(type: IcebergType): boolean {
  return isFixed(type) || childrenOf(type).some((child) => holdsFixed(child.type));
}
