import { DuckDBInstance } from '@duckdb/node-api';
import { HiveDatabase, type HiveServer } from '../../support/hive';
import type { Subject } from '../suite';

const ROWS_PER_FILE = 100;

/** Hive drops the zeros that end a decimal, and keeps one after a whole second. */
function printed(type, text) {
  const scale = Number(/^decimal\(\d+,(\d+)/.exec(type)?.[1] ?? 0);
  if (text !== null && scale > 0) {
    const [whole, fraction = ''] = text.split('.');
    return `${whole}.${fraction.padEnd(scale, '0')}`;
  }
  return type === 'timestamp' && text !== null ? text.replace(/\.0$/, '') : text;
}

export const hive = (server: HiveServer): Subject => ({
  writeModes: ['directlyInsert', 'overwrite'],
  async open(scratchFolder) {
    const database = await HiveDatabase.create(server);
    const storage = await database.storage();
    const duckdb = await (await DuckDBInstance.create()).connect();
    return {
      dataSource: database.dataSource,
      storages: { hive_files: server.files },
      address: (tableName) => ({ tableName }),
      async write(table, rows) {
        const folder = `tables/${database.name}.db/${table}`;
        const file = `${scratchFolder}.parquet`;
        for (let start = 0; start < rows.length; start += ROWS_PER_FILE) {
          const json = JSON.stringify(rows.slice(start, start + ROWS_PER_FILE));
          await duckdb.run(`copy (select pair[1]::bigint as id, pair[2] as note
            from unnest('${json}'::json::text[][]) as rows (pair)) to '${file}'`);
          await storage.upload(`${folder}/seed-${start}.parquet`, file, new AbortController().signal);
        }
        await database.sql(`create external table ${table} (id bigint, note string)
          stored as parquet location '${database.addressOf(folder)}'`);
      },
      async read(table) {
        if (!(await database.tables()).includes(table)) {
          return [];
        }
        const columns = (await database.columns(table)).map((column) => column.split(' '));
        const names = columns.map(([name]) => name);
        return (await database.rows(table, names)).map((row) => row.map((text, at) => printed(columns[at][1], text)));
      },
      leftovers: () => database.leftovers(),
      destroyStaging: async () => storage.remove(await database.stagingFiles()),
    };
  },
});
