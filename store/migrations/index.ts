import { sql } from 'kysely';
import type { Migration } from 'kysely/migration';
import * as initial from './0001-initial';
import * as cursors from './0002-cursors';
import * as processing from './0003-processing';

export const MIGRATIONS: Record<string, Migration> = {
  '0001-initial': migrationOf(initial.STATEMENTS),
  '0002-cursors': migrationOf(cursors.STATEMENTS),
  '0003-processing': migrationOf(processing.STATEMENTS),
};

/** They are plain SQL that SQLite and PostgreSQL both take. */
function migrationOf(statements: readonly string[]): Migration {
  return {
    async up(database) {
      for (const statement of statements) {
        await sql.raw(statement).execute(database);
      }
    },
  };
}
