import { until } from '../../harness/process';
import type { TestDatabase } from '../support/database';
import { SUCCEEDED } from '../support/dev-workspace';
import { loadsOf } from '../support/workspace';
import { syncTask, useLogicalServer } from '../sync/setting';
import { stopAfterOneSplit } from './cursors';
import { type DatabaseSetting, inDb } from './setting';
import { leftoversOf, type SqlSystem } from './system';

/** Into a table that Penstock creates, whose key keeps letter cases apart, and into one of the database's own kind. */
export function mirrorContract({ text }: SqlSystem, setting: DatabaseSetting) {
  const TABLES = ['mirror_new', 'mirror_own'];
  const logical = useLogicalServer();
  let source: TestDatabase;
  let tasks: ReturnType<typeof syncTask>[];
  let leftovers: string[];
  beforeAll(async () => {
    source = await logical.create();
    setting.workspace.addDataSources({ logical: { type: 'pg', url: source.url } });
    const from = { dataSourceName: 'logical', tableName: 'mirrored' };
    tasks = TABLES.map((name) => syncTask(setting.workspace, name, { from, to: inDb(name) }));
    leftovers = await leftoversOf(setting.db);
  });

  const sorted = (lines) => lines.split('\n').sort();
  const expectMirrors = async (runs) => {
    expect(await Promise.all(runs)).toMatchObject(TABLES.map(() => SUCCEEDED));
    const expected = sorted(await source.sql('select code, n from mirrored'));
    for (const table of TABLES) {
      expect(sorted(await setting.db.sql(`select code, n from ${table}`))).toEqual(expected);
    }
  };
  const catchUp = () => expectMirrors(tasks.map((task) => task.run()));

  test('a first copy takes in what changes while it runs', async () => {
    await source.sql(`create table mirrored (code varchar(20) primary key, n int not null);
      insert into mirrored select 'k' || n, n from generate_series(100, 399) as n`);
    await setting.db.sql(`create table mirror_own (code ${text} primary key, n int not null)`);
    const resumes = await Promise.all(tasks.map((task) => stopAfterOneSplit(setting, task, { syncMode: 'cdc' })));
    // The load has lost its snapshot, so its splits see different moments, which only corrections bring together.
    await source.sql(`begin;
      update mirrored set n = -n where code in ('k100', 'k399');
      update mirrored set code = upper(code) where code in ('k101', 'k398');
      delete from mirrored where code in ('k102', 'k397');
      insert into mirrored values ('a', 1), ('z', 2);
      commit`);
    const runs = await Promise.all(resumes.map((resume) => resume()));
    await expectMirrors(runs);
    // Three splits, the corrected rows and the removed keys.
    expect(runs.map((run) => loadsOf(run)[0].splits)).toEqual(TABLES.map(() => 5));
  });

  test('inserts, updates, deletes and new keys arrive, also a key that changes only its letter case', async () => {
    await source.sql(`insert into mirrored values ('仓', 3), ('brief', 4);
      update mirrored set n = 0 where code in ('k200', '仓');
      update mirrored set code = 'moved' where code = 'k201';
      update mirrored set code = upper(code) where code in ('a', 'k202');
      delete from mirrored where code in ('brief', 'k203')`);
    await catchUp();
  });

  test('TRUNCATE leaves only what came after it, and nothing stays behind', async () => {
    await source.sql("truncate mirrored; insert into mirrored values ('k100', 5), ('after', 6)");
    await catchUp();
    await until(
      'the staging tables to go',
      async () => (await leftoversOf(setting.db)).every((each) => leftovers.includes(each)),
      20_000,
    );
  });
}
