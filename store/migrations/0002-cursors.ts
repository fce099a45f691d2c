export const STATEMENTS = [
  `create table cursors (
    id text primary key, task text not null, kind text not null, source text not null, target text not null,
    stream_id text, position text, state text, revision bigint not null, edits integer not null, current_at bigint,
    former_target text, claim text, load_key text, move text)`,
  'create index cursors_by_task on cursors (task)',
  'create index cursors_by_target on cursors (target)',
  'create index cursors_by_stream on cursors (stream_id)',
  `create table marks (
    cursor_id text not null, load_key text not null, split integer not null, attempt integer not null,
    page integer not null, of_nulls integer not null, settled integer not null, hashes text not null,
    primary key (cursor_id, load_key, split, attempt, page))`,
  `create table streams (
    id text primary key, task text not null, data_source text not null, name text not null, orphaned_at bigint)`,
  'create table paused_tasks (name text primary key)',
];
