import { atEveryStep, freezeWorker, killWorker } from '../crashes/every-step';
import { IN_THREE_SPLITS, ORDERS, useCluster } from '../support/cluster';
import { inLake, useIceberg } from '../support/iceberg';
import { describeSlow } from '../support/slow';

const lake = useIceberg();
const cluster = useCluster('SQLite');

const ROWS = Array.from({ length: ORDERS }, (_, at) => [`${at + 1}`, `order ${at + 1}`]);

beforeAll(async () => {
  cluster.workspace.addDataSources(lake.dataSources);
  await lake.write('orders', ROWS);
});

/** A kind of target, as `atEveryStep` takes them. A table's snapshots are all that any reader can have seen. */
const table = (writeMode, oldId?: string, more = {}) => ({
  operator: IN_THREE_SPLITS,
  reader: inLake('orders'),
  create: (names) => Promise.all(oldId ? names.map((name) => lake.write(name, [[oldId, 'old']])) : []),
  writer: (name) => inLake(name, { writeMode, ...more }),
  look: async () => [],
  close() {},
  async check(name) {
    const old = writeMode === 'directlyInsert' && oldId ? [[oldId, 'old']] : [];
    expect(await lake.rows(name)).toEqual([...old, ...ROWS]);
    const commits = `['penstock.load' in each.summary.additional_properties for each in table(name).snapshots()]`;
    expect(await lake.python(commits, { name })).toEqual(oldId ? [false, true] : [true]);
  },
  leftovers: () => lake.strays(),
});

const IN_BUCKETS = { partition: [{ name: 'id', transform: 'bucket[2]' }] };

describe('a killed worker', () =>
  atEveryStep(cluster, killWorker(cluster), [
    ['a created table', 'created', table('directlyInsert', undefined, IN_BUCKETS)],
    ['an overwritten table', 'replaced', table('overwrite', '0')],
    ['an upsert', 'merged', table('upsert', '1', { keyColumns: ['id'] })],
  ]));
describeSlow('a frozen worker', () =>
  atEveryStep(cluster, freezeWorker(cluster), [
    ['a created table', 'made', table('directlyInsert')],
    ['an append', 'appended', table('directlyInsert', '0')],
  ]),
);
