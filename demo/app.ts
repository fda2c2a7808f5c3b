import type { DatabaseSync } from 'node:sqlite';
import express, { type ErrorRequestHandler, type Express } from 'express';
import helmet from 'helmet';
import { createShopApiRouter } from './api.ts';
import { createShopAuthRouter } from './auth.ts';
import { createFixedRouter } from './fixed-routes.ts';
import { createShopPageRouter } from './pages.ts';
import { createShopServiceRouter } from './services.ts';
import { sendErrorPage } from './views.ts';
import { createVulnerableRouter } from './vulnerable-routes.ts';

const CONTENT_SECURITY_POLICY = {
  useDefaults: false,
  directives: {
    defaultSrc: ["'none'"],
    styleSrc: ["'self'"],
    imgSrc: ["'self'"],
    formAction: ["'self'"],
    frameAncestors: ["'none'"],
    baseUri: ["'none'"],
  },
};

export function createShopApp(db: DatabaseSync, safe: boolean): Express {
  const app = express();
  app.use(helmet({ contentSecurityPolicy: safe && CONTENT_SECURITY_POLICY }));
  app.use((_req, res, next) => {
    res.set({ 'Cache-Control': 'no-store', 'Permissions-Policy': 'camera=(), geolocation=(), microphone=()' });
    next();
  });
  app.use(express.urlencoded({ limit: '10kb' }));
  app.use(createShopAuthRouter(db));
  app.use(safe ? createFixedRouter(db) : createVulnerableRouter(db));
  app.use(createShopPageRouter(db));
  app.use(createShopApiRouter(db));
  app.use(createShopServiceRouter(db, safe));
  app.use((_req, res) => sendErrorPage(res, 404));
  app.use(((error, _req, res, _next) => sendErrorPage(res, error.status < 500 ? 400 : 500)) as ErrorRequestHandler);
  return app;
}
