import { hash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:https';
import { inviteMember } from '../../../core/identity/members/invitations.ts';
import { createRestClient, expectSuccess } from '../../support/service.ts';
import { createSignedInUser, extractLinkToken } from '../../support/users.ts';
import { connectMcpClient, getConsentQuery, TEST_REDIRECT_URI } from './client.ts';

const CODE_VERIFIER = 'v'.repeat(50);

export function defineMcpOAuthTests(context) {
  async function setUp() {
    const { service } = context;
    const tenant = await service.createTenant();
    const user = await createSignedInUser(service, tenant, 'member');
    const http = createRestClient(service.origin, {});
    const formHeaders = { 'content-type': 'application/x-www-form-urlencoded' };
    const requestToken = (fields) =>
      http.call('POST', '/auth/oauth2/token', new URLSearchParams(fields).toString(), formHeaders);
    const callMcp = (bearer, input = { name: 'list_issues' }, headers = {}) =>
      http.call(
        'POST',
        '/mcp',
        { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { arguments: {}, ...input } },
        { authorization: `Bearer ${bearer}`, accept: 'application/json, text/event-stream', ...headers },
      );
    const connect = (options?) => connectMcpClient(service, user, tenant.workspace.id, options);
    const refreshTokens = ({ client, tokens }) =>
      requestToken({ grant_type: 'refresh_token', client_id: client.client_id, refresh_token: tokens.refresh_token });

    /** Registers a client of an earlier MCP revision, which sends only the parameters that OAuth requires. */
    async function registerLegacyClient(metadata = {}) {
      const registration = { redirect_uris: [TEST_REDIRECT_URI], token_endpoint_auth_method: 'none', ...metadata };
      const { client_id } = await expectSuccess(http.post('/auth/oauth2/register', registration));
      const clientParams = { client_id, redirect_uri: TEST_REDIRECT_URI };
      const pkce = { code_challenge: hash('sha256', CODE_VERIFIER, 'base64url'), code_challenge_method: 'S256' };
      const buildAuthorizationUrl = (overrides = {}) =>
        `${service.origin}/auth/oauth2/authorize?${new URLSearchParams({ response_type: 'code', ...clientParams, ...pkce, ...overrides })}`;
      const submitConsent = async (request, overrides = {}) =>
        user.api.post('/account/consent', { request, accept: true, workspaceId: tenant.workspace.id, ...overrides });
      async function authorize(overrides = {}) {
        return new URL(
          (await expectSuccess(submitConsent(await getConsentQuery(buildAuthorizationUrl(overrides))))).url,
        ).searchParams.get('code');
      }
      const exchangeCode = (code, overrides = {}) =>
        requestToken({
          grant_type: 'authorization_code',
          code,
          code_verifier: CODE_VERIFIER,
          ...clientParams,
          ...overrides,
        });
      return { client_id, buildAuthorizationUrl, submitConsent, authorize, exchangeCode };
    }
    return { service, db: service.core.db, tenant, user, callMcp, connect, refreshTokens, registerLegacyClient };
  }

  test('an expired token is refreshed and rotated, and a late reuse of the old one revokes the grant', async () => {
    const { db, user, callMcp, connect, refreshTokens } = await setUp();
    const { oauthState, preview, call } = await connect();
    expect(preview).toEqual({ clientName: 'Test assistant', redirectHost: '127.0.0.1:41800', canWrite: true });
    const previousState = { ...oauthState };
    await db('oauthAccessToken')
      .where({ userId: user.id })
      .update({ expiresAt: new Date(0) });
    await expectSuccess(user.api.post('/account/sign-out'));
    await call('list_issues');
    expect(oauthState.tokens.refresh_token).not.toBe(previousState.tokens.refresh_token);
    expect((await callMcp(previousState.tokens.access_token)).status).toBe(401);
    expect(JSON.stringify(await db('oauthAccessToken'))).not.toContain(oauthState.tokens.access_token);

    await db('oauthRefreshToken')
      .where({ userId: user.id })
      .update({ rotationReplayExpiresAt: new Date(0) });
    expect((await refreshTokens(previousState)).body.error).toBe('invalid_grant');
    expect((await callMcp(oauthState.tokens.access_token)).status).toBe(401);
  });

  test("a removed member's tokens are rejected, also after they are invited again", async () => {
    const { service, tenant, user, callMcp, connect, refreshTokens } = await setUp();
    const { oauthState } = await connect();
    await expectSuccess(callMcp(oauthState.tokens.access_token));
    await expectSuccess(user.api.delete(`/members/${user.id}`));
    expect((await callMcp(oauthState.tokens.access_token)).status).toBe(401);

    const { url } = await inviteMember(service.core, tenant.actor, { email: user.email, role: 'member' });
    await expectSuccess(user.api.post('/account/links/redeem', { token: extractLinkToken(url) }));
    expect((await callMcp(oauthState.tokens.access_token)).status).toBe(401);
    expect((await refreshTokens(oauthState)).body.error).toBe('invalid_grant');
  });

  test('a token for another audience is neither issued nor accepted, and MCP accepts no other credential', async () => {
    const { service, db, tenant, user, callMcp, registerLegacyClient } = await setUp();
    const client = await registerLegacyClient();
    const resource = 'https://other.example/mcp';
    const errorRedirect = (await fetch(client.buildAuthorizationUrl({ resource }), { redirect: 'manual' })).headers.get(
      'location',
    );
    expect(errorRedirect).toContain(`${TEST_REDIRECT_URI}?error=invalid_target`);
    expect((await client.exchangeCode(await client.authorize(), { resource })).body.error).toBe('invalid_target');

    const { access_token } = await expectSuccess(client.exchangeCode(await client.authorize()));
    await expectSuccess(callMcp(access_token));
    expect((await callMcp(access_token, undefined, { origin: 'https://other.example' })).status).toBe(403);
    expect(
      (await createRestClient(service.baseUrl, { authorization: `Bearer ${access_token}` }).get('/issues')).status,
    ).toBe(401);

    await db('oauthAccessToken')
      .where({ userId: user.id })
      .update({ resources: JSON.stringify([resource]) });
    for (const bearer of [access_token, tenant.key, user.token]) {
      const { status, headers } = await callMcp(bearer);
      expect(status).toBe(401);
      expect(headers.get('www-authenticate')).toContain(`${service.origin}/.well-known/oauth-protected-resource/mcp`);
    }
  });

  test('a code needs its verifier and works once, and a read-only grant stays read-only', async () => {
    const { callMcp, registerLegacyClient } = await setUp();
    const client = await registerLegacyClient({ scope: 'read' });
    const wrongVerifierResponse = await client.exchangeCode(await client.authorize(), {
      code_verifier: 'w'.repeat(50),
    });
    expect(wrongVerifierResponse.body.error).toBe('invalid_grant');
    const plainPkceResponse = await fetch(client.buildAuthorizationUrl({ code_challenge_method: 'plain' }), {
      redirect: 'manual',
    });
    expect(plainPkceResponse.headers.get('location')).toContain('error=invalid_request');

    expect((await client.exchangeCode('code', { client_id: '\0' })).status).toBe(400);

    const code = await client.authorize({ scope: 'read' });
    const { access_token } = await expectSuccess(client.exchangeCode(code));
    expect(JSON.stringify(await expectSuccess(callMcp(access_token, { name: 'launch_pentest' })))).toMatch(
      /needs the .*write.* scope/,
    );
    expect((await client.exchangeCode(code)).body.error).toBe('invalid_grant');
    expect((await callMcp(access_token)).status).toBe(401);
  });

  test("consent requires an unmodified request and one of the user's workspaces, and can be denied", async () => {
    const { service, registerLegacyClient } = await setUp();
    const client = await registerLegacyClient();
    const request = await getConsentQuery(client.buildAuthorizationUrl());
    expect((await client.submitConsent(request.replace('41800', '41801'))).status).toBe(400);
    expect((await client.submitConsent(request, { workspaceId: undefined })).status).toBe(400);
    expect(
      (await client.submitConsent(request, { workspaceId: (await service.createTenant()).workspace.id })).status,
    ).toBe(404);
    expect((await expectSuccess(client.submitConsent(request, { accept: false }))).url).toContain(
      `${TEST_REDIRECT_URI}?error=access_denied`,
    );
    for (const overrides of [{ redirect_uri: 'https://other.example/' }, { client_id: 'unknown' }, { client_id: '\0' }])
      expect((await fetch(client.buildAuthorizationUrl(overrides), { redirect: 'manual' })).status).toBe(400);
    await expect(registerLegacyClient({ redirect_uris: ['javascript:alert(1)'] })).rejects.toThrow(/400/);
  });

  test('Cursor, which registers a custom scheme as a web client, gets a token', async () => {
    const { callMcp, registerLegacyClient } = await setUp();
    const redirect = { redirect_uri: 'cursor://anysphere.cursor-mcp/oauth/callback' };
    const otherUris = ['https://cursor.example.com/oauth/callback', 'http://localhost:8787/callback'];
    const client = await registerLegacyClient({
      application_type: 'web',
      redirect_uris: [redirect.redirect_uri, ...otherUris],
    });
    const { access_token } = await expectSuccess(client.exchangeCode(await client.authorize(redirect), redirect));
    await expectSuccess(callMcp(access_token));
    const cleartextClient = { application_type: 'web', redirect_uris: [redirect.redirect_uri, 'http://example.com/'] };
    await expect(registerLegacyClient(cleartextClient)).rejects.toThrow(/400/);
  });

  test('a browser-based client can call the OAuth routes that use no cookie, and no others', async () => {
    const origin = 'http://localhost:6274';
    const sendRequest = (method, path, headers = {}) =>
      fetch(context.service.origin + path, { method, headers: { origin, ...headers } });
    for (const [method, path] of [
      ['GET', '/.well-known/oauth-protected-resource/mcp'],
      ['GET', '/.well-known/oauth-authorization-server/auth'],
      ...['register', 'token', 'revoke'].map((name) => ['POST', `/auth/oauth2/${name}`]),
    ]) {
      const preflight = await sendRequest('OPTIONS', path, { 'access-control-request-method': method });
      expect(preflight.status).toBe(204);
      expect(preflight.headers.get('access-control-allow-headers')).toMatch(/authorization.*mcp-protocol-version/);
      for (const { headers } of [preflight, await sendRequest(method, path)]) {
        expect(headers.get('access-control-allow-origin')).toBe('*');
        expect(headers.has('access-control-allow-credentials')).toBe(false);
      }
    }
    for (const path of ['/auth/oauth2/authorize', '/api/v1/account/connections', '/mcp'])
      expect((await sendRequest('GET', path)).headers.has('access-control-allow-origin')).toBe(false);
  });

  test('disconnecting a client, revoking its token or changing the password ends its access', async () => {
    const { service, db, user, callMcp, connect, refreshTokens } = await setUp();
    const [first, second, third] = [await connect(), await connect(), await connect()].map(
      ({ oauthState }) => oauthState,
    );
    const { connections } = await expectSuccess(user.api.get('/account/connections'));
    expect(connections).toHaveLength(3);

    const body = new URLSearchParams({ client_id: first.client.client_id, token: first.tokens.refresh_token });
    expect((await fetch(`${service.origin}/auth/oauth2/revoke`, { method: 'POST', body })).status).toBe(200);
    expect((await callMcp(first.tokens.access_token)).status).toBe(401);

    for (const { id } of connections) {
      const { clientId } = await db('oauthConsent').where({ id }).first();
      if (clientId === second.client.client_id) await expectSuccess(user.api.delete(`/account/connections/${id}`));
    }
    expect((await callMcp(second.tokens.access_token)).status).toBe(401);
    expect((await refreshTokens(second)).body.error).toBe('invalid_grant');

    await expectSuccess(callMcp(third.tokens.access_token));
    await expectSuccess(
      user.api.post('/account/password', { currentPassword: user.password, newPassword: 'a different password' }),
    );
    expect((await callMcp(third.tokens.access_token)).status).toBe(401);
  });

  test('a client may be a metadata document, which is fetched through the SSRF guard', async () => {
    const { service, connect, registerLegacyClient } = await setUp();
    let connectionCount = 0;
    const server = createServer(context.ca.issue('client.example.com'), (request, response) => {
      const document = {
        client_id: `https://${request.headers.host}${request.url}`,
        client_name: 'Published assistant',
        redirect_uris: [TEST_REDIRECT_URI],
        token_endpoint_auth_method: 'none',
      };
      response.setHeader('content-type', 'application/json').end(JSON.stringify(document));
    }).on('connection', () => connectionCount++);
    await once(server.listen(0, '127.0.0.2'), 'listening');
    const { port } = server.address();
    try {
      // Only 127.0.0.1 is in SERVICE_INTEGRATION_ALLOWED_CIDRS.
      service.dns.a.set('inner.example.com', ['127.0.0.2']);
      const url = (await registerLegacyClient()).buildAuthorizationUrl({
        client_id: `https://inner.example.com:${port}/client.json`,
      });
      expect((await fetch(url, { redirect: 'manual' })).status).toBe(400);
      expect(connectionCount).toBe(0);

      await once(server.close(), 'close');
      await once(server.listen(0, '127.0.0.1'), 'listening');
      service.dns.a.set('client.example.com', ['127.0.0.1']);
      const clientMetadataUrl = `https://client.example.com:${server.address().port}/client.json`;
      const { oauthState, preview, call } = await connect({ provider: { clientMetadataUrl } });
      expect([oauthState.client.client_id, preview.clientName]).toEqual([clientMetadataUrl, 'Published assistant']);
      await call('list_issues');
    } finally {
      server.close().closeAllConnections();
    }
  });
}
