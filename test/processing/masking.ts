import { failedWith, fromTable, onDisk, SUCCEEDED, toTable } from '../support/dev-workspace';
import { copyTable, masks, problemsOf, replay, TOLERANT, withSettings } from './setting';

const KEY = 'a key of sufficient length';

export function describeMasking(setting) {
  describe('masking', () => {
    test('hides by each rule, and hides whole what has another shape', async () => {
      await setting.source.sql(`create table people (id int, phone varchar(20), email text, card text, bank bigint,
          name char(6), born date not null, plate text, serial text, salary numeric(9,2));
        insert into people values
          (1, '13812345678', 'alice@example.com', '11010519491231002X', 6222021234567890, '张三丰', '2000-01-01', '京A12345', 'SN-123456', 12345.67),
          (2, '12345', 'al at example', '123', 12, '李', '2000-01-01', 'none', 'S', null),
          (3, null, 'a@b.cn', '', null, null, '2000-01-01', null, null, 1)`);
      const maskingRules = {
        plate: { pattern: '(\\p{Han}[A-Z])\\w+', replacement: '$1\\····' },
        tail: { keepLast: 2 },
        rough: { formula: 'ROUND(${value}, -3)' },
      };
      const masking = masks({
        PHONE: 'phone',
        email: 'email',
        card: 'idCard',
        bank: 'bankCard',
        name: 'name',
        born: 'null',
        plate: 'plate',
        serial: 'tail',
        salary: 'rough',
      });
      await withSettings(setting, { maskingRules }, async () => {
        expect(
          await copyTable(setting, 'people', {
            masking,
            computedColumns: [{ name: 'seen', formula: 'CONCAT(phone, born)' }],
          }),
        ).toMatchObject(SUCCEEDED);
      });
      expect(await setting.target.rows('select * from people order by id')).toEqual([
        [
          '1',
          '138****5678',
          'a****@example.com',
          '110105********002X',
          '6222********7890',
          '张**',
          null,
          '京A\\····',
          '*******56',
          '12000',
          '138****5678',
        ],
        ['2', '*****', '*************', '***', '**', '*', null, '****', '*', null, '*****'],
        ['3', null, '*@b.cn', '', null, null, null, null, null, '0', ''],
      ]);
    });

    test('hashes with a key, the same from any type and source', async () => {
      await setting.source.sql(`create table hashed (id bigint primary key, amount numeric(9,2), code char(4));
        insert into hashed values (5, 5, '5')`);
      await setting.disk.write('hashed.csv', 'id\n5\n');
      const masking = masks({ id: 'hash', amount: 'hash', code: 'hash' });
      await copyTable(setting, 'hashed', { masking });
      await setting.workspace.copy({
        from: onDisk('hashed.csv'),
        to: toTable('hashed_file'),
        operator: { masking: masks({ id: 'hash' }) },
      });
      const [[generated]] = await setting.target.rows('table hashed_file');
      expect(generated).toMatch(/^[0-9a-f]{32}$/);
      expect(await setting.target.rows('table hashed')).toEqual([[generated, generated, generated]]);
      expect(await setting.target.primaryKey('hashed')).toBe('PRIMARY KEY (id)');

      await withSettings(setting, { maskingKey: KEY }, async () => {
        await copyTable(setting, 'hashed', { masking }, { to: { writeMode: 'overwrite' } });
        expect(JSON.stringify((await setting.workspace.api('GET', '/export')).body)).not.toContain(KEY);
      });
      expect(await setting.target.sql(`select id = left(encode(sha256('${KEY}5'), 'hex'), 32) from hashed`)).toBe('t');
    });

    test.each([
      [
        'a column that is gone',
        { masking: masks({ mobile: 'phone' }) },
        {},
        /masked column "mobile" is not in source.public.guarded/,
      ],
      [
        'a table that is not read',
        { masking: [{ column: 'phone', rule: 'phone', tableName: 'guardd' }] },
        {},
        /Did you mean "guarded"/,
      ],
      [
        'an expression over it',
        {},
        { from: { columns: [{ name: 'id' }, { name: 'upper("phone") as loud' }] } },
        /revealed by an expression/,
      ],
      [
        'an expression over its row',
        {},
        { from: { columns: [{ name: 'to_json(guarded) as everything' }] } },
        /revealed by an expression/,
      ],
      [
        'a cursor on it',
        { masking: masks({ id: 'hash' }) },
        { from: { incremental: { column: 'id' } } },
        /is the cursor/,
      ],
      ['an upsert by a blurred key', {}, { to: { writeMode: 'upsert', keyColumns: ['phone'] } }, /Mask it by hash/],
      [
        'an upsert by a key that is computed from it',
        { computedColumns: [{ name: 'k', formula: 'CONCAT("cn", phone)' }] },
        { to: { writeMode: 'upsert', keyColumns: ['k'] } },
        /Mask it by hash/,
      ],
      [
        'a formula in its place',
        { computedColumns: [{ name: 'phone', formula: 'id' }] },
        {},
        /no computed column can replace it/,
      ],
    ])('stops at %s', async (_title, operator, ends, message) => {
      await setting.source.sql("create table if not exists guarded as select 1 as id, '13812345678' as phone");
      const run = await copyTable(setting, 'guarded', { masking: masks({ phone: 'phone' }), ...operator }, ends);
      expect(run).toMatchObject(failedWith(message));
      expect(await setting.target.exists('guarded')).toBe(false);
    });

    test('refuses an unknown rule at validation', async () => {
      const parts = { from: fromTable('t'), to: toTable('t'), operator: { masking: masks({ a: 'idcard' }) } };
      expect(await problemsOf(setting, parts)).toMatch(/no masking rule "idcard". Did you mean "idCard"/);
    });

    test.each([
      ['a clear key', {}],
      ['a hashed key', { id: 'hash' }],
    ])('replays a dirty row by reading it again, by %s', async (title, more) => {
      const name = title.replaceAll(' ', '_');
      await setting.source.sql(`create table ${name} (id int primary key, email text, age text);
        insert into ${name} values (1, 'one@x.cn', '30'), (2, 'two@x.cn', 'old'), (3, 'three@x.cn', '-1'), (4, 'four@x.cn', '?')`);
      await setting.target.sql(`create table ${name} (id text primary key, email text, age int check (age >= 0))`);
      const run = await copyTable(setting, name, { masking: masks({ email: 'email', ...more }), ...TOLERANT });
      expect(run).toMatchObject({ ...SUCCEEDED, rowsWritten: 1, rowsDirty: 3 });
      await setting.source.sql(
        `update ${name} set age = 40 + id, email = 'new' || email where id > 1; delete from ${name} where id = 4`,
      );
      expect(await replay(setting, run)).toMatchObject({ ...SUCCEEDED, rowsWritten: 2 });
      expect(await setting.target.sql(`select email, age from ${name} order by age`)).toBe(
        'o**@x.cn|30\nn*****@x.cn|42\nn*******@x.cn|43',
      );
      expect(await setting.workspace.dirtyRows(run.id)).toMatchObject([
        { message: expect.stringMatching(/no longer has/) },
      ]);
    });

    test('replays the rows of a file, which has no key, once each', async () => {
      await setting.disk.write(
        'keyless.csv',
        'phone,note\n13812345678,long\n13812345678,long\n13812345678,ok\n13900000000,a,b\n',
      );
      await setting.target.sql('create table keyless (phone text, note varchar(2))');
      const run = await setting.workspace.copy({
        from: onDisk('keyless.csv'),
        to: toTable('keyless'),
        operator: { masking: masks({ phone: 'phone' }), ...TOLERANT },
      });
      expect((await setting.workspace.dirtyRows(run.id)).map(({ record }) => record)).toEqual([
        ...Array(2).fill({ phone: '138****5678', note: 'long' }),
        '***',
      ]);
      await setting.target.sql('alter table keyless alter note type text');
      expect(await replay(setting, run)).toMatchObject({ ...SUCCEEDED, rowsWritten: 2 });
      expect(await setting.target.sql('select * from keyless order by note')).toBe(
        '138****5678|long\n138****5678|long\n138****5678|ok',
      );
    });

    test('leaves out a masked column, and replays with the replacements of the run', async () => {
      await setting.source.sql(`create table dashed (id int primary key, phone text, secret text, n text);
        insert into dashed values (1, '138-1', 's', '1'), (2, '138-1', 's', 'x')`);
      await setting.target.sql('create table dashed (id int, phone text, n int)');
      const ends = { from: { replaceCharacters: [{ from: '-', to: '' }] }, mapping: { excludeColumns: ['secret'] } };
      const run = await copyTable(
        setting,
        'dashed',
        { masking: masks({ phone: 'hash', secret: 'name' }), ...TOLERANT },
        ends,
      );
      await setting.source.sql("update dashed set n = '2'");
      expect(await replay(setting, run)).toMatchObject({ ...SUCCEEDED, rowsWritten: 1 });
      expect(await setting.target.sql('select count(*), count(distinct phone) from dashed')).toBe('2|1');
    });

    test('keeps what a masked column is computed from out of a row that the target refuses', async () => {
      await setting.source.sql(`create table detailed as select 1 as id, '{"p": "13812345678"}'::jsonb as details`);
      await setting.target.sql('create table detailed (id int check (id > 1), details jsonb, p text)');
      const computedColumns = [{ name: 'p', column: 'details', jsonPath: 'p' }];
      const run = await copyTable(setting, 'detailed', {
        computedColumns,
        masking: masks({ p: 'phone' }),
        ...TOLERANT,
      });
      expect(await setting.workspace.dirtyRows(run.id)).toMatchObject([
        { record: { details: '***', p: '138****5678' } },
      ]);
      expect(await replay(setting, run)).toMatchObject(failedWith(/no key to find them by/));
    });

    test('does not quote a row that is taken for the header', async () => {
      const copy = () =>
        setting.workspace.copy({
          from: onDisk('headless'),
          to: toTable('headless'),
          operator: { masking: masks({ phone: 'phone' }) },
        });
      await setting.disk.write('headless/a.csv', 'ann,13912345678\nbob,13912345679\n');
      const alone = await copy();
      await setting.disk.write('headless/b.csv', 'who,phone\ncid,1\n');
      const runs = [alone, await copy()];
      expect(runs).toMatchObject([failedWith(/masked column "phone" is not in/), failedWith(/lacks the column/)]);
      expect(JSON.stringify(runs)).not.toMatch(/1391234|ann/);
    });

    test('refuses to replay clear records once their column is masked', async () => {
      await setting.source.sql("create table late_mask as select '13812345678' as phone, 'x' as n");
      await setting.target.sql('create table late_mask (phone text, n int)');
      const run = await copyTable(setting, 'late_mask', TOLERANT);
      setting.workspace.task('late_mask', {
        from: fromTable('late_mask'),
        to: toTable('late_mask'),
        operator: { masking: masks({ phone: 'phone' }) },
      });
      expect(await replay(setting, run)).toMatchObject(failedWith(/"phone" has been masked since/));
    });
  });

  describe('scan', () => {
    beforeAll(() =>
      setting.source.sql(`create table members as select n as id, 13800000000 + n as a, 'u' || n || '@example.com' as b,
          '11010519491231' || lpad(n::text, 3, '0') || 'X' as c, '4111 1111 1111 1111' as d, '王小明' as e, 'note ' || n as f,
          case when n % 2 = 0 then '13900000000' else 'none' end as half, 'EMP-' || n as badge
        from generate_series(1, 200) n`),
    );

    test('proposes rules from a sample, and shows no value', async () => {
      const { json, stdout } = await setting.workspace.cli('scan', 'source:public.members', '--rows', '100', '--json');
      expect(json).toMatchObject([
        { rows: 100, masking: masks({ a: 'phone', b: 'email', c: 'idCard', d: 'bankCard', e: 'name' }) },
      ]);
      expect(stdout).not.toMatch(/1380000|example\.com/);
    });

    test("takes a task, a match rate and the workspace's rules", async () => {
      const file = setting.workspace.task('members', {
        from: { dataSourceName: 'source', tableNamePattern: 'member.' },
        to: onDisk('members'),
      });
      await withSettings(setting, { maskingRules: { badge: { keepFirst: 4, detect: 'EMP-\\d+' } } }, async () => {
        const { stdout } = await setting.workspace.cli('scan', file, '--match-rate', '50%', '--rules', 'phone,badge');
        expect(stdout).toMatch(
          /3 sensitive column.*\n +a +phone +100% of 200 values\n +half +phone +50%.*\n +badge +badge/,
        );
      });
    });

    test('reads files, and names a source that is not there', async () => {
      await setting.disk.write('contacts.csv', 'Full Name;tel\nJane Doe;415 555 2671\n');
      const { body } = await setting.workspace.api('POST', '/scan', { source: 'disk:contacts.csv' });
      expect(body[0].masking).toEqual(masks({ 'Full Name': 'name', tel: 'phone' }));
      expect(await setting.workspace.api('POST', '/scan', { source: 'sorce:t' })).toMatchObject({
        status: 400,
        body: { error: expect.stringMatching(/Did you mean "source"/) },
      });
    });
  });
}
