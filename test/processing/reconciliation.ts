import { failedWith, fromTable, onDisk, SUCCEEDED, sqlNode, toTable } from '../support/dev-workspace';
import { outputOf, statusesOf } from '../support/workspace';
import { copyTable, masks } from './setting';

const ROWS = `select n::bigint as id, (n / 8.0)::numeric(38,3) as amount, n / 7.0::float8 as rate, 'note ' || n as note, n % 2 = 0 as even,
  md5(n::text)::uuid as token, timestamptz '2024-01-28 15:00+00' + n * interval '1 hour' as at from generate_series(0, 299) n`;

export function describeReconciliation(setting) {
  describe('reconciliation', () => {
    const reconcile = async (body) => (await setting.workspace.api('POST', '/reconcile', body)).body;

    beforeAll(async () => {
      await setting.source.sql(
        `create table ledger as ${ROWS}; alter table ledger add primary key (id); analyze ledger`,
      );
      await setting.target.sql(`create table ledger as ${ROWS};
        delete from ledger where id = 10; insert into ledger (id) values (1000); insert into ledger select * from ledger where id = 20;
        update ledger set amount = -0.001 where id = 0; update ledger set note = '', even = null where id = 200`);
      for (const format of ['parquet', 'csv']) {
        await setting.workspace.copy({ from: fromTable('ledger'), to: onDisk(`ledger_${format}`, { format }) });
        await setting.workspace.copy({ from: toTable('ledger'), to: onDisk(`changed_${format}`, { format }) });
      }
    });

    test.each(['target:ledger', 'disk:changed_parquet', 'disk:changed_csv'])(
      'names the rows in which %s differs',
      async (target) => {
        const row = (id, more = {}) => ({ key: { id }, ...more });
        expect(await reconcile({ source: 'source:ledger', target, compare: 'rows' })).toMatchObject({
          ...{ matches: false, sourceRows: 300, targetRows: 301, differences: 5 },
          details: {
            missing: { count: 1, rows: [row('10')] },
            extra: { count: 1, rows: [row('1000')] },
            repeated: { count: 1, rows: [row('20')] },
            changed: { count: 2, rows: [row('0', { columns: ['amount'] }), row('200', { columns: ['note', 'even'] })] },
          },
        });
      },
    );

    test.each(['source:ledger', 'disk:ledger_parquet', 'disk:ledger_csv'])(
      'finds %s equal, by rows and by totals',
      async (target) => {
        for (const terms of [{ key: ['id', 'token'] }, { timeColumn: 'at', sums: ['amount', 'rate'] }]) {
          expect(await reconcile({ source: 'source:ledger', target, ...terms })).toMatchObject({
            matches: true,
            targetRows: 300,
          });
        }
      },
    );

    test('finds in PostgreSQL what its own hashes would hide', async () => {
      const rows = `create table subtle (id int primary key, n bigint, a numeric(20,2), b numeric(20,2), f float8, day date, m money, tags text[]);
        insert into subtle select n, -1, 1, 1, 0, 'infinity', 1, '{a}' from generate_series(1, 200) n`;
      await setting.source.sql(rows);
      const changes = [
        'n = 4294967295',
        'a = -1',
        'a = 10000, b = 10000',
        'f = null',
        "day = '300000-01-01'",
        'm = 2',
        "tags = '{b}'",
      ];
      await setting.target.sql(
        `${rows}; ${changes.map((change, index) => `update subtle set ${change} where id = ${index + 1}`).join(';')}`,
      );
      const { details } = await reconcile({ source: 'source:subtle', target: 'target:subtle', compare: 'rows' });
      expect(details.changed.rows.map(({ columns }) => columns.join())).toEqual([
        'n',
        'a',
        'a,b',
        'f',
        'day',
        'm',
        'tags',
      ]);
    });

    test('passes over padding and the layout of JSON, but not over a respelled code or a broken line', async () => {
      await setting.source.sql(`create table coded (id int primary key, pad char(5), body jsonb, code text);
        insert into coded values (1, 'ab', '{"b": 1, "aa": [1.50, "x y"]}', '1.10')`);
      for (const format of ['jsonl', 'csv']) {
        await setting.workspace.copy({ from: fromTable('coded'), to: onDisk(`coded_${format}`, { format }) });
        expect(await reconcile({ source: 'source:coded', target: `disk:coded_${format}`, key: ['id'] })).toMatchObject({
          matches: true,
        });
      }
      await setting.disk.write('coded.csv', 'id,code\n1,1.1\n2,a,b\n');
      expect((await reconcile({ source: 'source:coded', target: 'disk:coded.csv', key: ['id'] })).summary).toMatch(
        /1 changed row\(s\); 1 line\(s\) cannot be parsed/,
      );
    });

    test.each(['day', 'week', 'month'])("adds up by %s in the workspace's zone, as PostgreSQL does", async (by) => {
      const { details } = await reconcile({
        source: 'source:ledger',
        target: 'disk:changed_parquet',
        by,
        timeColumn: 'at',
        sums: ['amount'],
      });
      const query = `select date_trunc('${by}', at at time zone 'Asia/Shanghai')::date, count(*), trim_scale(sum(amount)) from ledger group by 1 order by 1`;
      for (const side of ['source', 'target']) {
        const found = details.periods.map((each) => [each.period, String(each[side].rows), each[side].sums.amount]);
        expect(found.filter(([, rows]) => rows !== '0')).toEqual(await setting[side].rows(query));
      }
    });

    test('is a command, whose status tells', async () => {
      const cli = (...words) => setting.workspace.cli('reconcile', ...words);
      setting.workspace.write(
        'same.yaml',
        'source: source:ledger\ntarget: { dataSourceName: disk, path: ledger_csv }\nsums: [amount]',
      );
      const [same, totals, rows, wrong] = await Promise.all([
        cli('same.yaml'),
        cli('source.public.ledger', 'target:ledger', '--time-column', 'at', '--by', 'month', '--sums', 'amount'),
        cli('source:ledger', 'target:ledger', '--diff', '--limit', '1'),
        cli('source:ledger', 'target:ledger', '--sums', 'amont'),
      ]);
      expect([same, totals, rows, wrong].map(({ code }) => code)).toEqual([0, 1, 1, 2]);
      expect(totals.stdout).toMatch(/2024-01-01 +73 +328.5 -> 329.749 +differs/);
      expect(rows.stdout).toMatch(/missing +id = 10\n.*\nchanged +id = 0 +amount\nchanged +and 1 more/);
      expect(wrong.stderr).toMatch(/Did you mean "amount"/);
    });

    test('compares a masked copy, with other names and one connection', async () => {
      await setting.source.sql(
        "create table accounts (id int primary key, mail text); insert into accounts values (1, 'one@x.cn'), (2, null)",
      );
      const masking = masks({ id: 'hash', mail: 'email' });
      await copyTable(setting, 'accounts', { masking });
      await setting.target.sql('alter table accounts rename mail to address');
      setting.workspace.addDataSources({ narrow: { type: 'pg', url: setting.target.url, maxConnections: 1 } });
      const terms = { target: 'narrow:accounts', columns: [{ source: 'mail', target: 'address' }] };
      expect(await reconcile({ source: fromTable('accounts', { masking }), ...terms })).toMatchObject({
        matches: true,
        sourceRows: 2,
      });
    });

    test('is a node that fails a pipeline, or warns', async () => {
      const node = (name, more) => ({
        name,
        type: 'reconcile',
        source: fromTable('{{pipeline.parameters.table}}'),
        target: toTable('ledger'),
        ...more,
      });
      const run = await setting.workspace.run('reconciling', {
        parameters: { table: 'ledger', key: 'id' },
        activities: [
          node('lenient', { onMismatch: 'warn' }),
          node('strict', { key: ['{{pipeline.parameters.key}}'] }),
          node('part', {
            source: fromTable('ledger', { condition: 'id > 250' }),
            target: toTable('ledger', { condition: 'id between 251 and 999' }),
          }),
          sqlNode('after', 'select 1', { dependsOn: ['strict'] }),
        ],
      });
      expect(run).toMatchObject(
        failedWith(
          /strict: target.public.ledger differs from source.public.ledger: 1 missing, 1 extra, 2 changed, 1 repeated/,
        ),
      );
      expect(statusesOf(run)).toEqual({ lenient: SUCCEEDED.status, strict: 'failed', part: SUCCEEDED.status });
      expect(outputOf(run, 'lenient')).toMatchObject({ matches: false, sourceRows: 300, targetRows: 301 });
      expect(outputOf(run, 'strict').details.missing.rows).toEqual([{ key: { id: '10' } }]);
    });
  });
}
