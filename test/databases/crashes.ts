import { until } from '../../harness/process';
import { atEveryStep, freezeWorker, killWorker } from '../crashes/every-step';
import { IN_THREE_SPLITS, ORDERS, useCluster } from '../support/cluster';
import { describeSlow } from '../support/slow';
import { insertSql, leftoversOf, type SqlSystem, type TestSql } from './system';

const SUM_OF_IDS = (ORDERS * (ORDERS + 1)) / 2;

/** Kills and freezes a worker at every step of loads from one table of a database into another, its data source `db`. */
export function databaseCrashes(system: SqlSystem) {
  const cluster = Object.assign(useCluster('SQLite'), { db: undefined as TestSql });
  const like = `(id bigint primary key, note ${system.text} not null, amount decimal(12,3))`;

  beforeAll(async () => {
    cluster.db = await system.create();
    cluster.workspace.addDataSources({ db: cluster.db.dataSource });
    const tuples = Array.from({ length: ORDERS }, (_, at) => `(${at + 1}, 'order ${at + 1}', ${(at + 1) / 8})`);
    await cluster.db.sql(`create table orders ${like}; create table done (name varchar(100));`);
    await cluster.db.sql(insertSql('orders', tuples));
  });

  /** A kind of target, as `atEveryStep` takes them. */
  const table = (writeMode, exists = true) => ({
    operator: IN_THREE_SPLITS,
    pauseMillis: 300,
    reader: { dataSourceName: 'db', tableName: 'orders' },
    async create(names) {
      const old = (name) => `create table ${name} ${like}; insert into ${name} values (0, 'old', 0);`;
      await (exists && cluster.db.sql(names.map(old).join('\n')));
    },
    writer: (tableName) => ({
      ...{ dataSourceName: 'db', tableName, writeMode },
      postSqls: [`insert into done values ('${tableName}')`],
    }),
    async look(names) {
      const found = (await cluster.db.tables()).filter((name) => names.includes(name));
      const summaries = found.map((name) => `select '${name}', concat(count(*), '/', sum(id)) from ${name};`);
      return (await (cluster.db.peek?.(summaries) ?? cluster.db.sql(summaries.join('\n'))))
        .split('\n')
        .filter(Boolean)
        .map((line) => line.split('|'));
    },
    close() {},
    async check(name, seen) {
      const content = (from) => cluster.db.sql(`select * from ${from} where id > 0 order by id`);
      expect(await content(name)).toBe(await content('orders'));
      const complete = `${ORDERS + Number(exists && writeMode !== 'overwrite')}/${SUM_OF_IDS}`;
      expect(seen).toEqual(exists ? ['1/0', complete] : [complete]);
      expect(await cluster.db.sql(`select count(*) from done where name = '${name}'`)).toBe('1');
      expect(await cluster.db.primaryKey(name)).toEqual(['id']);
    },
    async leftovers() {
      await until('every transaction to end', async () => (await cluster.db.openTransactions()) === 0, 10_000);
      return leftoversOf(cluster.db);
    },
  });

  describe('a killed worker', () =>
    atEveryStep(cluster, killWorker(cluster), [
      ['a created table', 'created', table('directlyInsert', false)],
      ['an overwritten table', 'replaced', table('overwrite')],
      ['an upsert', 'merged', table('upsert')],
    ]));
  describeSlow('a frozen worker', () =>
    atEveryStep(cluster, freezeWorker(cluster), [
      ['a created table', 'made', table('directlyInsert', false)],
      ['an append', 'appended', table('directlyInsert')],
    ]),
  );
  return cluster;
}
