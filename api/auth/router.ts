import { Router } from 'express';
import { accountRoutes } from '../../contracts/rest/account.ts';
import type { RouteDefinition } from '../../contracts/rest/route.ts';
import type { Core } from '../../core/platform/core.ts';
import { createBodyReader, parseInput } from '../rest.ts';
import { accountHandlers } from './handlers.ts';
import { getAuthService } from './lazy-services.ts';
import { createUnauthenticatedError, enforceCsrfProtection } from './request.ts';

/** Serves the account routes, which are scoped to a user (or are anonymous) instead of a workspace. */
export function createAccountRouter(core: Core): Router {
  const router = Router();
  for (const [name, handler] of Object.entries(accountHandlers)) {
    const route: RouteDefinition = accountRoutes[name as keyof typeof accountRoutes];
    const readBody = createBodyReader(route);
    router[route.method](route.path, async (request, response) => {
      response.set('cache-control', 'no-store');
      enforceCsrfProtection(core, request, false);
      const auth = await getAuthService(core, request);
      const session = await auth.getSession(request);
      if (route.needs && !session) throw createUnauthenticatedError();
      const [params, body] = [parseInput(route.params, request.params), await readBody(request, response)];
      response.status(route.status ?? 200).json(await handler({ core, auth, request, session, params, body } as never));
    });
  }
  return router;
}
