import { join } from 'node:path';
import { Spool } from '../../connectors/bulk/spool';
import { partOf } from '../../connectors/changes/parts';
import { icebergConnector } from '../../connectors/iceberg/connector';
import { signal, turnOf } from '../files/scratch-folder';

let loads = 0;

/** The connector, driven as the engine drives it. `sources` are the entries of the catalog and of its storage. */
export function driveIceberg(workspace: string, sources: Record<string, object>) {
  const [catalog, ...storages] = Object.entries(sources).map(([name, { type, ...settings }]) => {
    return { name, type, settings, workspace, timezone: 'UTC' };
  });
  const dataSource = { ...catalog, storages };
  const spool = () => Spool.open(join(workspace, 'spool'), { threads: 2, signal });
  const withSpool = async (use) => {
    const opened = await spool();
    return use(opened).finally(() => opened.close());
  };
  return {
    /** Plans and reads what has come after a position, and gives the first column. */
    async since(tableName, position, reader = {}) {
      const tables = await icebergConnector.list(dataSource, { tableName });
      const source = icebergConnector.source(dataSource, reader, tables);
      const { columns } = await source.describe({ since: { position } });
      const plan = await source.plan({ parallelism: 1, maxSplits: 1, signal });
      const ids = await withSpool(async (own) => {
        const { query } = await source.read({ ...plan, split: plan.splits[0], columns, signal, pace() {} }, own);
        return own.query(`SELECT c0 FROM (${query}) ORDER BY 1`);
      });
      return { reached: plan.reached, ids: plan.isEmpty ? 'nothing' : ids.join() };
    },

    /** Loads `id`, `note` and `shelf`. Each of `own`, `removed` and `corrected` is what follows FROM in DuckDB. */
    async load(tableName, { own, removed, corrected, partition, ...more }) {
      const sink = icebergConnector.sink(dataSource, { tableName, writeMode: 'directlyInsert', partition });
      const target = await sink.describe();
      const text = { kind: 'text' };
      const wanted = Object.entries({ id: { kind: 'integer', bytes: 8 }, note: text, shelf: text });
      const columns = await sink.design(wanted.map(([name, type]) => ({ name, type, nullable: name !== 'id' })));
      const key = `direct${process.pid}_${++loads}`;
      const load = {
        key,
        mode: 'upsert',
        columns,
        creates: !target.exists,
        addedColumns: [],
        keyColumns: ['id'],
        ...more,
      };
      load.fixed = await sink.fix(load);
      const receipts = [];
      for (const [kind, from] of Object.entries({ own, removed, corrected }).filter(([, from]) => from)) {
        const part = kind === 'own' ? undefined : { kind, key: `${key}${kind[0]}` };
        const staged = part ? partOf(load, part) : load;
        const values = staged.columns.map((_, index) => `#${index + 1}::${index ? 'TEXT' : 'BIGINT'} AS v${index}`);
        const attempt = { split: 0, attempt: 1, signal, account: async (rowsStaged) => ({ rowsStaged, part }) };
        const query = () => `SELECT ${values} FROM ${from}`;
        receipts.push(await withSpool((each) => sink.stage(staged, { spool: each, query }, attempt)));
      }
      const [memory, dirty] = [{}, []];
      const turn = () => ({ ...turnOf(memory), spool, checkLimits() {}, reject: (rows) => dirty.push(...rows) });
      const outcome = await sink.publish(load, receipts, turn());
      await sink.discard(partOf(load, { kind: 'removed', key: `${key}r` }));
      await sink.discard(load, { outcome, intent: memory.intent });
      return { ...outcome, dirty, again: () => sink.publish(load, receipts, turn()) };
    },
  };
}
