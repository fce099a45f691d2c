import * as fc from 'fast-check';
import { failedWith, fromTable, onDisk, SUCCEEDED, toTable } from '../support/dev-workspace';
import { describeSlow } from '../support/slow';
import { loadsOf, notesOf } from '../support/workspace';
import { copyTable, masks, problemsOf, replay, TOLERANT } from './setting';

const SEED = Number(process.env.PENSTOCK_TEST_SEED ?? 20270109);
const FACTS = 120;

const orNull = (values) => fc.option(values, { freq: 6 });
const decimal = (digits, scale) =>
  fc.bigInt(-(10n ** BigInt(digits)) + 1n, 10n ** BigInt(digits) - 1n).map((units) => `${units}e-${scale}`);
const word = fc.constantFrom('a', 'A', 'b', '', ' a', '仓库', "o'k");
const fact = fc.tuple(
  orNull(fc.integer({ min: 0, max: 9 })),
  orNull(word),
  orNull(decimal(15, 2)),
  orNull(fc.oneof(decimal(50, 25), fc.constantFrom('1.0', '1.00', '0'))),
  orNull(decimal(18, 0)),
  orNull(fc.array(word, { maxLength: 3 }).map((words) => words.join('||'))),
  orNull(fc.integer({ min: 1, max: 4 }).map((day) => `2024-02-0${day}`)),
);
const dimension = fc.tuple(orNull(fc.integer({ min: 4, max: 13 })), orNull(word), orNull(decimal(9, 4)));

function valuesOf(arbitrary, count) {
  const spell = (value) => (value === null ? 'null' : `'${String(value).replaceAll("'", "''")}'`);
  return Promise.resolve(fc.sample(arbitrary, { seed: SEED, numRuns: count })).then((rows) =>
    rows.map((row, id) => `(${[id, ...row].map(spell)})`).join(),
  );
}

const DIMENSIONS = { dataSourceName: 'source', tableName: 'dimensions' };
const measures = (column, ...functions) =>
  functions.map((name) => ({ name: `${name}_${column}`, function: name, column }));
const join = (kind, more = {}) => ({ type: 'join', kind, table: DIMENSIONS, on: ['k'], prefix: 'd_', ...more });
const union = (more = {}) => ({ type: 'union', table: DIMENSIONS, fillMissing: true, ...more });
const JOINED = 'f.id, k, f.word, f.price, f.long, f.big, f.tags, f.day, d.id, d.word, d.price';
const UNITED = 'select id, k, word, price, null, null, null, null from dimensions';
const statistics = (column) =>
  `count(${column}), count(distinct ${column}), sum(${column}), round(sum(${column})::numeric(120, 60) / count(${column}), 16), min(${column}), max(${column})`;
const ALL = ['count', 'countDistinct', 'sum', 'avg', 'min', 'max'];

/** Transforms, and the same as a query. */
const CASES = {
  ...Object.fromEntries(
    ['left', 'inner', 'right', 'full'].map((kind) => [
      `${kind}_join`,
      [[join(kind)], `select ${JOINED} from facts f ${kind} join dimensions d using (k)`],
    ]),
  ),
  join_of_a_file: [
    [
      join('inner', {
        table: onDisk('dimensions'),
        on: ['k', { left: 'word', right: 'word' }],
        columns: [{ name: 'price', as: 'cost' }],
      }),
    ],
    'select f.*, d.price from facts f join dimensions d using (k, word)',
  ],
  union_all: [[union()], `table facts union all ${UNITED}`],
  union_distinct: [
    [{ type: 'aggregate', groupBy: ['k', 'word'] }, union({ distinct: true })],
    'select k, word from facts union select k, word from dimensions',
  ],
  split_rows: [
    [{ type: 'splitRows', column: 'tags', separator: '||', into: 'tag', positionColumn: 'place' }],
    `select f.*, tag, place from facts f left join unnest(case when tags = '' then '{""}' else string_to_array(tags, '||') end) with ordinality as t (tag, place) on true`,
  ],
  pivot: [
    [
      {
        type: 'pivot',
        groupBy: ['day'],
        column: 'word',
        values: ['a', { value: '仓库', as: 'store' }, null],
        valueColumn: 'price',
        function: 'sum',
      },
    ],
    "select day, sum(price) filter (where word = 'a'), sum(price) filter (where word = '仓库'), sum(price) filter (where word is null) from facts group by day",
  ],
  unpivot: [
    [{ type: 'unpivot', columns: ['price', 'big', 'k'] }],
    "select id, word, long, tags, day, name, value from facts, lateral (values ('price', price), ('big', big), ('k', k)) as t (name, value) where value is not null",
  ],
  aggregate: [
    [
      {
        type: 'aggregate',
        groupBy: ['word', 'day'],
        aggregates: [
          { name: 'n', function: 'count' },
          ...measures('price', ...ALL),
          ...measures('big', ...ALL),
          ...measures('tags', 'min', 'max'),
        ],
      },
    ],
    `select word, day, count(*), ${statistics('price')}, ${statistics('big')}, min(tags collate "C"), max(tags collate "C") from facts group by word, day`,
  ],
  unbounded_numbers: [
    [{ type: 'aggregate', groupBy: ['k'], aggregates: measures('long', 'countDistinct', 'sum', 'min', 'max') }],
    'select k, count(distinct long), sum(long), min(long), max(long) from facts group by k',
  ],
  no_rows: [
    [
      { type: 'filter', formula: 'id < 0' },
      { type: 'aggregate', aggregates: measures('price', ...ALL) },
    ],
    `select ${statistics('price')} from facts where id < 0`,
  ],
  filter: [
    [{ type: 'filter', formula: 'price > 0 AND word != "a"' }],
    "select * from facts where price > 0 and word <> 'a'",
  ],
  chain: [
    [
      union(),
      join('left', { columns: ['word'] }),
      {
        type: 'aggregate',
        groupBy: ['d_word', 'k'],
        aggregates: [{ name: 'total', function: 'sum', formula: 'price * 2' }],
      },
      join('inner', { columns: ['price'] }),
      { type: 'compute', columns: [{ name: 'rest', formula: 'total - d_price' }] },
      { type: 'filter', formula: 'rest > 0' },
    ],
    `select g.*, d.price, total - d.price from (select d.word, k, sum(f.price * 2) as total
      from (table facts union all ${UNITED}) f left join dimensions d using (k) group by 1, 2) g join dimensions d using (k) where total > d.price`,
  ],
};

/** Equal numbers become equal texts. */
const comparable = (rows) =>
  rows
    .map((row) => JSON.stringify(row.map((text) => text?.replace(/^(-?\d+)\.0+$|^(-?\d+\.\d*[1-9])0+$/, '$1$2'))))
    .sort();

export function describeTransforms(setting) {
  describe('transforms', () => {
    beforeAll(async () => {
      await setting.source.sql(`
        create table facts (id int primary key, k int, word text, price numeric(15,2), long numeric, big numeric(18), tags text, day date);
        create table dimensions (id bigint, k bigint, word varchar(9), price numeric(9,4));
        insert into facts values ${await valuesOf(fact, FACTS)}; insert into dimensions values ${await valuesOf(dimension, 15)}; analyze`);
      await setting.workspace.copy({ from: fromTable('dimensions'), to: onDisk('dimensions') });
    });

    test.each(Object.keys(CASES))('%s gives what PostgreSQL does, in one split and in many', async (name) => {
      const [transforms, query] = CASES[name];
      const copyIn = (splits) =>
        setting.workspace.copy(
          {
            from: fromTable('facts'),
            to: toTable(`${name}_${splits}`),
            operator: { transforms, splitRows: FACTS / splits },
          },
          { name: `${name}_${splits}` },
        );
      const [one, many] = await Promise.all([copyIn(1), copyIn(4)]);
      expect([one, many]).toMatchObject([SUCCEEDED, SUCCEEDED]);
      expect(loadsOf(many)[0].splits).toBeGreaterThan(loadsOf(one)[0].splits + 1);
      const expected = comparable(await setting.source.rows(query));
      expect(expected.length).toBeGreaterThan(0);
      expect(comparable(await setting.target.rows(`table ${name}_1`))).toEqual(expected);
      expect(comparable(await setting.target.rows(`table ${name}_4`))).toEqual(expected);
    });

    describeSlow('a join with a large query', () => {
      test('starts over, and joins all rows at once', async () => {
        const querySql = 'select n as k, sha512(n::text::bytea) as filler from generate_series(0, 2500000) n';
        const transforms = [{ type: 'join', kind: 'inner', on: ['k'], table: { dataSourceName: 'source', querySql } }];
        const run = await setting.workspace.copy({
          from: fromTable('facts'),
          to: toTable('widely_joined'),
          operator: { transforms },
        });
        expect(loadsOf(run)).toMatchObject([{ generation: 2, state: 'published' }]);
        expect(await setting.target.checksum('widely_joined')).toBe(
          await setting.source.checksum('(select *, sha512(k::text::bytea) from facts where k >= 0)'),
        );
      });
    });

    test('add NaN and infinities as PostgreSQL does, and upsert by the groups', async () => {
      await setting.source.sql(`create table special (g int, n numeric);
        insert into special values (1, 'NaN'), (1, 1), (2, 'Infinity'), (2, 1), (3, 'Infinity'), (3, '-Infinity'), (4, null), (5, -0.5)`);
      const operator = { transforms: [{ type: 'aggregate', groupBy: ['g'], aggregates: measures('n', 'sum') }] };
      for (const _round of [1, 2]) {
        expect(await copyTable(setting, 'special', operator, { to: { writeMode: 'upsert' } })).toMatchObject({
          ...SUCCEEDED,
          rowsRead: 8,
          rowsWritten: 5,
        });
      }
      expect(await setting.target.rows('select * from special order by g')).toEqual(
        await setting.source.rows('select g, sum(n) from special group by g order by g'),
      );
    });

    test('count the rows that fail before, in and after them, and replay only the last', async () => {
      await setting.disk.write('parts.csv', 'id,list\n1,"4,x,0"\n2,7,extra\n3,"1,2"\n');
      await setting.target.sql('create table parts (id int, list int, share int)');
      const transforms = [
        { type: 'splitRows', column: 'list', separator: ',' },
        { type: 'compute', columns: [{ name: 'share', formula: 'IF(list = "x", 0, 2 / list)' }] },
      ];
      const run = await setting.workspace.copy({
        from: onDisk('parts.csv'),
        to: toTable('parts'),
        operator: { transforms, ...TOLERANT, dirtyRecordsCleansing: { maxCount: 9 } },
      });
      expect(run).toMatchObject({ ...SUCCEEDED, rowsRead: 3, rowsWritten: 2, rowsDirty: 4 });
      await setting.target.sql('alter table parts alter list type text, alter share type numeric');
      expect(await replay(setting, run)).toMatchObject({ ...SUCCEEDED, rowsWritten: 2 });
      expect(await setting.target.sql('select * from parts order by id, list')).toBe('1|4|0.5\n1|x|0\n3|1|2\n3|2|1');
    });

    test('read each file in its own spelling, and take no type from an empty column', async () => {
      await setting.disk.write('us.csv', 'day,price,count\n01/02/2024,1.5,9\n01/13/2024,2,10\n');
      await setting.disk.write('de.csv', 'day;price;count\n01/02/2024;1.234;\n13/02/2024;0,5;\n');
      await setting.disk.write('nothing/_SUCCESS', '');
      const transforms = [
        { type: 'union', table: onDisk('de.csv', { dateFormat: 'dd/MM/yyyy', decimalSeparator: ',' }) },
        { type: 'union', table: onDisk('nothing') },
        {
          type: 'aggregate',
          aggregates: [...measures('day', 'countDistinct'), ...measures('price', 'sum'), ...measures('count', 'max')],
        },
      ];
      const from = onDisk('us.csv', { dateFormat: 'MM/dd/yyyy' });
      expect(await setting.workspace.copy({ from, to: toTable('spelled'), operator: { transforms } })).toMatchObject(
        SUCCEEDED,
      );
      expect(await setting.target.sql('table spelled')).toBe('4|1238.0|10');
    });

    test('read a mended source again when they are resumed, and name a sum that overflows', async () => {
      await setting.source.sql(
        "create table mended as select 'too long' as g, 6e37::numeric(38) as n from generate_series(1, 2)",
      );
      await setting.target.sql('create table mended (g varchar(3), sum_n numeric)');
      const run = await copyTable(setting, 'mended', {
        transforms: [{ type: 'aggregate', groupBy: ['g'], aggregates: measures('n', 'sum') }],
      });
      expect(run).toMatchObject(failedWith(/a sum among "sum_n" needs more than 38 digits/));
      await setting.source.sql('update mended set n = 1');
      expect(await setting.workspace.resume(run.id)).toMatchObject(failedWith(/1 dirty row/));
      await setting.source.sql("update mended set g = 'ok'");
      expect(await setting.workspace.resume(run.id)).toMatchObject({ ...SUCCEEDED, rowsWritten: 1 });
    });

    test('mask the other table too, so that hashed keys join', async () => {
      await setting.source.sql(`create table buyers as select 7 as id, '13812345678' as phone;
        create table former as select 8 as id, '13900001111' as phone, 'x' as more`);
      await setting.disk.write('cards.csv', 'buyer,card\n7,6222021234567890\n');
      const transforms = [
        { type: 'union', table: fromTable('former') },
        {
          type: 'join',
          table: onDisk('cards.csv', { masking: masks({ card: 'bankCard' }) }),
          on: [{ left: 'id', right: 'buyer' }],
        },
      ];
      const run = await copyTable(setting, 'buyers', { masking: masks({ id: 'hash', phone: 'phone' }), transforms });
      expect(notesOf(run)).toMatch(/union skipped "more"/);
      expect(await setting.target.sql('select length(id), phone, card from buyers order by phone')).toBe(
        '32|138****5678|6222********7890\n32|139****1111|',
      );
    });

    test.each([
      [join('left', { prefix: undefined }), /transform 1 \(join\): two columns would be named "id"/],
      [{ type: 'aggregate', aggregates: measures('day', 'sum') }, /"day" is a date, but a number is needed/],
      [union({ fillMissing: false }), /column "long" is not in source.public.dimensions/],
      [{ type: 'unpivot', columns: ['prize'] }, /Did you mean "price"/],
    ])('name a mistake: %j', async (transform, message) => {
      expect(await copyTable(setting, 'facts', { transforms: [transform] })).toMatchObject(failedWith(message));
    });

    test.each([
      [
        { type: 'aggregate', groupBy: ['k'] },
        { from: { incremental: { column: 'id' } } },
        /"aggregate" cannot be right in an incremental task/,
      ],
      [join('left'), { operator: { syncMode: 'cdc' } }, /"join" cannot be right in change capture/],
      [
        { type: 'unpivot', columns: ['k'] },
        { from: { incremental: { column: 'id' } }, to: { writeMode: 'upsert' } },
        /leave some of its earlier parts/,
      ],
      [join('left', { table: { dataSourceName: 'disk', tableName: 't' } }), {}, /"tableName" does not apply/],
    ])('are refused at validation: %j', async (transform, { from, to, operator }, message) => {
      const parts = {
        from: fromTable('facts', from),
        to: toTable('t', to),
        operator: { transforms: [transform], ...operator },
      };
      expect(await problemsOf(setting, parts)).toMatch(message);
    });
  });
}
