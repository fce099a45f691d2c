import {
  CompiledQuery,
  type DatabaseConnection,
  type Dialect,
  SqliteAdapter,
  SqliteDialect,
  SqliteDriver,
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

export function sqliteDialect(file: string): Dialect {
  const database = new Sqlite(file);
  database.exec('pragma busy_timeout = 10000; pragma journal_mode = wal; pragma synchronous = full');
  const config = {
    database: {
      close: () => database.close(),
      prepare: (text: string) => {
        const statement = database.prepare(text);
        return {
          // libsql does not say whether a statement returns rows.
          reader: statement.columns().length > 0,
          all: (parameters: readonly unknown[]) => statement.all(parameters),
          run: (parameters: readonly unknown[]) => statement.run(parameters),
          iterate: (parameters: readonly unknown[]) => statement.iterate(parameters),
        };
      },
    },
  };
  const standard = new SqliteDialect(config);
  return {
    createDriver: () => new ImmediateDriver(config),
    createAdapter: () => new TransactionalAdapter(),
    createQueryCompiler: () => standard.createQueryCompiler(),
    createIntrospector: (kysely) => standard.createIntrospector(kysely),
  };
}
