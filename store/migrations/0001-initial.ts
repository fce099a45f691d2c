export const STATEMENTS = [
  `create table definitions (
    kind text not null, name text not null, version integer not null,
    text text not null, file text, synced integer not null, removed integer not null, created_at bigint not null,
    primary key (kind, name, version))`,
  `create table runs (
    id text primary key, uuid text not null, number bigint not null, origin_id text not null,
    kind text not null, name text not null,
    status text not null, execution integer not null, orchestrator text not null,
    started_by text not null, parent_id text, backfill_id text, turn text,
    business_date text not null, business_clock text not null, deadline_at bigint,
    task_versions text not null, reruns text not null,
    error text, created_at bigint not null, finished_at bigint, inputs text not null)`,
  'create index runs_by_number on runs (number)',
  'create index runs_by_origin on runs (origin_id)',
  'create index runs_by_status on runs (status, name)',
  'create index runs_by_period on runs (name, business_date, business_clock)',
  'create index runs_by_parent on runs (parent_id)',
  'create index runs_by_backfill on runs (backfill_id)',
  'create index runs_by_deadline on runs (deadline_at)',
  'create index runs_by_end on runs (finished_at)',
  `create table nodes (
    run_id text not null, path text not null, type text not null, status text not null,
    attempts integer not null, execution integer not null, output text, output_digest text, error text, item text,
    started_at bigint not null, finished_at bigint,
    primary key (run_id, path))`,
  `create table outputs (run_id text not null, digest text not null, output text not null, primary key (run_id, digest))`,
  `create table assignments (
    run_id text not null, path text not null, name text not null, sequence integer not null, value text not null,
    primary key (run_id, path))`,
  'create index assignments_by_name on assignments (run_id, name, sequence)',
  `create table logs (
    run_id text not null, path text not null, created_at bigint not null, serial bigint not null,
    level text not null, message text not null)`,
  'create index logs_by_run on logs (run_id)',
  `create table statements (
    run_id text not null, path text not null, attempt integer not null, state text not null,
    evidence text, rows_affected bigint,
    primary key (run_id, path))`,
  `create table listed_loads (
    run_id text not null, listing text not null, position integer not null, label text not null, subject text not null,
    primary key (run_id, listing, position))`,
  `create table loads (
    key text primary key, id text not null, generation integer not null,
    run_id text not null, path text not null, task text not null, purpose text not null,
    state text not null, stale text, fingerprint text not null,
    source text not null, target text not null, identity text not null, mode text not null,
    plan text not null, notes text not null, snapshot text,
    attempts integer not null, partitions text, intent text, outcome text,
    rows_written bigint not null, rows_rejected bigint not null, dirty_attempt integer not null,
    cleaned integer not null, created_at bigint not null, published_at bigint,
    unique (id, generation))`,
  'create index loads_by_node on loads (run_id, path)',
  'create index loads_by_target on loads (identity, state, published_at)',
  'create index loads_to_clean on loads (cleaned)',
  `create table splits (
    load_key text not null, position integer not null, split text not null,
    attempts integer not null, dirty_attempt integer not null, receipt text,
    rows_estimated bigint, rows_seen bigint not null, rows_read bigint not null, rows_dirty bigint not null,
    primary key (load_key, position))`,
  `create table dirty_rows (
    load_key text not null, split integer not null, attempt integer not null, position bigint not null,
    category text not null, message text not null, column_name text, origin text, record text not null,
    shape text not null, replayed integer not null, created_at bigint not null,
    primary key (load_key, split, attempt, position))`,
  `create table known_columns (
    task text not null, source text not null, target text not null, columns text not null,
    primary key (task, source, target))`,
  `create table leases (
    resource text not null, holder text not null, token text not null,
    amount integer not null, expires_at bigint not null,
    primary key (resource, holder))`,
  'create table lease_claims (resource text primary key, amount integer not null, expires_at bigint not null)',
  `create table schedules (
    name text primary key, terms text, paused integer not null, settled_until bigint not null)`,
  `create table gaps (
    name text not null, label text not null, business_date text not null, business_clock text,
    business_time bigint not null, scheduled_time bigint not null, reason text not null, deadline_at bigint,
    primary key (name, label))`,
  'create index gaps_by_deadline on gaps (deadline_at)',
  `create table backfills (
    id text primary key, uuid text not null, kind text not null, name text not null, fingerprint text not null,
    status text not null, execution integer not null, orchestrator text not null,
    concurrency integer not null, period_count integer not null, task_versions text not null,
    error text, created_at bigint not null, finished_at bigint, inputs text not null)`,
  'create index backfills_by_status on backfills (status)',
  `create table periods (
    backfill_id text not null, position integer not null, label text not null, run_id text not null,
    business_time bigint not null, scheduled_time bigint not null,
    primary key (backfill_id, position))`,
  `create table alerts (
    id text primary key, run_id text, channel text not null, message text not null,
    attempts integer not null, due_at bigint, created_at bigint not null)`,
  'create index alerts_by_due on alerts (due_at)',
  'create table lease_lock (changes bigint not null)',
  'insert into lease_lock values (0)',
];
