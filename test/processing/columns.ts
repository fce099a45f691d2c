import { failedWith, fromTable, onDisk, SUCCEEDED, toTable } from '../support/dev-workspace';
import { copyTable, problemsOf, replay, TOLERANT, withSettings } from './setting';

export function describeColumns(setting) {
  describe('computed columns', () => {
    test('are exact, build on each other, and take a parameter as data', async () => {
      await setting.source.sql(`create table priced (id bigint primary key, price numeric(38,18), qty int, code text);
        insert into priced values (9007199254740993, 1234567890123456.123456789012345678, 3, 'a'), (2, 0.1, null, null)`);
      const computedColumns = [
        { name: 'total', formula: '${price} * ${qty}' },
        { name: 'size', formula: 'IF(${total} > 100, "big", "small")' },
        { name: 'code', formula: 'CONCAT(UPPER(code), {{pipeline.parameters.tail}})' },
        { name: 'next', formula: 'id + 1', type: 'bigint' },
      ];
      const tail = "'); drop table priced; -- ${qty}";
      const run = await setting.workspace.copy(
        { from: fromTable('priced'), to: toTable('priced'), operator: { computedColumns } },
        { parameters: { tail } },
      );
      expect(run).toMatchObject(SUCCEEDED);
      expect(await setting.target.rows('select next, total, size, code from priced order by id')).toEqual([
        ['3', null, 'small', tail],
        ['9007199254740994', '3703703670370368.370370367037037034', 'big', `A${tail}`],
      ]);
      expect(await setting.target.columns('priced')).toContain('next bigint');
    });

    test('come from a JSON path with every digit, or from a part of a field', async () => {
      const documents = [
        '{"a": {"n": 12345678901234567890.123456789012345678, "s": "x \\"1.50\\""}, "l": [1.10, {"k": -2e-30}], "a.b": true}',
        '{"a": null}',
        'not json',
      ];
      const lines = documents.map((text, id) => `${id},"${text.replaceAll('"', '""')}",${['a-b-c', 'z', ''][id]}`);
      await setting.disk.write('documents.csv', ['id,body,path', ...lines].join('\n'));
      const paths = { n: '$.a.n', s: 'a.s', l: '$.l', k: '$.l[-1].k', dotted: '$["a.b"]' };
      const computedColumns = [
        ...Object.entries(paths).map(([name, jsonPath]) => ({ name, column: 'body', jsonPath })),
        { name: 'second', column: 'path', separator: '-', part: 2 },
        { name: 'last', formula: 'SPLIT(path, "-", -1)' },
      ];
      const run = await setting.workspace.copy({
        from: onDisk('documents.csv'),
        to: toTable('documents'),
        operator: { computedColumns, ...TOLERANT },
      });
      expect(await setting.target.rows('select n, s, l, k, dotted, second, last from documents order by id')).toEqual([
        ['12345678901234567890.123456789012345678', 'x "1.50"', '[1.10,{"k":-2e-30}]', '-2e-30', 'true', 'b', 'c'],
        [null, null, null, null, null, null, 'z'],
      ]);
      expect(await setting.workspace.dirtyRows(run.id)).toMatchObject([
        { column: 'n', message: expect.stringMatching(/not JSON/) },
      ]);
    });

    test('make a row dirty where they fail, and a replay takes the mended formula', async () => {
      await setting.source.sql('create table rated as select n as id, n - 2 as qty from generate_series(1, 3) n');
      const withFormula = (formula) => ({ computedColumns: [{ name: 'rate', formula }], ...TOLERANT });
      const run = await copyTable(setting, 'rated', withFormula('6 / qty'));
      expect(await setting.workspace.dirtyRows(run.id)).toMatchObject([
        { column: 'rate', message: expect.stringMatching(/character 3 .* zero/), record: { id: '2', qty: '0' } },
      ]);
      setting.workspace.task('rated', {
        from: fromTable('rated'),
        to: toTable('rated'),
        operator: withFormula('IF(qty = 0, 0, 6 / qty)'),
      });
      expect(await replay(setting, run)).toMatchObject({ ...SUCCEEDED, rowsWritten: 1 });
      expect(await setting.target.sql('select rate::int from rated order by id')).toBe('-6\n0\n6');
    });

    test('see one NOW and TODAY in all of a run, and in its resume', async () => {
      await setting.source.sql('create table stamped as select n as id from generate_series(1, 4) n');
      const computedColumns = [
        { name: 'at', formula: 'NOW()' },
        { name: 'day', formula: 'today()' },
      ];
      setting.workspace.task('stamp', {
        from: fromTable('stamped'),
        to: toTable('stamped'),
        operator: { computedColumns },
      });
      const run = await setting.workspace.run('stamping', {
        activities: [
          { name: 'first', type: 'dts_batch', taskName: 'stamp' },
          { name: 'gate', type: 'sql', dataSource: 'target', sql: 'select from stamp_gate', dependsOn: ['first'] },
          {
            name: 'recent',
            type: 'if_else',
            condition: 'TODAY() > ${DATE}',
            dependsOn: ['gate'],
            then: [{ name: 'second', type: 'dts_batch', taskName: 'stamp' }],
          },
        ],
      });
      expect(run.status).toBe('failed');
      await setting.target.sql('create table stamp_gate ()');
      expect(await setting.workspace.resume(run.id)).toMatchObject(SUCCEEDED);
      expect(
        await setting.target.sql(`select count(*), count(distinct at), bool_and(at between now() - interval '5 min' and now()),
          bool_and(day = (at at time zone 'Asia/Shanghai')::date) from stamped`),
      ).toBe('8|1|t|t');
    });

    test.each([
      [{ name: 'x', formula: 'UPPER(a) +* 2' }, /:\d+: character 11 of the formula/],
      [{ name: 'x', formula: 'UPER(a)' }, /no function "UPER". Did you mean "UPPER"/],
      [{ name: 'x', formula: 'JSONPATH(a, "$.b[*]")' }, /character 13 .*cannot go on with "\[\*\]"/],
      [{ name: 'x', column: 'a' }, /needs "formula"; or/],
    ])('are checked at validation: %j', async (column, message) => {
      expect(
        await problemsOf(setting, { from: fromTable('t'), to: toTable('t'), operator: { computedColumns: [column] } }),
      ).toMatch(message);
    });

    test('can be added to a task that has run', async () => {
      await setting.source.sql('create table grown as select 1 as id');
      const parts = { from: fromTable('grown'), to: onDisk('grown', { writeMode: 'overwrite' }) };
      await setting.workspace.copy(parts, { name: 'grown' });
      const withFormula = (formula) => ({ ...parts, operator: { computedColumns: [{ name: 'twice', formula }] } });
      expect(await setting.workspace.copy(withFormula('idd * 2'), { name: 'grown' })).toMatchObject(
        failedWith(/computed column "twice": character 1 .*Did you mean "id"/),
      );
      await setting.workspace.copy(withFormula('CONCAT(id * 2)'), { name: 'grown' });
      expect(await setting.disk.parquetRows('grown')).toEqual([{ id: 1, twice: '2' }]);
    });
  });

  test("the workspace's cleansing rules find their columns or are named, and leave the key alone", async () => {
    const cleansingRules = {
      tidy: { type: 'text', formula: 'TRIM(${value})' },
      mail: { columns: '.*mail', formula: 'LOWER(${value})' },
      positive: { formula: 'ABS(value)' },
    };
    await setting.source.sql(`create table untidy (code text primary key, email text, n int, m int);
      insert into untidy values (' k ', ' A@B.c ', -1, -2)`);
    await withSettings(setting, { cleansingRules }, async () => {
      await copyTable(setting, 'untidy', { cleansing: [{ column: 'N', rule: 'positive' }] });
      expect(await setting.target.rows('table untidy')).toEqual([[' k ', 'a@b.c', '1', '-2']]);
      await setting.workspace.copy({
        from: fromTable('untidy', { columns: [{ name: 'n' }] }),
        to: toTable('only_numbers'),
      });
      expect(await setting.target.sql('table only_numbers')).toBe('-1');
      await copyTable(setting, 'untidy', { skipCleansing: ['tidy'] }, { to: { writeMode: 'overwrite' } });
      expect(await setting.target.rows('table untidy')).toEqual([[' k ', ' a@b.c ', '-1', '-2']]);
    });
  });
}
