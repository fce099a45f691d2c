import { type Kysely, sql } from 'kysely';

/** Plain SQL that SQLite and PostgreSQL both take. */
const STATEMENTS = [
  `create table definitions (
    kind text not null, name text not null, version integer not null,
    text text not null, file text, synced integer not null, created_at bigint not null,
    primary key (kind, name, version))`,
  `create table runs (
    id text primary key, uuid text not null, number bigint not null, origin_id text not null,
    kind text not null, name text not null,
    status text not null, execution integer not null, orchestrator text not null,
    inputs text not null, task_versions text not null,
    error text, created_at bigint not null, finished_at bigint)`,
  'create index runs_by_number on runs (number)',
  'create index runs_by_origin on runs (origin_id)',
  'create index runs_by_status on runs (status)',
  `create table nodes (
    run_id text not null, path text not null, type text not null, status text not null,
    attempts integer not null, execution integer not null, output text, error text,
    started_at bigint not null, finished_at bigint,
    primary key (run_id, path))`,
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
  'create table lease_lock (changes bigint not null)',
  'insert into lease_lock values (0)',
];

export async function up(database: Kysely<unknown>): Promise<void> {
  for (const statement of STATEMENTS) {
    await sql.raw(statement).execute(database);
  }
}
