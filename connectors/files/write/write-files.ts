import { stat } from 'node:fs/promises';
import { basename, dirname } from 'node:path';
import type { DuckDBListValue } from '@duckdb/node-api';
import { identifier, literal } from '../../bulk/sql';
import type { Batch, Load } from '../../contract';
import type { Destination } from './destination';
import { type OutputFormat, plainText, type Value } from './output-format';

export interface WrittenFile {
  readonly localFile: string;
  readonly size: number;
  /** Where it belongs in the storage. */
  readonly folder: string;
}

export interface Written {
  readonly rows: number;
  readonly files: readonly WrittenFile[];
}

/** Far enough below the 5 GB that one PutObject or CopyObject can take. */
export const FILE_BYTES = 512_000_000;

/** Writes a batch into files in the spool. Without rows that is one file, or none under dynamic partitions. */
export async function writeFiles(
  destination: Destination,
  format: OutputFormat,
  load: Load,
  batch: Batch,
): Promise<Written> {
  const { spool } = batch;
  const { dynamicColumns } = destination;
  const values = load.columns.map((column, index): Value => ({ column, sql: `v${index}` }));
  const inFile = values.filter(({ column }) => !dynamicColumns.includes(column.name));
  const rows = batch.query((column) => (dynamicColumns.includes(column.name) ? 'text' : format.form));
  const options = format.options(
    inFile.map(({ column }) => column),
    load.keyColumns,
  );

  const columnCount = inFile.length + Math.min(1, dynamicColumns.length);
  const copy = async (select: string, more: string, folderOf: (file: string) => string): Promise<Written> => {
    const [[count, written] = []] = await spool.query(
      `COPY (${format.form === 'typed' ? allOptional(select, columnCount) : select}) TO ${literal(spool.file('output'))}
        (${options}, FILE_SIZE_BYTES ${FILE_BYTES}, RETURN_FILES, OVERWRITE${more})`,
    );
    const files: WrittenFile[] = [];
    for (const localFile of (written as DuckDBListValue).items.map(String)) {
      files.push({ localFile, size: (await stat(localFile)).size, folder: folderOf(localFile) });
    }
    return { rows: Number(count), files };
  };

  if (dynamicColumns.length === 0) {
    return copy(`SELECT ${format.select(inFile)} FROM (${rows})`, '', () => destination.base);
  }
  // DuckDB's own folder names triple the length of non-ASCII values, so it partitions by a number.
  const keys = dynamicColumns.map((name) => plainText(values.find(({ column }) => column.name === name) as Value));
  await spool.query(`CREATE TEMP TABLE output_rows AS
    SELECT to_json([${keys.join(', ')}])::VARCHAR AS folder_values, ${inFile.map(({ sql }) => sql).join(', ')} FROM (${rows})`);
  await spool.query(`CREATE TEMP TABLE output_folders AS
    SELECT folder_values, row_number() OVER () AS folder FROM (SELECT DISTINCT folder_values FROM output_rows)`);
  const label = `folder_${load.key}`;
  const folders = new Map(
    (await spool.query('SELECT folder, folder_values FROM output_folders')).map(([folder, json]) => [
      `${label}=${folder}`,
      destination.folderFor(JSON.parse(String(json)) as (string | null)[]),
    ]),
  );
  return copy(
    `SELECT ${format.select(inFile)}, output_folders.folder AS ${identifier(label)}
      FROM output_rows JOIN output_folders USING (folder_values)`,
    `, PARTITION_BY (${identifier(label)})`,
    (file) => folders.get(basename(dirname(file))) as string,
  );
}

/**
 * DuckDB makes a Parquet column REQUIRED where its statistics rule out NULL, so the files of one folder would differ.
 * A branch that gives no row, which it cannot foresee, prevents that.
 */
function allOptional(select: string, columnCount: number): string {
  return `${select} UNION ALL SELECT ${Array(columnCount).fill('NULL').join(', ')} WHERE random() < 0`;
}
