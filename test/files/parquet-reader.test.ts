import { DuckDBInstance } from '@duckdb/node-api';
import { mendInt96 } from '../../connectors/files/read/int96';
import { ScratchFolder } from './scratch-folder';

let folder: ScratchFolder;
beforeEach(() => {
  folder = new ScratchFolder();
});
afterEach(() => folder.remove());

test('gives each type with its exact value', async () => {
  const values = {
    UBIGINT: '18446744073709551615',
    'DECIMAL(38,18)': '12345678901234567890.123456789012345678',
    TIMESTAMP: '1969-12-31 23:59:59.000001',
    TIMESTAMPTZ_NS: '2025-06-30 23:59:59.999999999+00',
    TIME_NS: '23:59:59.999999999',
    UUID: '0a1b2c3d-4e5f-6071-8293-a4b5c6d7e8f9',
    'INTEGER[]': '[1, NULL]',
    JSON: '{"a": 1.10}',
  };
  const columns = Object.entries(values).map(([type, value]) => `'${value}'::${type}`);
  await folder.putParquet('a.parquet', `SELECT ${columns.join(', ')}, 7 AS file_row_number`);
  const { schema, rows, origins } = await folder.read({ path: 'a.parquet' });
  expect(schema.columns.map(({ type }) => type.kind).join(' ')).toBe(
    'integer decimal timestamp timestamp time uuid nested json integer',
  );
  expect(rows).toEqual([[...Object.values(values), '7']]);
  expect(origins).toEqual(['a.parquet:1']);
});

test('cuts a file by row group, also under a filter that consults bloom filters', async () => {
  const query = "SELECT range AS id, 'tag' || (range % 7) AS tag, md5(range::VARCHAR) AS hash FROM range(10240)";
  await folder.putParquet('a.parquet', query, ', ROW_GROUP_SIZE 2048');
  const { plan, rows, origins, rowsRead } = await folder.read(
    { path: 'a.parquet' },
    { splitRows: 2000, where: "c1 = 'tag3'" },
  );
  const ids = Array.from({ length: 10240 }, (_, id) => id).filter((id) => id % 7 === 3);
  expect(plan.splits.map((split) => split.rows)).toEqual([2048, 2048, 2048, 2048, 2048]);
  expect(rows.map(([id]) => Number(id))).toEqual(ids);
  expect(origins).toEqual(ids.map((id) => `a.parquet:${id + 1}`));
  expect(rowsRead).toBe(10240);
});

test('matches files by column name and widens numbers', async () => {
  await folder.putParquet('t/p=1/a.parquet', 'SELECT 1::INTEGER AS id, 1.5::DECIMAL(5,1) AS price');
  await folder.putParquet('t/p=2/a.parquet', 'SELECT 0.25::DECIMAL(3,2) AS price, 9007199254740993 AS id');
  await folder.putParquet('t/p=3/a.parquet', 'SELECT 3::INTEGER AS id, 2.5::DECIMAL(5,1) AS price');
  expect(await folder.read({ path: 't' })).toMatchObject({
    types: ['bigint', 'decimal(6,2)', 'text'],
    rows: [
      ['1', '1.50', '1'],
      ['3', '2.50', '3'],
      ['9007199254740993', '0.25', '2'],
    ],
    origins: ['t/p=1/a.parquet:1', 't/p=3/a.parquet:1', 't/p=2/a.parquet:1'],
  });
});

test('names the file whose column is missing or of another type', async () => {
  await folder.putParquet('t/a.parquet', 'SELECT 1 AS id, 2 AS n');
  await folder.putParquet('t/b.parquet', 'SELECT 3 AS id');
  await expect(folder.read({ path: 't' })).rejects.toThrow('inbox:t/b.parquet lacks the column "n"');
  expect((await folder.read({ path: 't', allowMissingColumns: true })).rows).toEqual([
    ['1', '2'],
    ['3', null],
  ]);
  await folder.putParquet('t/b.parquet', "SELECT 'x' AS id, 2 AS n");
  await expect(folder.read({ path: 't' })).rejects.toThrow('inbox:t/b.parquet: column "id" is text here');
});

test('names a file that is not Parquet', async () => {
  folder.put({ 'a.parquet': 'id,name\n1,a\n2,b\n', 'b.parquet': 'PAR1........\x08\0\0\0PAR1' });
  await expect(folder.read({ path: 'a.parquet' })).rejects.toThrow('inbox:a.parquet does not end as a Parquet file');
  await expect(folder.read({ path: 'b.parquet' })).rejects.toThrow('inbox:b.parquet cannot be read');
});

test('takes from the metadata no type that the values do not have, and no SQL', async () => {
  const columns = [
    {
      name: 'a',
      nullable: true,
      type: { kind: 'array' },
      native: { system: 'postgres', name: 'int); drop table t; --' },
    },
    { name: 'b', nullable: true, type: { kind: 'json' } },
  ];
  await folder.putParquet(
    'a.parquet',
    "SELECT '{1}' AS a, 1 AS b",
    `, KV_METADATA {penstock: '${JSON.stringify({ columns, primaryKey: [] })}'}`,
  );
  expect((await folder.plan({ path: 'a.parquet' })).schema.columns).toEqual([
    { name: 'a', nullable: expect.any(Boolean), type: { kind: 'array' }, form: 'loose' },
    { name: 'b', nullable: expect.any(Boolean), type: { kind: 'integer', bits: 32 }, form: 'typed' },
  ]);
});

test("gives Spark's INT96 timestamp of the year 290000 its true time, and leaves others alone", async () => {
  const asRead = 'unnest([-7207070780300583936, 1704141296123456, -62135596800000000, NULL]) AS read(micros)';
  const connection = await (await DuckDBInstance.create()).connect();
  const result = await connection.runAndReadAll(
    `SELECT (${mendInt96('make_timestamp(micros)')})::VARCHAR FROM ${asRead}`,
  );
  expect(result.getRows().flat()).toEqual([
    '290000-12-30 23:00:00',
    '2024-01-01 20:34:56.123456',
    '0001-01-01 00:00:00',
    null,
  ]);
});
