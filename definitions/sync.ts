import type { Capabilities } from './capabilities';
import { isDuration } from './duration';
import { placeholdersWithin } from './references';
import type { KeyPath } from './source-file';
import type { Task } from './task';
import { placeholdersIn } from './template';

export type SyncMode = NonNullable<Task['operator']['parameter']['syncMode']>;

export function syncModeOf({ reader, operator }: Task): SyncMode {
  return operator.parameter.syncMode ?? (reader.parameter.incremental ? 'incremental' : 'full');
}

/** Whether change capture keeps a copy of the table in this target. Any other gets a log of the changes. */
export function takesMirror(writer: Capabilities): boolean {
  return writer.writeModes.includes('upsert');
}

type Violation = [KeyPath, string];
type Ends = Readonly<Record<'reader' | 'writer', Capabilities>>;

const inReader = (...keys: string[]): KeyPath => ['reader', 'parameter', ...keys];
const inOperator = (key: string): KeyPath => ['operator', 'parameter', key];
const WRITE_MODE = ['writer', 'parameter', 'writeMode'];

export function* syncViolations(task: Task, ends: Ends): Generator<Violation> {
  const { incremental, backfillColumn, limit } = task.reader.parameter;
  const { continuous, interval } = task.operator.parameter;
  const mode = syncModeOf(task);
  if (incremental && mode !== 'incremental') {
    yield [inReader('incremental'), `"incremental" does not go with "syncMode": "${mode}". Keep one`];
  }
  if (interval !== undefined && !continuous) {
    yield [
      inOperator('interval'),
      '"interval" is for a task with "continuous": true. For runs at times, use a schedule',
    ];
  }
  if (mode === 'full') {
    if (continuous) {
      yield [inOperator('continuous'), '"continuous" needs "incremental" in the reader, or "syncMode": "cdc"'];
    }
    if (backfillColumn) {
      const way = 'In a full load, give the reader a "condition" with ${DATE}';
      yield [inReader('backfillColumn'), `"backfillColumn" is for incremental and cdc tasks. ${way}`];
    }
    return;
  }
  if (limit !== undefined) {
    yield [inReader('limit'), 'the cursor would pass the rows that "limit" leaves out. Remove it'];
  }
  yield* mode === 'cdc' ? captureViolations(task, ends) : incrementalViolations(task, ends.reader);
}

function* incrementalViolations({ reader, writer }: Task, { incremental: kind }: Capabilities): Generator<Violation> {
  const { incremental = {} } = reader.parameter;
  const at = inReader('incremental');
  if (!kind) {
    yield [at, `a reader of type "${reader.type}" has no cursor. Select new rows by a partition or a "condition"`];
    return;
  }
  if (kind === 'column' && !incremental.column) {
    yield [at, 'the reader needs "incremental": { "column": … }, with a timestamp, a date or an increasing id'];
  }
  const foreign = kind === 'column' ? ['onChange'] : ['column', 'start', 'lookback', 'nulls'];
  for (const key of Object.keys(incremental).filter((each) => foreign.includes(each))) {
    const way = kind === 'column' ? '' : ', which finds what is new by itself. Write "incremental": {}';
    yield [[...at, key], `"${key}" does not apply to a reader of type "${reader.type}"${way}`];
  }
  const { lookback } = incremental;
  if (typeof lookback === 'string' && !/^\d+$|^0+ *[a-z]+$/i.test(lookback) && !isDuration(lookback)) {
    if (placeholdersIn(lookback).length === 0) {
      yield [[...at, 'lookback'], '"lookback" must be a time with its unit, such as 10m or 2d, or a count of ids'];
    }
  }
  const { writeMode, path, tableName, partition = [] } = writer.parameter;
  const moves = placeholdersWithin([path, tableName, partition]).length > 0;
  if (writeMode === 'overwrite' && !(moves && partition.every(({ value }) => value !== undefined))) {
    yield [
      WRITE_MODE,
      'each run would replace all earlier rows with its new ones. Use "upsert" or "directlyInsert", or confine the ' +
        'overwrite to a partition such as ${DATE}',
    ];
  }
}

function* captureViolations({ reader, writer }: Task, ends: Ends): Generator<Violation> {
  const { changes = 'Use "incremental" in the reader' } = ends.reader;
  if (changes !== true) {
    yield [inOperator('syncMode'), `changes cannot be captured from a reader of type "${reader.type}". ${changes}`];
    return;
  }
  const { querySql, condition, filters } = reader.parameter;
  if (querySql) {
    yield [inReader('querySql'), 'a query has no changes to capture. Name its tables'];
  }
  if (takesMirror(ends.writer)) {
    return;
  }
  if (writer.parameter.writeMode === 'overwrite') {
    yield [WRITE_MODE, 'this target gets a log of the changes, which is only ever appended to. Remove "writeMode"'];
  }
  if (condition?.trim() || filters?.length) {
    yield [
      inReader(filters?.length ? 'filters' : 'condition'),
      'this target gets a log of every change, and the source cannot test a row that it no longer has. Remove it',
    ];
  }
}
