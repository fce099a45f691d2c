import { once } from 'node:events';
import { Pool, type PoolClient } from 'pg';
import { Failure } from '../../definitions/failure';
import type { DataSource } from '../contract';
import type { SessionOptions, SqlDatabase } from '../sql/session';
import { PostgresFailure } from './errors';
import { Session } from './session';
import { postgresSettings } from './spec';
import { sqlValue } from './words';

const settingsSchema = postgresSettings.loose();
const pools = new Map<string, Pool>();
const prepared = new WeakSet<PoolClient>();

/** What makes the server print and read canonical text, whatever the role's or the database's own settings. */
const SESSION_SETTINGS = `
  set client_encoding = 'UTF8'; set datestyle = 'ISO'; set intervalstyle = 'postgres'; set extra_float_digits = 3;
  set bytea_output = 'hex'; set standard_conforming_strings = on; set xmloption = 'content';
  set default_transaction_isolation = 'read committed';
  set statement_timeout = 0; set idle_in_transaction_session_timeout = 0`;

/** The server would compile each split's query anew, and rows that are only moved gain nothing by it. */
const NO_COMPILING = 'set jit = off';

/** Otherwise a crash of the server could take back a commit that the store has recorded. */
const DURABLE_COMMITS = `
  select set_config('synchronous_commit', 'local', false) where current_setting('synchronous_commit') = 'off'`;

const CLOSE_MILLIS = 250;

/**
 * One `pg` data source. The engine limits how many connections are in use, and the pool only keeps them warm. Under
 * `maxConnections` it keeps none, since another worker may be given the same share next.
 */
export class Database implements SqlDatabase<Session> {
  readonly name: string;
  readonly timezone: string;
  readonly stagingSchema: string | undefined;
  readonly #url: string;
  readonly #isLimited: boolean;

  constructor({ name, settings, timezone }: DataSource) {
    const { url, stagingSchema } = settingsSchema.parse(settings);
    if (!/^postgres(?:ql)?:\/\//.test(url)) {
      throw new Failure('permanent', `data source "${name}": "url" must start with postgres://`);
    }
    this.name = name;
    this.timezone = timezone;
    this.stagingSchema = stagingSchema;
    this.#url = url;
    this.#isLimited = settings.maxConnections !== undefined;
  }

  async use<Result>(
    options: SessionOptions & { readonly replicates?: boolean },
    work: (session: Session) => Promise<Result>,
  ): Promise<Result> {
    const place = `data source "${this.name}"`;
    const client = await this.#connect(place, options.replicates);
    const session = new Session(client, place, options);
    let reuse = false;
    try {
      options.signal?.throwIfAborted();
      if (!prepared.has(client)) {
        await session.run(
          `${SESSION_SETTINGS}; ${DURABLE_COMMITS}; ${NO_COMPILING}; set timezone = ${sqlValue(this.timezone)}`,
        );
        prepared.add(client);
      }
      const result = await work(session);
      reuse = !options.private && !options.signal?.aborted && !this.#isLimited;
      return result;
    } finally {
      const closed =
        this.#isLimited && once(client, 'end', { signal: AbortSignal.timeout(CLOSE_MILLIS) }).catch(() => {});
      session.close({ reuse });
      await closed;
    }
  }

  async #connect(place: string, replicates = false): Promise<PoolClient> {
    try {
      return await this.#pool(replicates).connect();
    } catch (error) {
      throw new PostgresFailure(place, error, { connecting: true });
    }
  }

  #pool(replicates: boolean): Pool {
    const key = `${replicates} ${this.timezone} ${this.#url}`;
    let pool = pools.get(key);
    if (!pool) {
      pool = new Pool({
        connectionString: this.#url,
        ...(replicates && { replication: 'database' }),
        fallback_application_name: 'penstock',
        max: Number.POSITIVE_INFINITY,
        idleTimeoutMillis: 1000,
        allowExitOnIdle: true,
        connectionTimeoutMillis: 15_000,
        keepAlive: true,
        keepAliveInitialDelayMillis: 10_000,
      });
      // A lost connection fails the session that uses it. Without a listener it would also end the process.
      pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}));
      pools.set(key, pool);
    }
    return pool;
  }
}
