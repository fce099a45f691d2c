import type { SourceColumn } from '../../connectors/columns';
import { Failure, messageOf } from '../../definitions/failure';
import type { WriterParameters } from '../../definitions/task';
import { digest } from '../digest';
import { stageAtOnce } from '../protocol/at-once';
import { type LoadDesign, type StoredLoad, sinkOf } from '../protocol/load-plan';
import { open } from '../protocol/open';
import { publish } from '../protocol/publish';
import type { Runtime } from '../runtime';
import { planStoredRows } from './stored-source';

const TABLE_LAYOUT = ['execid', 'flow_job', 'time', 'record', 'category', 'msg'];
const FOLDER_LAYOUT = ['flow_node', 'record', 'category', 'msg', 'time', 'execid'];
const FOLDER_PARTITIONS = [{ name: 'time' }, { name: 'execid' }];

/** Appends a finished load's dirty rows to the task's table for them. That is a load too, so it happens exactly once. */
export async function reportDirtyRows(runtime: Runtime, load: StoredLoad, signal: AbortSignal): Promise<void> {
  const table = load.plan.settings.dirty?.table;
  if (!table || (await runtime.store.dirtyRows.ofLoad(load.key).next()).done) {
    return;
  }
  const { dataSource, capabilities } = await runtime.endpoint(table);
  const partition = capabilities.addressing === 'path' ? FOLDER_PARTITIONS : undefined;
  const writer: WriterParameters = {
    ...table,
    dataSourceName: dataSource.name,
    writeMode: 'directlyInsert',
    partition,
  };
  const request = {
    ...{ runId: load.runId, path: load.path, task: load.task },
    id: digest(load.key, 'report'),
    purpose: 'report' as const,
    dataSources: [dataSource.name],
    design: () => designReport(runtime, load, writer),
  };
  try {
    const report = await open(runtime, request, signal);
    await stageAtOnce(runtime, report, signal);
    await publish(runtime, report.key, signal);
  } catch (error) {
    const message = `the dirty rows of ${load.target} could not be written to their table: ${messageOf(error)}`;
    throw error instanceof Failure ? new Failure(error.kind, message) : error;
  }
}

async function designReport(runtime: Runtime, load: StoredLoad, writer: WriterParameters): Promise<LoadDesign> {
  const sink = await sinkOf(runtime, { writer });
  const { table, identity } = await sink.describe();
  const text = (name: string): SourceColumn => ({ name, type: { kind: 'text' }, nullable: true, form: 'loose' });
  const columns =
    table?.columns.filter(({ name }) => [...TABLE_LAYOUT, ...FOLDER_LAYOUT].includes(name.toLowerCase())) ??
    (await sink.design((writer.partition ? FOLDER_LAYOUT : TABLE_LAYOUT).map(text)));
  if (!columns.some(({ name }) => name.toLowerCase() === 'record')) {
    throw new Failure('permanent', `${sink.label} needs the columns ${TABLE_LAYOUT.join(', ')}`);
  }
  const inputs = columns.map(({ name, type }) =>
    text(name.toLowerCase() === 'execid' && type.kind === 'integer' ? 'run_number' : name.toLowerCase()),
  );
  const outputs = columns.map((target, input) => ({ target, from: { input } }));
  return {
    plan: {
      origin: { kind: 'dirtyRows', key: load.key },
      writer,
      load: { mode: 'directlyInsert', columns, creates: !table, addedColumns: [], keyColumns: [] },
      transform: { inputs, outputs, replaceCharacters: [], spelling: {}, timezone: load.plan.transform.timezone },
      pipe: undefined,
      settings: { parallelism: 1, dirty: undefined, throttle: undefined },
    },
    source: `the dirty rows of ${load.target}`,
    target: sink.label,
    identity,
    fingerprint: digest(writer, columns),
    notes: [],
    planReads: planStoredRows,
  };
}
