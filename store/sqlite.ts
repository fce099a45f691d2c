import {
  CompiledQuery,
  type DatabaseConnection,
  type Dialect,
  SqliteAdapter,
  SqliteDialect,
  SqliteDriver,
  type SqliteStatement,
} from 'kysely';
import Sqlite from 'libsql';

/** A deferred transaction that reads and then writes fails at once beside another writer, instead of waiting. */
class ImmediateDriver extends SqliteDriver {
  override async beginTransaction(connection: DatabaseConnection): Promise<void> {
    await connection.executeQuery(CompiledQuery.raw('begin immediate'));
  }
}

/** SQLite's DDL is transactional, so a migration that is killed leaves nothing half made. */
class TransactionalAdapter extends SqliteAdapter {
  override get supportsTransactionalDdl(): boolean {
    return true;
  }
}

const MOST_PREPARED = 500;

function adapt(statement: Sqlite.Statement<unknown[]>): SqliteStatement {
  return {
    // libsql does not say whether a statement returns rows.
    reader: statement.columns().length > 0,
    all: (parameters) => statement.all(parameters),
    run: (parameters) => statement.run(parameters),
    iterate: (parameters) => statement.iterate(parameters),
  };
}

export function sqliteDialect(file: string): Dialect {
  const database = new Sqlite(file);
  database.exec('pragma busy_timeout = 10000; pragma journal_mode = wal; pragma synchronous = full');
  // Preparing a statement takes about as long as running it, and the store has a few hundred different ones.
  const prepared = new Map<string, SqliteStatement>();
  const prepare = (text: string): SqliteStatement => {
    if (prepared.size > MOST_PREPARED) {
      prepared.clear();
    }
    const statement = prepared.get(text) ?? adapt(database.prepare(text));
    prepared.set(text, statement);
    return statement;
  };
  const config = { database: { prepare, close: () => database.close() } };
  const standard = new SqliteDialect(config);
  return {
    createDriver: () => new ImmediateDriver(config),
    createAdapter: () => new TransactionalAdapter(),
    createQueryCompiler: () => standard.createQueryCompiler(),
    createIntrospector: (kysely) => standard.createIntrospector(kysely),
  };
}
