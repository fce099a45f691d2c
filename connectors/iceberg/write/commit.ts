import { isDeepStrictEqual } from 'node:util';
import { Failure } from '../../../definitions/failure';
import type { JsonObject } from '../../../definitions/json';
import type { Load } from '../../contract';
import type { Commit } from '../catalog/catalog';
import {
  currentSchema,
  currentSnapshot,
  type Schema,
  type Snapshot,
  specOf,
  type TableMetadata,
} from '../format/metadata';
import type { Table } from '../table';
import { COMPRESSION_PROPERTY, highestId, layoutOf } from './layout';
import { LOAD_PROPERTY } from './snapshot';

/** The latest loads' keys. They outlast the snapshots, which may expire before a lost answer is looked into. */
const LOADS_PROPERTY = 'penstock.loads';
const REMEMBERED_LOADS = 100;

/** How many snapshots of Penstock's loads a table keeps. Without it, they stay until its maintenance expires them. */
const KEPT_PROPERTY = 'penstock.snapshots.keep';
const MOST_EXPIRED = 100;

/** A mirror commits every few seconds, and each commit writes a metadata file that lists every snapshot. */
const MIRROR_PROPERTIES = { [KEPT_PROPERTY]: '1000', 'write.metadata.delete-after-commit.enabled': 'true' };

const LAST_ADDED = -1;

export function hasLoad({ properties, snapshots = [] }: TableMetadata, key: string): boolean {
  return loadsOf(properties).includes(key) || snapshots.some(({ summary }) => summary?.[LOAD_PROPERTY] === key);
}

/** The table's schema with the columns that the load adds. Fails unless the staged files still fit the table. */
export function schemaAfter({ label, metadata }: Table, load: Load): Schema {
  const { uuid, fields, spec } = layoutOf(load);
  const changed = (what: string): Failure => new Failure('startOver', `${what} has changed since the load was planned`);
  const schema = currentSchema(metadata);
  if (metadata['table-uuid'] !== uuid || metadata['default-spec-id'] !== spec['spec-id']) {
    throw changed(label);
  }
  const added = fields.filter((field) => {
    const found = schema.fields.find(({ id, name }) => id === field.id || name === field.name);
    const fits = found
      ? isDeepStrictEqual([found.id, found.name, found.type], [field.id, field.name, field.type]) &&
        (field.required || !found.required)
      : field.id > metadata['last-column-id'];
    if (!fits) {
      throw changed(`column "${field.name}" of ${label}`);
    }
    return !found;
  });
  const lacking = schema.fields.find(({ id, required }) => required && !fields.some((field) => field.id === id));
  if (lacking && load.mode !== 'upsert') {
    throw changed(`column "${lacking.name}" of ${label}`);
  }
  const nextId = Math.max(...metadata.schemas.map((each) => each['schema-id'])) + 1;
  return added.length > 0 ? { ...schema, 'schema-id': nextId, fields: [...schema.fields, ...added] } : schema;
}

/** All of a load as one commit, which holds only while the table is as it was seen. */
export function commitOf({ metadata }: Table, load: Load, schema: Schema, snapshot: Snapshot): Commit {
  const { creation, compression } = layoutOf(load);
  const loads = [...loadsOf(metadata.properties), load.key].slice(-REMEMBERED_LOADS).join();
  const lastColumnId = Math.max(metadata['last-column-id'], highestId(schema.fields));
  const setSchema: JsonObject[] = [
    { action: 'add-schema', schema, 'last-column-id': lastColumnId },
    { action: 'set-current-schema', 'schema-id': LAST_ADDED },
  ];
  const append: JsonObject[] = [
    { action: 'add-snapshot', snapshot },
    {
      action: 'set-snapshot-ref',
      'ref-name': 'main',
      type: 'branch',
      ...metadata.refs?.main,
      'snapshot-id': snapshot['snapshot-id'],
    },
    { action: 'set-properties', updates: { [LOADS_PROPERTY]: loads } },
    // Older catalogs take one snapshot in each update.
    ...expiredIn(metadata).map((id) => ({ action: 'remove-snapshots', 'snapshot-ids': [id] })),
  ];
  if (creation) {
    const updates: JsonObject[] = [
      { action: 'assign-uuid', uuid: metadata['table-uuid'] },
      { action: 'upgrade-format-version', 'format-version': 2 },
      ...setSchema,
      { action: 'add-spec', spec: specOf(metadata) },
      { action: 'set-default-spec', 'spec-id': LAST_ADDED },
      { action: 'add-sort-order', 'sort-order': { 'order-id': 0, fields: [] } },
      { action: 'set-default-sort-order', 'sort-order-id': LAST_ADDED },
      { action: 'set-location', location: metadata.location },
      {
        action: 'set-properties',
        updates: { ...(load.mirror && MIRROR_PROPERTIES), ...metadata.properties, [COMPRESSION_PROPERTY]: compression },
      },
    ];
    return { requirements: requirementsOf(undefined), updates: [...updates, ...append] };
  }
  const addsColumns = schema['schema-id'] !== metadata['current-schema-id'];
  return { requirements: requirementsOf(metadata), updates: addsColumns ? [...setSchema, ...append] : append };
}

/** Whether the catalog would take a commit now. */
export function couldLand({ requirements, updates }: Commit, metadata: TableMetadata | undefined): boolean {
  const snapshot = updates.find(({ action }) => action === 'add-snapshot')?.snapshot as Snapshot;
  const isNext = Number(snapshot['sequence-number']) > (metadata?.['last-sequence-number'] ?? 0);
  return isNext && isDeepStrictEqual(requirements, requirementsOf(metadata));
}

function requirementsOf(metadata: TableMetadata | undefined): JsonObject[] {
  if (!metadata) {
    return [{ type: 'assert-create' }];
  }
  return [
    { type: 'assert-table-uuid', uuid: metadata['table-uuid'] },
    { type: 'assert-ref-snapshot-id', ref: 'main', 'snapshot-id': currentSnapshot(metadata)?.['snapshot-id'] ?? null },
    { type: 'assert-current-schema-id', 'current-schema-id': metadata['current-schema-id'] },
    { type: 'assert-last-assigned-field-id', 'last-assigned-field-id': metadata['last-column-id'] },
  ];
}

/** The oldest snapshots of loads, but for those that a branch or a tag names. Their files stay. */
function expiredIn({ properties, snapshots = [], refs = {}, 'current-snapshot-id': current }: TableMetadata): string[] {
  const kept = Number(properties?.[KEPT_PROPERTY]);
  const named = [current, ...Object.values(refs).map((ref) => ref['snapshot-id'])];
  const own = snapshots
    .filter(({ summary }) => summary?.[LOAD_PROPERTY] !== undefined)
    .sort((left, right) => Number(left['sequence-number']) - Number(right['sequence-number']));
  const old = kept >= 1 ? own.slice(0, Math.max(0, own.length + 1 - kept)) : [];
  return old
    .map((snapshot) => snapshot['snapshot-id'])
    .filter((id) => !named.includes(id))
    .slice(0, MOST_EXPIRED);
}

function loadsOf(properties: TableMetadata['properties']): string[] {
  return properties?.[LOADS_PROPERTY]?.split(',') ?? [];
}
