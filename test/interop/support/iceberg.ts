import { driveIceberg } from '../../iceberg/direct';
import { uniqueName } from '../../support/database';
import { SUCCEEDED, toTable, useDevWorkspace } from '../../support/dev-workspace';

const peers = JSON.parse(process.env.PENSTOCK_TEST_PEERS);

export const { catalog } = peers;
export const query = (querySql) => ({ dataSourceName: 'source', querySql });
export const onIce = (tableName, more = {}) => ({ dataSourceName: 'ice', tableName, ...more });

async function order(path, body) {
  const response = await fetch(`${peers.spark.url}/${path}`, { method: 'POST', body });
  const answer = await response.json();
  if (!response.ok) {
    throw new Error(`${body}\n${answer.error}`);
  }
  return answer;
}

/** A workspace whose data source `ice` is a new namespace of the Java catalog. In Spark's SQL, `$ns` is its name. */
export function useIceberg() {
  const setting = useDevWorkspace();
  const namespace = uniqueName('test');
  const dataSource = { type: 'iceberg', url: catalog.url, storage: 'warehouse', namespace };
  const warehouse = { type: 'file', path: catalog.warehouse };
  const lake = {
    setting,
    dataSource,
    /** Runs each statement, and gives the rows of the last as text. */
    async spark(...statements): Promise<(string | null)[][]> {
      let rows = [];
      for (const statement of statements) {
        rows = await order('sql', statement.replaceAll('$ns', namespace));
      }
      return rows;
    },
    /** Each row of a query, with `|` between its values, sorted. */
    lines: async (sql) => (await lake.spark(sql)).map((row) => row.map(String).join('|')).sort(),
    drive: () => driveIceberg(setting.workspace.directory, { ice: dataSource, warehouse }),
    deleteByEquality: (table, by, rows) =>
      order('equality-delete', JSON.stringify({ table: `${namespace}.${table}`, by, query: rows })),
    async copy(from, to, more = {}) {
      const run = await setting.workspace.copy({ from, to, ...more });
      expect(run).toMatchObject(SUCCEEDED);
      return run;
    },
    /** What Penstock reads, in the form of `lines`. */
    async read(from, operator = {}) {
      const name = uniqueName('read');
      await lake.copy(from, toTable(name), { operator });
      return (await setting.target.rows(`select * from ${name}`)).map((row) => row.map(String).join('|')).sort();
    },
  };
  beforeAll(async () => {
    await lake.spark('create namespace $ns');
    setting.workspace.addDataSources({ warehouse, ice: dataSource });
  });
  return lake;
}
