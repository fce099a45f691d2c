import { fromTable, SUCCEEDED, toTable } from '../support/dev-workspace';
import { masks } from './setting';

const AGGREGATES = [
  { name: 'n', function: 'count' },
  { name: 'total', function: 'sum', formula: 'doubled + other_price' },
];

/**
 * Masks and computes into a table of another system, joins and groups out of it, and reconciles with it.
 * `place` gives the reader or writer for a table there. `rowsOf` reads one by that system's own client.
 */
export async function expectProcessed({ workspace, source, target }, place, rowsOf) {
  await source.sql(`create table priced (id int primary key, phone varchar(20), price numeric(20,4), kind varchar(5));
    insert into priced values (1, '13812345678', 1234567890123456.0001, 'a'), (2, '13912345679', 0.5, 'a'), (3, null, 2, 'b')`);
  const there = place('priced');
  const operator = { masking: masks({ phone: 'phone' }), computedColumns: [{ name: 'doubled', formula: 'price * 2' }] };
  expect(await workspace.copy({ from: fromTable('priced'), to: there, operator })).toMatchObject(SUCCEEDED);
  expect((await rowsOf('priced')).map(String)).toEqual([
    '1,138****5678,1234567890123456.0001,a,2469135780246912.0002',
    '2,139****5679,0.5000,a,1.0000',
    '3,,2.0000,b,4.0000',
  ]);

  const transforms = [
    { type: 'join', table: there, kind: 'inner', on: ['id'], columns: [{ name: 'price', as: 'other_price' }] },
    { type: 'aggregate', groupBy: ['kind'], aggregates: AGGREGATES },
  ];
  const back = { from: there, to: toTable('grouped'), operator: { masking: masks({ kind: 'name' }), transforms } };
  expect(await workspace.copy(back)).toMatchObject(SUCCEEDED);
  expect(await target.rows('table grouped')).toEqual([['*', '3', '3703703670370375.5003']]);

  await source.sql('update priced set price = price + 0.0001 where id = 1');
  const sides = { source: 'source:priced', target: `${there.dataSourceName}:priced` };
  const { body } = await workspace.api('POST', '/reconcile', { ...sides, key: ['id'], columns: ['price', 'kind'] });
  expect(body).toMatchObject({
    differences: 1,
    details: { changed: { rows: [{ key: { id: '1' }, columns: ['price'] }] } },
  });
}
