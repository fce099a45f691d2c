import { type Request, Router } from 'express';
import { parse } from 'lossless-json';
import { z } from 'zod';
import { messageOf } from '../definitions/failure';
import { exactNumber } from '../definitions/json';
import { InputError, refuse } from '../definitions/problems';
import { checkSchema } from '../definitions/schema-messages';
import { Catalog } from './catalog';
import { planRun, planSchema } from './dry-run';
import { cancelRun, findRun, replayRun, resumeRun, resumeSchema, startRun, startSchema } from './runs';
import type { Services } from './services';
import { viewDirtyRow, viewRun } from './views';

const count = (fallback: number, most: number): z.ZodType<number> =>
  z.coerce.number().pipe(z.int().min(0).max(most)).default(fallback);
const offset = count(0, Number.MAX_SAFE_INTEGER);
const fileQuery = z.strictObject({ file: z.string().max(1000).optional() });
const waitQuery = z.strictObject({ wait: count(0, 60_000) });
const dirtyQuery = z.strictObject({ limit: count(1000, 10_000), offset });
const runsQuery = z.strictObject({
  status: z.enum(['running', 'succeeded', 'failed', 'cancelled']).optional(),
  limit: count(50, 1000),
  offset,
});

export function apiRoutes(services: Services): Router {
  const { runtime } = services;
  const routes = Router();

  routes.post('/pipelines', async (request, response) => {
    response
      .status(201)
      .json(await new Catalog(runtime).savePipeline(textOf(request), checked(fileQuery, request.query).file));
  });
  routes.put('/tasks/:name', async (request, response) => {
    response.json(
      await new Catalog(runtime).saveTask(request.params.name, textOf(request), checked(fileQuery, request.query).file),
    );
  });
  for (const kind of ['pipeline', 'task'] as const) {
    routes.post(`/${kind}s/:name/runs`, async (request, response) => {
      const { run, isNew } = await startRun(services, kind, request.params.name, bodyOf(request, startSchema));
      response.status(isNew ? 201 : 200).json(await viewRun(services, run));
    });
    routes.post(`/${kind}s/:name/plan`, async (request, response) => {
      const gone = new AbortController();
      response.on('close', () => gone.abort());
      response.json(await planRun(services, kind, request.params.name, bodyOf(request, planSchema), gone.signal));
    });
  }

  routes.get('/runs', async (request, response) => {
    const runs = await runtime.store.runs.list(checked(runsQuery, request.query));
    response.json(await Promise.all(runs.map((run) => viewRun(services, run))));
  });
  routes.get('/runs/:id', async (request, response) => {
    const { id } = request.params;
    const deadline = Date.now() + checked(waitQuery, request.query).wait;
    await runtime.store.whileRunning(id, () => Date.now() < deadline && !response.closed);
    response.json(await viewRun(services, await findRun(services, id)));
  });
  routes.post('/runs/:id/resume', async (request, response) => {
    response.json(await viewRun(services, await resumeRun(services, request.params.id, bodyOf(request, resumeSchema))));
  });
  routes.post('/runs/:id/cancel', async (request, response) => {
    response.json(await viewRun(services, await cancelRun(services, request.params.id)));
  });
  routes.get('/runs/:id/dirty', async (request, response) => {
    const { originId } = await findRun(services, request.params.id);
    const page = checked(dirtyQuery, request.query);
    const { total, rows } = await runtime.store.dirtyRows.outstanding(originId, page.limit, page.offset);
    response.set('X-Total-Count', String(total)).json(rows.map(viewDirtyRow));
  });
  routes.post('/runs/:id/dirty/replay', async (request, response) => {
    response.status(201).json(await viewRun(services, (await replayRun(services, request.params.id)).run));
  });
  return routes;
}

function textOf(request: Request): string {
  return typeof request.body === 'string' ? request.body : '';
}

function bodyOf<Schema extends z.ZodType>(request: Request, schema: Schema): z.output<Schema> {
  try {
    return checked(schema, parse(textOf(request).trim() || '{}', null, exactNumber));
  } catch (error) {
    throw error instanceof InputError ? error : new InputError(`the body is not valid JSON: ${messageOf(error)}`);
  }
}

function checked<Schema extends z.ZodType>(schema: Schema, input: unknown): z.output<Schema> {
  const { value, issues } = checkSchema(schema, input);
  refuse(issues.map(({ message }) => ({ message })));
  return value as z.output<Schema>;
}
