import { randomBytes } from 'node:crypto';
import { openStorage } from '../../connectors/files/storage/open-storage';
import { ScratchFolder } from '../files/scratch-folder';
import { failedWith, fromTable, SUCCEEDED, toTable, useDevWorkspace } from '../support/dev-workspace';
import { HdfsFolder, hdfs } from './support/hdfs-folder';

const setting = useDevWorkspace();
const { signal } = new AbortController();
const bytesOf = async (chunks) => Buffer.concat(await Array.fromAsync(chunks));

async function open(more = {}) {
  const folder = new HdfsFolder();
  const settings = { ...folder.dataSource, ...more };
  return {
    folder,
    storage: await openStorage({ name: 'dfs', type: 'hdfs', settings, workspace: '', timezone: 'UTC' }),
  };
}

test('a partitioned table goes to HDFS and back, and an overwrite leaves nothing behind', async () => {
  const { workspace, source, target } = setting;
  const folder = new HdfsFolder();
  workspace.addDataSources({ dfs: folder.dataSource });
  await source.sql(`create table sales as select id, md5(id::text) as note,
    (array['east/2', '09:30', '5%', null, 'a+b c;d', '仓库?#&'])[id % 6 + 1] as region from generate_series(1, 200000) as id`);
  const to = { dataSourceName: 'dfs', path: 'sales', format: 'csv', writeMode: 'overwrite' };
  expect(await workspace.copy({ from: fromTable('sales'), to })).toMatchObject(SUCCEEDED);
  expect(
    await workspace.copy({ from: fromTable('sales'), to: { ...to, path: 'parts', partition: [{ name: 'region' }] } }),
  ).toMatchObject(SUCCEEDED);
  expect(await workspace.copy({ from: fromTable('sales'), to })).toMatchObject(SUCCEEDED);
  expect((await folder.tree()).filter((entry) => /_penstock|_PUBLISHING|draft|\/$/.test(entry))).toEqual([]);
  expect(await folder.list('parts')).toEqual(
    expect.arrayContaining(
      ['east%2F2', '09%3A30', '5%25', '__HIVE_DEFAULT_PARTITION__'].map((name) => `parts/region=${name}/_SUCCESS`),
    ),
  );
  for (const path of ['sales', 'parts']) {
    await target.sql(`create table ${path} (id int, note text, region text)`);
    const run = await workspace.copy({
      from: { dataSourceName: 'dfs', path },
      to: toTable(path),
      operator: { splitRows: 50_000 },
    });
    expect(run).toMatchObject(SUCCEEDED);
    expect(await target.checksum(path)).toBe(await source.checksum('sales'));
  }
});

test('a user without rights is told so, and never the token', async () => {
  const { workspace, source } = setting;
  const folder = new HdfsFolder();
  const { Token } = await (await folder.call('GET', '', 'op=GETDELEGATIONTOKEN')).json();
  workspace.addDataSources({ stranger: { ...folder.dataSource, user: 'nobody', delegationToken: Token.urlString } });
  await source.sql('create table one as select 1 as id');
  const run = await workspace.copy({ from: fromTable('one'), to: { dataSourceName: 'stranger', path: 'one' } });
  expect(run).toMatchObject(failedWith(/Permission denied: user=nobody.* Check "user" or "delegationToken"\.$/));
  expect(JSON.stringify(run)).not.toContain(Token.urlString);
});

test('a listing crosses pages at any name, and skips hidden folders', async () => {
  const { folder, storage } = await open();
  const names = ['%', '%2F', '%41', 'a b', 'a+b', 'a&b=c', 'a;b', '{x}', '仓', '📦', '#?', '\\'].flatMap((name) =>
    [1, 2, 3, 4, 5].map((copy) => `top/${name}${copy}`),
  );
  for (const path of [...names, 'top/sub/deep/file', 'top/_hidden/file', 'top/_day=1/file']) {
    await storage.write(path, path);
  }
  const pathsOf = async (...request) => (await storage.list(...request)).map(({ path }) => path);
  expect(await folder.list('top')).toHaveLength(names.length + 3);
  expect(await pathsOf('top', 1)).toEqual(names.toSorted());
  expect(await pathsOf('top')).toEqual([...names, 'top/sub/deep/file', 'top/_day=1/file'].sort());
  expect([await pathsOf('missing'), await pathsOf(names[0]), await pathsOf(`${names[0]}/below`)]).toEqual([[], [], []]);
  for (const file of await storage.list('top')) {
    expect(`${await bytesOf(storage.read(file, { start: 0, end: file.size }))}`).toBe(file.path);
  }
});

test('a range is read across blocks, unless the file changes before or meanwhile', async () => {
  const { folder, storage } = await open();
  const content = randomBytes(3_500_000);
  await storage.upload('big', setting.workspace.path(setting.workspace.write('big', content)), signal);
  expect(content.equals(await folder.read('big'))).toBe(true);
  const file = await storage.stat('big');
  const range = { start: 1_000_000, end: 3_200_000 };
  expect(content.subarray(range.start, range.end).equals(await bytesOf(storage.read(file, range)))).toBe(true);

  const begun = storage.read(file, range)[Symbol.asyncIterator]();
  await begun.next();
  await folder.write('big', randomBytes(content.length));
  const changed = { kind: 'startOver', message: 'dfs:big changed or vanished while it was being loaded.' };
  await expect(bytesOf(begun)).rejects.toMatchObject(changed);
  await expect(storage.read(file, range)[Symbol.asyncIterator]().next()).rejects.toMatchObject(changed);
  await folder.write('big', 'shorter');
  await expect(bytesOf(storage.read(file, range))).rejects.toMatchObject(changed);
  await folder.remove('big');
  await expect(bytesOf(storage.read(file, range))).rejects.toMatchObject(changed);
});

test('a move or copy replaces its target, and does nothing without its source', async () => {
  const { folder, storage } = await open();
  await folder.write('from/a', 'new');
  await folder.write('to/b', 'old');
  expect([await storage.copy('from/a', 'to/b'), await storage.move('from/a', 'made/on/the/way')]).toEqual([true, true]);
  expect([await storage.copy('from/a', 'x/y'), await storage.move('from/a', 'x/y')]).toEqual([false, false]);
  await storage.remove(['from/a', 'to/b/below']);
  await storage.prune('from', '');
  await storage.prune('to/b', '');
  await storage.prune('made/on', '');
  expect(await folder.tree()).toEqual(['made/on/the/way', 'to/b']);
  expect(`${await folder.read('to/b')}`).toBe('new');
  for (const path of ['to', 'to/b/below', 'a:b/c']) {
    await expect(storage.write(path, '')).rejects.toMatchObject({ kind: 'permanent' });
  }
  expect(await folder.tree()).toEqual(['made/on/the/way', 'to/b']);
});

test('a cancelled upload leaves the old file and no draft', async () => {
  const { folder, storage } = await open();
  await folder.write('file', 'old');
  const local = setting.workspace.path(setting.workspace.write('long', Buffer.alloc(200_000_000)));
  const cancel = new AbortController();
  const uploading = storage.upload('file', local, cancel.signal).catch((error) => error);
  while ((await folder.list()).length < 2);
  cancel.abort(new Error('cancelled'));
  expect((await uploading).message).toBe('cancelled');
  expect([await folder.tree(), `${await folder.read('file')}`]).toEqual([['file'], 'old']);
});

test('the RPC port in place of the web port is named as the mistake', async () => {
  const { storage } = await open({ url: hdfs.location.replace('hdfs:', 'http:') });
  await expect(storage.stat('file')).rejects.toMatchObject({
    kind: 'permanent',
    message: expect.stringContaining('Check that "url" is the WebHDFS address'),
  });
});

test('an incremental source takes each file once, through a rename and the same upload again', async () => {
  const folder = new HdfsFolder();
  const { type, ...settings } = folder.dataSource;
  const scratch = new ScratchFolder();
  scratch.dataSource = { ...scratch.dataSource, type, settings };
  const since = { position: undefined };
  const load = async () => {
    const { rows, plan } = await scratch.read({ path: 'in' }, { since });
    since.position = plan.reached;
    return rows.join(' ');
  };
  await expect(load()).rejects.toThrow('no file is there');
  await folder.call('PUT', 'in', 'op=MKDIRS');
  expect(await load()).toBe('');
  await Promise.all([folder.write('in/b.csv', 'v\n1\n'), folder.write('in/c.csv', 'v\n2\n')]);
  expect(await load()).toBe('1 2');
  await folder.call('PUT', 'in/c.csv', `op=RENAME&destination=${folder.root}/in/d.csv`);
  await folder.remove('in/b.csv');
  const files = { 'a.csv': 'v\n3\n', 'b.csv': 'v\n1\n', 'e.csv._COPYING_': 'v\n' };
  await Promise.all(Object.entries(files).map(([name, content]) => folder.write(`in/${name}`, content)));
  expect(await load()).toBe('3');
  await folder.remove('in/b.csv');
  await folder.write('in/b.csv', 'v\n4\n');
  await expect(load()).rejects.toThrow('in/b.csv has changed');
  scratch.remove();
});
