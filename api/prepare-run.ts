import { z } from 'zod';
import { manualRunTimes } from '../definitions/business-time';
import { parsePipeline } from '../definitions/check-pipeline';
import { parseCheckedTask } from '../definitions/check-task';
import { Failure } from '../definitions/failure';
import { type Pipeline, pipelineOfTask } from '../definitions/pipeline';
import { InputError } from '../definitions/problems';
import { runValuesOf } from '../definitions/run-values';
import type { SourceText } from '../definitions/source-file';
import type { Runtime } from '../engine/runtime';
import type { DefinitionKind } from '../store/definitions';
import type { RunInputs } from '../store/runs';
import type { Catalog } from './catalog';

export const runOptionsSchema = z.strictObject({
  date: z.string().nullish().describe('The business date. Default: yesterday'),
  parameters: z.record(z.string(), z.json()).nullish(),
});

export interface Runnable extends SourceText {
  readonly kind: DefinitionKind;
  readonly name: string;
}

export interface PreparedRun<TaskText extends SourceText> {
  readonly inputs: RunInputs;
  readonly tasks: ReadonlyMap<string, TaskText>;
}

/** Checks a pipeline or a lone task against the workspace as it is now, and fixes what a run of it is given. */
export async function prepareRun<TaskText extends SourceText>(
  runtime: Runtime,
  catalog: Catalog,
  runnable: Runnable & TaskText,
  { date, parameters }: z.infer<typeof runOptionsSchema>,
  tasksOf: (pipeline: Pipeline) => Promise<ReadonlyMap<string, TaskText>>,
): Promise<PreparedRun<TaskText>> {
  const { timezone } = runtime.folder.checkedSettings();
  const times = manualRunTimes(date ?? undefined, timezone, new Date());
  const parsed = runnable.kind === 'pipeline' ? parsePipeline(runnable) : undefined;
  const given = parameters ?? {};
  const pipeline =
    parsed?.pipeline ??
    pipelineOfTask(runnable.name, Object.fromEntries(Object.keys(given).map((name) => [name, null])));
  const tasks = parsed ? await tasksOf(pipeline) : new Map([[runnable.name, runnable]]);
  if (parsed) {
    await catalog.check(parsed, tasks);
  } else {
    const visible = { parameters: Object.keys(given), variables: [], item: false, outputs: new Map() };
    parseCheckedTask(runnable, runtime.folder.checkedSettings(), visible);
  }
  try {
    const moments = { businessTime: times.business.toMillis(), scheduledTime: times.scheduled.toMillis(), timezone };
    return { inputs: { pipeline, ...runValuesOf(pipeline, given, times), ...moments }, tasks };
  } catch (error) {
    throw error instanceof Failure ? new InputError([{ file: runnable.file, message: error.message }]) : error;
  }
}
