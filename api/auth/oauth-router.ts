import express, { type Request as NodeRequest, type RequestHandler, Router } from 'express';
import { getMcpResourceUrl } from '../../core/identity/accounts/mcp-connections.ts';
import type { Core } from '../../core/platform/core.ts';
import { createBadRequestError } from '../../core/platform/errors.ts';
import { validateInput } from '../guards.ts';
import { pickHeaders, sendFetchResponse } from './fetch-adapter.ts';
import { getAuthService, getOAuthService, getSsoService } from './lazy-services.ts';

export const RESOURCE_METADATA_PATH = '/.well-known/oauth-protected-resource/mcp';

const SCOPES = ['read', 'write'];
const BODY_PARSER_OPTIONS = { type: () => true, limit: 32 * 1024 };

/**
 * A client registration keeps only these fields, so it cannot supply a URL that Assay would request.
 * `application_type` is inferred from `redirect_uris`, because Cursor sends "web" with a custom scheme.
 */
const ALLOWED_REGISTRATION_FIELDS = [
  'client_name',
  'redirect_uris',
  'grant_types',
  'response_types',
  'token_endpoint_auth_method',
];

const ALLOWED_AUTHORIZATION_PARAMETERS = [
  'response_type',
  'client_id',
  'redirect_uri',
  'state',
  'code_challenge',
  'code_challenge_method',
];

/** A browser-based MCP client calls these from its own origin. None of them reads a cookie. */
const CROSS_ORIGIN_PATHS = [
  '/.well-known/oauth-protected-resource',
  '/.well-known/oauth-authorization-server',
  '/auth/oauth2/register',
  '/auth/oauth2/token',
  '/auth/oauth2/revoke',
];

const allowAnyOrigin: RequestHandler = (request, response, next) => {
  response.set('access-control-allow-origin', '*');
  if (request.method !== 'OPTIONS') return next();
  response.set('access-control-allow-headers', 'authorization, content-type, mcp-protocol-version').status(204).end();
};

/**
 * Adds the parameters that clients of earlier MCP revisions omit: `resource`, the scopes, and `offline_access` for a
 * refresh token.
 */
function buildAuthorizationQuery(core: Core, clientQuery: URLSearchParams): URLSearchParams {
  const query = new URLSearchParams(
    [...clientQuery].filter(([name]) => ALLOWED_AUTHORIZATION_PARAMETERS.includes(name)),
  );
  const requestedScopes = clientQuery.get('scope')?.split(' ') ?? [];
  const isReadOnly = requestedScopes.includes('read') && !requestedScopes.includes('write');
  query.set('scope', `${isReadOnly ? 'read' : SCOPES.join(' ')} offline_access`);
  query.set('resource', clientQuery.get('resource') ?? getMcpResourceUrl(core));
  return query;
}

/** Serves the endpoints that OAuth and OpenID Connect require. No other better-auth route is exposed over HTTP. */
export function createOAuthRouter(core: Core): Router {
  const { publicUrl } = core.config;
  const getRequestUrl = (request: NodeRequest) => new URL(publicUrl + request.originalUrl);
  const forwardToOAuthService = async (request: NodeRequest, url: URL, init?: RequestInit) =>
    (await getOAuthService(core, request)).handler(new Request(url, init));
  const enforceRateLimit = async (request: NodeRequest) =>
    (await getAuthService(core, request)).attemptLimiter.limitAnonymousRequest(request);

  return Router()
    .use(CROSS_ORIGIN_PATHS, allowAnyOrigin)
    .get([RESOURCE_METADATA_PATH, '/.well-known/oauth-protected-resource'], (_request, response) => {
      response.json({
        resource: getMcpResourceUrl(core),
        resource_name: 'Assay',
        authorization_servers: [`${publicUrl}/auth`],
        scopes_supported: SCOPES,
        bearer_methods_supported: ['header'],
      });
    })
    .get('/.well-known/oauth-authorization-server{/auth}', async (request, response) => {
      response.json(await (await getOAuthService(core, request)).getServerMetadata());
    })
    .post('/auth/oauth2/register', express.json(BODY_PARSER_OPTIONS), async (request, response) => {
      await enforceRateLimit(request);
      validateInput(request.body);
      const body = JSON.stringify(request.body ?? {}, ALLOWED_REGISTRATION_FIELDS);
      const init = { method: 'POST', headers: { 'content-type': 'application/json' }, body };
      await sendFetchResponse(response, await forwardToOAuthService(request, getRequestUrl(request), init));
    })
    .get('/auth/oauth2/authorize', async (request, response) => {
      await enforceRateLimit(request);
      const url = getRequestUrl(request);
      validateInput(Object.fromEntries(url.searchParams));
      url.search = buildAuthorizationQuery(core, url.searchParams).toString();
      const oauthResponse = await forwardToOAuthService(request, url);
      // Without a valid `client_id` or `redirect_uri` the error cannot be redirected to the client, so the browser
      // gets a 400.
      const redirectUrl = URL.parse(oauthResponse.headers.get('location') ?? '');
      if (redirectUrl?.href.startsWith(`${publicUrl}/auth/error`))
        throw createBadRequestError(
          `The MCP client's authorization request was rejected: ${redirectUrl.searchParams.get('error_description')}`,
        );
      await sendFetchResponse(response, oauthResponse);
    })
    .post(
      ['/auth/oauth2/token', '/auth/oauth2/revoke'],
      express.raw(BODY_PARSER_OPTIONS),
      async (request, response) => {
        validateInput(Object.fromEntries(new URLSearchParams(request.body?.toString())));
        const init = { method: 'POST', headers: pickHeaders(request, 'content-type', 'authorization') };
        await sendFetchResponse(
          response,
          await forwardToOAuthService(request, getRequestUrl(request), { ...init, body: request.body }),
        );
      },
    )
    .get('/auth/callback/oidc', async (request, response) => {
      const { handleCallback } = await getSsoService(core, request);
      await sendFetchResponse(
        response,
        await handleCallback(new Request(getRequestUrl(request), { headers: pickHeaders(request, 'cookie') })),
      );
    })
    .get('/auth/error', (request, response) =>
      response.redirect(`${publicUrl}/sign-in${getRequestUrl(request).search}`),
    );
}
