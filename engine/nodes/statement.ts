import { Failure, messageOf } from '../../definitions/failure';
import { type NodeAddress, pathOf } from '../../definitions/plan';
import { renderSql } from '../../definitions/sql-template';
import { oneEach, withConnections } from '../connections';
import { digest } from '../digest';
import type { Runtime } from '../runtime';
import { locate, viewOf } from './locate';

/** Runs an `sql` node at most once: the store learns of a commit before the database does. */
export async function runStatement(
  runtime: Runtime,
  address: NodeAddress,
  signal: AbortSignal,
): Promise<{ rowsAffected: number }> {
  const { statements, runs } = runtime.store;
  const run = await runs.get(address.runId);
  const at = { runId: run.id, path: pathOf(address) };
  const { node, scope } = await locate(viewOf(runtime.store, run), address, 'sql');
  const sql = renderSql(node.sql, scope);
  signal.throwIfAborted();
  const { attempt, state, rowsAffected, evidence: earlier } = await statements.begin(at);
  if (state === 'committed') {
    return { rowsAffected: rowsAffected ?? 0 };
  }
  if (state === 'committing') {
    throw unknownOutcome(run.id, `${earlier}`);
  }
  let evidence: string | undefined;
  const request = {
    sql,
    attempt,
    signal,
    key: digest(run.uuid, at.path),
    beforeCommit: async (detail: string): Promise<void> => {
      const found = `sent to "${node.dataSource}" at ${new Date().toISOString()}; ${detail}`;
      if (!(await statements.advance(at, attempt, { state: 'committing', evidence: found }))) {
        throw new Failure('transient', 'a later attempt has taken this statement over');
      }
      evidence = found;
    },
    rolledBack: async (): Promise<void> => {
      await statements.advance(at, attempt, { state: 'started' });
      evidence = undefined;
    },
  };
  const { connector, dataSource } = await runtime.endpoint({ dataSourceName: node.dataSource });
  const reservation = { holder: request.key, needs: oneEach(dataSource.name) };
  const result = await withConnections(runtime, reservation, signal, async () => {
    if (!connector.execute) {
      throw new Failure('permanent', `data source "${dataSource.name}" cannot run SQL`);
    }
    return connector.execute(dataSource, request);
  }).catch((error: unknown) => {
    throw evidence === undefined ? error : unknownOutcome(run.id, `${evidence}; then: ${messageOf(error)}`);
  });
  await statements.advance(at, attempt, { state: 'committed', ...result });
  return result;
}

function unknownOutcome(runId: string, evidence: string): Failure {
  return new Failure(
    'permanent',
    `the outcome of the commit is unknown, so the SQL is not run again (${evidence}). Check the database, then run ` +
      `"penstock resume ${runId} --assume committed" or "--assume rolled-back"`,
  );
}
