import { failedWith, fromTable, SUCCEEDED, toTable, useDevWorkspace } from '../support/dev-workspace';

const setting = useDevWorkspace();

const LEAD_COLUMNS = [
  ['lead_id', 'bigint', 'bigint'],
  ['vin', 'varchar(17)', 'varchar'],
  ['dealer_code', 'varchar(20)', 'varchar'],
  ['created_ts', 'timestamp', 'datetime'],
];
const LEAD = ['9007199254740993', 'LSVAU2180N2183294', 'D-01', '2025-06-30 23:59:59.999999'];

beforeAll(async () => {
  const { workspace, source, target } = setting;
  workspace.addDataSources({
    warehouse: { type: 'pg', url: source.url, id: 55028 },
    serving: { type: 'pg', url: target.url, id: 54933 },
  });
  await source.sql(`
    create table leads (lead_id bigint, vin varchar(17), dealer_code varchar(20), created_ts timestamp);
    insert into leads values ('${LEAD.join("', '")}');
    create schema crm; create table crm."Users_2024" (id int); insert into crm."Users_2024" values (1)`);
});

async function runWritten(name, reader, writer, operator) {
  const { workspace } = setting;
  const end = (parameter) => ({ type: 'pg', parameter: { ...parameter, connectorType: 'pg' } });
  const configuration = { reader: end(reader), writer: end(writer), operator: { parameter: operator } };
  workspace.write(`${name}.copydata.json`, JSON.stringify({ configuration }));
  return workspace.finished((await workspace.begin('task', name)).id);
}

const fromUsers = fromTable('Users_2024', { tableSchema: 'crm' });

test('a table_mapping task as the page saves it creates its target, and then overwrites it', async () => {
  const { target } = setting;
  const columns = (side) =>
    LEAD_COLUMNS.map((column) => ({ name: column[0], type: column[side], extraType: null, description: null }));
  const run = () =>
    runWritten(
      'lead_mart',
      { dataSourceId: 55028, dataSourceName: 'warehouse', tableName: 'leads', readerMode: 'hdfs', columns: columns(1) },
      {
        ...{ dataSourceId: 54933, dataSourceName: 'serving', schemaName: 'dbo', tableName: 'lead_mart' },
        ...{ writeMode: 'overwrite', preSqls: [], postSqls: [], columns: columns(2) },
      },
      {
        ...{ expectedMaxParallelism: 1, customParameters: {}, resourceGroup: {} },
        extendedParameters: { mappingType: 'table_mapping' },
      },
    );
  expect([await run(), await run()]).toMatchObject([SUCCEEDED, SUCCEEDED]);
  expect(await target.rows('select * from dbo.lead_mart')).toEqual([LEAD]);
  expect(await target.columns('dbo.lead_mart')).toEqual([
    'lead_id bigint',
    'vin character varying(17)',
    'dealer_code character varying(20)',
    'created_ts timestamp without time zone',
  ]);
});

test('a dynamic_mapping task as the page saves it finds its data sources by id and names its target', async () => {
  const run = () =>
    runWritten(
      'lead_queue',
      { dataSourceId: 55028, dataSourceName: 'renamed_since', readerMode: 'hdfs', columns: [] },
      { dataSourceId: 54933, tableSchema: 'public', tableName: '', writeMode: 'directlyInsert', columns: [] },
      {
        extendedParameters: {
          tableNameMappingRules: [{ sourceName: '${src_table_name}', targetName: '${src_table_name}_queue' }],
          tableMappingStrategy: 'prefer_existing_else_create',
          ...{ columnMappingMode: 'name_match', nameMatchRule: 'ignore_case', onColumnMismatch: 'ignore' },
          ...{ tableName: 'leads', mappingType: 'dynamic_mapping' },
        },
      },
    );
  expect([await run(), await run()]).toMatchObject([SUCCEEDED, SUCCEEDED]);
  expect(await setting.target.rows('select * from leads_queue')).toEqual([LEAD, LEAD]);
});

test.each([
  ['${src_table_name}', 'ods_${src_table_name}_i_d', 'ods_Users_2024_i_d'],
  ['*', '${src_schema_name}_all', 'crm_all'],
  ['match_all', 'everything', 'everything'],
  ['USERS_2024', 'by_name', 'by_name'],
  ['(\\w+)_(\\d{4})', 'y$2_${1}', 'y2024_Users'],
])('the table rule from %s to %s writes %s', async (sourceName, targetName, written) => {
  const { workspace, target } = setting;
  const tableNameMappingRules = [
    { sourceName: 'Users', targetName: 'only_a_prefix' },
    { sourceName, targetName },
    { sourceName: '*', targetName: 'too_late' },
  ];
  const run = await workspace.copy({ from: fromUsers, to: toTable(''), mapping: { tableNameMappingRules } });
  expect(run).toMatchObject(SUCCEEDED);
  expect(await target.sql(`select id from "${written}"`)).toBe('1');
});

test("${src_db_name} is the source's database, and an explicit tableName wins over the rules", async () => {
  const { workspace, source, target } = setting;
  const mapping = { tableNameMappingRules: [{ sourceName: '*', targetName: '${src_db_name}_users' }] };
  await workspace.copy({ from: fromUsers, to: toTable('explicit'), mapping });
  expect([await target.exists('explicit'), await target.exists(`${source.name}_users`)]).toEqual([true, false]);
  await workspace.copy({ from: fromUsers, to: toTable(undefined), mapping });
  expect(await target.sql(`select id from ${source.name}_users`)).toBe('1');
});

test('a table that no rule matches is an error', async () => {
  const mapping = { tableNameMappingRules: [{ sourceName: 'orders', targetName: 'ods_orders' }] };
  expect(await setting.workspace.copy({ from: fromUsers, to: toTable(''), mapping })).toMatchObject(
    failedWith(/no entry of "tableNameMappingRules" matches the table "Users_2024"/),
  );
});

test('prefer_existing_else_error uses a target that exists, and creates none', async () => {
  const { workspace, target } = setting;
  const parts = {
    from: fromUsers,
    to: toTable('owned'),
    mapping: { tableMappingStrategy: 'prefer_existing_else_error' },
  };
  expect(await workspace.copy(parts)).toMatchObject(failedWith(/target.owned does not exist.*tableMappingStrategy/));
  await target.sql('create table owned (id bigint)');
  expect(await workspace.copy(parts)).toMatchObject(SUCCEEDED);
  expect(await target.sql('select id from owned')).toBe('1');
});

test('the keys of dynamic mapping trigger it, whatever mappingType says', async () => {
  const { workspace, target } = setting;
  const mapping = { mappingType: 'table_mapping', tableNameMappingRules: [{ sourceName: '*', targetName: 'by_keys' }] };
  expect(await workspace.copy({ from: fromUsers, to: toTable(''), mapping })).toMatchObject(SUCCEEDED);
  expect(await target.sql('select id from by_keys')).toBe('1');
});

test.each([
  [['extendedParameters', 'customParameters', 'internalParameters']],
  [['customParameters', 'internalParameters']],
  [['internalParameters']],
])('of %j the first wins, key by key', async (areas) => {
  const operator = Object.fromEntries(
    areas.map((area) => [area, { tableNameMappingRules: [{ sourceName: '*', targetName: area.toLowerCase() }] }]),
  );
  operator.internalParameters.excludeColumns = ['vin', 'dealer_code', 'created_ts'];
  expect(await runWritten(areas[0], fromTable('leads'), toTable(''), operator)).toMatchObject(SUCCEEDED);
  expect(await setting.target.rows(`select * from ${areas[0]}`)).toEqual([[LEAD[0]]]);
});

test('the source table and both kinds of rules may come from variables, but an expression may not', async () => {
  const { workspace, target } = setting;
  await target.sql('create table leads_v (id bigint, dealer text)');
  workspace.task('by_variable', {
    from: fromTable('{{variables.table}}'),
    to: toTable(''),
    mapping: {
      tableNameMappingRules: '{{variables.tables}}',
      columnMappingMode: 'manual',
      columnNameMappingRules: '{{pipeline.parameters.columns}}',
    },
  });
  workspace.pipeline('by_variable', {
    variables: { table: 'leads', tables: [{ sourceName: '*', targetName: '${src_table_name}_v' }] },
    parameters: { columns: [{ sourceName: 'lead_id', targetName: 'id' }] },
    activities: [{ name: 'copy', type: 'dts_batch', taskName: 'by_variable' }],
  });
  const run = async (parameters) =>
    workspace.finished((await workspace.begin('pipeline', 'by_variable', { parameters })).id);
  expect(await run({})).toMatchObject(SUCCEEDED);
  expect(await run({ columns: '[{"sourceName": "dealer_code", "targetName": "dealer"}]' })).toMatchObject(SUCCEEDED);
  expect(await run({ columns: [{ sourceName: 'version() as v', targetName: 'dealer' }] })).toMatchObject(
    failedWith(/from a variable cannot hold an expression/),
  );
  expect(await target.rows('select * from leads_v order by id')).toEqual([
    [LEAD[0], null],
    [null, 'D-01'],
  ]);
});

test('of many tables, one that fails and one that is split hold up none of those that share their step', async () => {
  const { workspace, source, target } = setting;
  const names = Array.from({ length: 12 }, (_, index) => `part_${String(index).padStart(2, '0')}`);
  const rowsOf = (name) => (name === 'part_04' ? 30 : 3);
  await source.sql(
    names
      .map((name) => `create table ${name} as select n as id from generate_series(1, ${rowsOf(name)}) as n`)
      .join(';'),
  );
  await target.sql('create table part_00 (id int check (id < 3))');
  const run = await workspace.copy({
    from: { dataSourceName: 'source', tableNamePattern: 'part_.*' },
    to: { dataSourceName: 'target' },
    operator: { splitRows: 10, expectedMaxParallelism: 1 },
  });
  expect(run).toMatchObject(failedWith(/part_00.*1 dirty row/));
  const counts = names.map((name) => `(select count(*) from ${name})`);
  expect(await target.sql(`select ${counts}`)).toBe([0, ...names.slice(1).map(rowsOf)].join('|'));
});

test('a table whose failure may pass is tried again after those that share its step', async () => {
  const { workspace, source, target } = setting;
  const names = Array.from({ length: 8 }, (_, index) => `flaky_${index}`);
  await source.sql(names.map((name) => `create table ${name} as select 1 as id`).join(';'));
  await target.sql(`create table flaky_0 (id int);
    create function falter() returns trigger language plpgsql as $$ begin
      if to_regclass('flaky_1') is null then raise 'not yet' using errcode = '08006'; end if;
      return new;
    end $$;
    create trigger falter after insert on flaky_0 for each row execute function falter()`);
  const run = await workspace.copy({
    from: { dataSourceName: 'source', tableNamePattern: 'flaky_.*' },
    to: { dataSourceName: 'target' },
    operator: { expectedMaxParallelism: 1 },
  });
  expect(run).toMatchObject({ ...SUCCEEDED, rowsWritten: 8 });
  expect(await target.sql('select * from flaky_0')).toBe('1');
});
