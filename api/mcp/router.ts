import { Router } from 'express';
import { findActorByAccessToken } from '../../core/identity/accounts/mcp-connections.ts';
import type { Core } from '../../core/platform/core.ts';
import { ClientError, createForbiddenError } from '../../core/platform/errors.ts';
import { createLazyGetter } from '../auth/lazy-services.ts';
import { RESOURCE_METADATA_PATH } from '../auth/oauth-router.ts';
import { getBearerToken } from '../auth/request.ts';
import { createFixedWindowRateLimiter } from '../guards.ts';

const getMcpHandler = createLazyGetter('mcp', async (core) =>
  (await import('./server.ts')).createMcpRequestHandler(core),
);

export function createMcpRouter(core: Core): Router {
  const { publicUrl, apiRequestsPerMinute } = core.config;
  const countRequest = createFixedWindowRateLimiter(apiRequestsPerMinute);
  const challenge = `resource_metadata="${publicUrl}${RESOURCE_METADATA_PATH}", scope="read write"`;

  return Router().all('/mcp', async (request, response) => {
    const origin = request.get('origin');
    if (origin && origin !== new URL(publicUrl).origin)
      throw createForbiddenError('Cross-origin MCP requests are not allowed');
    const token = getBearerToken(request);
    const actor = token ? await findActorByAccessToken(core, token) : undefined;
    if (!actor) {
      response.set('www-authenticate', `Bearer ${token ? 'error="invalid_token", ' : ''}${challenge}`);
      throw new ClientError(401, 'MCP requires an OAuth access token issued by this server; API keys are not accepted');
    }
    const retryAfterSeconds = countRequest(String(actor.id));
    if (retryAfterSeconds) {
      response.set('retry-after', String(retryAfterSeconds));
      throw new ClientError(429, `Too many MCP requests; try again in ${retryAfterSeconds} s`);
    }
    await (await getMcpHandler(core, request))(actor, request, response);
  });
}
