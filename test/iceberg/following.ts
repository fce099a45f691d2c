import * as fc from 'fast-check';
import type { Position } from '../../connectors/contract';
import { TableFiles } from '../../connectors/iceberg/table-files';
import { driveIceberg } from './direct';

const rows = (list) => `(VALUES ${list})`;
const NONE = "(SELECT 0, '', '' LIMIT 0)";

export function followingTests(setting, lake) {
  let driver: ReturnType<typeof driveIceberg>;
  beforeAll(() => {
    driver = driveIceberg(setting.workspace.directory, lake.dataSources);
  });
  afterEach(() => jest.restoreAllMocks());

  const content = async (name) => (await lake.rows(name)).map(String).join(' ');
  const keyed = (ids) => `pa.Table.from_pylist([{'id': id} for id in [${ids}]], KEYED.as_arrow())`;
  const append = (name, ids) => lake.python(`table(name).append(${keyed(ids)})`, { name });
  const snapshots = (name) => lake.python('[str(each.snapshot_id) for each in table(name).snapshots()]', { name });

  test('an increment is the appends since a snapshot, once, through a compaction', async () => {
    await lake.write('growing', []);
    let position: Position | undefined;
    const next = async (reader) => {
      const { reached, ids } = await driver.since('growing', position, reader);
      position = reached;
      return ids;
    };
    expect(await next()).toBe('nothing');
    await append('growing', [1, 2]);
    expect(await next()).toBe('1,2');
    const read = jest.spyOn(TableFiles.prototype, 'read');
    expect([await next(), read.mock.calls]).toEqual(['nothing', []]);

    await append('growing', [3]);
    // pyiceberg has no compaction, so an overwrite with the same rows takes that name.
    await lake.python(`
      from pyiceberg.io.pyarrow import _dataframe_to_data_files
      from pyiceberg.table.snapshots import Operation, Summary
      from unittest import mock
      made = table('growing')
      with mock.patch('pyiceberg.table.update.snapshot.update_snapshot_summaries', lambda summary, **_: Summary(Operation.REPLACE, **made.current_snapshot().summary.additional_properties)):
          with made.transaction() as transaction, transaction.update_snapshot().overwrite() as rewrite:
              for task in made.scan().plan_files():
                  rewrite.delete_data_file(task.file)
              for file in _dataframe_to_data_files(made.metadata, made.scan().to_arrow(), made.io):
                  rewrite.append_data_file(file)
      table('growing').transaction().set_properties({'commit.manifest-merge.enabled': 'true', 'commit.manifest.min-count-to-merge': '2'}).commit_transaction()`);
    await append('growing', [4]);
    expect(await next()).toBe('3,4');
    const ids = await snapshots('growing');
    expect(position.text).toBe(ids.at(-1));
    expect((await driver.since('growing', { text: ids[1] })).ids).toBe('4');
    expect((await driver.since('growing', undefined)).ids).toBe('1,2,3,4');
  });

  test('an increment that could lose or double rows is refused', async () => {
    const refusal = (position, cause) =>
      expect(driver.since('shaky', position)).rejects.toMatchObject({
        kind: 'permanent',
        message: expect.stringMatching(new RegExp(`^ice.default.shaky: ${cause}.*penstock cursor TASK --reset`)),
      });
    await lake.write('shaky', [['1', 'a']]);
    const { reached: first } = await driver.since('shaky', undefined);
    await append('shaky', [2, 3]);
    await lake.python(`table('shaky').delete('id = 2')`);
    await append('shaky', [4]);
    const [, second, deleting] = await snapshots('shaky');
    await refusal(first, `snapshot ${deleting} \\(overwrite\\) has changed or deleted rows`);
    const { reached: last, ids } = await driver.since('shaky', { text: deleting });
    expect(ids).toBe('4');
    await lake.python(`table('shaky').manage_snapshots().rollback_to_snapshot(int(second)).commit()`, { second });
    await append('shaky', [5]);
    await refusal(last, `snapshot ${last.text} no longer leads to its current one`);
    expect((await driver.since('shaky', first)).ids).toBe('2,3,5');
    await lake.python(`table('shaky').maintenance.expire_snapshots().by_ids([int(id) for id in ids]).commit()`, {
      ids: [first.text, second],
    });
    await refusal(first, `it has no snapshot ${first.text}`);
    await lake.python(`catalog.purge_table('default.shaky')`);
    await lake.write('shaky', [['1', 'a']]);
    await refusal(first, 'it has been made anew');
  });

  test('a mirror takes a corrected copy, changes and a truncation, each in one commit', async () => {
    const load = (mirror, parts) => driver.load('mirror', { mirror, partition: [{ name: 'shelf' }], ...parts });
    const copy = await load('copy', {
      own: rows(`(1, 'a', 'x'), (2, 'a', 'x'), (3, 'a', 'y'), (4, 'a', 'z'), (5, 'a', 'z')`),
      removed: rows('(2), (9)'),
      corrected: rows(`(3, 'b', 'x'), (6, 'b', null)`),
    });
    expect([copy.rowsWritten, await content('mirror')]).toEqual([5, '1,a,x 3,b,x 4,a,z 5,a,z 6,b,']);
    const changes = await load('changes', { own: rows(`(4, 'c', 'w'), (7, 'c', 'x')`), removed: rows('(1), (8)') });
    expect([changes.rowsWritten, (await changes.again()).rowsWritten]).toEqual([4, 4]);
    await load('changes', { own: NONE, removed: rows('(3)') });
    await load('changes', { removed: rows('(3)') });
    expect(await content('mirror')).toBe('4,c,w 5,a,z 6,b, 7,c,x');
    await load('copy', { own: rows(`(5, 'd', 'z'), (6, 'd', 'z')`), removed: rows('(6), (7)') });
    expect(await content('mirror')).toBe('4,c,w 5,d,z');
    await load('changes', { mode: 'overwrite', own: rows(`(8, 'e', 'v')`), removed: rows('(4)') });
    expect(await content('mirror')).toBe('8,e,v');
    await load('changes', { mode: 'overwrite', own: NONE });
    expect([await content('mirror'), (await snapshots('mirror')).length]).toEqual(['', 6]);
    expect((await lake.strays()).filter((path) => path.includes('/mirror'))).toEqual([]);
  });

  test('the greatest version of a key wins, a tie is dirty, and a newer row of the table stays', async () => {
    const load = (list, keepsNewer) =>
      driver.load('versions', { own: rows(list), version: { column: 'note', keepsNewer } });
    const first = await load(
      `(1, '9', 'old'), (1, '10', 'new'), (1, null, 'none'), (1, '9', 'old'), (2, '5', 'tie'), (2, '5', 'tie'), (2, '4', 'old'),
      (3, null, 'none'), (4, '5', 'new'), (5, '5', 'new'), (6, '5', 'new')`,
      false,
    );
    expect([first.rowsWritten, first.dirty.map(({ record }) => record.shelf)]).toEqual([5, ['tie', 'tie']]);
    const late = await load(
      `(1, '9', 'late'), (1, '9', 'late'), (3, '1', 'late'), (4, null, 'late'), (5, '5', 'late')`,
      true,
    );
    expect(late).toMatchObject({ rowsWritten: 2, rowsDirty: 0 });
    await load(`(6, '1', 'forced')`, false);
    expect(await content('versions')).toBe('1,10,new 3,1,late 4,5,new 5,5,late 6,1,forced');
  });

  test('many seeded commits leave a mirror right, with few files, manifests and snapshots', async () => {
    await driver.load('busy', { mirror: 'copy', own: `(SELECT range, 'first', 'x' FROM range(3000))` });
    await lake.python(`
      table('busy').transaction().set_properties({'penstock.snapshots.keep': '5'}).commit_transaction()
      table('busy').manage_snapshots().create_tag(table('busy').current_snapshot().snapshot_id, 'first').commit()
      None`);
    await driver.load('busy', { mirror: 'changes', removed: 'range(100, 3000)' });
    expect(await lake.python(`table('busy').current_snapshot().summary['total-records']`)).toBe('100');
    const expected = new Map(Array.from({ length: 100 }, (_, id) => [id, 'first']));
    const batches = fc.uniqueArray(fc.nat(120), { minLength: 8, maxLength: 12 });
    for (const [round, ids] of (await fc.sample(batches, { seed: 8, numRuns: 18 })).entries()) {
      const [gone, changed] = [ids.slice(0, 2), ids.slice(2)];
      const own = rows(changed.map((id) => `(${id}, '${round}', 'x')`));
      await driver.load('busy', { mirror: 'changes', own, removed: rows(gone.map((id) => `(${id})`)) });
      for (const id of ids) {
        gone.includes(id) ? expected.delete(id) : expected.set(id, round);
      }
    }
    const sorted = [...expected].sort(([left], [right]) => left - right);
    expect(await content('busy')).toBe(sorted.map((row) => `${row},x`).join(' '));
    const counts = await lake.python(`
      made = table('busy')
      [made.inspect.data_files().num_rows, made.inspect.delete_files().num_rows, made.inspect.manifests().num_rows, len(made.snapshots())]`);
    expect(counts.filter((count) => count > 9)).toEqual([]);
    expect(await lake.python(`table('busy').scan().use_ref('first').count()`)).toBe(3000);
  });
}
