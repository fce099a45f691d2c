import type { NodeAddress } from '../definitions/address';
import type { FailureKind } from '../definitions/failure';
import type { JsonObject } from '../definitions/json';
import type { NodeStart } from '../definitions/plan';
import type { Follows, Listing } from '../engine/nodes/copy';
import type { OpenedLoad } from '../engine/protocol/load';

/** The loads that a `dts_batch` node has listed. */
export interface LoadListing {
  readonly node: NodeAddress;
  readonly listing: string;
}

export interface WordedFailure {
  readonly kind: FailureKind;
  readonly message: string;
}

/** What became of one load of a range. */
export type Opening = { readonly opened: OpenedLoad } | { readonly failure: WordedFailure };

export type { Follows, Listing, OpenedLoad };

export interface NodeEnd {
  readonly status: 'succeeded' | 'retrying' | 'failed' | 'cancelled';
  /** Counts and names. A node whose output is data has stored it itself. */
  readonly output?: JsonObject | undefined;
  readonly error?: string;
}

export type RunEnd = 'succeeded' | 'failed' | 'cancelled';

/** One execution of a run or of a backfill. */
export interface Numbered {
  readonly id: string;
  readonly execution: number;
}

/** These touch only the store and Temporal, so they run as local activities. */
export interface Bookkeeping {
  /** Gives false for a node that an earlier execution has finished. */
  beginNode(node: NodeAddress, start: NodeStart, execution: number): Promise<boolean>;
  skipNode(node: NodeAddress, type: string, execution: number): Promise<void>;
  endNode(node: NodeAddress, execution: number, end: NodeEnd): Promise<void>;
  finishRun(run: Numbered, status: RunEnd, error: string | null): Promise<void>;
  decideBranch(node: NodeAddress): Promise<boolean>;
  setVariable(node: NodeAddress): Promise<void>;
  countItems(node: NodeAddress): Promise<number>;
  itemLabels(node: NodeAddress, from: number, to: number): Promise<string[]>;
  loadLabels(loads: LoadListing, from: number, to: number): Promise<string[]>;
  /** The output of a `dts_batch` node, and whether it has staging left. */
  sumLoads(node: NodeAddress): Promise<{ output: JsonObject; hasLeftovers: boolean }>;
}

/** These start and stop other runs. They are local activities too. */
export interface Launching {
  /** Each gives the id of a run that is under way or has succeeded. A period that has succeeded gives none. */
  beginCalledRun(node: NodeAddress): Promise<string>;
  beginPeriod(backfill: Numbered, position: number): Promise<string | undefined>;
  stopRun(id: string): Promise<void>;
  finishBackfill(backfill: Numbered, cause: 'cancelled' | { error: string } | undefined): Promise<void>;
  startRounds(pipeline: string, firedAt: number): Promise<void>;
}

/** These reach data sources. They send heartbeats, and each may be repeated at any point. */
export interface Work {
  runStatement(node: NodeAddress): Promise<{ rowsAffected: number }>;
  runLookup(node: NodeAddress): Promise<void>;
  callHttp(node: NodeAddress): Promise<void>;
  notify(node: NodeAddress): Promise<void>;
  reconcile(node: NodeAddress): Promise<void>;
  listLoads(node: NodeAddress): Promise<Listing>;
  /** One try at each, one after another. */
  openLoads(loads: LoadListing, from: number, to: number): Promise<Opening[]>;
  /** With retries of its own. */
  openLoad(loads: LoadListing, position: number): Promise<OpenedLoad>;
  /** Signals `HELD_SIGNAL` to its workflow once splits may start, and ends when all are done. */
  holdLoad(key: string): Promise<void>;
  stageSplit(key: string, index: number, streams: number): Promise<void>;
  publishLoad(key: string): Promise<void>;
  /** Gives true where the node's tables need a round of ordinary loads, after which it goes on. */
  follow(node: NodeAddress): Promise<boolean>;
  closeLoads(node: NodeAddress): Promise<void>;
  abandonLeftovers(node: NodeAddress): Promise<void>;
}

/** These fail until what they wait for has come. Their retries add nothing to a history, and hold no worker's slot. */
export interface Waits {
  check(node: NodeAddress, until: number): Promise<void>;
  /** Each attempt takes `RUN_WAIT_MILLIS` at most. */
  awaitRun(id: string): Promise<{ status: RunEnd; error: string | null; rows: JsonObject }>;
}

export const RUN_WAIT_MILLIS = 3000;

/** Carries the load's key, and the number of splits that may be in flight. */
export const HELD_SIGNAL = 'held';
