import { Router } from 'express';
import { reconcileSchema, reconcileTables, scanSchema, scanTables } from '../quality';
import type { Services } from '../services';
import { bodyOf, whileAwaited } from './request';

export function qualityRoutes({ runtime }: Services): Router {
  const routes = Router();
  routes.post('/reconcile', async (request, response) => {
    response.json(await reconcileTables(runtime, bodyOf(request, reconcileSchema), whileAwaited(response)));
  });
  routes.post('/scan', async (request, response) => {
    response.json(await scanTables(runtime, bodyOf(request, scanSchema), whileAwaited(response)));
  });
  return routes;
}
