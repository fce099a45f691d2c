import { Failure } from '../../../definitions/failure';
import type { TableName } from '../../sql/words';
import { describeTable, isTable } from '../catalog';
import type { Session } from '../session';
import { isSameName } from './layout';
import { statusOf } from './server';

export interface Settings {
  readonly server: string;
  readonly ignoresCase: boolean;
  /** Whether rows that a foreign key changes are missing from the log. */
  readonly hidesCascades: boolean;
  readonly rowImage: string;
}

const VARIABLES = ['server_uuid', 'binlog_format', 'binlog_row_image', 'lower_case_table_names'];
const BY_VERSION = ['innodb_native_foreign_keys', 'log_slave_updates', 'log_replica_updates'];

/** Fails unless the server logs every change of these tables as rows. */
export async function checkLogged(session: Session, tables: readonly TableName[]): Promise<Settings> {
  const refuse = (cause: string): Failure => new Failure('permanent', `${session.place}: ${cause}`);
  const rows = await session.rows<{ Variable_name: string; Value: string }>(
    `show global variables where Variable_name in (${session.words.sqlValue([...VARIABLES, ...BY_VERSION])})`,
  );
  const variables = Object.fromEntries(rows.map(({ Variable_name, Value }) => [Variable_name, Value]));
  if (!variables.server_uuid) {
    throw refuse('change capture reads MySQL\'s binary log, and not MariaDB\'s. Use "incremental" with a column');
  }
  const { only, ignored } = await statusOf(session);
  if (variables.binlog_format !== 'ROW') {
    throw refuse(
      `binlog_format is ${variables.binlog_format}, and change capture needs rows. ` +
        "Run SET PERSIST binlog_format = 'ROW', and have the sessions that write connect again",
    );
  }
  const logsReplicated = (variables.log_replica_updates ?? variables.log_slave_updates) === 'ON';
  if (!logsReplicated && (await session.rows('show replica status')).length > 0) {
    throw refuse('this replica does not log what it replicates. Start it with log_replica_updates = ON');
  }
  const settings = {
    server: variables.server_uuid,
    ignoresCase: variables.lower_case_table_names !== '0',
    hidesCascades: variables.innodb_native_foreign_keys !== 'OFF',
    rowImage: variables.binlog_row_image ?? '',
  };
  for (const table of tables) {
    const label = `${table.schema}.${table.name}`;
    const isIn = (list: readonly string[]): boolean =>
      list.some((schema) => (settings.ignoresCase ? isSameName(schema, table.schema) : schema === table.schema));
    if (only.length > 0 ? !isIn(only) : isIn(ignored)) {
      throw refuse(`the binary log leaves out ${label}. Change the server's binlog-do-db or binlog-ignore-db`);
    }
    const cause =
      (await unfitKind(session, table)) ?? (settings.hidesCascades ? await cascadeOf(session, table) : undefined);
    if (cause) {
      throw refuse(`${label} ${cause}`);
    }
  }
  return settings;
}

/** A row image that is not full has only the primary key for sure. */
export async function checkKey(
  session: Session,
  table: TableName,
  key: readonly string[],
  { rowImage }: Settings,
): Promise<void> {
  const primaryKey = rowImage === 'MINIMAL' ? ((await describeTable(session, table))?.primaryKey ?? []) : [];
  const lacking = primaryKey.length > 0 && key.find((name) => !primaryKey.some((part) => isSameName(part, name)));
  if (lacking) {
    throw new Failure(
      'permanent',
      `${session.place}: binlog_row_image is MINIMAL, so the changes of ${table.schema}.${table.name} lack the key column ` +
        `"${lacking}". Run SET PERSIST binlog_row_image = 'FULL', or use the primary key`,
    );
  }
}

async function unfitKind(session: Session, table: TableName): Promise<string | undefined> {
  const engine = await session.value<string | null>(
    `select engine from information_schema.tables where ${isTable(table)}`,
  );
  if (engine === undefined) {
    return 'does not exist, or the user has no SELECT on it';
  }
  if (engine === null) {
    return 'is a view, whose changes are in no log. Follow the tables behind it';
  }
  return engine === 'InnoDB'
    ? undefined
    : `has the engine ${engine}, and change capture needs InnoDB. Run ALTER TABLE with ENGINE = InnoDB`;
}

async function cascadeOf(session: Session, table: TableName): Promise<string | undefined> {
  // With SELECT alone, a user sees the rules of a foreign key nowhere else.
  const [row] = await session.rows<{ 'Create Table': string }>(`show create table ${session.words.qualified(table)}`);
  const [, name] =
    /^ +CONSTRAINT [`"]?(.+?)[`"]? FOREIGN KEY .* ON (?:DELETE|UPDATE) (?:CASCADE|SET NULL)/m.exec(
      row?.['Create Table'] ?? '',
    ) ?? [];
  return (
    name &&
    `has the foreign key "${name}", whose cascades this server leaves out of its binary log. ` +
      'Make it RESTRICT, or use MySQL 9.6 or later with innodb_native_foreign_keys = OFF'
  );
}
