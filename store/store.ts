import { EventEmitter, once } from 'node:events';
import { type Dialect, Kysely, sql } from 'kysely';
import { Migrator } from 'kysely/migration';
import { prefixesOf } from '../definitions/address';
import { messageOf } from '../definitions/failure';
import { Alerts } from './alerts';
import { Assignments } from './assignments';
import { Backfills } from './backfills';
import { Cursors } from './cursors';
import { Definitions } from './definitions';
import { DirtyRows } from './dirty-rows';
import { Gaps } from './gaps';
import { KnownColumns } from './known-columns';
import { Leases } from './leases';
import { Listings } from './listings';
import { Loads } from './loads';
import { Logs } from './logs';
import { Marks } from './marks';
import { MIGRATIONS } from './migrations';
import { type NodeKey, Nodes } from './nodes';
import { Parcels } from './parcels';
import { Pauses } from './pauses';
import { Reports } from './reports';
import { Retention } from './retention';
import { Rounds } from './rounds';
import { RunTurns } from './run-turns';
import { type RunStatus, Runs } from './runs';
import { Schedules } from './schedules';
import { Secrets } from './secrets';
import { Splits } from './splits';
import { Statements } from './statements';
import { Streams } from './streams';
import type { Database, Tables } from './tables';

/** For a run that ends in another process. */
const RUN_POLL_MILLIS = 100;
/** Tells of each run that this process ends, by its id. */
const runEnds = new EventEmitter().setMaxListeners(0);

export type StoreLocation = { readonly file: string } | { readonly url: string };

async function dialectOf(location: StoreLocation): Promise<{ dialect: Dialect; schema?: string }> {
  if ('file' in location) {
    return { dialect: (await import('./sqlite')).sqliteDialect(location.file) };
  }
  const { postgresDialect, STORE_SCHEMA } = await import('./postgres');
  return { dialect: postgresDialect(location.url), schema: STORE_SCHEMA };
}

/** The metadata store: one set of queries on SQLite or PostgreSQL. */
export class Store {
  readonly definitions: Definitions;
  readonly runs: Runs;
  readonly nodes: Nodes;
  readonly statements: Statements;
  readonly listings: Listings;
  readonly loads: Loads;
  readonly splits: Splits;
  readonly dirtyRows: DirtyRows;
  readonly knownColumns: KnownColumns;
  readonly leases: Leases;
  readonly reports: Reports;
  readonly alerts: Alerts;
  readonly assignments: Assignments;
  readonly backfills: Backfills;
  readonly gaps: Gaps;
  readonly logs: Logs;
  readonly retention: Retention;
  readonly runTurns: RunTurns;
  readonly schedules: Schedules;
  readonly cursors: Cursors;
  readonly marks: Marks;
  readonly streams: Streams;
  readonly pauses: Pauses;
  readonly rounds: Rounds;
  readonly parcels: Parcels;
  readonly secrets: Secrets;
  readonly #database: Database;

  private constructor(database: Database) {
    this.#database = database;
    this.definitions = new Definitions(database);
    this.runs = new Runs(database);
    this.nodes = new Nodes(database);
    this.statements = new Statements(database);
    this.listings = new Listings(database);
    this.loads = new Loads(database);
    this.splits = new Splits(database);
    this.dirtyRows = new DirtyRows(database);
    this.knownColumns = new KnownColumns(database);
    this.leases = new Leases(database);
    this.reports = new Reports(database);
    this.alerts = new Alerts(database);
    this.assignments = new Assignments(database);
    this.backfills = new Backfills(database);
    this.gaps = new Gaps(database);
    this.logs = new Logs(database);
    this.retention = new Retention(database);
    this.runTurns = new RunTurns(database);
    this.schedules = new Schedules(database);
    this.cursors = new Cursors(database);
    this.marks = new Marks(database);
    this.streams = new Streams(database);
    this.pauses = new Pauses(database);
    this.rounds = new Rounds(database);
    this.parcels = new Parcels(database);
    this.secrets = new Secrets(database);
  }

  /** Opens the store and brings it up to date. */
  static async open(location: StoreLocation): Promise<Store> {
    const { dialect, schema } = await dialectOf(location);
    const database = new Kysely<Tables>({ dialect });
    const { error } = await new Migrator({
      db: database,
      provider: { getMigrations: async () => MIGRATIONS },
      migrationTableSchema: schema,
    }).migrateToLatest();
    if (error) {
      await database.destroy();
      throw new Error(`cannot open the metadata store: ${messageOf(error)}`);
    }
    return new Store(database);
  }

  /** Runs `work` on a store whose changes commit together. */
  transaction<Result>(work: (store: Store) => Promise<Result>): Promise<Result> {
    return this.#database.transaction().execute((transaction) => work(new Store(transaction)));
  }

  /** Ends one execution of a run, and with it the nodes that had no say. What `also` stores commits with that. */
  async finishRun(
    id: string,
    execution: number,
    status: RunStatus,
    error: string | null,
    also?: (store: Store) => Promise<void>,
  ): Promise<void> {
    await this.transaction(async (store) => {
      if (await store.runs.finish(id, execution, status, error)) {
        await store.nodes.endUnfinished(id, status);
        await store.listings.clear(id);
        await also?.(store);
      }
    });
    runEnds.emit(`ended ${id}`);
  }

  /** Forgets that a node and all inside it have run. Their loads stay. */
  async forgetNode(node: NodeKey): Promise<void> {
    const prefixes = prefixesOf(node.path);
    if (await this.nodes.forget(node)) {
      await this.statements.forget(node.runId, prefixes);
      await this.assignments.forget(node.runId, prefixes);
    }
  }

  /** Waits until a run has ended, but only as long as `goOn` holds. */
  async whileRunning(id: string, goOn: () => boolean, pollMillis = RUN_POLL_MILLIS): Promise<void> {
    while (goOn() && (await this.runs.statusOf(id)) === 'running') {
      await once(runEnds, `ended ${id}`, { signal: AbortSignal.timeout(pollMillis) }).catch(() => {});
    }
  }

  async ping(): Promise<void> {
    await sql`select 1`.execute(this.#database);
  }

  close(): Promise<void> {
    return this.#database.destroy();
  }
}
