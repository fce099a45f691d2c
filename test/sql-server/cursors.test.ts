import { Selection } from '../../connectors/sql/source/select';
import { gaugeOf } from '../../connectors/sql/source/window';
import { compare } from '../../connectors/sql-server/compare';
import { CURSORS } from '../../connectors/sql-server/cursors';
import { SqlServerFailure } from '../../connectors/sql-server/errors';
import { spellingOf, typed } from '../../connectors/sql-server/types';
import { WORDS } from '../../connectors/sql-server/words';
import { advance } from '../../engine/sync/watermark/reach';
import { TestWorkspace } from '../support/workspace';

// These need no server. They cover what Babelfish cannot show.

const column = (type) => ({ name: 'c', nullable: false, ...typed(spellingOf(type)) });
const refusal = (number) => new SqlServerFailure('erp', Object.assign(new Error('refused'), { number }));
const upTo = (value) => ({ to: { value, inclusive: true } });

/** The gauge of a table on a stand-in for Microsoft's server, which answers statements that hold these words. */
function gauged(type, answers: Record<string, unknown>) {
  const sent = [];
  const answer = async (sql) => {
    sent.push(sql.replace(/\s+/g, ' '));
    const [, found] = Object.entries(answers).find(([words]) => sql.includes(words)) ?? [];
    return found instanceof Error ? Promise.reject(found) : found;
  };
  const session = {
    ...{ place: 'erp', words: WORDS, run: answer, value: answer },
    rows: async (sql) => (await answer(sql)) ?? [],
    async *pages(sql) {
      yield { rows: [[await answer(sql)]] };
    },
  };
  const selection = new Selection(WORDS, {} as never, { schema: 'dbo', name: 't' });
  const subject = { selection, described: { isTable: true, uniqueKeys: [] }, column: column(type) };
  return { sent, gauge: gaugeOf(CURSORS, session as never, subject as never) };
}

test.each([
  ['datetime', '>', '10:00:00.003', "[c] > cast('2025-06-30T10:00:00.003' as datetime)"],
  ['datetime', '>=', '10:00:00.005', "[c] > cast('2025-06-30T10:00:00.003' as datetime)"],
  ['datetime', '<', '10:00:00.999999', "[c] <= cast('2025-06-30T10:00:00.997' as datetime)"],
  ['datetime', '=', '10:00:00.0031', '1 = 0'],
  ['smalldatetime', '<=', '10:00:45', "[c] <= cast('2025-06-30T10:00:45.000' as datetime)"],
  ['datetime2(7)', '>', '10:00:00.0000003', "[c] > cast(N'2025-06-30 10:00:00.0000003' as datetime2(7))"],
  ['datetimeoffset(0)', '>', '10:00:00.5+00', "[c] > cast(N'2025-06-30 10:00:00.5+00:00' as datetimeoffset(7))"],
] as const)('a %s is compared %s %s without rounding', (type, operator, time, sql) => {
  expect(compare(column(type), operator, `2025-06-30 ${time}`)).toBe(sql);
});

test('a cursor moves by the seventh digit of a second, and keeps it', async () => {
  const [first, second] = ['2025-06-30 10:00:00.0000003', '2025-06-30 10:00:00.0000008'];
  const terms = { type: column('datetime2(7)').type, waitMillis: 0 };
  const step = async (from, printed) => {
    const { gauge, sent } = gauged('datetime2(7)', { 'top (1)': printed });
    return { sent, ...(await advance(gauge, from, await gauge.highest({ from: from.floor }), terms as never)) };
  };
  const { reach, sent } = await step((await step({}, first)).reach, second);
  expect(reach).toEqual({ top: second, floor: { value: second, inclusive: true } });
  expect(sent).toContainEqual(expect.stringMatching(`>= cast\\(N'${first}'.*<= cast\\(N'${second}'`));
  expect((await step(reach, first)).reach).toEqual(reach);
});

test('change capture is refused, with a pointer to rowversion', async () => {
  const workspace = new TestWorkspace({ erp: { type: 'sql_server', url: 'mssql://app@127.0.0.1/erp' } });
  const [from, to] = ['orders', 'copy'].map((tableName) => ({ dataSourceName: 'erp', tableName }));
  const { code, stderr } = await workspace.cli(
    'validate',
    workspace.task('t', { from, to, operator: { syncMode: 'cdc' } }),
  );
  await workspace.remove();
  expect([code, stderr]).toEqual([2, expect.stringMatching(/rowversion.*incremental/)]);
});

test('a rowversion stays below the least one that is open, and passes over locked rows', async () => {
  const { gauge, sent } = gauged('rowversion', {
    min_active_rowversion: '2003',
    'top (1)': Buffer.from('00000000000007d1', 'hex'),
  });
  expect([gauge.isUnique, await gauge.highest({})]).toEqual([true, '\\x00000000000007d1']);
  expect(sent).toContainEqual(expect.stringMatching(/with \(readpast\) .*\[c\] < 0x00000000000007d3/));
});

test('a login without rights finds a writer by the lock that it holds, and keeps no timeout', async () => {
  const answers = { dm_tran_locks: refusal(300), readcommittedlock: refusal(1222) };
  const { gauge, sent } = gauged('int', answers);
  expect(await gauge.openWriters(upTo('7'))).toMatchObject([{ id: 'lock' }]);
  expect(sent.slice(-2)).toEqual([expect.stringContaining('[c] <= 7'), expect.stringContaining('lock_timeout -1')]);
  answers.readcommittedlock = undefined;
  expect(await gauge.openWriters(upTo('7'))).toEqual([]);
});

test.each([
  ['a readable secondary', { Updateability: 'READ_ONLY' }],
  ['a table that takes no lock hint', { readcommittedlock: refusal(10794) }],
])('%s cannot vouch for a bound', async (_title, answers) => {
  expect(await gauged('int', answers).gauge.openWriters(upTo('7'))).toEqual({ blind: expect.any(String) });
});

test('the search for the highest value gives up behind a lock on the table', async () => {
  await expect(gauged('int', { 'top (1)': refusal(1222) }).gauge.highest({})).rejects.toMatchObject({
    kind: 'transient',
    message: expect.stringContaining('ALLOW_SNAPSHOT_ISOLATION'),
  });
});
