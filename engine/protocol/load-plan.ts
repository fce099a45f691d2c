import type { SourceColumn } from '../../connectors/columns';
import type { Load, PipeFormat, PlanRequest, ReadPlan, Sink, Source, SourceTable } from '../../connectors/contract';
import { Failure } from '../../definitions/failure';
import type { Json } from '../../definitions/json';
import type { OperatorParameters, ReaderParameters, WriterParameters } from '../../definitions/task';
import type { CursorName, Move } from '../../store/cursors';
import type { RecordShape } from '../../store/dirty-rows';
import type { ColumnHistory, KnownColumnsKey } from '../../store/known-columns';
import type { LoadPurpose, LoadRecord } from '../../store/loads';
import type { StoredSplit } from '../../store/splits';
import { storedRowsSource } from '../dirty/stored-source';
import type { Runtime } from '../runtime';
import type { Transform } from '../values/transform';

export type Origin =
  | { readonly kind: 'connector'; readonly reader: ReaderParameters; readonly tables: readonly SourceTable[] }
  /** A batch of captured changes, which only the attempt that collected it has. */
  | { readonly kind: 'changes' }
  /** Another load's dirty rows: their records of one shape, or without a shape, the rows of a report on them. */
  | { readonly kind: 'dirtyRows'; readonly key: string; readonly shape?: RecordShape };

/** What a resume may change without planning again. */
export interface LoadSettings {
  readonly parallelism: number;
  readonly dirty: OperatorParameters['dirtyRecordsCleansing'];
  readonly throttle: OperatorParameters['throttle'];
}

/** How rows that two loads may read are told apart. */
export interface Ties {
  /** The cursor's. */
  readonly column: SourceColumn;
  readonly identity: readonly SourceColumn[];
  /** Without a key, equal rows are numbered. An append also goes by how many rows each value has gained. */
  readonly by: 'key' | 'row' | 'count';
}

/** What a load has to do with a cursor. */
export interface SyncPlan {
  readonly cursorId: string;
  /** A backfill, as a replay of dirty rows is too, only takes its turn on the cursor. */
  readonly kind: 'increment' | 'firstCopy' | 'changes' | 'backfill';
  readonly ties?: Ties;
  /** Of a first copy: as `FollowedTable` has them. */
  readonly followed?: {
    readonly columns: readonly SourceColumn[];
    readonly key: readonly string[];
    readonly rereads: boolean;
  };
}

/** All that any worker needs to carry on with a load. It names data sources, and holds no credentials. */
export interface LoadPlan {
  readonly origin: Origin;
  readonly writer: WriterParameters;
  readonly load: Omit<Load, 'key'>;
  readonly transform: Transform;
  /** Set where the bytes can go straight from the source to the target. */
  readonly pipe: PipeFormat | undefined;
  readonly settings: LoadSettings;
  readonly sync?: SyncPlan;
  /** To be saved once the load is published. */
  readonly history?: { readonly key: KnownColumnsKey; readonly columns: ColumnHistory };
}

export interface ReadState {
  readonly shared: Json;
  readonly stable: boolean;
  readonly splitCount: number;
}

export type StoredLoad = LoadRecord<LoadPlan & { readonly read: ReadState; readonly fixed?: Json | undefined }>;

export interface PlannedReads extends Omit<ReadPlan, 'splits'> {
  readonly splits: readonly StoredSplit[];
  readonly move?: Move;
  /** Set where there is nothing to write, so that the load is settled without the target. */
  readonly isIdle?: boolean;
  readonly notes?: readonly string[];
}

/** A load as it would be if it were planned now. */
export interface LoadDesign {
  readonly plan: LoadPlan;
  readonly source: string;
  readonly target: string;
  readonly identity: string;
  /** Changes with whatever would make staged rows wrong. */
  readonly fingerprint: string;
  readonly notes: readonly string[];
  planReads(generation?: Pick<PlanRequest, 'key' | 'startedOver'>): Promise<PlannedReads>;
}

export interface LoadRequest {
  /** The same for every attempt and every resume, and for no other load. */
  readonly id: string;
  readonly runId: string;
  readonly path: string;
  readonly task: string;
  readonly purpose: LoadPurpose;
  readonly dataSources: readonly string[];
  readonly cursor?: CursorName | undefined;
  /** Whether it waits for another load on its cursor. Otherwise that is a `transient` failure. */
  readonly waits?: boolean;
  design(signal: AbortSignal): Promise<LoadDesign>;
}

export type RowSource = Pick<Source, 'read' | 'pipe' | 'hold' | 'release' | 'discard'>;

export async function sourceOf(runtime: Runtime, { origin }: LoadPlan): Promise<RowSource> {
  if (origin.kind === 'dirtyRows') {
    return storedRowsSource(runtime.store, origin.key, origin.shape);
  }
  if (origin.kind === 'changes') {
    return {
      read: () => Promise.reject(new Failure('startOver', 'its changes were with the worker that collected them')),
    };
  }
  const { connector, dataSource } = await runtime.endpoint(origin.reader);
  return connector.source(dataSource, origin.reader, origin.tables);
}

export async function sinkOf(runtime: Runtime, { writer }: Pick<LoadPlan, 'writer'>): Promise<Sink> {
  const { connector, dataSource } = await runtime.endpoint(writer);
  return connector.sink(dataSource, writer);
}

export function sourceNameOf({ origin }: LoadPlan): string | undefined {
  return origin.kind === 'connector' ? origin.reader.dataSourceName : undefined;
}

export function targetLoadOf({ key, plan }: StoredLoad): Load {
  return { key, ...plan.load, fixed: plan.fixed };
}

export function storedLoad(runtime: Runtime, key: string): Promise<StoredLoad> {
  return runtime.store.loads.get(key);
}
