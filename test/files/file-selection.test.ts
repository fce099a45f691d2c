import { rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fileConnector } from '../../connectors/files/connector';
import type { ReaderParameters } from '../../definitions/task';
import { ScratchFolder, textColumns } from './scratch-folder';

let folder: ScratchFolder;
beforeEach(() => {
  folder = new ScratchFolder();
});
afterEach(() => folder.remove());

async function values(path: string, reader: ReaderParameters = {}): Promise<string> {
  return (await folder.read({ path, ...reader })).rows.join(' ');
}

test('reads a folder, a glob or a literal name, without hidden files', async () => {
  folder.put({
    't/a.csv': 'v\n1\n',
    't/[a].csv': 'v\n2\n',
    't/sub/b (1).CSV': 'v\n3\n',
    't/.a.csv': 'v\nhidden\n',
    't/_a.csv': 'v\nhidden\n',
    't/_temporary/a.csv': 'v\nhidden\n',
  });
  expect(await values('./t/')).toBe('2 1 3');
  expect(await values('t/*.csv')).toBe('2 1');
  expect(await values('t/[a].csv')).toBe('2');
  expect(await values('t/[ab].csv')).toBe('1');
  expect(await values('**/* (1).CSV')).toBe('3');
  expect(await values('t/s*')).toBe('3');
  expect(await values(join(folder.root, 't/a.csv'))).toBe('1');
});

test.each([
  ['in/orders.csv.gz', 'orders'],
  ['in/orders.v2.parquet', 'orders.v2'],
  ['in/orders/', 'orders'],
  ['in/orders/dt=1', 'orders'],
  ['in/orders/dt=*/*.csv', 'orders'],
  ['*.csv', 'inbox'],
])('the table of %s is %s', async (path, name) => {
  expect(await fileConnector.list(folder.dataSource, { path })).toEqual([{ name, schema: '', database: '' }]);
});

test('needs a format where the names give none or several', async () => {
  folder.put({ 't/a.csv': 'v\n1\n', 't/b.jsonl': '{"v":2}', 'hive/000000_0': 'v\n3\n' });
  await expect(values('t')).rejects.toThrow('t/b.jsonl is not csv');
  await expect(values('hive')).rejects.toThrow('Set "format"');
  expect(await folder.read({ path: 't', format: 'jsonl' })).toMatchObject({
    rows: [['2']],
    notes: [expect.stringContaining('t/a.csv')],
  });
  expect(await values('hive', { format: 'csv' })).toBe('3');
});

test('a missing path is an error, and a finished folder without rows is empty', async () => {
  folder.put({ 'done/_SUCCESS': '' });
  await expect(values('missing')).rejects.toMatchObject({ kind: 'permanent' });
  await expect(values('done/*.csv')).rejects.toMatchObject({ kind: 'permanent' });
  expect(await folder.read({ path: 'done' })).toMatchObject({ rows: [], plan: { splits: [{ rows: 0 }] } });
});

test('matches CSV files by column name, and groups many into few splits', async () => {
  const ids = Array.from({ length: 120 }, (_, index) => String(index).padStart(3, '0'));
  folder.put(Object.fromEntries(ids.map((id, index) => [`t/${id}.csv`, index % 2 ? `b;a\nx;${id}` : `a,b\n${id},x`])));
  const { rows, origins, plan } = await folder.read({ path: 't' }, { splitRows: 1, maxSplits: 3 });
  expect(plan.splits).toHaveLength(3);
  expect(rows.map((row, index) => `${origins[index]} ${row}`).sort()).toEqual(ids.map((id) => `t/${id}.csv:2 ${id},x`));
  folder.put({ 't/short.csv': 'a\n1\n' });
  await expect(values('t')).rejects.toThrow('t/short.csv lacks the column "b"');
});

describe('partitions', () => {
  beforeEach(() => {
    folder.put({ 't/dt=2025-01-01/h=07/a.csv': 'v\n1\n', 't/dt=2025-01-02/h=08/a.csv': 'v\n2\n' });
  });

  test('become trailing columns', async () => {
    expect(await folder.read({ path: 't' }, { inferTypes: true })).toMatchObject({
      names: ['v', 'dt', 'h'],
      types: [expect.anything(), 'date', 'text'],
      rows: [
        ['1', '2025-01-01', '07'],
        ['2', '2025-01-02', '08'],
      ],
    });
    expect(await values('t/dt=2025-01-02')).toBe('2,08');
  });

  test('are pruned before a file is opened', async () => {
    folder.put({ 't/dt=2024-12-31/h=00/a.csv': '"broken' });
    expect(await values('t', { multiplePartitionList: [[{ name: 'dt', value: '2025-01-02' }]] })).toBe(
      '2,2025-01-02,08',
    );
    const kept = await folder.read({ path: 't' }, { keepPartitions: async (all) => all.map(({ h }) => h === '07') });
    expect(kept.rows).toEqual([['1', '2025-01-01', '07']]);
    const none = await folder.read({ path: 't' }, { keepPartitions: async (all) => all.map(() => false) });
    expect(none).toMatchObject({ names: ['v', 'dt', 'h'], rows: [] });
  });

  test('that are named must exist', async () => {
    await expect(values('t', { multiplePartitionList: [[{ name: 'h', value: 9 }]] })).rejects.toThrow(
      'has no partition h=9',
    );
  });

  test('give way to a column of the files, and then prune nothing', async () => {
    folder.put({ 'u/v=1/a.csv': 'v\n2\n', 'u/v=2/a.csv': 'v\n1\n' });
    const { rows } = await folder.read({ path: 'u' }, { keepPartitions: async (all) => all.map(({ v }) => v === '1') });
    expect(rows).toEqual([['2'], ['1']]);
  });
});

test('a file that changed or vanished since planning starts the load over', async () => {
  folder.put({ 'a.csv': 'v\n1\n' });
  const planned = await folder.plan({ path: 'a.csv' });
  folder.put({ 'a.csv': 'v\n22\n' });
  await expect(folder.readPlanned(planned)).rejects.toMatchObject({ kind: 'startOver' });
  rmSync(join(folder.root, 'a.csv'));
  await expect(folder.readPlanned(planned)).rejects.toMatchObject({ kind: 'startOver' });
});

test('no path leaves the root', async () => {
  folder.put({ '../outside/a.csv': 'v\n1\n', 't/a.csv': 'v\n2\n' });
  symlinkSync(join(folder.workspace, 'outside'), join(folder.root, 't/link'));
  symlinkSync('t/a.csv', join(folder.root, 'inside.csv'));
  const refusal = { kind: 'permanent', message: expect.stringContaining('leads out of data source "inbox"') };
  for (const path of ['../outside', 't/../../outside/*.csv', join(folder.workspace, 'outside'), 't/link/a.csv', 't']) {
    await expect(values(path)).rejects.toMatchObject(refusal);
  }
  for (const path of ['../outside', 't/link/new']) {
    await expect(folder.write({ path }, textColumns('v'), [[['1']]])).rejects.toMatchObject(refusal);
  }
  expect(await values('inside.csv')).toBe('2');
  expect(await values('t/*.csv')).toBe('2');
});
