import { createHash, timingSafeEqual } from 'node:crypto';
import express, { type ErrorRequestHandler, type Express, type RequestHandler } from 'express';
import { messageOf } from '../definitions/failure';
import { LIMITS } from '../definitions/limits';
import { InputError } from '../definitions/problems';
import { cursorRoutes } from './routes/cursors';
import { definitionRoutes } from './routes/definitions';
import { qualityRoutes } from './routes/quality';
import { runRoutes } from './routes/runs';
import { scheduleRoutes } from './routes/schedules';
import { conductorOf, RequestError, type Services } from './services';

export interface AppOptions {
  readonly token: string;
  /** Lets a command tell its workspace's server from whatever else may have taken the port since. */
  readonly instance: string;
}

export function createApp(services: Services, { token, instance }: AppOptions): Express {
  const app = express().disable('x-powered-by').disable('etag');
  app.get('/healthz', async (_request, response) => {
    const isReady = await Promise.all([services.runtime.store.ping(), conductorOf(services).orchestrator.ping()]).then(
      () => true,
      () => false,
    );
    response
      .status(isReady ? 200 : 503)
      .json({ status: isReady ? 'ok' : 'Temporal or the metadata store does not answer', instance });
  });
  app.use(
    '/api',
    requireToken(token),
    express.text({ type: () => true, limit: LIMITS.definitionBytes }),
    runRoutes(services),
    definitionRoutes(services),
    scheduleRoutes(services),
    cursorRoutes(services),
    qualityRoutes(services),
  );
  app.use((request) => {
    throw new RequestError(404, `there is no route ${request.method} ${request.path}`);
  });
  app.use(answerError(services));
  return app;
}

function requireToken(token: string): RequestHandler {
  const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
  return (request, response, next) => {
    const given = /^Bearer +(.+)$/i.exec(request.get('authorization') ?? '')?.[1] ?? '';
    if (!given || !timingSafeEqual(digest(given), digest(token))) {
      response.set('WWW-Authenticate', 'Bearer');
      throw new RequestError(
        401,
        'send "Authorization: Bearer TOKEN", with the server\'s PENSTOCK_TOKEN or .penstock/token',
      );
    }
    next();
  };
}

function answerError({ runtime }: Services): ErrorRequestHandler {
  return (error: Error & { status?: number }, request, response, _next) => {
    if (error instanceof InputError) {
      response.status(400).json({ error: error.message, problems: error.problems });
      return;
    }
    const status = error.status ?? 500;
    const message =
      status === 413
        ? `the body is larger than the limit of ${LIMITS.definitionBytes} bytes`
        : runtime.redact(messageOf(error));
    if (status === 500) {
      runtime.log.error(
        { route: `${request.method} ${request.path}`, stack: runtime.redact(error.stack ?? '') },
        message,
      );
    }
    response.status(status).json({ error: message });
  };
}
