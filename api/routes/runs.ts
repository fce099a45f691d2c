import { type Response, Router } from 'express';
import { z } from 'zod';
import { DEFINITION_KINDS } from '../../definitions/kinds';
import type { Started } from '../../engine/runs/control';
import { RUN_STATUSES } from '../../store/runs';
import { planRun, planSchema } from '../dry-run';
import { logOf } from '../logs';
import {
  cancelRun,
  findRun,
  replayRun,
  rerunRun,
  rerunSchema,
  resumeRun,
  resumeSchema,
  runOptionsSchema,
  startOnEvent,
  startRun,
  startSchema,
} from '../runs';
import type { Services } from '../services';
import { viewDirtyRow, viewRun } from '../views';
import { bodyOf, checked, pageQuery, waitQuery, whileAwaited } from './request';

const runsQuery = pageQuery(50, 1000).extend({ status: z.enum(RUN_STATUSES).optional(), name: z.string().optional() });
const dirtyQuery = pageQuery(1000, 10_000);
const logQuery = pageQuery(10_000, 100_000).extend({ node: z.string().min(1).optional() });

export function runRoutes(services: Services): Router {
  const { store } = services.runtime;
  const routes = Router();
  const answerStart = async (response: Response, { run, isNew }: Started): Promise<void> => {
    response.status(isNew ? 201 : 200).json(await viewRun(services, run));
  };

  for (const kind of DEFINITION_KINDS) {
    routes.post(`/${kind}s/:name/runs`, async (request, response) => {
      await answerStart(response, await startRun(services, kind, request.params.name, bodyOf(request, startSchema)));
    });
    routes.post(`/${kind}s/:name/plan`, async (request, response) => {
      response.json(
        await planRun(services, kind, request.params.name, bodyOf(request, planSchema), whileAwaited(response)),
      );
    });
  }
  routes.post('/pipelines/:name/events', async (request, response) => {
    const key = request.get('idempotency-key');
    await answerStart(
      response,
      await startOnEvent(services, request.params.name, key, bodyOf(request, runOptionsSchema)),
    );
  });

  routes.get('/runs', async (request, response) => {
    const runs = await store.runs.list(checked(runsQuery, request.query));
    response.json(await Promise.all(runs.map((run) => viewRun(services, run))));
  });
  routes.get('/runs/:id', async (request, response) => {
    const { id } = request.params;
    const deadline = Date.now() + checked(waitQuery, request.query).wait;
    await store.whileRunning(id, () => Date.now() < deadline && !response.closed);
    response.json(await viewRun(services, await findRun(services, id)));
  });
  routes.post('/runs/:id/resume', async (request, response) => {
    response.json(await viewRun(services, await resumeRun(services, request.params.id, bodyOf(request, resumeSchema))));
  });
  routes.post('/runs/:id/rerun', async (request, response) => {
    response.json(await viewRun(services, await rerunRun(services, request.params.id, bodyOf(request, rerunSchema))));
  });
  routes.post('/runs/:id/cancel', async (request, response) => {
    response.json(await viewRun(services, await cancelRun(services, request.params.id)));
  });
  routes.get('/runs/:id/logs', async (request, response) => {
    const { node, limit, offset } = checked(logQuery, request.query);
    const lines = await logOf(services, await findRun(services, request.params.id), node);
    response.set('X-Total-Count', String(lines.length)).json(lines.slice(offset, offset + limit));
  });
  routes.get('/runs/:id/dirty', async (request, response) => {
    const { originId } = await findRun(services, request.params.id);
    const page = checked(dirtyQuery, request.query);
    const { total, rows } = await store.dirtyRows.outstanding(originId, page.limit, page.offset);
    response.set('X-Total-Count', String(total)).json(rows.map(viewDirtyRow));
  });
  routes.post('/runs/:id/dirty/replay', async (request, response) => {
    await answerStart(response, await replayRun(services, request.params.id));
  });
  return routes;
}
