import { DateTime } from 'luxon';
import { Failure } from '../../../definitions/failure';
import type { Load } from '../../contract';
import { findField, type Schema } from '../format/metadata';
import type { Partitioner } from '../format/partitions';
import type { Destination } from './destination';

/** The places in a spec of the partitions that a writer names. */
export function namedPartitions(
  { label, writer, timezone }: Destination,
  { mode, mirror }: Load,
  { fields }: Schema,
  spec: readonly Partitioner[],
): number[] {
  const overwrites = mode === 'overwrite' && !mirror;
  const places = (writer.partition ?? []).flatMap(({ name, transform }) => {
    const own = spec.filter((field) => field['source-id'] === findField(fields, name)?.id);
    // An overwrite of one day must not take its month or its bucket along, unless the task says so.
    const found = own.filter((field) =>
      transform ? field.transform === transform : overwrites ? holdsOneValue(field) : field.kind !== 'void',
    );
    if (found.length === 0) {
      const known = spec.map((field) => `${field.transform}(${field.path.at(-1)?.name})`).join(', ');
      const advice = own.length > 0 ? 'Name that "transform" to write whole partitions of it' : 'Mend "partition"';
      throw new Failure(
        'permanent',
        `${label} is partitioned by ${known || 'nothing'}, not by ${transform ?? 'identity'}(${name}). ${advice}.`,
      );
    }
    const shifted = overwrites && found.find((field) => isCutElsewhere(field, timezone));
    if (shifted) {
      throw new Failure(
        'permanent',
        `${label}: Iceberg cuts "${name}" into ${shifted.kind}s in UTC, so an overwrite of one ${shifted.kind} in ` +
          `${timezone} would delete rows of its neighbours. Use upsert, or partition by a date or a local timestamp.`,
      );
    }
    return found.map((field) => spec.indexOf(field));
  });
  return [...new Set(places)].sort((left, right) => left - right);
}

function holdsOneValue({ kind, sourceType }: Partitioner): boolean {
  return kind === 'identity' || (kind === 'day' && sourceType === 'date');
}

function isCutElsewhere({ kind, sourceType }: Partitioner, zone: string): boolean {
  const offsets = [1, 7].map((month) => DateTime.now().setZone(zone).set({ month }).offset);
  const differs = kind === 'hour' ? (minutes: number) => minutes % 60 !== 0 : Boolean;
  return sourceType === 'timestamptz' && ['year', 'month', 'day', 'hour'].includes(kind) && offsets.some(differs);
}
