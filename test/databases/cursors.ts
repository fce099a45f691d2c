import { until } from '../../harness/process';
import { failedWith, SUCCEEDED, toTable } from '../support/dev-workspace';
import { loadsOf, notesOf } from '../support/workspace';
import { cancel, syncTask } from '../sync/setting';
import { type DatabaseSetting, inDb } from './setting';
import { insertSql, type SqlSystem } from './system';

/** An incremental task from a table of `db` into a PostgreSQL table that has the task's name. */
export function syncing({ workspace, target }, name, table, column, more: Record<string, object> = {}) {
  const task = syncTask(workspace, name, {
    from: inDb(table, { incremental: { column, ...more.incremental }, ...more.from }),
    to: toTable(name, more.to),
  });
  return {
    ...task,
    attempt: task.run,
    async run() {
      const run = await task.run();
      expect(run).toMatchObject(SUCCEEDED);
      return run;
    },
    values: async (of = 'id') =>
      (await target.exists(name)) ? target.sql(`select string_agg(${of}::text, ',' order by id) from ${name}`) : '',
    cursor: async () => (await task.cursors())[0]?.value,
  };
}

/** Stops a task's load of 300 rows once the first of its three splits is done, and gives what resumes it. */
export async function stopAfterOneSplit({ workspace }: DatabaseSetting, task, more = {}) {
  const operator = { ...more, splitRows: 100, expectedMaxParallelism: 1 };
  task.edit({ operator: { ...operator, throttle: { rowsPerSecond: 100 } } });
  const { id } = await task.begin();
  await until('a finished split', async () => loadsOf((await workspace.api('GET', `/runs/${id}`)).body)[0].splitsDone);
  await cancel(workspace, { id });
  task.edit({ operator });
  return () => workspace.resume(id);
}

export function cursorContract({ clock, serial }: SqlSystem, setting: DatabaseSetting) {
  test('a row that commits late below a time or an id arrives once', async () => {
    const insert = (time) => `insert into late (stamp) values ('2025-06-30 ${time}')`;
    await setting.db.sql(
      `create table late (id ${serial} primary key, stamp ${clock} not null); ${insert('09:00:00')}`,
    );
    const tasks = ['stamp', 'id'].map((column) => syncing(setting, `late_${column}`, 'late', column));
    const sync = () => Promise.all(tasks.map((task) => task.run()));
    const ids = () => Promise.all(tasks.map((task) => task.values()));
    await sync();
    const commit = await setting.db.begin(insert('10:00:00'));
    await setting.db.sql(insert('10:05:00.000001'));
    const held = await sync().finally(commit);
    expect(held.map(notesOf)).toEqual(tasks.map(() => expect.stringMatching(/(connection|session) \d+/)));
    expect(await ids()).toEqual(['1', '1']);
    await sync();
    expect(await ids()).toEqual(['1,2,3', '1,2,3']);
    expect(await Promise.all(tasks.map((task) => task.cursor()))).toEqual(['2025-06-30 10:05:00.000001', '3']);
  });

  test('a row that ties with a date is appended once', async () => {
    await setting.db.sql("create table tied (id int primary key, day date); insert into tied values (1, '2025-06-30')");
    const task = syncing(setting, 'tied', 'tied', 'day');
    await task.run();
    await setting.db.sql("insert into tied values (2, '2025-06-30')");
    expect([await task.run(), await task.run()]).toMatchObject([{ rowsWritten: 1 }, { rowsWritten: 0 }]);
    expect(await task.values()).toBe('1,2');
  });

  test('the next run brings what was updated during a first load, in a finished split and in an unread one', async () => {
    const tuples = Array.from({ length: 300 }, (_, at) => `(${at + 1}, 0, '2025-06-30 10:00:00.${1001 + at}')`);
    await setting.db.sql(`create table busy (id int primary key, n int, stamp ${clock}); ${insertSql('busy', tuples)}`);
    const task = syncing(setting, 'busy', 'busy', 'stamp', { to: { writeMode: 'upsert' } });
    const resume = await stopAfterOneSplit(setting, task);
    await setting.db.sql(`update busy set n = 1, stamp = '2025-06-30 11:00:00' where id = 1;
      update busy set n = 2, stamp = '2025-06-30 11:00:01' where id = 300`);
    expect(await resume()).toMatchObject({ ...SUCCEEDED, rowsWritten: 299 });
    expect(await task.run()).toMatchObject({ rowsWritten: 2 });
    expect(await setting.target.sql('select count(*), sum(n) from busy')).toBe('300|3');
  });

  test('a cursor refuses a table whose ids have begun again, and a column of another kind', async () => {
    await setting.db.sql(
      `create table again (id ${serial} primary key, n int); insert into again (n) values (1), (2), (3)`,
    );
    const tasks = ['id', 'n'].map((column) => syncing(setting, `again_${column}`, 'again', column));
    await Promise.all(tasks.map((task) => task.run()));
    await setting.db.sql('truncate table again; alter table again drop column n');
    await setting.db.sql('alter table again add n date');
    await setting.db.sql("insert into again (n) values ('2025-06-30')");
    expect(await Promise.all(tasks.map((task) => task.attempt()))).toMatchObject(tasks.map(() => failedWith(/reset/)));
    expect(await tasks[0].values()).toBe('1,2,3');
  });

  test('of the rows with one key, an upsert into the database takes the latest by the cursor', async () => {
    await setting.db.sql(`create table history (id int, n int, stamp ${clock});
      create table latest (id int primary key, n int, stamp ${clock});`);
    await setting.db.sql(`insert into latest values (1, 0, '2025-06-29');
      insert into history values (1, 2, '2025-06-30 10:00:00.000002'), (1, 1, '2025-06-30 10:00:00.000001'),
        (2, 3, null), (2, 4, '2025-06-30 09:00:00')`);
    const from = inDb('history', { incremental: { column: 'stamp' } });
    for (const table of ['latest', 'latest_new']) {
      const run = await setting.workspace.copy({ from, to: inDb(table, { writeMode: 'upsert', keyColumns: ['id'] }) });
      expect(run).toMatchObject({ ...SUCCEEDED, rowsDirty: 0 });
      expect(await setting.db.sql(`select id, n from ${table} order by id`)).toBe('1|2\n2|4');
    }
  });
}
