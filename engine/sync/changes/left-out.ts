import type { Spool } from '../../../connectors/bulk/spool';
import type { Scan } from '../../../connectors/contract';
import { compileCondition } from '../../formula/compile';
import { EnteringRows } from '../../values/entering';
import { RowLog } from '../../values/row-log';
import type { TableChanges } from './scans';

/** A row that has changed so that the task's filter leaves it out must leave the mirror, as a deleted one does. */
export async function withLeftOut(
  removed: Scan,
  changed: Scan,
  { transform, maskingKey }: TableChanges,
  spool: Spool,
): Promise<Scan> {
  if (!transform.having) {
    return removed;
  }
  await spool.query(`CREATE TEMP TABLE judged AS ${changed.query}`);
  const numbered = { ...changed, query: 'SELECT * REPLACE (rowid AS origin) FROM judged' };
  const rows = new EnteringRows(transform, numbered, new RowLog(spool), maskingKey);
  const { sql, failure = 'NULL' } = compileCondition(transform.having, rows.scope);
  await spool.query(`CREATE TEMP TABLE left_out AS FROM judged
    WHERE rowid IN (SELECT origin FROM (${rows.query()}) WHERE ${sql} IS NOT TRUE AND ${failure} IS NULL)`);
  const [[count] = []] = await spool.query('SELECT count(*) FROM left_out');
  return { ...removed, query: `${removed.query} UNION ALL FROM left_out`, rows: removed.rows + Number(count) };
}
