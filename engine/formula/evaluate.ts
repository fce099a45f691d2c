import type { Spool } from '../../connectors/bulk/spool';
import { Failure } from '../../definitions/failure';
import type { Formula } from '../../definitions/formula/syntax';
import { Layers } from '../values/layers';
import { compileCondition } from './compile';

export { matchRows } from './prune';

/** Evaluates a bound formula that reads no columns. NULL counts as false. */
export async function evaluateCondition(formula: Formula, spool: Spool, timezone: string): Promise<boolean> {
  const layers = new Layers();
  const { sql, failure } = compileCondition(formula, { columns: [], spelling: {}, timezone, define: layers.define });
  const [[holds, message] = []] = await spool.query(
    `SELECT ${sql}, ${failure ?? 'NULL'} FROM (${layers.over('SELECT 1')})`,
  );
  if (typeof message === 'string') {
    throw new Failure('permanent', message);
  }
  return holds === true;
}
