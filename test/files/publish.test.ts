import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Json } from '../../definitions/json';
import type { WriterParameters } from '../../definitions/task';
import { ScratchFolder, type Staged, textColumns, turnOf } from './scratch-folder';

let folder: ScratchFolder;
beforeEach(() => {
  folder = new ScratchFolder();
});
afterEach(() => folder.remove());

const columns = textColumns('v');
const overwrite: Partial<WriterParameters> = { path: 't', format: 'csv', writeMode: 'overwrite' };

async function values(): Promise<string> {
  return (await folder.read({ path: 't' })).rows.join(' ');
}

function stageOverOldFiles(): Promise<Staged> {
  rmSync(folder.root, { recursive: true, force: true });
  folder.put({ 't/old.csv': 'v\nold\n', 't/_SUCCESS': '' });
  return folder.stage(overwrite, columns, [[['a']], [['b']]]);
}

/** Runs `scenario` with the first question about the turn as the fateful one, then the second, until none is left. */
async function atEveryStep(scenario: (isFateful: () => boolean) => Promise<void>): Promise<void> {
  for (let step = 1, asked = 1; asked >= step - 1; step++) {
    asked = 0;
    await scenario(() => ++asked === step);
  }
}

test('staged rows stay unseen, and only the attempt with the receipt lands', async () => {
  const staged = await stageOverOldFiles();
  const { sink, load, receipts } = staged;
  await folder.stageSplit(staged, 0, [['loser']], 2);
  expect(await values()).toBe('old');
  expect(await sink.preview(load)).toEqual({ ddl: [], replaces: '1 file(s) in inbox:t' });
  expect(await sink.conclude(load, turnOf({}))).toBeUndefined();
  expect(await sink.publish(load, receipts, turnOf({}))).toEqual({ attempt: 1, rowsWritten: 2, rowsDirty: 0 });
  await sink.discard(load);
  await expect(folder.stageSplit(staged, 1, [['late']], 3)).rejects.toMatchObject({ kind: 'startOver' });
  expect(await values()).toBe('a b');
  expect(folder.tree('t')).toEqual(['_SUCCESS', 'part-k1-0-0.csv', 'part-k1-1-0.csv']);
  expect(JSON.parse(folder.text('t/_SUCCESS'))).toEqual({ load: 'k1' });
});

test('a repeated publish changes nothing, even after a later overwrite', async () => {
  const { sink, load, receipts } = await stageOverOldFiles();
  const memory = {};
  const outcome = await sink.publish(load, receipts, turnOf(memory));
  await folder.write(overwrite, columns, [[['later']]]);
  expect(await sink.publish(load, receipts, { ...turnOf(memory), attempt: 2 })).toEqual(outcome);
  expect(folder.tree('t')).toEqual(['_SUCCESS', 'part-k2-0-0.csv']);
});

test('a publisher that dies at any step is rolled forward, and no reader sees a mixture', async () => {
  await atEveryStep(async (isFateful) => {
    const { sink, load, receipts } = await stageOverOldFiles();
    const memory: { intent?: Json } = {};
    const dying = async (): Promise<boolean> => !isFateful() || Promise.reject(new Error('killed'));
    await sink.publish(load, receipts, turnOf(memory, dying)).catch(() => undefined);
    expect(await values().catch((error: Error) => error.message)).toMatch(/^(old|a b|inbox:t is being published.*)$/);
    const outcome = (await sink.conclude(load, turnOf(memory))) ?? (await sink.publish(load, receipts, turnOf(memory)));
    expect(outcome.rowsWritten).toBe(2);
    expect(folder.tree('t')).toEqual(['_SUCCESS', `part-${load.key}-0-0.csv`, `part-${load.key}-1-0.csv`]);
  });
});

test.each([
  ['its retry', false],
  ['a later overwrite', true],
])('a publisher that freezes at any step and wakes after %s changes nothing', async (_, overwritten) => {
  await atEveryStep(async (isFateful) => {
    const { sink, load, receipts } = await stageOverOldFiles();
    const memory: { intent?: Json } = {};
    const state = (): string[] => [...folder.tree('t'), folder.text('t/_SUCCESS')];
    let before: string[] | undefined;
    const freezing = async (): Promise<boolean> => {
      const held = before === undefined;
      if (held && isFateful()) {
        await sink.publish(load, receipts, { ...turnOf(memory), attempt: 2 });
        await sink.discard(load);
        if (overwritten) {
          await folder.write(overwrite, columns, [[['later']]]);
        }
        before = state();
      }
      return held;
    };
    const turn = turnOf(memory, freezing);
    const remember = (intent: Json): Promise<void> =>
      before ? Promise.reject(new Error('lost')) : turn.remember(intent);
    await sink.publish(load, receipts, { ...turn, remember }).catch(() => undefined);
    expect(state()).toEqual(before ?? state());
  });
});

test('lost staging starts the load over and keeps the old rows, at whatever step it is lost', async () => {
  await atEveryStep(async (isFateful) => {
    const { sink, load, receipts } = await stageOverOldFiles();
    const memory: { intent?: Json } = {};
    const losing = async (): Promise<boolean> => {
      if (isFateful()) {
        rmSync(join(folder.root, 't/_penstock'), { recursive: true, force: true });
      }
      return true;
    };
    const outcome = await sink
      .publish(load, receipts, turnOf(memory, losing))
      .catch((error) =>
        error.kind === 'transient' ? sink.publish(load, receipts, turnOf(memory)) : Promise.reject(error),
      )
      .then(
        () => 'published',
        (error) => error.kind,
      );
    expect(`${outcome}: ${await values()}`).toMatch(/^(published: a b|startOver: old)$/);
    expect((await sink.conclude(load, turnOf(memory)))?.rowsWritten).toBe(outcome === 'published' ? 2 : undefined);
  });
});

test('a staged file that is missing starts the load over before anything is remembered', async () => {
  const { sink, load, receipts } = await stageOverOldFiles();
  rmSync(join(folder.root, 't/_penstock/k1/_1-1-0'));
  const memory = {};
  await expect(sink.publish(load, receipts, turnOf(memory))).rejects.toMatchObject({ kind: 'startOver' });
  expect(memory).toEqual({});
});

test('overwrite replaces only the partitions of the load, or all of them without any', async () => {
  const partition = [{ name: 'p' }];
  await folder.write({ ...overwrite, partition }, textColumns('v', 'p'), [
    [
      ['a', '1'],
      ['b', '2'],
      ['c', '3'],
    ],
  ]);
  await folder.write({ ...overwrite, partition }, textColumns('v', 'p'), [[['d', '2']]]);
  await folder.write({ ...overwrite, partition }, textColumns('v', 'p'), [[]]);
  await folder.write({ ...overwrite, partition: [{ name: 'p', value: 3 }] }, columns, [[['e']]]);
  expect(await values()).toBe('a,1 d,2 e,3');
  await folder.write(overwrite, columns, [[['f']]]);
  expect(folder.tree('t')).toEqual(['_SUCCESS', 'part-k5-0-0.csv']);
});

test('overwrite refuses to delete another table, or to replace rows with none', async () => {
  folder.put({ 't/old.csv': 'v\nold\n' });
  await expect(folder.write({ ...overwrite, path: '.' }, columns, [[['a']]])).rejects.toThrow(
    'would also delete t/old.csv',
  );
  await expect(folder.write(overwrite, columns, [[]])).rejects.toThrow('"allowEmpty"');
  expect(folder.tree()).toEqual(['t/old.csv']);
  await folder.write({ ...overwrite, allowEmpty: true }, columns, [[]]);
  expect(await values()).toBe('');
});
