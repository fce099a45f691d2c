import { createWriteStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { LIMITS } from '../../definitions/limits';
import { literal } from '../bulk/sql';

/**
 * The CSV that passes between PostgreSQL and DuckDB. With an empty field for NULL, a NULL in a table of one column
 * would be an empty line, which DuckDB skips.
 */
export const COPY_CSV = String.raw`format csv, null '\N'`;

const DIALECT = String.raw`header false, delim ',', quote '"', escape '"', nullstr '\N'`;

/**
 * Further options for whoever writes it. Alone on a line, DuckDB skips an empty string and PostgreSQL takes `\.` for the
 * end of the data, unless they are quoted.
 */
export function quotingFor(columnCount: number): string {
  return columnCount === 1 ? ', force_quote *' : '';
}

export function writeCopyCsv(query: string, columnCount: number, file: string): string {
  return `COPY (${query}) TO ${literal(file)} (format csv, ${DIALECT}${quotingFor(columnCount)})`;
}

/** DuckDB drops a byte order mark at the start of a file. Without one of its own it would drop the first value's. */
export function spoolCopyCsv(bytes: Readable, file: string): Promise<void> {
  const output = createWriteStream(file);
  output.write('\ufeff');
  return pipeline(bytes, output);
}

/** A `Scan.query` over what COPY wrote. */
export async function scanCopyCsv(file: string, columnCount: number): Promise<string> {
  const { size } = await stat(file);
  const columns = Array.from({ length: Math.max(1, columnCount) }, (_, index) => `c${index}: 'VARCHAR'`);
  const longestLine = Math.min(size + 1024, LIMITS.rowBytes);
  return String.raw`SELECT *, NULL::VARCHAR AS origin FROM read_csv(${literal(file)},
    auto_detect = false, header = false, delim = ',', quote = '"', escape = '"', new_line = '\n',
    nullstr = '\N', allow_quoted_nulls = false, hive_partitioning = false,
    max_line_size = ${longestLine}, buffer_size = ${longestLine}, columns = {${columns.join(', ')}})`;
}
