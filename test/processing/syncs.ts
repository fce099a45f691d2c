import type { TestDatabase } from '../support/database';
import { failedWith, fromTable, onDisk, SUCCEEDED, toTable } from '../support/dev-workspace';
import { syncTask, wrote } from '../sync/setting';
import { masks, withSettings } from './setting';

const KEY = 'a key of sufficient length';
const hashOf = (value) => `left(encode(sha256(('${KEY}' || ${value})::bytea), 'hex'), 32)`;

export function describeSyncs(setting, logical) {
  describe('on a cursor', () => {
    let captured: TestDatabase;

    beforeAll(async () => {
      captured = await logical.create();
      setting.workspace.addDataSources({ captured: { type: 'pg', url: captured.url } });
    });

    test('an append splits its new rows, each once', async () => {
      await setting.source.sql(
        "create table tagged (id int primary key, day date, tags text); insert into tagged values (1, '2024-01-01', 'a,b')",
      );
      const task = syncTask(setting.workspace, 'tagged', {
        from: fromTable('tagged', { incremental: { column: 'day' } }),
        to: toTable('tagged'),
        operator: { transforms: [{ type: 'splitRows', column: 'tags', separator: ',' }] },
      });
      expect(await task.run()).toMatchObject(wrote(2));
      await setting.source.sql("insert into tagged values (2, '2024-01-01', 'c,d,e')");
      expect(await task.run()).toMatchObject(wrote(3));
      expect(await task.run()).toMatchObject(wrote(0));
    });

    test('a mirror with a hashed key, a formula, a filter and a check follows its source', async () => {
      await captured.sql(`create table clients (id int primary key, phone text, amount int);
        insert into clients select n, '1381234567' || n % 10, n from generate_series(1, 3000) n`);
      const operator = {
        syncMode: 'cdc',
        masking: masks({ id: 'hash', phone: 'phone' }),
        computedColumns: [{ name: 'share', formula: 'ROUND(6000 / amount)' }],
        transforms: [{ type: 'filter', formula: 'share > 2' }],
        checks: [{ type: 'notNull', column: 'phone' }],
      };
      const task = syncTask(setting.workspace, 'clients', {
        from: { dataSourceName: 'captured', tableName: 'clients' },
        to: toTable('clients'),
        operator,
      });
      const follows = async (changes) => {
        await captured.sql(changes);
        expect(await task.run()).toMatchObject(SUCCEEDED);
        expect(await setting.target.checksum('clients')).toBe(
          await captured.checksum(`(select ${hashOf('id')}, overlay(phone placing '****' from 4), amount, round(6000.0 / amount)
            from clients where round(6000.0 / amount) > 2)`),
        );
      };
      await withSettings(setting, { maskingKey: KEY }, async () => {
        await follows('');
        await follows('update clients set amount = 5000 where id = 1');
        await follows(
          'update clients set amount = 3001 - id; delete from clients where id = 2900; update clients set id = -1 where id = 2901',
        );
        await captured.sql('update clients set phone = null where id = 2902');
        expect(await task.run()).toMatchObject(failedWith(/1 row\(s\) have no "phone"/));
        await follows("update clients set phone = '13900000000' where id = 2902");
      });
    });

    test('a check of the count notices that no file has come', async () => {
      await setting.disk.write('daily/1.csv', 'id\n1\n');
      const task = syncTask(setting.workspace, 'daily', {
        from: onDisk('daily', { incremental: {} }),
        to: toTable('daily'),
        operator: { checks: [{ type: 'rowCount', min: 1 }] },
      });
      expect(await task.run()).toMatchObject(wrote(1));
      expect(await task.run()).toMatchObject(failedWith(/it has 0 row/));
      await setting.disk.write('daily/2.csv', 'id\n2\n');
      expect(await task.run()).toMatchObject(wrote(1));
    });

    test("a float has one hash, in a mirror's first copy and in its changes", async () => {
      await captured.sql(
        'create table floats (id int primary key, f float8); insert into floats values (1, 0.00001), (2, 1e21)',
      );
      const parts = { from: { dataSourceName: 'captured', tableName: 'floats' }, to: toTable('floats') };
      const task = syncTask(setting.workspace, 'floats', {
        ...parts,
        operator: { syncMode: 'cdc', masking: masks({ f: 'hash' }) },
      });
      await task.run();
      const copied = await setting.target.checksum('floats');
      await captured.sql('update floats set f = f');
      expect(await task.run()).toMatchObject(wrote(2));
      expect(await setting.target.checksum('floats')).toBe(copied);
    });

    test('a log is masked, in its first copy and in its changes', async () => {
      await captured.sql(
        "create table calls (id int primary key, phone text); insert into calls values (1, '13812345678')",
      );
      const task = syncTask(setting.workspace, 'calls', {
        from: { dataSourceName: 'captured', tableName: 'calls' },
        to: onDisk('calls'),
        operator: {
          syncMode: 'cdc',
          masking: masks({ phone: 'phone' }),
          checks: [{ type: 'notNull', column: 'phone' }],
          computedColumns: [{ name: 'start', formula: 'SPLIT(phone, "*", 1)' }],
        },
      });
      await task.run();
      await captured.sql("update calls set phone = '13900001111'; delete from calls");
      expect(await task.run()).toMatchObject(SUCCEEDED);
      const rows = await setting.disk.parquetRows('calls');
      expect(rows.map(({ _op, phone, start }) => [_op, phone, start]).sort()).toEqual([
        ['delete', null, null],
        ['read', '138****5678', '138'],
        ['update', '139****1111', '139'],
      ]);
    });
  });
}
