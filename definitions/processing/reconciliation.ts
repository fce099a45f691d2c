import { z } from 'zod';
import { LIMITS } from '../limits';
import { tableSchema } from './transforms';

const name = z.string().min(1);
const column = z.union([name, z.strictObject({ source: name, target: name })]);
const columns = z.array(column).max(LIMITS.transformColumns);

export const reconciliationSchema = z.strictObject({
  source: tableSchema,
  target: tableSchema,
  compare: z.enum(['totals', 'rows']).optional().describe('Default: rows where there is a "key", else totals'),
  by: z.enum(['day', 'week', 'month']).optional().describe('Totals: the length of a period. Default day'),
  timeColumn: column.optional().describe('Totals: what puts a row into a period. Without it there is one total'),
  sums: columns.optional().describe('Totals: the columns to add up, beside the count of rows'),
  key: columns.min(1).optional().describe("Rows: what pairs them. Default: either side's primary key"),
  columns: columns.optional().describe('Rows: the columns to compare. Default: all that both sides have'),
  limit: z
    .int()
    .min(0)
    .max(LIMITS.namedDifferences)
    .default(100)
    .describe('Rows: how many of each kind of difference are named'),
});

export type Reconciliation = z.infer<typeof reconciliationSchema>;
export type ColumnPair = z.infer<typeof column>;

export function comparisonOf({ compare, key, columns }: Reconciliation): 'totals' | 'rows' {
  return compare ?? (key || columns ? 'rows' : 'totals');
}
