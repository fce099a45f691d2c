import type { TargetColumn } from '../../connectors/columns';
import { parseTask } from '../../definitions/check-task';
import { Failure } from '../../definitions/failure';
import type { Task, WriterParameters } from '../../definitions/task';
import type { RecordShape } from '../../store/dirty-rows';
import type { Listed } from '../../store/listings';
import type { Run } from '../../store/runs';
import { spellingOf } from '../copy-task';
import { digest } from '../digest';
import { onLossOf } from '../mapping/overrides';
import { forTables } from '../processing/entries';
import {
  firstTransformOf,
  type LoadDesign,
  type LoadRequest,
  type StoredLoad,
  sinkOf,
  storedLoad,
} from '../protocol/load-plan';
import type { Runtime } from '../runtime';
import type { CaptureState } from '../sync/changes/capture';
import type { Transform } from '../values/transform';
import { currentlyDerived } from './formulas';
import { refuseIfMaskedSince, rereadingOf } from './masked';
import { planStoredRows } from './stored-source';

export interface ReplaySubject {
  readonly key: string;
  readonly shape: RecordShape;
}

export async function listReplays(runtime: Runtime, run: Run): Promise<Listed<ReplaySubject>[]> {
  const found = await runtime.store.dirtyRows.replayable(run.originId);
  return found.map(({ key, shape, target }) => ({ label: `dirty rows of ${target}`, subject: { key, shape } }));
}

/** The id comes from the rows and not from the run, so two replays of the same rows are one load. */
export async function replayRequest(
  runtime: Runtime,
  run: Run,
  path: string,
  subject: ReplaySubject,
): Promise<LoadRequest> {
  const parent = await storedLoad(runtime, subject.key);
  const [cursor] = parent.plan.sync ? await runtime.store.cursors.list({ id: parent.plan.sync.cursorId }) : [];
  return {
    cursor,
    id: digest(subject.key, 'replay', subject.shape),
    runId: run.id,
    path,
    task: parent.task,
    purpose: 'replay',
    dataSources: [parent.plan.writer.dataSourceName ?? ''],
    design: () => designReplay(runtime, parent, subject.shape),
  };
}

/** The parent's columns, into the target as it is now, by the conversion settings that the task has now. */
async function designReplay(runtime: Runtime, parent: StoredLoad, shape: RecordShape): Promise<LoadDesign> {
  const task = await currentTask(runtime, parent);
  const { sync, load, checks } = parent.plan;
  const mode = parent.mode === 'upsert' || load.mirror ? 'upsert' : 'directlyInsert';
  if (sync && mode === 'upsert' && (await runtime.store.loads.isWrittenSince(parent))) {
    throw new Failure(
      'permanent',
      `${parent.target} has been written since, and these rows may be out of date. Update them in the source, or backfill them`,
    );
  }
  const writer: WriterParameters = { ...parent.plan.writer, writeMode: mode, preSqls: [], postSqls: [] };
  const sink = await sinkOf(runtime, { writer });
  const { table, exists, identity } = await sink.describe();
  const { keyColumns, version } = load;
  const columns = parent.plan.load.columns.map((before): TargetColumn => {
    const now = table ? table.columns.find(({ name }) => name === before.name) : before;
    if (!now || !exists) {
      throw new Failure('permanent', `${parent.target} no longer has the column "${before.name}" of its dirty rows`);
    }
    return { ...now, nullable: now.nullable && !keyColumns.includes(now.name) };
  });
  refuseIfMaskedSince(parent, task);
  const again = rereadingOf(parent, shape);
  const transform = await replayTransform(runtime, parent, { shape: again ? 'source' : shape, columns, task });
  return {
    plan: {
      origin: { kind: 'dirtyRows', key: parent.key, shape, again, replaced: replacedIn(parent) },
      writer,
      load: { mode, columns, creates: !table, addedColumns: [], keyColumns, version },
      transform,
      pipe: undefined,
      checks: checks && { ...checks, counts: [] },
      maskedSource: again && parent.plan.maskedSource,
      sync: sync && { cursorId: sync.cursorId, kind: 'backfill' },
      // A row that is still dirty stays listed, and keeps no other row out.
      settings: { parallelism: 1, dirty: { maxRatio: 1 }, throttle: undefined },
    },
    source: `the dirty rows of ${parent.target}`,
    target: parent.target,
    identity,
    fingerprint: digest(transform),
    notes: [],
    planReads: planStoredRows,
  };
}

/** The replacements that a load's records have been through. */
function replacedIn({ plan }: StoredLoad): Transform['replaceCharacters'] {
  const earlier = (plan.origin.kind === 'dirtyRows' && plan.origin.replaced) || [];
  return [...earlier, ...firstTransformOf(plan).replaceCharacters];
}

/** The task as it is now, without its entries for other tables than the load's. */
async function currentTask(runtime: Runtime, { task: name, plan }: StoredLoad): Promise<Task> {
  const { store } = runtime;
  const { origin, sync } = plan;
  if (origin.kind === 'dirtyRows') {
    return currentTask(runtime, await store.loads.get(origin.key));
  }
  const { task } = parseTask((await store.definitions.find('task', name)) ?? { file: name, text: '' });
  const followed =
    origin.kind === 'changes' && (await store.cursors.find<CaptureState>(sync?.cursorId ?? ''))?.state?.table;
  const tables = origin.kind === 'connector' ? origin.tables : followed && [followed];
  return tables ? forTables(task, tables) : task;
}

async function replayTransform(
  runtime: Runtime,
  parent: StoredLoad,
  { shape, columns, task }: { shape: RecordShape; columns: readonly TargetColumn[]; task: Task },
): Promise<Transform> {
  const { transform: before } = parent.plan;
  const outputs = before.outputs.map((output, index) => ({
    target: columns[index] ?? output.target,
    from: shape === 'source' ? output.from : { input: index },
    onLoss: onLossOf(task, output.target.name),
  }));
  if (shape === 'source') {
    const { replaceCharacters = [], ...reader } = task.reader.parameter;
    // The records hold their text as it was after the replacements of that time.
    const isApplied = (rule: unknown): boolean => replacedIn(parent).some((old) => digest(old) === digest(rule));
    const added = replaceCharacters.filter((rule) => !isApplied(rule));
    const derived = await currentlyDerived(runtime, parent, task);
    return { ...before, outputs, derived, limit: undefined, replaceCharacters: added, spelling: spellingOf(reader) };
  }
  const inputs = before.outputs.map(({ target }) => ({ ...target, form: 'loose' as const }));
  return { inputs, outputs, replaceCharacters: [], spelling: {}, timezone: before.timezone };
}
