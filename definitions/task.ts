import { z } from 'zod';
import { headerSchema } from './common-keys';
import { durationSchema } from './duration';
import { LIMITS } from './limits';
import { qualityCheckSchema } from './processing/checks';
import { columnProcessing } from './processing/columns';
import { transformSchema } from './processing/transforms';
import { dataSource, file, kept, readerParameters, table, writerParameters } from './task-ends';
import { mappingSchema } from './task-mapping';

const text = z.string();
const name = z.string().min(1);

const operatorParameters = z.strictObject({
  expectedMaxParallelism: z.int().min(1).max(LIMITS.parallelism).optional().describe('The most splits in flight'),
  syncMode: z.enum(['full', 'incremental', 'cdc']).optional().describe('Default: incremental where the reader says so'),
  continuous: z.boolean().optional().describe('Whether an incremental or cdc run keeps following its source'),
  interval: durationSchema.optional().describe('The least time between two loads of a continuous run'),
  splitRows: z.int().positive().optional().describe('Rough rows per split'),
  dirtyRecordsCleansing: z
    .strictObject({
      maxCount: z.int().nonnegative().optional(),
      maxRatio: z.number().min(0).max(1).optional(),
      table: z
        .strictObject({ ...dataSource, ...table, ...file })
        .optional()
        .describe('A table or folder that also gets the dirty rows'),
    })
    .optional()
    .describe('Limits on rejected rows; each one given applies. With neither, no row may be rejected'),
  throttle: z
    .strictObject({
      rowsPerSecond: z.number().positive().optional(),
      megabytesPerSecond: z.number().positive().optional(),
    })
    .optional()
    .describe('For the whole task'),
  ...columnProcessing,
  transforms: z
    .array(transformSchema)
    .max(LIMITS.transforms)
    .optional()
    .describe('Applied in order, before the mapping'),
  checks: z.array(qualityCheckSchema).max(LIMITS.rules).optional().describe('What the rows must meet to be published'),
  extendedParameters: mappingSchema.nullish(),
  customParameters: mappingSchema.nullish(),
  internalParameters: mappingSchema.nullish(),
  resourceGroup: kept.optional(),
});

/** A `.copydata.json` file. */
export const taskSchema = z.strictObject({
  $schema: text.optional(),
  name: name.max(128).optional().describe('A title for people. Pipelines know a task by the name of its file'),
  ...headerSchema.shape,
  configuration: z.strictObject({
    reader: z.strictObject({ type: name, parameter: readerParameters }),
    writer: z.strictObject({ type: name, parameter: writerParameters }),
    operator: z.strictObject({ parameter: operatorParameters.prefault({}) }).prefault({}),
  }),
});

export type Task = z.infer<typeof taskSchema>['configuration'];
export type ReaderParameters = z.infer<typeof readerParameters>;
export type WriterParameters = z.infer<typeof writerParameters>;
export type OperatorParameters = z.infer<typeof operatorParameters>;
export type WriteMode = WriterParameters['writeMode'];
export type Incremental = NonNullable<ReaderParameters['incremental']>;
export type Filter = NonNullable<ReaderParameters['filters']>[number];
