import { z } from 'zod';
import { manualRunMoments } from '../definitions/business-time';
import { nameSchema } from '../definitions/common-keys';
import type { DefinitionKind } from '../definitions/kinds';
import type { SourceText } from '../definitions/source-file';
import { type DryRun, dryRun } from '../engine/dry-run';
import type { Library } from '../engine/runs/library';
import { prepare } from '../engine/runs/prepare';
import { Catalog } from './catalog';
import { runOptionsSchema } from './runs';
import type { Services } from './services';

export const textSchema = z.strictObject({ file: z.string(), text: z.string() });
const textsSchema = z.record(nameSchema, textSchema).default({}).describe('In place of the stored versions');

export const planSchema = runOptionsSchema.extend({
  definition: textSchema.optional().describe('In place of the stored version'),
  tasks: textsSchema,
  pipelines: textsSchema,
});

/** What a run would do. It stores no run, and writes to no data source. */
export async function planRun(
  { runtime }: Services,
  kind: DefinitionKind,
  name: string,
  { definition, tasks, pipelines, date, parameters }: z.infer<typeof planSchema>,
  signal: AbortSignal,
): Promise<DryRun> {
  const catalog = new Catalog(runtime);
  const given = { task: new Map(Object.entries(tasks)), pipeline: new Map(Object.entries(pipelines)) };
  const library: Library = {
    names: (of) => catalog.names(of),
    async find(of, wanted) {
      const text = given[of].get(wanted);
      return text ? { ...text, version: 0 } : catalog.find(of, wanted);
    },
  };
  const runnable = await prepare(library, runtime.folder.checkedSettings(), {
    kind,
    name,
    parameters: parameters ?? {},
    definition: definition ? { ...definition, version: 0 } : await catalog.get(kind, name),
  });
  const inputs = runnable.inputsAt(manualRunMoments(date ?? undefined, runnable.calendarZone, new Date()));
  const task = async (wanted: string): Promise<SourceText> => runnable.tasks.get(wanted) as SourceText;
  return dryRun(runtime, { inputs, task, isLoneTask: kind === 'task' }, signal);
}
