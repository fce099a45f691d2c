import { z } from 'zod';
import { parsePipeline } from '../definitions/check-pipeline';
import { nameSchema, type Pipeline, taskNamesOf } from '../definitions/pipeline';
import type { SourceText } from '../definitions/source-file';
import { type DryRun, dryRun } from '../engine/dry-run';
import type { DefinitionKind } from '../store/definitions';
import { Catalog } from './catalog';
import { prepareRun, runOptionsSchema } from './prepare-run';
import type { Services } from './services';

const textSchema = z.strictObject({ file: z.string(), text: z.string() });

export const planSchema = runOptionsSchema.extend({
  definition: textSchema.optional().describe('In place of the stored version'),
  tasks: z.record(nameSchema, textSchema).optional().describe('In place of the stored versions'),
});

/** What a run would do. It stores no run, and writes to no data source. */
export async function planRun(
  { runtime }: Services,
  kind: DefinitionKind,
  name: string,
  { definition, tasks = {}, ...options }: z.infer<typeof planSchema>,
  signal: AbortSignal,
): Promise<DryRun> {
  const catalog = new Catalog(runtime);
  const text = definition ?? (await catalog.get(kind, name, undefined));
  const runnable = { ...text, kind, name: kind === 'pipeline' ? parsePipeline(text).pipeline.name : name };
  const given = new Map(Object.entries(tasks));
  const tasksOf = async (pipeline: Pipeline): Promise<Map<string, SourceText>> =>
    taskNamesOf(pipeline).every((task) => given.has(task))
      ? given
      : new Map([...(await catalog.tasksOf(pipeline)), ...given]);
  const prepared = await prepareRun<SourceText>(runtime, catalog, runnable, options, tasksOf);
  const task = async (wanted: string): Promise<SourceText> => prepared.tasks.get(wanted) as SourceText;
  return dryRun(runtime, { inputs: prepared.inputs, task, output: async () => undefined }, signal);
}
