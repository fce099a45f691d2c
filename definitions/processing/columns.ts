import { z } from 'zod';
import { LIMITS } from '../limits';

const name = z.string().min(1);

export const onlyInTable = { tableName: name.optional().describe('In a task of many tables: the one that it is for') };

const computedColumn = z.strictObject({
  name,
  formula: name.optional(),
  column: name.optional().describe('What "jsonPath" or "separator" takes apart'),
  jsonPath: name.optional().describe('Such as $.address.lines[0]'),
  separator: name.optional(),
  part: z.int().optional().describe('Which part between separators: 1 is the first, and -1 the last'),
  type: name.optional().describe('The type of the result, such as date or decimal(15,2)'),
  ...onlyInTable,
});

const ruleUse = z.strictObject({ column: name, rule: name, ...onlyInTable });

const listOf = <Entry extends z.ZodType>(entry: Entry): z.ZodOptional<z.ZodArray<Entry>> =>
  z.array(entry).max(LIMITS.rules).optional();

/** What happens to each row of a table, in this order. */
export const columnProcessing = {
  cleansing: listOf(ruleUse).describe('Cleansing rules of the workspace, beside those that find their own columns'),
  skipCleansing: listOf(name).describe('Cleansing rules of the workspace that do not apply here'),
  masking: listOf(ruleUse).describe('hash, phone, email, idCard, bankCard, name, null, or a rule of the workspace'),
  computedColumns: listOf(computedColumn).describe('Each can use those before it'),
};

export type ColumnProcessing = z.infer<z.ZodObject<typeof columnProcessing>>;
export type ComputedColumn = z.infer<typeof computedColumn>;
export type RuleUse = z.infer<typeof ruleUse>;
