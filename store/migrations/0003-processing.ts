export const STATEMENTS = [
  `create table parcels (
    load_key text not null, purpose text not null, split integer not null, attempt integer not null,
    page integer not null, bytes bytea not null,
    primary key (load_key, purpose, split, attempt, page))`,
  'create table secrets (name text primary key, secret text not null)',
];
