import type { Spool } from '../../../connectors/bulk/spool';
import { literal } from '../../../connectors/bulk/sql';
import type { LogicalType, SourceColumn } from '../../../connectors/columns';
import type { ReadRequest, Scan, Source } from '../../../connectors/contract';

const column = (name: string, type: LogicalType): SourceColumn => ({ name, type, nullable: true, form: 'text' });

/** What a log of changes says of each row, beside its values. */
export const LOG_COLUMNS: readonly SourceColumn[] = [
  column('_op', { kind: 'text' }),
  column('_position', { kind: 'text' }),
  column('_sequence', { kind: 'integer', bits: 64 }),
  column('_committed_at', { kind: 'timestamp', precision: 6, zoned: true }),
  column('_unknown', { kind: 'text' }),
];

export function isLogColumn({ name }: SourceColumn): boolean {
  return LOG_COLUMNS.some((each) => each.name === name);
}

/** The rows of a first copy, as the start of a log. The log's columns are the last of the request. */
export async function readAsLog(
  source: Pick<Source, 'read'>,
  position: string,
  request: ReadRequest,
  spool: Spool,
): Promise<Scan> {
  const columns = request.columns.slice(0, -LOG_COLUMNS.length);
  const scan = await source.read({ ...request, columns }, spool);
  const values = ["'read'", literal(position), "'0'", 'NULL::VARCHAR', 'NULL::VARCHAR'];
  const list = values.map((value, index) => `${value} AS c${columns.length + index}`);
  return { ...scan, query: `SELECT *, ${list.join(', ')} FROM (${scan.query})` };
}
