import { z } from 'zod';
import type { DataSourceKind } from './capabilities';
import { pipelineSchema } from './pipeline';
import { taskSchema } from './task';
import { workspaceSchema } from './workspace';

/** For editors, by the name of the file that each is kept in. Draft 7 is the newest that all of them read. */
export function jsonSchemas(kinds: readonly DataSourceKind[]): Record<string, object> {
  const convert = (title: string, schema: z.ZodType): object => ({
    title,
    ...z.toJSONSchema(schema, { io: 'input', target: 'draft-7' }),
  });
  return {
    'workspace.schema.json': convert('Penstock workspace', workspaceSchema(kinds)),
    'pipeline.schema.json': convert('Penstock pipeline', pipelineSchema),
    'task.schema.json': convert('Penstock copy task', taskSchema),
  };
}
