import { z } from 'zod';
import { onlyInTable } from './columns';

const name = z.string().min(1);
const bound = z.union([z.number(), name]).optional();
const share = z.number().min(0).optional();

const common = {
  onFailure: z.enum(['block', 'warn']).default('block').describe('Whether the load is still published'),
  ...onlyInTable,
};

/** Its columns are the target's. */
export const qualityCheckSchema = z.discriminatedUnion('type', [
  z.strictObject({ type: z.literal('notNull'), column: name, ...common }),
  z.strictObject({ type: z.literal('unique'), columns: z.array(name).min(1), ...common }),
  z.strictObject({ type: z.literal('range'), column: name, min: bound, max: bound, ...common }),
  z.strictObject({
    type: z.literal('rowCount'),
    min: z.int().min(0).optional(),
    max: z.int().min(0).optional(),
    maxDrop: share.describe("A share of the last run's rows, such as 0.2"),
    maxGrowth: share.describe("A share of the last run's rows, such as 0.5"),
    ...common,
  }),
]);

export type QualityCheck = z.infer<typeof qualityCheckSchema>;
