import { Failure } from '../../definitions/failure';
import { abandon } from '../../engine/protocol/clean-up';
import { uniqueName } from '../support/database';
import type { Bench, SteppedLoad } from './bench';

const NEW_ROWS = Array.from({ length: 300 }, (_, index) => [`${index + 1}`, `new ${index + 1}`]);
const LOST_ANSWER = new Failure('transient', 'the answer was lost');

/** Halts the first caller of `pass` until `open` is called. */
function gate() {
  const gate = {} as { open(): void; pass(): Promise<unknown>; reached: Promise<unknown> };
  const opened = new Promise<void>((resolve) => {
    gate.open = resolve;
  });
  gate.reached = new Promise<void>((resolve) => {
    gate.pass = () => {
      gate.pass = async () => {};
      resolve();
      return opened;
    };
  });
  return gate;
}

/** Starts an attempt at a split, and halts it. Gives a function that lets it go on, and waits for its end. */
async function haltedAttempt(load: SteppedLoad, split, where: 'before it writes' | 'before it commits') {
  const halt = gate();
  const sink = await load.sinkMethods();
  for (const method of ['stage', 'stagePipe'].filter((name) => sink[name])) {
    const original = sink[method];
    jest.spyOn(sink, method).mockImplementation(async function (...values) {
      const attempt = values.pop();
      const account = (rows) => attempt.account(rows).finally(() => halt.pass());
      await (where === 'before it writes' && halt.pass());
      return original.call(this, ...values, { ...attempt, account });
    });
  }
  const attempt = load.stage(split);
  await Promise.race([halt.reached, attempt]);
  const ended = Promise.allSettled([attempt]);
  return () => {
    halt.open();
    return ended;
  };
}

export function protocolContract(bench: Bench, writeMode, origin: 'its own system' | 'CSV files') {
  const oldRows = [['0', 'old'], ...(writeMode === 'directlyInsert' ? [] : [['1', 'old']])];
  const published = writeMode === 'overwrite' ? NEW_ROWS : [oldRows[0], ...NEW_ROWS];
  const HALTS = ['before it writes', 'before it commits'] as const;
  let from: object;
  let target: string;

  async function sourceOf(rows) {
    const name = uniqueName('source');
    if (origin === 'its own system') {
      await bench.driver.write(name, rows);
      return bench.table(name);
    }
    for (let start = 0; start === 0 || start < rows.length; start += 100) {
      const lines = [['id', 'note'], ...rows.slice(start, start + 100)];
      await bench.inbox.write(`${name}/${start}.csv`, lines.map((line) => `${line}\n`).join(''));
    }
    return { dataSourceName: 'inbox', path: name };
  }

  async function opened(more = {}, reader = from) {
    const to = bench.table(target, { writeMode, ...more });
    const load = await bench.load({ from: reader, to, operator: { splitRows: 100 } });
    await load.open();
    return load;
  }

  async function expectOnly(rows) {
    expect(await bench.read(target)).toEqual(rows);
    expect(await bench.driver.leftovers()).toEqual([]);
  }

  beforeAll(async () => {
    from = await sourceOf(NEW_ROWS);
  });
  beforeEach(async () => {
    target = uniqueName('target');
    await bench.driver.write(target, oldRows);
  });

  test('staged rows stay unseen until the publish', async () => {
    const load = await opened();
    expect(load.splits.length).toBeGreaterThan(1);
    await load.stageAll();
    expect(await bench.read(target)).toEqual(oldRows);
    expect(await bench.driver.leftovers()).not.toEqual([]);
    expect(await load.publish()).toMatchObject({ rowsWritten: 300, rowsDirty: 0 });
    await expectOnly(published);
  });

  test('a split that is staged twice, since its receipt was lost, counts once', async () => {
    const load = await opened();
    jest.spyOn(bench.runtime.store.splits, 'finish').mockRejectedValueOnce(LOST_ANSWER);
    await expect(load.stage(1)).rejects.toBe(LOST_ANSWER);
    expect(await load.run()).toMatchObject({ rowsWritten: 300 });
    await expectOnly(published);
  });

  test('of attempts that race for each split, one counts', async () => {
    const load = await opened();
    await Promise.allSettled([...load.splits, ...load.splits].map((split) => load.stage(split)));
    expect(await load.run()).toMatchObject({ rowsWritten: 300 });
    await expectOnly(published);
  });

  test.each(HALTS)('an attempt that halts %s and goes on after its retry does not count', async (where) => {
    const load = await opened();
    const goOn = await haltedAttempt(load, 1, where);
    await load.stageAll();
    await goOn();
    expect(await load.publish()).toMatchObject({ rowsWritten: 300 });
    await expectOnly(published);
  });

  test.each(HALTS)('an attempt that halts %s and goes on after the publish leaves nothing', async (where) => {
    const load = await opened();
    const goOn = await haltedAttempt(load, 1, where);
    await load.run();
    await goOn();
    await expectOnly(published);
  });

  test('publishing twice gives the first outcome, and changes nothing', async () => {
    const load = await opened();
    await load.stageAll();
    const sink = await load.sinkMethods();
    const { publish } = sink;
    const outcomes = [];
    jest.spyOn(sink, 'publish').mockImplementation(async function (target, receipts, turn) {
      outcomes.push(await publish.call(this, target, receipts, turn));
      const { intent } = await load.stored();
      outcomes.push(await publish.call(this, target, receipts, { ...turn, intent, attempt: turn.attempt + 1 }));
      return outcomes[1];
    });
    const outcome = await load.publish();
    expect([...outcomes, await load.publish()]).toEqual([outcome, outcome, outcome]);
    await expectOnly(published);
  });

  test('a publish whose answer is lost is found by its retry, which undoes no later load', async () => {
    const load = await opened();
    await load.stageAll();
    const sink = await load.sinkMethods();
    const { publish } = sink;
    jest.spyOn(sink, 'publish').mockImplementationOnce(async function (...values) {
      await publish.apply(this, values);
      throw LOST_ANSWER;
    });
    await expect(load.publish()).rejects.toBe(LOST_ANSWER);
    expect(await bench.read(target)).toEqual(published);

    const later = [['1000', 'later']];
    await (await opened({}, await sourceOf(later))).run();
    expect(await load.run()).toMatchObject({ rowsWritten: 300 });
    await expectOnly(writeMode === 'overwrite' ? later : [...published, ...later]);
  });

  test('a publisher that has lost its turn cannot land an abandoned load', async () => {
    const load = await opened();
    await load.stageAll();
    const sink = await load.sinkMethods();
    const { publish } = sink;
    const halt = gate();
    jest.spyOn(sink, 'publish').mockImplementationOnce(async function (...values) {
      await halt.pass();
      return publish.apply(this, values);
    });
    const late = load.publish();
    await halt.reached;
    await abandon(bench.runtime, await load.stored(), new AbortController().signal);
    halt.open();
    await expect(late).rejects.toBeInstanceOf(Failure);
    await expectOnly(oldRows);
  });

  test.each(['before', 'after'])('staging that is lost %s the last split is staged again', async (when) => {
    const load = await opened();
    await (when === 'before' ? load.stage(0) : load.stageAll());
    await bench.driver.destroyStaging();
    // A retry of the first step makes the staging area again, without the rows.
    await expect(when === 'before' ? load.run() : load.publish()).rejects.toMatchObject({ kind: 'startOver' });
    expect(await bench.read(target)).toEqual(oldRows);
    expect(await load.run()).toMatchObject({ rowsWritten: 300 });
    await expectOnly(published);
  });

  test('an empty source takes no rows away unless the task allows it', async () => {
    const empty = await sourceOf([]);
    if (writeMode === 'overwrite') {
      const refused = await opened({}, empty);
      await expect(refused.run()).rejects.toThrow(/allowEmpty/);
      await abandon(bench.runtime, await refused.stored(), new AbortController().signal);
      await expectOnly(oldRows);
    }
    const load = await opened(writeMode === 'overwrite' ? { allowEmpty: true } : {}, empty);
    expect(await load.run()).toMatchObject({ rowsWritten: 0 });
    await expectOnly(writeMode === 'overwrite' ? [] : oldRows);
  });
}
