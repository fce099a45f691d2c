import { uniqueName } from '../support/database';
import { failedWith, fromTable, SUCCEEDED, toTable, useDevWorkspace } from '../support/dev-workspace';
import { notesOf } from '../support/workspace';

const setting = useDevWorkspace();

beforeAll(() =>
  setting.source.sql(`
    create table people ("ID" int primary key, name varchar(10), age int); insert into people values (1, 'Ada', 36);
    create table events (id int, day date, other_day date, price numeric(6,3));
    insert into events values (1, '2025-03-09', '2024-12-31', 1.239)`),
);

const named = (...names) => names.map((name) => ({ name }));
const rules = (pairs) => Object.entries(pairs).map(([sourceName, targetName]) => ({ sourceName, targetName }));

/** Copies into a table of these columns, or without any into a missing one. Gives the run with what the table holds. */
async function copyInto(columns, { table = 'people', reader = {}, writer = {}, mapping = {} } = {}) {
  const { workspace, target } = setting;
  const name = uniqueName('into');
  await target.sql(columns ? `create table ${name} (${columns})` : '');
  const run = await workspace.copy({ from: fromTable(table, reader), to: toTable(name, writer), mapping });
  const rows = (await target.exists(name)) ? await target.rows(`select * from ${name}`) : undefined;
  return { ...run, name, rows, notes: notesOf(run) };
}

describe('by position', () => {
  const mapping = { mappingType: 'table_mapping' };

  test('the order of the lists pairs the columns, and one that is left out gets its default', async () => {
    const run = await copyInto("id int, age int, name text default 'none'", {
      reader: { columns: named('age', 'ID') },
      writer: { columns: named('id', 'age') },
      mapping,
    });
    expect(run).toMatchObject({ ...SUCCEEDED, rows: [['36', '1', 'none']] });
  });

  test.each([
    [[], ['id'], /the reader must list its "columns"/],
    [['ID'], [], /the writer must list its "columns"/],
    [['ID', 'age'], ['id'], /the reader lists 2 columns and the writer 1/],
  ])('the lists %j and %j are refused before a run starts', async (read, written, message) => {
    const lists = { reader: { columns: named(...read) }, writer: { columns: named(...written) } };
    await expect(copyInto('id int', { ...lists, mapping })).rejects.toThrow(message);
  });

  test.each([
    ['nme', 'label', /"nme" is not in source.public.people. Did you mean "name"/],
    ['name', 'lable', /"lable" is not in target.into_\w+. Did you mean "label"/],
    ['name', 'label', /needs a value for "id"/],
  ])('%s into %s stops with its cause', async (read, written, message) => {
    const lists = { reader: { columns: named(read) }, writer: { columns: named(written) } };
    expect(await copyInto('id int not null, label text', lists)).toMatchObject({ ...failedWith(message), rows: [] });
  });

  test('a created table takes the names, types and key that the writer lists', async () => {
    const run = await copyInto('', {
      reader: { columns: named('ID', 'name', 'age') },
      writer: {
        columns: [
          { name: 'person_id', type: 'string' },
          { name: 'login', primaryKey: true },
          { name: 'years', type: 'decimal(5,1)' },
        ],
      },
    });
    expect(run).toMatchObject({ ...SUCCEEDED, rows: [['1', 'Ada', '36.0']] });
    expect(await setting.target.columns(run.name)).toEqual([
      'person_id text not null',
      'login character varying(10) not null',
      'years numeric(5,1)',
    ]);
    expect(await setting.target.primaryKey(run.name)).toBe('PRIMARY KEY (login)');
  });

  test("constants and the source's SQL expressions stand in for columns", async () => {
    const columns = [
      ...named("'it''s'", 'upper(name) || age as shout', 'cast(age as numeric(4,1)) / 8 as eighth'),
      { name: 'version', value: 7 },
      { name: 'day', value: '${DATE}', type: 'date' },
      { name: 'nothing', value: null },
    ];
    const { workspace, target } = setting;
    const run = await workspace.copy(
      { from: fromTable('people', { columns }), to: toTable('computed', { columns: named(...'abcdef') }) },
      { date: '2025-01-02' },
    );
    expect(run).toMatchObject(SUCCEEDED);
    expect(await target.rows('select a, b, c = 4.5, d, e, f, pg_typeof(d), pg_typeof(e) from computed')).toEqual([
      ["it's", 'ADA36', 't', '7', '2025-01-02', null, 'bigint', 'date'],
    ]);
  });
});

describe('by name', () => {
  test.each([
    ['ignore_case', [['Ada', '1', null]], /Skipped "age"/],
    ['strict', [['Ada', null, null]], /Skipped "ID", "age"/],
  ])('%s with ignore copies what matches, and names what it skipped', async (nameMatchRule, rows, note) => {
    const mapping = { columnMappingMode: 'name_match', nameMatchRule, onColumnMismatch: 'ignore' };
    const run = await copyInto('name text, id int, city text', { mapping });
    expect(run).toMatchObject({ ...SUCCEEDED, rows, notes: expect.stringMatching(note) });
  });

  test.each([{}, { columnMappingMode: 'name_match', onColumnMismatch: 'error' }])(
    'with %j a source column that the target lacks stops the run',
    async (mapping) => {
      expect(await copyInto('id int, "NAME" text', { mapping })).toMatchObject({
        ...failedWith(/"age" of source.public.people is not in target.*onColumnMismatch/),
        rows: [],
      });
    },
  );

  test('excludeColumns leaves columns out, and a misspelled one is an error', async () => {
    expect(await copyInto('', { mapping: { excludeColumns: ['NAME'] } })).toMatchObject({ rows: [['1', '36']] });
    expect(await copyInto('', { mapping: { excludeColumns: ['nane'] } })).toMatchObject({
      ...failedWith(/"nane" is not in source.public.people. Did you mean "name"/),
      rows: undefined,
    });
  });

  test("under a mapping mode the writer's columns override types, and keyColumns the key", async () => {
    const run = await copyInto('', {
      writer: { columns: [{ name: 'age', type: 'bigint' }], keyColumns: ['name', 'age'] },
      mapping: { columnMappingMode: 'name_match' },
    });
    expect(run).toMatchObject({ ...SUCCEEDED, rows: [['1', 'Ada', '36']] });
    expect(await setting.target.columns(run.name)).toContain('age bigint not null');
    expect(await setting.target.primaryKey(run.name)).toBe('PRIMARY KEY (name, age)');
  });
});

describe('alignment', () => {
  const WIDER = 'id int, name text, age int, city text';
  const NARROWER = 'id int, name text';

  test.each(['source_only', 'source', 'by_source'])('%s needs every source column', async (columnMappingMode) => {
    const mapping = { columnMappingMode };
    expect(await Promise.all([copyInto(WIDER, { mapping }), copyInto(NARROWER, { mapping })])).toMatchObject([
      { rows: [['1', 'Ada', '36', null]] },
      failedWith(/"age" of source.public.people is not in target/),
    ]);
  });

  test.each(['target_only', 'target', 'by_target'])('%s needs every target column', async (columnMappingMode) => {
    const mapping = { columnMappingMode };
    expect(await Promise.all([copyInto(WIDER, { mapping }), copyInto(NARROWER, { mapping })])).toMatchObject([
      failedWith(/"city" is not in source.public.people/),
      { rows: [['1', 'Ada']] },
    ]);
  });

  test.each(['intersection', 'intersect', 'by_intersection'])('%s copies what both have', async (columnMappingMode) => {
    const run = await copyInto('city text, name text, id int', { mapping: { columnMappingMode } });
    expect(run).toMatchObject({ ...SUCCEEDED, rows: [[null, 'Ada', '1']] });
  });
});

describe('manual rules', () => {
  const USERS = 'user_id int, user_name text';
  const manual = (pairs, more) => ({
    mapping: { columnMappingMode: 'manual', columnNameMappingRules: rules(pairs), ...more },
  });

  test('only the columns of the rules are copied, with constants and expressions among them', async () => {
    const pairs = { id: 'USER_ID', 'lower(name) as n': 'user_name', "'crm'": 'origin' };
    expect(await copyInto(`${USERS}, origin text, age int`, manual(pairs))).toMatchObject({
      ...SUCCEEDED,
      rows: [['1', 'ada', 'crm', null]],
    });
  });

  test.each([
    ['source', { id: 'user_id', name: 'user_name' }, /"id" is not in source/],
    ['target', { ID: 'USER_ID', name: 'user_name' }, /"USER_ID" is not in target/],
  ])('a rule whose column the %s lacks is an error, or with ignore is skipped', async (side, pairs, message) => {
    const run = (onColumnMismatch) => copyInto(USERS, manual(pairs, { nameMatchRule: 'strict', onColumnMismatch }));
    expect(await Promise.all([run('error'), run('ignore')])).toMatchObject([
      { ...failedWith(message), rows: [] },
      { rows: [[null, 'Ada']], notes: expect.stringContaining(`the ${side} lacks that column`) },
    ]);
  });

  test("a created table gets the source's columns, on the second run too", async () => {
    const { workspace, target } = setting;
    const parts = {
      from: fromTable('people'),
      to: toTable('made', { writeMode: 'overwrite' }),
      ...manual({ ID: 'user_id' }, { onColumnMismatch: 'error' }),
    };
    const runs = [await workspace.copy(parts, { name: 'made' }), await workspace.copy(parts, { name: 'made' })];
    expect(runs).toMatchObject([SUCCEEDED, SUCCEEDED]);
    expect(notesOf(runs[0])).toMatch(/"columnNameMappingRules" do not apply/);
    expect(await target.sql('select "ID", name, age from made')).toBe('1|Ada|36');
  });

  test('onLoss lets one column round', async () => {
    const mapping = { columnNameMappingRules: [{ sourceName: 'price', targetName: 'price', onLoss: 'round' }] };
    expect(await copyInto('price numeric(5,2)', { table: 'events', mapping })).toMatchObject({
      rows: [['1.24']],
      notes: expect.stringContaining('rounded to 2 decimal places'),
    });
  });
});

test('the first conversion rule that fits a pair of types applies, and one without a target type fits any', async () => {
  const typeConversionRules = [
    {
      sourceType: 'date',
      targetType: 'string',
      expression: "to_char(${source_column}, 'YYYY/MM') as ${target_column}",
    },
    { sourceType: 'date', targetType: 'text', expression: "'too late' as ${target_column}" },
    { sourceType: 'decimal', expression: '${source_column} * 1000 as ${source_column}' },
  ];
  const run = await copyInto('id int, "Day" text, other_day date, price int', {
    table: 'events',
    mapping: { typeConversionRules },
  });
  expect(run).toMatchObject({ ...SUCCEEDED, rows: [['1', '2025/03', '2024-12-31', '1239']] });
});
