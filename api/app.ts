import express, { type Express } from 'express';
import helmet from 'helmet';
import type { Core } from '../core/platform/core.ts';
import { ClientError } from '../core/platform/errors.ts';
import { createOAuthRouter } from './auth/oauth-router.ts';
import { createAccountRouter } from './auth/router.ts';
import { createCallbackRouter } from './callbacks.ts';
import { createCiClientRouter } from './ci-client.ts';
import { createConsoleAssetRouter } from './console.ts';
import { createErrorHandler } from './errors.ts';
import { createHealthRouter } from './health.ts';
import { createMcpRouter } from './mcp/router.ts';
import { createRequestLogger } from './request-logging.ts';
import { createRestRouter } from './rest.ts';
import { workspaceScopedRoutes } from './routes/index.ts';
import { createSourceWebhookRouter } from './source-hooks.ts';
import { createTrackerWebhookRouter } from './tracker-hooks.ts';

export function createApiApp(core: Core): Express {
  const app = express();
  app.set('etag', false);
  app.set('trust proxy', core.config.trustedProxies);
  app.use(createRequestLogger(core));
  app.use(helmet());
  app.use('/api/v1', createRestRouter(core, workspaceScopedRoutes), createAccountRouter(core), createCiClientRouter());
  app.use('/webhooks', createSourceWebhookRouter(core));
  app.use('/health', createHealthRouter(core));
  app.use(createCallbackRouter(core), createOAuthRouter(core), createMcpRouter(core), createTrackerWebhookRouter(core));
  app.use(createConsoleAssetRouter());
  app.use((request) => {
    throw new ClientError(404, `No route for ${request.method} ${request.path.slice(0, 200)}`);
  });
  app.use(createErrorHandler(core.log));
  return app;
}
