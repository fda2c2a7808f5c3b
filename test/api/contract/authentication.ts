import { workspaceScopedRoutes } from '../../../api/routes/index.ts';
import { KeyScope } from '../../../contracts/rest/route.ts';
import { createRestClient, expectSuccess, startService } from '../../support/service.ts';
import { expectError, NONEXISTENT_ID } from '../support/fixture.ts';

const callRoute = (api, { method, path }) => api.call(method.toUpperCase(), path.replace(/:\w+/g, NONEXISTENT_ID));

export function defineAuthenticationTests(fixture) {
  test('a key is accepted in x-api-key or as a bearer token, and alone determines the workspace', async () => {
    const [{ key, workspace }, other] = await Promise.all([fixture.createTenant(), fixture.createTenant()]);
    for (const headers of [
      { 'x-api-key': key },
      { authorization: `Bearer ${key}` },
      { 'x-api-key': key, 'x-workspace-id': other.workspace.id },
    ]) {
      expect(await expectSuccess(fixture.createClient(headers).get('/auth/validate'))).toEqual({ workspace });
    }
  });

  test('every route returns 401 for a missing key, and an unknown key gets 401 too', async () => {
    for (const route of workspaceScopedRoutes)
      await expectError(callRoute(fixture.createClient({}), route), 401, 'Missing API key');
    await expectError(fixture.createClient({ 'x-api-key': 'assay_unknown' }).get('/issues'), 401, 'Invalid API key');
  });

  test('every route requires its scope, and a read-only key can call no route that writes', async () => {
    const tenant = await fixture.createTenant();
    for (const scope of KeyScope.options) {
      const clientWithoutScope = await tenant.createScopedClient(
        ...KeyScope.options.filter((otherScope) => otherScope !== scope),
      );
      for (const route of workspaceScopedRoutes.filter((candidate) => candidate.scope === scope))
        await expectError(callRoute(clientWithoutScope, route), 403);
    }
    const readOnlyClient = await tenant.createScopedClient('read', 'knowledge:read');
    for (const route of workspaceScopedRoutes.filter(
      ({ method, path }) => method !== 'get' && !path.endsWith('/search'),
    )) {
      await expectError(callRoute(readOnlyClient, route), 403);
    }
  });

  test('a key is shown once, is stored as a hash, and stops working the moment it is revoked', async () => {
    const { api } = await fixture.createTenant();
    const { id, key } = await expectSuccess(api.post('/api-keys', { name: 'CI', scopes: ['ci', 'ci'] }));
    const keyClient = fixture.createClient({ 'x-api-key': key });
    await expectSuccess(keyClient.get('/auth/validate'));
    const { apiKeys } = await expectSuccess(api.get('/api-keys'));
    expect(apiKeys).toContainEqual(expect.objectContaining({ id, scopes: ['ci'], prefix: key.slice(0, 10) }));
    const stored = [
      apiKeys,
      await fixture.core.db('apiKeys').where({ id }),
      await expectSuccess(api.get('/audit-log')),
    ];
    expect(JSON.stringify(stored)).not.toContain(key);

    await expectSuccess(api.delete(`/api-keys/${id}`));
    await expectError(keyClient.get('/auth/validate'), 401);
    await expectError(api.delete(`/api-keys/${id}`), 404);
  });

  test('a key cannot create or revoke a key with more scopes', async () => {
    const tenant = await fixture.createTenant();
    const [fullScopeKey] = (await expectSuccess(tenant.api.get('/api-keys'))).apiKeys;
    const writeOnlyClient = await tenant.createScopedClient('write');
    await expectError(writeOnlyClient.post('/api-keys', { name: 'More', scopes: ['write', 'read'] }), 403, 'read');
    await expectError(writeOnlyClient.delete(`/api-keys/${fullScopeKey.id}`), 403);
    expect((await expectSuccess(writeOnlyClient.post('/api-keys', { name: 'Same' }))).scopes).toEqual(['write']);
  });

  test('a key over its rate limit gets 429 with Retry-After, and other keys are unaffected', async () => {
    const service = await startService({ env: { SERVICE_API_REQUESTS_PER_MINUTE: '3' } });
    try {
      const { api } = await service.createTenant();
      const { key } = await expectSuccess(api.post('/api-keys', { name: 'Second' }));
      await expectSuccess(api.get('/credits'));
      await expectSuccess(api.get('/credits'));
      const response = await api.get('/credits');
      await expectError(response, 429, '3 requests a minute');
      expect(response.headers.get('retry-after')).toMatch(/^[1-9]\d?$/);
      await expectSuccess(createRestClient(service.baseUrl, { 'x-api-key': key }).get('/credits'));
    } finally {
      await service.close();
    }
  });
}
