import type { Load, SourceTable } from '../../connectors/contract';
import { Failure } from '../../definitions/failure';
import type { Task, WriteMode } from '../../definitions/task';
import { mappingOf } from '../../definitions/task-mapping';
import type { Cursor, CursorName } from '../../store/cursors';
import type { CopyTask } from '../copy-task';
import type { CopyDesign } from '../design-copy';
import { digest } from '../digest';
import type { LoadDesign, SyncPlan } from '../protocol/load-plan';
import type { Runtime } from '../runtime';

/** One table of an incremental or cdc task. */
export interface SyncSubject {
  readonly copy: CopyTask;
  readonly table: SourceTable;
  readonly isShard: boolean;
  readonly cursor: CursorName;
}

/** What every cursor keeps of its target. */
export interface KnownTarget {
  readonly label: string;
  readonly identity: string;
  readonly incarnation?: string | undefined;
}

export function cursorFor<State>({ store }: Runtime, { cursor }: SyncSubject): Promise<Cursor<State> | undefined> {
  return store.cursors.find<State>(cursor.id);
}

export function knownTarget({ target, identity }: LoadDesign): KnownTarget {
  return { label: target, identity };
}

/** A new address alone, as after a failover, or a new spelling alone, leaves it the same. */
export function isSameTarget(known: KnownTarget, { target, identity }: LoadDesign): boolean {
  return known.label === target || known.identity === identity;
}

/** `cause` and `check` are whole sentences without their full stops. */
export function unfitCursor({ cursor }: SyncSubject, cause: string, check: string, way?: string): Failure {
  const command = `penstock cursor ${cursor.task}`;
  const ways = `${command} --set VALUE goes on after a value, and ${command} --reset loads everything again`;
  return new Failure(
    'permanent',
    `the cursor on ${cursor.source} cannot go on: ${cause}. ${check}. Then ${way ? `run ${command} --reset, ${way}` : ways}`,
  );
}

/** The design of a load on a cursor, from that of a full load. */
export function onCursor(
  design: CopyDesign,
  { cursor }: SyncSubject,
  sync: Omit<SyncPlan, 'cursorId'>,
  changes: Partial<Omit<Load, 'key'>> = {},
): CopyDesign {
  const load = { ...design.plan.load, ...changes };
  const writer = { ...design.plan.writer, writeMode: load.mode, ...(load.mirror && { allowEmpty: true }) };
  return {
    ...design,
    plan: { ...design.plan, load, writer, sync: { ...sync, cursorId: cursor.id } },
    fingerprint: digest(design.fingerprint, load, sync, cursor.id),
  };
}

/** Changes with an edit that chooses other rows, or makes other values of them. */
export function termsOf(task: Task, { workspaceRules }: CopyDesign): string {
  const { condition, filters, querySql, columns, replaceCharacters } = task.reader.parameter;
  const { columnNameMappingRules, typeConversionRules, excludeColumns } = mappingOf(task);
  const mapping = [columns, columnNameMappingRules, typeConversionRules, excludeColumns, replaceCharacters];
  const { computedColumns = [], transforms = [] } = task.operator.parameter;
  const processing = [...computedColumns, ...transforms, ...(workspaceRules ? [workspaceRules] : [])];
  return digest(condition?.trim() || null, filters, querySql, mapping, ...processing);
}

export function withWriteMode(copy: CopyTask, writeMode: WriteMode): CopyTask {
  const { writer } = copy.task;
  return { ...copy, task: { ...copy.task, writer: { ...writer, parameter: { ...writer.parameter, writeMode } } } };
}
