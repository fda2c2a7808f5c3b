import type { Request } from 'express';
import type { Core } from '../../core/platform/core.ts';

/**
 * Returns a getter that calls `createService` on first use, once per express app, so API-key requests and CLI commands
 * do not load the service.
 */
export const createLazyGetter =
  <Service>(name: string, createService: (core: Core) => Promise<Service>) =>
  (core: Core, { app: { locals } }: Request): Promise<Service> =>
    (locals[name] ??= createService(core));

export const getAuthService = createLazyGetter('auth', async (core) =>
  (await import('./sessions.ts')).createAuthService(core),
);
export const getSsoService = createLazyGetter('sso', async (core) => (await import('./sso.ts')).createSsoService(core));
export const getOAuthService = createLazyGetter('oauth', async (core) =>
  (await import('./oauth.ts')).createOAuthService(core),
);
