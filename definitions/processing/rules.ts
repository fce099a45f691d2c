import { z } from 'zod';

const text = z.string().min(1);
const count = z.int().min(0).max(1000).optional();

/** What the formula of a rule calls the value. */
export const VALUE = 'value';

export const BUILT_IN_MASKS = ['hash', 'phone', 'email', 'idCard', 'bankCard', 'name', 'null'] as const;

const maskingRule = z.strictObject({
  keepFirst: count.describe('How many characters stay at the start'),
  keepLast: count.describe('How many characters stay at the end'),
  pattern: text.optional().describe('A regular expression over the whole value'),
  replacement: z.string().optional().describe('For a value that fits the pattern. $1 is its first group'),
  formula: text.optional().describe('Over ${value}'),
  detect: text.optional().describe('A regular expression for the values by which a scan knows such a column'),
});

const cleansingRule = z.strictObject({
  formula: text.describe('Over ${value}'),
  columns: text.optional().describe('Applies to every column whose whole name fits this regular expression'),
  type: z.enum(['text', 'number', 'date', 'boolean']).optional().describe('Applies to every column of this kind'),
});

/** Keys of `penstock.yaml`. */
export const ruleSettings = {
  maskingKey: text.optional().describe('The secret of the hash rule. Default: one that the metadata store keeps'),
  maskingRules: z.record(z.string(), maskingRule).default({}).describe('Beside the built-in ones'),
  cleansingRules: z.record(z.string(), cleansingRule).default({}).describe('Formulas that all tasks share'),
};

export type Rules = z.infer<z.ZodObject<typeof ruleSettings>>;
export type MaskingRule = z.infer<typeof maskingRule>;
export type CleansingRule = z.infer<typeof cleansingRule>;
export type BuiltInMask = (typeof BUILT_IN_MASKS)[number];

export function isBuiltInMask(name: string): name is BuiltInMask {
  return (BUILT_IN_MASKS as readonly string[]).includes(name);
}
