import { Failure } from '../../definitions/failure';
import { controlsTransaction, sqlStatements } from '../../definitions/sql-regions';
import { sqlValue } from '../../definitions/sql-template';
import type { StatementRequest } from '../contract';
import { attemptName, endAttempts } from './attempts';
import { hasCode, PostgresFailure } from './errors';
import type { Session } from './session';

/** The server refuses VACUUM, CREATE INDEX CONCURRENTLY and a procedure that commits inside a transaction. */
const NEEDS_NO_TRANSACTION = ['25001', '2D000'];
/** The server has rolled back: a deferred constraint or trigger failed, or there was a conflict or a deadlock. */
const REFUSED_COMMIT = /^(?:2[0-3]|42|P0|4000[12]|40P01)/;

/** Runs a script in one transaction, or statement by statement where it manages its own or cannot run in one. */
export async function execute(session: Session, request: StatementRequest): Promise<{ rowsAffected: number }> {
  await endAttempts(session, request, 'sql');
  await session.run(`set application_name = ${sqlValue(attemptName(request, 'sql'))}`);
  const all = sqlStatements(request.sql);
  const isWrapped = /^(?:begin|start\s+transaction)$/i.test(all[0] ?? '') && /^(?:commit|end)$/i.test(all.at(-1) ?? '');
  const inner = isWrapped ? all.slice(1, -1) : all;
  const rowsAffected = inner.some(controlsTransaction)
    ? undefined
    : await tryTransaction(session, isWrapped ? inner.join(';\n') : request.sql, request);
  return { rowsAffected: rowsAffected ?? (await runEach(session, all, request)) };
}

async function tryTransaction(session: Session, sql: string, request: StatementRequest): Promise<number | undefined> {
  await session.run('begin');
  let rowsAffected: number;
  try {
    rowsAffected = await runScript(session, sql);
  } catch (error) {
    if (!hasCode(error, ...NEEDS_NO_TRANSACTION)) {
      throw error;
    }
    await session.run('rollback');
    return undefined;
  }
  const id = await session.value<string | null>('select txid_current_if_assigned()::text');
  // A transaction without an id can still have effects, as on a foreign table.
  await request.beforeCommit(
    id ? `transaction ${id}; ask the server with: select txid_status(${id})` : 'it wrote to no table of this database',
  );
  await session.run('commit').catch(async (error: unknown) => {
    if (error instanceof PostgresFailure && REFUSED_COMMIT.test(error.code ?? '')) {
      await request.rolledBack();
    }
    throw error;
  });
  return rowsAffected;
}

async function runEach(session: Session, statements: readonly string[], request: StatementRequest): Promise<number> {
  let rowsAffected = 0;
  for (const [index, statement] of statements.entries()) {
    await request.beforeCommit(
      `statement ${index + 1} of ${statements.length} was sent, outside a transaction of Penstock's`,
    );
    rowsAffected += await runScript(session, statement);
  }
  return rowsAffected;
}

async function runScript(session: Session, sql: string): Promise<number> {
  try {
    const results = await session.run(sql);
    return results.reduce((sum, { rowCount }) => sum + (rowCount ?? 0), 0);
  } catch (error) {
    // Whatever a statement stumbles on may be gone by the next attempt, so the node's retryPolicy applies.
    throw error instanceof PostgresFailure && error.kind === 'permanent' ? new Failure('failed', error.message) : error;
  }
}
