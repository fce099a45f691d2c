import { gzipSync } from 'node:zlib';
import { failedWith, fromTable, inBucket, onDisk, SUCCEEDED, toTable, useDevWorkspace } from '../support/dev-workspace';
import { loadsOf } from '../support/workspace';

const setting = useDevWorkspace();

test('a spreadsheet CSV keeps its zeros and spaces, and a line of too many fields is dirty with its place', async () => {
  const { workspace, disk, target } = setting;
  await disk.write('notes.csv', '\ufeffcode,note\r\n007," pad "\r\n008,x,y\r\n009,"say ""hi"", ok"\r\n');
  const operator = { dirtyRecordsCleansing: { maxCount: 1 } };
  const run = await workspace.copy({ from: onDisk('notes.csv'), to: toTable('notes'), operator });
  expect(run).toMatchObject({ ...SUCCEEDED, rowsRead: 3, rowsWritten: 2, rowsDirty: 1 });
  expect(await target.sql('select * from notes order by code')).toBe('007| pad \n009|say "hi", ok');
  expect(await workspace.dirtyRows(run.id)).toMatchObject([
    { category: 'other', origin: 'notes.csv:3', record: '008,x,y' },
  ]);

  await disk.write('notes.csv', 'code,note\n010,"never closed\n011,x\n');
  expect(await workspace.copy({ from: onDisk('notes.csv'), to: toTable('notes'), operator })).toMatchObject(
    failedWith(/notes.csv:2.*quote/),
  );
});

test('a glob reads gzip and plain files in GBK, and no hidden one', async () => {
  const { workspace, bucket, target } = setting;
  const gbk = (id) => Buffer.from(`id,name\n${id},\xb2\xd6\xbf\xe2\n`, 'latin1');
  await bucket.write('in/a/day1.csv', gbk(1));
  await bucket.write('in/b/day2.csv.gz', gzipSync(gbk(2)));
  for (const skipped of ['in/a/other.csv', 'in/_tmp/day3.csv', 'in/.old/day4.csv']) {
    await bucket.write(skipped, gbk(9));
  }
  const copy = (reader) => workspace.copy({ from: inBucket('in/*/day*', reader), to: toTable('gbk') });
  expect(await copy({})).toMatchObject(failedWith(/encoding/));
  expect(await copy({ encoding: 'gbk' })).toMatchObject(SUCCEEDED);
  expect(await target.sql('select * from gbk order by id')).toBe('1|仓库\n2|仓库');
});

test('the options of a reader describe a file without a header, whose columns the task names', async () => {
  const { workspace, disk, target } = setting;
  await disk.write('export.txt', "Export\nof today\n'a;b';01.02.2024;01.02.2024 13:05;1.234,5\nNA;NA;NA;NA\n");
  const from = onDisk('export.txt', {
    ...{ delimiter: ';', quote: "'", header: false, nullMarker: 'NA', skipRows: 2, skipEmptyRows: false },
    ...{ dateFormat: 'dd.MM.yyyy', timestampFormat: 'dd.MM.yyyy HH:mm', decimalSeparator: ',' },
    columns: [{ name: 'name' }, { name: 'day' }, { name: 'at' }, { name: 'amount', type: 'decimal(8,2)' }],
  });
  expect(await workspace.copy({ from, to: toTable('export') })).toMatchObject(SUCCEEDED);
  expect(await target.rows('select * from export order by name')).toEqual([
    ['a;b', '2024-02-01', '2024-02-01 13:05:00', '1234.50'],
    [null, null, null, null],
  ]);
});

test('inferred types damage no value, even where only the last row shows it', async () => {
  const { workspace, disk, target } = setting;
  const usual = '1,1,1,1,2024-01-02,2024-01-02,true\n'.repeat(5000);
  const last = '007,9007199254740993,123456789012345678901234567890,0.10,2024-02-29,2024-02-30,false';
  await disk.write('inferred.csv', `zip,id,long,price,day,no_day,flag\n${usual}${last}\n`);
  const run = await workspace.copy({
    from: onDisk('inferred.csv'),
    to: toTable('inferred'),
    operator: { splitRows: 1000 },
  });
  expect(run).toMatchObject({ ...SUCCEEDED, rowsWritten: 5001 });
  expect(loadsOf(run)[0].splits).toBeGreaterThan(3);
  expect((await target.columns('inferred')).join()).toBe(
    'zip text,id bigint,long numeric,price numeric,day date,no_day text,flag boolean',
  );
  expect(await target.rows('select * from inferred where not flag')).toEqual([last.replace('false', 'f').split(',')]);
});

test('NULL and the texts that look like it stay apart, beside numbers too', async () => {
  const { workspace, source, target } = setting;
  await source.sql(`create table blanks (word, digit) as
    values (null, null), ('', ''), ('NULL', '1'), ('\\N', '2'), (' ', '3')`);
  await workspace.copy({ from: fromTable('blanks'), to: onDisk('blanks', { format: 'csv' }) });
  await workspace.copy({ from: onDisk('blanks'), to: toTable('blanks') });
  expect(await target.checksum('blanks')).toBe(await source.checksum('blanks'));
});

test.each(['', '3'])(
  'the NULL marker %j is NULL in the first column too, where no value is checked',
  async (nullMarker) => {
    const { workspace, disk } = setting;
    await disk.write('unchecked.csv', `a,b\nx,${nullMarker}\n${nullMarker},y\n`);
    await workspace.copy({
      from: onDisk('unchecked.csv', { nullMarker }),
      to: onDisk('unchecked', { format: 'jsonl', writeMode: 'overwrite' }),
    });
    const [file] = await disk.dataFiles('unchecked');
    expect(String(await disk.read(file))).toBe('{"a":"x","b":null}\n{"a":null,"b":"y"}\n');
  },
);

test("a condition over a file does not change how its values are spelled in the target's text", async () => {
  const { workspace, disk, target } = setting;
  await disk.write('spelled.csv', 'id,price,day,flag\n1,1.50,2 Jan 2024,TRUE\n2,10.5,3 Jan 2024,False\n');
  await target.sql('create table spelled (id text, price text, day text, flag text)');
  await workspace.copy({ from: onDisk('spelled.csv', { condition: 'price < 9' }), to: toTable('spelled') });
  expect(await target.sql('select * from spelled')).toBe('1|1.50|2 Jan 2024|TRUE');
});

test("formulas stand in for a file's columns, and limit counts over all files", async () => {
  const { workspace, disk, target } = setting;
  for (const name of ['a', 'b']) {
    await disk.write(`limited/${name}.jsonl`, '{"name": "ada", "at": "2024-03-09 10:00:00"}\n'.repeat(3));
  }
  const columns = [{ name: 'UPPER(name) as name' }, { name: 'YEAR(at) as year' }];
  await workspace.copy({ from: onDisk('limited', { columns, limit: 4 }), to: toTable('formulas') });
  expect(await target.sql('select name, year, count(*) from formulas group by 1, 2')).toBe('ADA|2024|4');
});

test('partition values are escaped as Hive does, and each reads back', async () => {
  const { workspace, source, target, disk } = setting;
  await source.sql("create table zones (id, zone) as values (1, 'east/2'), (2, '09:30'), (3, '5%'), (4, null)");
  await workspace.copy({ from: fromTable('zones'), to: onDisk('zones', { partition: [{ name: 'zone' }] }) });
  expect((await disk.dataFiles('zones')).map((file) => file.split('/')[1])).toEqual([
    'zone=09%3A30',
    'zone=5%25',
    'zone=__HIVE_DEFAULT_PARTITION__',
    'zone=east%2F2',
  ]);
  expect(await workspace.copy({ from: onDisk('zones'), to: toTable('zones') })).toMatchObject(SUCCEEDED);
  expect(await target.checksum('zones')).toBe(await source.checksum('zones'));
});

test('a dynamic partition may come from an expression, below a static one', async () => {
  const { workspace, source, disk } = setting;
  await source.sql(
    "create table sales (id, day) as values (1, date '2025-01-31'), (2, '2025-02-01'), (3, '2025-02-02')",
  );
  const partition = (expression) => [
    { name: 'shop', value: 'north' },
    { name: 'month', expression },
  ];
  await workspace.copy({
    from: fromTable('sales'),
    to: onDisk('by_sql', { partition: partition("to_char(day, 'YYYY-MM')") }),
  });
  await workspace.copy({
    from: onDisk('by_sql/shop=north', { columns: [{ name: 'id' }] }),
    to: onDisk('by_formula', { partition: partition('FORMATDATE(day, "yyyy-MM")') }),
  });
  for (const folder of ['by_sql', 'by_formula']) {
    const ids = async (month) => (await disk.parquetRows(`${folder}/shop=north/month=${month}`)).map(({ id }) => id);
    expect([await ids('2025-01'), (await ids('2025-02')).sort()]).toEqual([[1], [2, 3]]);
  }
});

test.each([
  { condition: 'dt = ${DATE} AND id > 0' },
  { filters: [{ column: 'dt', operator: '>=', value: '${DATE}' }] },
  { multiplePartitionList: [[{ name: 'dt', type: 'string', value: '${DATE}' }]] },
])('%j prunes partitions before their files are opened', async (reader) => {
  const { workspace, disk, target } = setting;
  await disk.write('pruned/dt=2025-01-01/broken.csv', '"never closed');
  await disk.write('pruned/dt=2025-01-02/good.csv', 'id\n2\n');
  const parts = { from: onDisk('pruned', reader), to: toTable('pruned', { writeMode: 'overwrite' }) };
  expect(await workspace.copy(parts, { date: '2025-01-02' })).toMatchObject(SUCCEEDED);
  expect(await target.sql('select id, dt from pruned')).toBe('2|2025-01-02');
});
