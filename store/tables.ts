import { type Expression, type Kysely, type SqlBool, sql } from 'kysely';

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
    /** 1 on the latest version of a definition that was deleted. */
    removed: number;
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
    started_by: 'manual' | 'schedule' | 'event' | 'backfill' | 'pipeline';
    parent_id: string | null;
    backfill_id: string | null;
    /** Null for a run that may overlap others of its pipeline. */
    turn: 'waiting' | 'held' | null;
    business_date: string;
    business_clock: string;
    /** Null once it has been looked at. */
    deadline_at: number | null;
    task_versions: string;
    reruns: string;
    error: string | null;
    created_at: number;
    finished_at: number | null;
    inputs: string;
  };
  nodes: {
    run_id: string;
    path: string;
    type: string;
    status: string;
    attempts: number;
    execution: number;
    output: string | null;
    /** Names the whole output, where `output` is only a part of it. */
    output_digest: string | null;
    error: string | null;
    item: string | null;
    started_at: number;
    finished_at: number | null;
  };
  outputs: {
    run_id: string;
    digest: string;
    output: string;
  };
  assignments: {
    run_id: string;
    path: string;
    name: string;
    sequence: number;
    value: string;
  };
  logs: {
    run_id: string;
    /** Empty for a line about the whole run. */
    path: string;
    created_at: number;
    /** Orders the lines that one process writes within a millisecond. */
    serial: number;
    level: 'info' | 'warn' | 'error';
    message: string;
  };
  schedules: {
    name: string;
    /** Null once the pipeline has no schedule. */
    terms: string | null;
    paused: number;
    settled_until: number;
  };
  gaps: {
    name: string;
    label: string;
    business_date: string;
    /** Null where any run of that date closes it. */
    business_clock: string | null;
    business_time: number;
    scheduled_time: number;
    reason: string;
    deadline_at: number | null;
  };
  backfills: {
    id: string;
    uuid: string;
    kind: 'pipeline' | 'task';
    name: string;
    fingerprint: string;
    status: string;
    execution: number;
    orchestrator: string;
    concurrency: number;
    period_count: number;
    task_versions: string;
    error: string | null;
    created_at: number;
    finished_at: number | null;
    inputs: string;
  };
  periods: {
    backfill_id: string;
    position: number;
    label: string;
    run_id: string;
    business_time: number;
    scheduled_time: number;
  };
  alerts: {
    id: string;
    run_id: string | null;
    channel: string;
    message: string;
    attempts: number;
    /** Null once it is delivered or given up. */
    due_at: number | null;
    created_at: number;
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
  cursors: {
    id: string;
    task: string;
    kind: string;
    source: string;
    target: string;
    stream_id: string | null;
    position: string | null;
    state: string | null;
    revision: number;
    edits: number;
    current_at: number | null;
    former_target: string | null;
    claim: string | null;
    load_key: string | null;
    move: string | null;
  };
  marks: {
    cursor_id: string;
    load_key: string;
    split: number;
    attempt: number;
    page: number;
    of_nulls: number;
    settled: number;
    hashes: string;
  };
  streams: {
    id: string;
    task: string;
    data_source: string;
    name: string;
    orphaned_at: number | null;
  };
  parcels: {
    load_key: string;
    purpose: string;
    split: number;
    attempt: number;
    page: number;
    bytes: Uint8Array;
  };
  secrets: {
    name: string;
    secret: string;
  };
  paused_tasks: {
    name: string;
  };
  leases: {
    resource: string;
    holder: string;
    token: string;
    amount: number;
    expires_at: number;
  };
  lease_claims: {
    resource: string;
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

/** Whether the column `path` is within these prefixes of `prefixesOf`. */
export function pathWithin(prefixes: readonly string[]): Expression<SqlBool> {
  const tests = prefixes.map((prefix) => sql`substr(path || '/', 1, ${sql.lit([...prefix].length)}) = ${prefix}`);
  return sql`(${sql.join(tests, sql` or `)})`;
}

/** Makes a transaction wait for the others that call this. */
export async function lock(transaction: Database): Promise<void> {
  await transaction.updateTable('lease_lock').set({ changes: sql`changes + 1` }).execute();
}

/** Few enough rows for one INSERT to stay below either database's limit on parameters. */
export function* insertPages<Row>(rows: readonly Row[]): Generator<Row[]> {
  for (let start = 0; start < rows.length; start += 500) {
    yield rows.slice(start, start + 500);
  }
}
