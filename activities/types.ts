import type { FailureKind } from '../definitions/failure';
import type { JsonObject } from '../definitions/json';
import type { NodeAddress } from '../definitions/plan';
import type { OpenedLoad } from '../engine/protocol/load';

/** Some of the loads that a `dts_batch` node has listed, from one position up to another. */
export interface LoadRange {
  readonly node: NodeAddress;
  readonly listing: string;
  readonly from: number;
  readonly to: number;
}

export interface WordedFailure {
  readonly kind: FailureKind;
  readonly message: string;
}

/** What became of one load of a range. */
export type Opening = { readonly opened: OpenedLoad } | { readonly failure: WordedFailure };

export type { OpenedLoad };

export interface NodeEnd {
  readonly status: 'succeeded' | 'retrying' | 'failed' | 'cancelled';
  readonly output?: JsonObject;
  readonly error?: string;
}

/** These touch only the store, so they run as local activities. */
export interface Bookkeeping {
  /** Gives false for a node that an earlier execution has finished. */
  beginNode(node: NodeAddress, type: string, execution: number): Promise<boolean>;
  endNode(node: NodeAddress, execution: number, end: NodeEnd): Promise<void>;
  finishRun(
    runId: string,
    execution: number,
    status: 'succeeded' | 'failed' | 'cancelled',
    error: string | null,
  ): Promise<void>;
  decideBranch(node: NodeAddress): Promise<boolean>;
  countItems(node: NodeAddress): Promise<number>;
  itemLabels(node: NodeAddress, from: number, to: number): Promise<string[]>;
  loadLabels(runId: string, listing: string, from: number, to: number): Promise<string[]>;
  /** The output of a `dts_batch` node, and whether it has staging left. */
  sumLoads(node: NodeAddress): Promise<{ output: JsonObject; hasLeftovers: boolean }>;
}

/** These reach data sources. They send heartbeats, and each may be repeated at any point. */
export interface Work {
  runStatement(node: NodeAddress): Promise<{ rowsAffected: number }>;
  listLoads(node: NodeAddress): Promise<{ id: string; count: number; parallelism: number }>;
  /** One try at each, one after another. */
  openLoads(range: LoadRange): Promise<Opening[]>;
  /** Of a range of one, with retries of its own. */
  openLoad(range: LoadRange): Promise<OpenedLoad>;
  /** Signals `HELD_SIGNAL` to its workflow once splits may start, and ends when all are done. */
  holdLoad(key: string): Promise<void>;
  stageSplit(key: string, index: number, streams: number): Promise<void>;
  publishLoad(key: string): Promise<void>;
  closeLoads(node: NodeAddress): Promise<void>;
  abandonLeftovers(node: NodeAddress): Promise<void>;
}

/** Carries the load's key, and the number of splits that may be in flight. */
export const HELD_SIGNAL = 'held';
