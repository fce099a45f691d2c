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
import type { Checks } from '../quality/checks';
import type { TableReading } from '../reading/table';
import type { Reshaping } from '../reshaping/steps';
import type { Runtime } from '../runtime';
import type { Transform } from '../values/transform';

export type Origin =
  | { readonly kind: 'connector'; readonly reader: ReaderParameters; readonly tables: readonly SourceTable[] }
  /** A batch of captured changes, which only the attempt that collected it has. */
  | { readonly kind: 'changes' }
  /** Another load's dirty rows: their records of one shape, or without a shape, the rows of a report on them. */
  | {
      readonly kind: 'dirtyRows';
      readonly key: string;
      readonly shape?: RecordShape;
      readonly again?: Rereading | undefined;
      /** The replacements that the records have been through. */
      readonly replaced?: Transform['replaceCharacters'];
    };

/** Where the rows of a masked load come from, since its dirty rows do not hold them. */
export interface MaskedSource {
  readonly reader: ReaderParameters;
  readonly tables: readonly SourceTable[];
  readonly key: readonly string[];
  readonly cursor: string | undefined;
}

/** How masked dirty rows are found in their source. */
export interface Rereading extends Pick<MaskedSource, 'reader' | 'tables'> {
  /** What tells a row: the indexes of inputs, each with its name in a record. */
  readonly identity: readonly { readonly input: number; readonly recorded: string }[];
  /** How many of those, from the first, are the source's key. */
  readonly keyLength: number;
}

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
  /** Set where `transform` reads what the task's transforms give, and not the source. */
  readonly reshaping?: Reshaping | undefined;
  readonly checks?: Checks | undefined;
  readonly maskedSource?: MaskedSource | undefined;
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

export async function sourceOf(runtime: Runtime, { origin, transform }: LoadPlan): Promise<RowSource> {
  if (origin.kind === 'dirtyRows') {
    const { key, shape, again, replaced: replaceCharacters = [] } = origin;
    return again && shape
      ? {
          read: async (request, spool) =>
            (await import('../dirty/reread')).readAgain(
              runtime,
              { key, shape, again, transform: { ...transform, replaceCharacters } },
              request,
              spool,
            ),
        }
      : storedRowsSource(runtime.store, key, shape);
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
  const read = origin.kind === 'connector' ? origin : origin.kind === 'dirtyRows' ? origin.again : undefined;
  return read?.reader.dataSourceName;
}

/** The tables of a load's joins and unions. */
export function otherReadingsOf({ reshaping }: LoadPlan): TableReading[] {
  return reshaping?.tables.slice(1) ?? [];
}

/** As `Attempt.key`, for what the source of one of those writes for a load. They count from 1. */
export function keyOfTable(key: string, table: number): string {
  return `${key}t${table}`;
}

/** What is applied to the rows as the load's source gives them. */
export function firstTransformOf({ reshaping, transform }: LoadPlan): Transform {
  return reshaping?.tables[0].transform ?? transform;
}

/** Whether a split reads the load's own source, and so needs its snapshot. */
export function readsSource({ leg }: StoredSplit): boolean {
  return leg === undefined || leg.table === 0;
}

export function targetLoadOf({ key, plan }: StoredLoad): Load {
  return { key, ...plan.load, fixed: plan.fixed };
}

export function storedLoad(runtime: Runtime, key: string): Promise<StoredLoad> {
  return runtime.store.loads.get(key);
}
