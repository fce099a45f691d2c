import { CompiledQuery, type Dialect, PostgresDialect } from 'kysely';
import { Pool, TypeOverrides, types } from 'pg';

export const STORE_SCHEMA = 'penstock';

/** The timeout frees the row locks of a worker that froze inside a transaction. No crash may take a commit back. */
const SESSION_SETTINGS = `
  set search_path = ${STORE_SCHEMA}; set idle_in_transaction_session_timeout = '5s';
  select set_config('synchronous_commit', 'local', false) where current_setting('synchronous_commit') = 'off'`;

export function postgresDialect(url: string): Dialect {
  // The store's big integers are times and counts, which `number` holds.
  const overrides = new TypeOverrides();
  overrides.setTypeParser(types.builtins.INT8, Number);
  overrides.setTypeParser(types.builtins.NUMERIC, Number);
  const pool = new Pool({
    connectionString: url,
    max: 8,
    types: overrides,
    application_name: 'penstock store',
    connectionTimeoutMillis: 10_000,
    keepAlive: true,
  });
  // A lost connection fails the query that uses it. Without a listener it would also end the process.
  pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}));
  return new PostgresDialect({
    pool,
    onCreateConnection: async (connection) => {
      await connection.executeQuery(CompiledQuery.raw(SESSION_SETTINGS));
    },
  });
}
