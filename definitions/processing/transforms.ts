import { z } from 'zod';
import { LIMITS } from '../limits';
import { readerParameters } from '../task-ends';
import { scalarSchema } from '../task-mapping';
import { columnProcessing } from './columns';

const name = z.string().min(1);
const names = z.array(name).max(LIMITS.transformColumns);

/** One table, query or path of any data source, beside a task's own or in a reconciliation. */
export const tableSchema = readerParameters
  .omit({
    tableNames: true,
    tableNamePattern: true,
    incremental: true,
    backfillColumn: true,
    limit: true,
    columns: true,
  })
  .extend(columnProcessing);

const aggregateFunction = z.enum(['count', 'countDistinct', 'sum', 'avg', 'min', 'max']);

const measure = z.strictObject({
  name,
  function: aggregateFunction,
  column: name.optional().describe('Without it or a formula, count counts rows'),
  formula: name.optional().describe('In place of a column'),
});

const ofType = <Type extends string, Shape extends z.ZodRawShape>(
  type: Type,
  shape: Shape,
): z.ZodObject<Shape & { type: z.ZodLiteral<Type> }, z.core.$strict> =>
  z.strictObject({ type: z.literal(type), ...shape });

export const transformSchema = z.discriminatedUnion('type', [
  ofType('join', {
    table: tableSchema,
    kind: z.enum(['left', 'inner', 'right', 'full']).default('left'),
    on: z
      .array(z.union([name, z.strictObject({ left: name, right: name })]))
      .min(1)
      .describe('Columns that must be equal. A name alone is in both tables'),
    columns: z
      .array(z.union([name, z.strictObject({ name, as: name })]))
      .optional()
      .describe('What the other table adds. Default: all but its keys'),
    prefix: name.optional().describe('Stands before the names that it adds'),
  }),
  ofType('union', {
    table: tableSchema,
    distinct: z.boolean().optional().describe('Whether equal rows become one'),
    fillMissing: z.boolean().optional().describe('Whether a column that the other table lacks is NULL there'),
  }),
  ofType('splitRows', {
    column: name,
    separator: name,
    into: name.optional().describe('A new column for the parts. Default: they replace the column'),
    positionColumn: name.optional().describe("A new column for each part's number, from 1"),
  }),
  ofType('pivot', {
    groupBy: names,
    column: name.describe('Whose values become columns'),
    values: z
      .array(z.union([scalarSchema, z.strictObject({ value: scalarSchema, as: name })]))
      .min(1)
      .max(LIMITS.transformColumns),
    valueColumn: name.optional().describe('Without it, count counts rows'),
    function: aggregateFunction,
  }),
  ofType('unpivot', {
    columns: names.min(1),
    nameColumn: name.default('name'),
    valueColumn: name.default('value'),
    keepNulls: z.boolean().optional().describe('Whether a NULL gives a row too'),
  }),
  ofType('aggregate', {
    groupBy: names.default([]),
    aggregates: z.array(measure).max(LIMITS.transformColumns).default([]),
  }),
  ofType('compute', { columns: columnProcessing.computedColumns.unwrap().min(1) }),
  ofType('filter', { formula: name.describe('The rows for which it holds go on') }),
]);

export type Table = z.infer<typeof tableSchema>;
export type TransformDefinition = z.infer<typeof transformSchema>;
export type TransformOf<Type extends TransformDefinition['type']> = Extract<TransformDefinition, { type: Type }>;
export type AggregateFunction = z.infer<typeof aggregateFunction>;
