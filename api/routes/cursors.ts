import { Router } from 'express';
import { listCursors, moveCursor, resetCursors, resetSchema, setSchema, setTaskPaused } from '../cursors';
import type { Services } from '../services';
import { bodyOf } from './request';

/** The cursors of incremental and cdc tasks, and the pause of their continuous runs. */
export function cursorRoutes(services: Services): Router {
  const routes = Router();
  routes.get('/cursors', async (_request, response) => {
    response.json(await listCursors(services));
  });
  routes.get('/tasks/:name/cursors', async ({ params }, response) => {
    response.json(await listCursors(services, params.name));
  });
  routes.post('/tasks/:name/cursors/set', async (request, response) => {
    response.json(await moveCursor(services, request.params.name, bodyOf(request, setSchema)));
  });
  routes.post('/tasks/:name/cursors/reset', async (request, response) => {
    response.json(await resetCursors(services, request.params.name, bodyOf(request, resetSchema)));
  });
  for (const action of ['pause', 'unpause'] as const) {
    routes.post(`/tasks/:name/${action}`, async ({ params }, response) => {
      response.json(await setTaskPaused(services, params.name, action === 'pause'));
    });
  }
  return routes;
}
