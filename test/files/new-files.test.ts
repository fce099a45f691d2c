import { appendFileSync, mkdirSync, renameSync, rmSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import type { Position } from '../../connectors/contract';
import { LocalStorage } from '../../connectors/files/storage/local-storage';
import { S3Storage } from '../../connectors/files/storage/s3-storage';
import { Bucket } from '../support/folders';
import { ScratchFolder, textColumns } from './scratch-folder';

let folder: ScratchFolder;
let position: Position | undefined;
let clock = 1_000_000;
beforeEach(() => {
  folder = new ScratchFolder();
  position = undefined;
});
afterEach(() => {
  jest.restoreAllMocks();
  folder.remove();
});

const at = (path) => join(folder.root, path);
const touch = (path) => utimesSync(at(path), --clock, clock);

/** Each file looks finished, and older than the one before. */
function drop(files) {
  folder.put(files);
  Object.keys(files).forEach(touch);
}

async function load(path, { onChange = 'error', ...reader } = {}, options = {}) {
  const result = await folder.read({ path, incremental: { onChange }, ...reader }, { since: { position }, ...options });
  position = result.plan.reached;
  return { ...result, text: result.plan.isEmpty ? 'nothing' : result.rows.join(' ') };
}

const values = async (...request) => (await load(...request)).text;

test('each file is loaded once, whatever its name and its time, and no other is opened', async () => {
  drop({ 'in/m.csv': 'v\n1\n', 'in/z.csv': 'v\n2\n' });
  expect(await values('in')).toBe('1 2');
  drop({ 'in/a.csv': 'v\n3\n', 'in/sub/m.csv': 'v\n1\n' });
  const read = jest.spyOn(LocalStorage.prototype, 'read');
  expect(await values('in')).toBe('3 1');
  expect(new Set(read.mock.calls.map(([{ path }]) => path))).toEqual(new Set(['in/a.csv', 'in/sub/m.csv']));
  read.mockClear();
  expect(await load('in')).toMatchObject({ text: 'nothing', names: [], plan: { reached: { text: '4 files' } } });
  expect(read).not.toHaveBeenCalled();
  position = { text: 'in/m.csv' };
  await expect(load('in')).rejects.toThrow('--reset');
});

test('an empty inbox is nothing new, and a path that never existed is an error', async () => {
  mkdirSync(at('in'), { recursive: true });
  expect([await values('in'), await values('in/*.csv')]).toEqual(['nothing', 'nothing']);
  drop({ 'in/a.csv': 'v\n1\n' });
  expect(await values('in/a.csv')).toBe('1');
  renameSync(at('in/a.csv'), at('in/a.csv.done'));
  expect([await values('in'), await values('in', { format: 'csv' })]).toEqual(['nothing', 'nothing']);
  rmSync(at('in'), { recursive: true });
  expect([await values('in'), await values('in/a.csv')]).toEqual(['nothing', 'nothing']);
  for (const path of ['inn', 'in/b.csv', 'out/*.csv']) {
    await expect(load(path)).rejects.toThrow('no file is there');
  }
});

test('what was loaded is remembered while it is not listed, and what was ruled out is not', async () => {
  drop({ 't/dt=1/a.csv': 'v\n1\n', 't/dt=2/a.csv': 'v\n2\n', 't/dt=3/a.csv': 'v\n3\n', 't/dt=4/a.csv': 'v\n4\n' });
  expect([await values('t/dt=1'), await values('t/dt=2'), await values('t/dt=1')]).toEqual(['1', '2', 'nothing']);
  const third = { keepPartitions: async (all) => all.map(({ dt }) => dt === '3') };
  expect([await values('t', {}, third), await values('t', {}, third)]).toEqual(['3,3', 'nothing']);
  rmSync(at('t/dt=1'), { recursive: true });
  expect(await values('t', { multiplePartitionList: [[{ name: 'dt', value: 1 }]] })).toBe('nothing');
  expect(await values('t')).toBe('4,4');
});

test('a touch, the same bytes again and a new name are no change, and other bytes follow onChange', async () => {
  drop({ 'in/a.csv': 'v\n1\n', 'in/b.csv': 'v\n2\n', 'in/c.csv': 'v\n3\n' });
  await load('in');
  touch('in/a.csv');
  rmSync(at('in/b.csv'));
  drop({ 'in/b.csv': 'v\n2\n' });
  renameSync(at('in/c.csv'), at('in/d.csv'));
  expect(await values('in')).toBe('nothing');
  drop({ 'in/a.csv': 'v\n4\n', 'in/e.csv': 'v\n5\n' });
  await expect(load('in')).rejects.toThrow(/^inbox:in\/a.csv has changed since it was loaded.*"onChange"/);
  expect(await load('in', { onChange: 'skip' })).toMatchObject({
    text: '5',
    notes: [expect.stringMatching('skipped')],
  });
  expect(await load('in')).toMatchObject({ text: 'nothing', notes: [] });
  drop({ 'in/a.csv': 'v\n4\n6\n' });
  expect([await values('in', { onChange: 'load' }), await values('in')]).toEqual(['4 6', 'nothing']);
});

test('a file waits while it grows, has no byte or has the name of a draft', async () => {
  drop({ 'in/opened.csv': '', 'in/b.csv.part': 'v\n2\n' });
  expect(await values('in', { format: 'csv' })).toBe('nothing');
  folder.put({ 'in/growing.csv': 'v\n3', 'in/fresh.csv': 'v\n1\n' });
  setTimeout(() => appendFileSync(at('in/growing.csv'), '3\n'), 1000);
  expect(await load('in')).toMatchObject({ text: '1', notes: [expect.stringMatching(/still being written.*growing/)] });
  touch('in/growing.csv');
  renameSync(at('in/b.csv.part'), at('in/b.csv'));
  drop({ 'in/opened.csv': 'v\n4\n' });
  expect(await values('in')).toBe('2 33 4');
});

test('a CSV file that ends within a line is watched for longer', async () => {
  folder.put({ 'in/stalled.csv': 'v\n12', 'in/whole.csv': 'v\n1' });
  const writtenAgo = (path, seconds) => utimesSync(at(path), new Date(), Date.now() / 1000 - seconds);
  writtenAgo('in/stalled.csv', 14);
  writtenAgo('in/whole.csv', 14.5);
  setTimeout(() => appendFileSync(at('in/stalled.csv'), '34\n'), 500);
  expect(await values('in')).toBe('1');
  touch('in/stalled.csv');
  expect(await values('in')).toBe('1234');
});

test('what a load appends to a folder is new, and its overwrite is a change', async () => {
  const write = (value, writeMode) => folder.write({ path: 'out', writeMode }, textColumns('v'), [[[value]]]);
  await write('1', 'directlyInsert');
  expect(await values('out')).toBe('1');
  await write('2', 'directlyInsert');
  expect(await values('out/part-k2-*')).toBe('2');
  await write('3', 'overwrite');
  await expect(load('out')).rejects.toThrow('inbox:out seems to have been overwritten');
  expect(await values('out', { onChange: 'load' })).toBe('3');
  const list = jest.spyOn(LocalStorage.prototype, 'list');
  await write('4', 'directlyInsert');
  expect(list.mock.calls.filter(([path]) => !path.startsWith('out/_penstock/'))).toEqual([]);
  expect(await values('out')).toBe('4');
});

test('in a bucket, the same upload is no change, and a marker makes an inbox', async () => {
  const bucket = await Bucket.create();
  const { type, ...settings } = bucket.dataSource;
  folder.dataSource = { ...folder.dataSource, type, settings };
  await expect(load('in')).rejects.toThrow('no file is there');
  await bucket.write('in/', '');
  expect(await values('in')).toBe('nothing');
  await bucket.write('in/b.csv', 'v\n1\n');
  expect(await values('in')).toBe('1');
  await bucket.write('in/b.csv', 'v\n1\n');
  await bucket.write('in/a.csv', 'v\n1\n');
  const read = jest.spyOn(S3Storage.prototype, 'read');
  expect(await values('in')).toBe('1');
  expect(new Set(read.mock.calls.map(([{ path }]) => path))).toEqual(new Set(['in/a.csv']));
  await bucket.write('in/b.csv', 'v\n2\n');
  await expect(load('in')).rejects.toThrow('in/b.csv has changed');
  await Promise.all(['in/a.csv', 'in/b.csv', 'in/'].map((key) => bucket.remove(key)));
  expect(await values('in')).toBe('nothing');
});
