import type { JsonObject } from '../definitions/json';
import type { NodeAddress } from '../definitions/plan';
import type { OpenedLoad } from '../engine/protocol/load';

/** One of the loads that a `dts_batch` node has listed. */
export interface LoadAddress {
  readonly node: NodeAddress;
  readonly listing: string;
  readonly position: number;
}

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
}

/** These reach data sources. They send heartbeats, and each may be repeated at any point. */
export interface Work {
  runStatement(node: NodeAddress): Promise<{ rowsAffected: number }>;
  listLoads(node: NodeAddress): Promise<{ id: string; count: number; parallelism: number }>;
  openLoad(load: LoadAddress): Promise<OpenedLoad>;
  /** Signals `HELD_SIGNAL` to its workflow once splits may start, and ends when all are done. */
  holdLoad(key: string): Promise<void>;
  stageSplit(key: string, index: number, streams: number): Promise<void>;
  publishLoad(key: string): Promise<void>;
  closeLoads(node: NodeAddress): Promise<void>;
  /** Gives the node's output. */
  finishLoads(node: NodeAddress): Promise<JsonObject>;
}

/** Carries the load's key, and the number of splits that may be in flight. */
export const HELD_SIGNAL = 'held';
