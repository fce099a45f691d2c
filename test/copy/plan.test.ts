import { fromTable, onDisk, toTable, useDevWorkspace } from '../support/dev-workspace';

const setting = useDevWorkspace();

beforeAll(async () => {
  await setting.source.sql(`
    create table orders (id bigint primary key, code text, at timestamp, note text);
    insert into orders select n, 'c' || n, '2025-01-02', '' from generate_series(1, 900) as n`);
  await setting.target.sql(
    'create table narrow (id int, code varchar(3), at timestamp(0)); insert into narrow values (1), (2)',
  );
  await setting.disk.write('lake/dt=2025-01-02/old.parquet', 'old');
});

afterEach(async () => {
  const { workspace, target, disk } = setting;
  const tables =
    "select relname from pg_class join pg_namespace n on n.oid = relnamespace where nspname !~ '^(pg_|info)'";
  expect(await target.sql(`${tables}; select count(*) from narrow; select to_regnamespace('ods')`)).toBe('narrow\n2\n');
  expect(await disk.list()).toEqual(['lake/dt=2025-01-02/old.parquet']);
  expect((await workspace.api('GET', '/runs')).body).toEqual([]);
});

async function planned(parts) {
  const { workspace } = setting;
  workspace.task('planned', parts);
  const { body } = await workspace.api('POST', '/tasks/planned/plan', { date: '2025-01-02' });
  return body.nodes[0].loads;
}

test('a plan gives the resolved condition and target, the DDL and the splits', async () => {
  const loads = await planned({
    from: fromTable('orders', { condition: 'at >= ${DATE}' }),
    to: toTable('', { tableSchema: 'ods' }),
    operator: { splitRows: 300 },
    mapping: { tableNameMappingRules: [{ sourceName: '*', targetName: '${src_table_name}_${date}' }] },
  });
  expect(loads).toMatchObject([
    {
      ...{ source: 'source.public.orders', target: 'target.ods.orders_20250102', transfer: 'pipe', key: ['id'] },
      condition: expect.stringContaining("'2025-01-02'"),
      ddl: [
        'create schema "ods"',
        'create table "ods"."orders_20250102" ("id" bigint not null, "code" text, "at" timestamp without time zone, "note" text)',
        'alter table "ods"."orders_20250102" add primary key ("id")',
      ],
      splitBy: 'primary key (id)',
      splits: Array(3).fill({ rows: 300 }),
    },
  ]);
});

test('a plan gives the column pairs with their losses, the skipped columns and what is replaced', async () => {
  const [load] = await planned({
    from: fromTable('orders'),
    to: toTable('narrow', { writeMode: 'overwrite', preSqls: ['delete from narrow'] }),
    mapping: { onColumnMismatch: 'ignore' },
  });
  expect(load).toMatchObject({
    ...{ transfer: 'checked', skippedColumns: ['note'], replaces: 'all 2 rows of target.narrow', ddl: [] },
    columns: [
      {
        source: 'id',
        sourceType: 'bigint',
        target: 'id',
        targetType: 'integer',
        risk: expect.stringMatching(/not fit/),
      },
      { target: 'code', risk: expect.stringMatching(/longer than 3/) },
      { target: 'at', changes: 'Fractional seconds are dropped.' },
    ],
  });
});

test("penstock plan shows a pipeline's variables, and the partition that would be replaced", async () => {
  const { workspace } = setting;
  workspace.task('to_lake', {
    from: fromTable('{{item}}'),
    to: onDisk('lake', { writeMode: 'overwrite', partition: [{ name: 'dt', value: '${DATE}' }] }),
  });
  const file = workspace.pipeline('nightly', {
    parameters: { tables: ['orders'] },
    activities: [
      {
        ...{ name: 'each', type: 'for_each', items: '{{pipeline.parameters.tables}}' },
        activities: [{ name: 'copy', type: 'dts_batch', taskName: 'to_lake' }],
      },
      { name: 'clear', type: 'sql', dataSource: 'target', sql: 'delete from narrow' },
    ],
  });
  const { code, stdout } = await workspace.cli('plan', file, '--date', '2025-01-02');
  expect(code).toBe(0);
  for (const line of [
    /\$\{DATE\} +2025-01-02/,
    /each\[0\]\/copy/,
    /replaces +.*1 file/,
    /id +bigint +-> +id/,
    /delete from narrow/,
  ]) {
    expect(stdout).toMatch(line);
  }
});

test('penstock plan fails where the run would', async () => {
  const { workspace } = setting;
  const command = await workspace.cli(
    'plan',
    workspace.task('wrong', { from: fromTable('orders'), to: toTable('narrow') }),
  );
  expect(command).toMatchObject({ code: 1, stderr: expect.stringMatching(/"note" of source.public.orders is not in/) });
});
