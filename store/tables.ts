import type { Kysely } from 'kysely';

/** Times are milliseconds since the epoch, and structured values are JSON text, so that both databases agree. */
export interface Tables {
  definitions: {
    kind: 'pipeline' | 'task';
    name: string;
    version: number;
    text: string;
    /** The workspace file that this version came from, if it came from one. */
    file: string | null;
    /** 1 where the server read it from its own workspace. */
    synced: number;
    created_at: number;
  };
  runs: {
    id: string;
    uuid: string;
    number: number;
    origin_id: string;
    kind: 'pipeline' | 'task' | 'replay';
    name: string;
    status: string;
    execution: number;
    orchestrator: string;
    inputs: string;
    task_versions: string;
    error: string | null;
    created_at: number;
    finished_at: number | null;
  };
  nodes: {
    run_id: string;
    path: string;
    type: string;
    status: string;
    attempts: number;
    execution: number;
    output: string | null;
    error: string | null;
    started_at: number;
    finished_at: number | null;
  };
  statements: {
    run_id: string;
    path: string;
    attempt: number;
    state: string;
    evidence: string | null;
    rows_affected: number | null;
  };
  listed_loads: {
    run_id: string;
    listing: string;
    position: number;
    label: string;
    subject: string;
  };
  loads: {
    key: string;
    id: string;
    generation: number;
    run_id: string;
    path: string;
    task: string;
    purpose: string;
    state: string;
    stale: string | null;
    fingerprint: string;
    source: string;
    target: string;
    identity: string;
    mode: string;
    plan: string;
    notes: string;
    snapshot: string | null;
    attempts: number;
    partitions: string | null;
    intent: string | null;
    outcome: string | null;
    rows_written: number;
    rows_rejected: number;
    dirty_attempt: number;
    cleaned: number;
    created_at: number;
    published_at: number | null;
  };
  splits: {
    load_key: string;
    position: number;
    split: string;
    attempts: number;
    /** The attempt whose dirty rows count: the winner, or until there is one, the latest. */
    dirty_attempt: number;
    receipt: string | null;
    rows_estimated: number | null;
    rows_seen: number;
    rows_read: number;
    rows_dirty: number;
  };
  dirty_rows: {
    load_key: string;
    /** -1 for a row that was rejected while publishing. */
    split: number;
    attempt: number;
    position: number;
    category: string;
    message: string;
    column_name: string | null;
    origin: string | null;
    record: string;
    shape: string;
    replayed: number;
    created_at: number;
  };
  known_columns: {
    task: string;
    source: string;
    target: string;
    columns: string;
  };
  leases: {
    resource: string;
    holder: string;
    token: string;
    amount: number;
    expires_at: number;
  };
  lease_lock: {
    changes: number;
  };
}

export type Database = Kysely<Tables>;

export function parseOptional<Value>(json: string | null): Value | undefined {
  return json === null ? undefined : (JSON.parse(json) as Value);
}

/** Few enough rows for one INSERT to stay below either database's limit on parameters. */
export function* insertPages<Row>(rows: readonly Row[]): Generator<Row[]> {
  for (let start = 0; start < rows.length; start += 500) {
    yield rows.slice(start, start + 500);
  }
}
