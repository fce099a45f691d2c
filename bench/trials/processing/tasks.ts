// The `operator.parameter` of each trial, over the order lines.

const computed = (formulas: Record<string, string>): object[] =>
  Object.entries(formulas).map(([name, formula]) => ({ name, formula }));

const masking = [
  { column: 'orderkey', rule: 'hash' },
  { column: 'comment', rule: 'phone' },
];

export const USUAL = {
  masking,
  computedColumns: computed({
    net: 'ROUND(price * (1 - discount), 2)',
    size: 'IF(quantity > 25, "large", "small")',
    shipped: 'YEAR(shipdate)',
  }),
};

export const QUOTIENTS = {
  masking,
  computedColumns: computed({
    unit_price: 'ROUND(price / quantity, 4)',
    label: 'CONCAT(UPPER(shipmode), "-", FORMATDATE(updated_at, "yyyy-MM"))',
    days: 'DATEDIFF(shipdate, receiptdate, "day")',
  }),
};

export const LOOKUP = {
  transforms: [
    {
      type: 'join',
      on: ['partkey'],
      table: {
        dataSourceName: 'source',
        querySql: 'select n as partkey, md5(n::text) as part from generate_series(0, 129999) as n',
      },
    },
  ],
};

export const FEW_GROUPS = {
  transforms: [
    {
      type: 'aggregate',
      groupBy: ['returnflag', 'shipmode'],
      aggregates: [
        { name: 'lines', function: 'count' },
        { name: 'total', function: 'sum', column: 'price' },
        { name: 'usual', function: 'avg', column: 'quantity' },
      ],
    },
  ],
};

/** Each row is a group, so that nothing shrinks before all rows are together. */
export const EVERY_ROW = {
  transforms: [
    {
      type: 'aggregate',
      groupBy: ['id', 'orderkey', 'partkey', 'updated_at', 'shipdate', 'shipinstruct', 'shipmode', 'comment'],
      aggregates: [
        { name: 'total', function: 'sum', column: 'price' },
        { name: 'most', function: 'max', column: 'quantity' },
        { name: 'days', function: 'countDistinct', column: 'receiptdate' },
      ],
    },
  ],
};
