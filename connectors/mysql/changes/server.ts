import { Failure } from '../../../definitions/failure';
import type { TableName } from '../../sql/words';
import { describeColumns } from '../catalog';
import { ER, hasErrno } from '../errors';
import type { Session } from '../session';
import { qualified } from '../words';
import { type Layout, slotOf } from './layout';
import { numberOfFile, textOf } from './position';

export interface LogFile {
  readonly name: string;
  readonly number: number;
  readonly bytes: number;
}

export interface LogStatus {
  readonly head: string;
  /** The databases that alone are logged, and those that are left out. */
  readonly only: readonly string[];
  readonly ignored: readonly string[];
}

export async function statusOf(session: Session): Promise<LogStatus> {
  // The statement has had another name since 8.2.
  const [row] = await session
    .rows<{ File: string; Position: number; Binlog_Do_DB: string; Binlog_Ignore_DB: string }>('show binary log status')
    .catch((error) => (hasErrno(error, ER.syntax) ? session.rows<never>('show master status') : Promise.reject(error)))
    .catch(askingForPrivileges(session));
  if (!row) {
    const way = 'Start the server with log_bin, and without skip-log-bin';
    throw new Failure('permanent', `${session.place}: change capture needs the binary log, which is off. ${way}`);
  }
  const [only = [], ignored = []] = [row.Binlog_Do_DB, row.Binlog_Ignore_DB].map((list) =>
    list ? list.split(',') : [],
  );
  return { head: textOf({ file: numberOfFile(row.File), offset: Number(row.Position) }), only, ignored };
}

export async function filesOf(session: Session): Promise<LogFile[]> {
  const rows = await session.rows<{ Log_name: string; File_size: number }>('show binary logs');
  return rows.map(({ Log_name: name, File_size }) => ({ name, number: numberOfFile(name), bytes: Number(File_size) }));
}

/** A table's columns, and a position at which it has just those. Nothing can alter it while a transaction has read it. */
export async function presentLayout(session: Session, table: TableName): Promise<{ layout: Layout; at: string }> {
  // The log has a generated primary key even where the catalog hides it.
  await session.run('set autocommit = 0 /*!80030 , show_gipk_in_create_table_and_information_schema = 1 */');
  await session.run(`select 1 from ${qualified(table)} limit 0`);
  const { head } = await statusOf(session);
  const columns = await describeColumns(session, qualified(table));
  await session.run('set autocommit = 1');
  return { layout: columns.map(slotOf), at: head };
}

/** For a `catch`. */
export function askingForPrivileges({ place }: Session): (error: unknown) => never {
  return (error) => {
    if (hasErrno(error, ER.needsPrivilege, ER.accessDenied)) {
      const way = 'Run GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO that user';
      throw new Failure('permanent', `${place}: the user may not read the binary log. ${way}`);
    }
    throw error;
  };
}
