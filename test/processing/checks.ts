import { failedWith, SUCCEEDED } from '../support/dev-workspace';
import { notesOf } from '../support/workspace';
import { copyTable } from './setting';

export function describeChecks(setting) {
  describe('checks', () => {
    const overwriting = { to: { writeMode: 'overwrite' } };

    test('block a publish, across splits, until the source is mended', async () => {
      await setting.source.sql(`create table judged_rows (id int primary key, code text, amount numeric(9,2), day date);
        insert into judged_rows select n, 'c' || n, n, '2024-01-01' from generate_series(1, 90) n; analyze judged_rows`);
      const checks = [
        { type: 'notNull', column: 'code' },
        { type: 'unique', columns: ['CODE'] },
        { type: 'range', column: 'amount', min: 1, max: '90.00' },
        { type: 'range', column: 'day', max: '2023-12-31', onFailure: 'warn' },
      ];
      const copy = () => copyTable(setting, 'judged_rows', { checks, splitRows: 30 }, overwriting);
      expect(notesOf(await copy())).toMatch(/A check warns: 90 row\(s\) have "day" above 2023-12-31/);
      const before = await setting.target.checksum('judged_rows');
      await setting.source.sql(`update judged_rows set code = 'c1' where id = 90; update judged_rows set code = null where id in (2, 50);
        update judged_rows set amount = case id when 3 then 'NaN' when 4 then 0.99 else null::numeric end where id in (3, 4, 5)`);
      const run = await copy();
      expect(run).toMatchObject(
        failedWith(
          /2 row\(s\) have no "code"; 2 row\(s\) share their "code" with another; 2 row\(s\) have "amount" below 1 or above 90.00$/,
        ),
      );
      expect(await setting.target.checksum('judged_rows')).toBe(before);
      expect(await setting.target.stagingTables()).toEqual([]);
      await setting.source.sql("update judged_rows set code = 'd' || id, amount = 1");
      expect(await setting.workspace.resume(run.id)).toMatchObject({ ...SUCCEEDED, rowsWritten: 90 });
    });

    test("hold the count of rows against the last run's", async () => {
      await setting.source.sql('create table counted as select generate_series(1, 100) as id');
      const copy = () =>
        copyTable(
          setting,
          'counted',
          { checks: [{ type: 'rowCount', min: 1, maxDrop: 0.2, maxGrowth: 0.5 }] },
          overwriting,
        );
      expect(await copy()).toMatchObject(SUCCEEDED);
      await setting.source.sql('delete from counted where id > 79');
      expect(await copy()).toMatchObject(
        failedWith(/it has 79 row\(s\), but the last run had 100, and "maxDrop" is 0.2/),
      );
      await setting.source.sql('insert into counted values (0)');
      expect(await copy()).toMatchObject(SUCCEEDED);
      await setting.source.sql('insert into counted select generate_series(1, 41)');
      expect(await copy()).toMatchObject(failedWith(/the last run had 80, and "maxGrowth"/));
    });
  });
}
