import { isDeepStrictEqual } from 'node:util';
import type { LogicalType, SourceColumn } from '../../../connectors/columns';
import type { Gauge, Lineage } from '../../../connectors/contract';
import { typeName } from '../../../connectors/type-names';
import { millisOf } from '../../../definitions/duration';
import { Failure } from '../../../definitions/failure';
import type { Incremental } from '../../../definitions/task';
import { findByName } from '../../mapping/names';
import { notInSource, type SourceSide } from '../../mapping/offers';
import type { Ties } from '../../protocol/load-plan';
import type { Written } from '../increment';
import { type SyncSubject, unfitCursor } from '../subject';
import type { Awaited, Reach } from './reach';
import { compareValues, exampleOf, familyOf, holdsAny, isTime, parseValue } from './values';

export interface Watermark extends Reach {
  readonly column: string;
  readonly type: LogicalType;
  readonly awaited?: Awaited | undefined;
  /** This and `identity` are absent once a person has set the cursor. */
  readonly lineage?: Lineage | undefined;
  readonly written?: Written | undefined;
  /** The columns whose values the marks are made from. */
  readonly identity?: { readonly by: Ties['by']; readonly names: readonly string[] } | undefined;
}

export function cursorColumn(name: string, side: SourceSide): SourceColumn {
  const column = findByName(side.columns, name) ?? notInSource(name, side);
  const isVersion = /^(?:rowversion|timestamp)$/.test(column.native?.name ?? '');
  if (!familyOf(column.type) || (column.type.kind === 'binary' && !isVersion)) {
    throw new Failure(
      'permanent',
      `column "${column.name}" of ${side.label} is ${column.native?.name ?? typeName(column.type)}, and a cursor needs a ` +
        'timestamp, a date, a whole or decimal number, or a rowversion',
    );
  }
  return column;
}

export function startOf({ start }: Incremental, { name, type }: SourceColumn, zone: string): string | undefined {
  const value = start === undefined ? undefined : parseValue(String(start), type, zone);
  if (start !== undefined && value === undefined) {
    throw new Failure('permanent', `"start" is "${start}", and "${name}" needs a value such as ${exampleOf(type)}`);
  }
  return value;
}

export function lookbackOf({ lookback }: Incremental, { name, type }: SourceColumn): number | undefined {
  const text = String(lookback);
  if (lookback === undefined || /^0+ *[a-z]*$/i.test(text)) {
    return lookback === undefined ? undefined : 0;
  }
  const amount = isTime(type) ? millisOf(text) : Number(/^\d{1,15}$/.test(text) && type.kind !== 'binary' && text);
  if (amount === 0) {
    const wanted = isTime(type) ? 'a time with its unit, such as 10m' : type.kind === 'binary' ? 'none' : 'a count';
    throw new Failure('permanent', `"lookback" is "${text}", and "${name}" needs ${wanted}`);
  }
  return amount;
}

export function checkColumn(subject: SyncSubject, stored: Watermark, { name, type }: SourceColumn): void {
  const refuse = (cause: string): Failure =>
    unfitCursor(subject, cause, 'Check which rows the target has', 'and give the task a "start" after those');
  if (stored.column.toLowerCase() !== name.toLowerCase()) {
    throw refuse(`it is a value of "${stored.column}", and the task now names "${name}"`);
  }
  if (familyOf(stored.type) !== familyOf(type)) {
    throw refuse(`it is ${familyOf(stored.type)}, and "${name}" is now ${familyOf(type)}`);
  }
}

/** The newest rows may simply have been deleted, so a low `highest` alone proves nothing. */
export async function checkTable(
  subject: SyncSubject,
  { top, floor, type, column, lineage: before }: Watermark,
  typeNow: LogicalType,
  gauge: Gauge,
  highest: string | undefined,
): Promise<Lineage> {
  const lineage = await gauge.lineage();
  const refuse = (cause: string): Failure =>
    unfitCursor(
      subject,
      cause,
      'Check whether the table was emptied, restored or made anew, and which rows the target has',
    );
  if (top === undefined) {
    return lineage;
  }
  // A wider type makes a table and its generator anew, and ALTER SEQUENCE the generator alone.
  const isRemade = before && before.identity !== lineage.identity && before.storage !== lineage.storage;
  if (isRemade && !isTime(type) && isDeepStrictEqual(type, typeNow)) {
    throw refuse(`the table has been made anew, or the numbers of "${column}" have begun again`);
  }
  const { nextValue } = lineage;
  if (nextValue !== undefined && !holdsAny({ from: floor, to: { value: nextValue, inclusive: true } })) {
    throw refuse(`it stands at ${top}, and the next row would get ${nextValue}`);
  }
  if (highest === undefined || compareValues(highest, top) < 0) {
    const isRebuilt = before !== undefined && before.storage !== lineage.storage;
    if (isRebuilt && (highest ?? (await gauge.highest({}))) !== undefined) {
      throw refuse(`the table has been rebuilt, and all its rows are below the cursor`);
    }
    // An empty table shows nothing yet. Its next rows are judged against what it was.
    return { ...lineage, storage: before?.storage ?? lineage.storage };
  }
  return lineage;
}
