import { getApp } from '../../../core/inventory/apps/apps.ts';
import { saveEndpointPlans } from '../../../core/inventory/endpoints/app-endpoints.ts';
import { Issue } from '../../../core/issues/model.ts';
import { mapEndpointsToSource } from '../../../core/issues/source-mapping/endpoints.ts';
import { expectSuccess } from '../../support/service.ts';
import { expectError, NONEXISTENT_ID } from '../support/fixture.ts';

export function defineAttackSurfaceTests(fixture) {
  async function createAppFixture() {
    const tenant = await fixture.createTenant();
    return { ...tenant, ...(await tenant.createAppWithIssues(1)), db: fixture.core.db };
  }

  test('apps are created, paginated, updated and searched', async () => {
    const { api } = await fixture.createTenant();
    await expectError(api.post('/apps', { name: 'Shop' }), 400, 'description');
    await expectError(api.post('/apps', { description: 'Sells' }), 400, 'name');
    await expectError(
      api.post('/apps', { name: 'Shop', description: 'Sells', domainId: NONEXISTENT_ID }),
      404,
      'Domain',
    );
    const fields = {
      name: 'Shop',
      description: 'Sells',
      type: 'ui',
      framework: 'Rails',
      disallowedActions: 'Never call DELETE.',
    };
    const shop = await expectSuccess(api.post('/apps', fields));
    const blog = await expectSuccess(api.post('/apps', { name: 'Blog', description: 'About the shop' }));
    expect(await expectSuccess(api.get(`/apps/${shop.id}`))).toMatchObject(fields);
    expect(await expectSuccess(api.get('/apps?limit=1'))).toEqual({ apps: [shop], hasMore: true, limit: 1, offset: 0 });
    expect(await expectSuccess(api.get('/apps?limit=999&offset=1'))).toEqual({
      apps: [blog],
      hasMore: false,
      limit: 200,
      offset: 1,
    });

    expect(await expectSuccess(api.get('/search/apps?q=HOP'))).toMatchObject({
      apps: [shop, blog],
      query: 'HOP',
      limit: 50,
    });
    expect((await expectSuccess(api.get('/search/apps?q=hop&type=ui'))).apps).toEqual([shop]);
    expect((await expectSuccess(api.get('/search/apps?q=%25'))).apps).toEqual([]);
    await expectError(api.get('/search/apps'), 400, 'q');
    expect(await expectSuccess(api.patch(`/apps/${shop.id}`, { name: 'Store' }))).toMatchObject({
      ...fields,
      name: 'Store',
    });
  });

  test('endpoints are created, paginated, updated, searched and deleted', async () => {
    const { api, createTestableApp } = await fixture.createTenant();
    const [{ app }, other] = await Promise.all([
      createTestableApp({ endpoints: [] }),
      createTestableApp({ endpoints: ['/orders'] }),
    ]);
    const path = `/apps/${app.id}/endpoints`;
    await expectError(api.post(path, { endpoint: '/x' }), 400, 'description');
    await expectError(api.post(path, { description: 'x' }), 400, 'endpoint');
    const order = await expectSuccess(
      api.post(path, { endpoint: '/orders/:id', description: 'One', authRequired: true }),
    );
    const cart = await expectSuccess(
      api.post(path, { endpoint: 'POST /cart?x=1', description: 'Orders', type: 'web-endpoint' }),
    );
    await expectError(api.post(path, { endpoint: '/orders/{orderId}', description: 'Twin' }), 409);
    expect(await expectSuccess(api.get(`${path}?limit=1`))).toEqual({
      endpoints: [order],
      hasMore: true,
      limit: 1,
      offset: 0,
    });
    expect((await expectSuccess(api.get(`${path}?type=web-endpoint`))).endpoints).toEqual([cart]);

    const searchEndpoints = async (query) => (await expectSuccess(api.get(`/search/endpoints?${query}`))).endpoints;
    expect(await searchEndpoints('q=RDER')).toEqual([other.endpoints[0], order, cart]);
    expect(await searchEndpoints(`q=order&applicationId=${app.id}&offset=1`)).toEqual([cart]);
    expect(await searchEndpoints('q=order&authRequired=true')).toEqual([order]);
    expect(await searchEndpoints('q=order&authRequired=false&type=api-endpoint')).toEqual(other.endpoints);
    expect(await searchEndpoints('q=post /cart')).toEqual([cart]);
    for (const query of ['', 'q=x&authRequired=maybe']) await expectError(api.get(`/search/endpoints?${query}`), 400);

    expect(await expectSuccess(api.patch(`/endpoints/${cart.id}`, { description: 'New' }))).toMatchObject({
      method: 'POST',
      description: 'New',
    });
    expect(await expectSuccess(api.delete(`/endpoints/${cart.id}`))).toEqual({ success: true, endpointId: cart.id });
    await expectError(api.get(`/endpoints/${cart.id}`), 404);
  });

  test("the write plan follows the environment and the owner's effect, which is audited", async () => {
    const { api, createTestableApp } = await fixture.createTenant();
    const { app, domain, endpoints } = await createTestableApp({
      domain: { environment: 'staging', pentestEnabled: false },
      endpoints: ['/notes', 'POST /notes', 'DELETE /notes/{id}'],
    });
    const getPlan = async () =>
      (await expectSuccess(api.get(`/apps/${app.id}/write-plan`))).endpoints.map(
        ({ effect, decision }) => `${effect} ${decision}`,
      );
    const setEffect = (effect) => api.patch(`/endpoints/${endpoints[1].id}`, { effect });
    expect(await getPlan()).toEqual(['read send', 'create send', 'delete own-resources-only']);

    await expectError(setEffect('harmless'), 400, 'effect');
    expect(await expectSuccess(setEffect('unknown'))).toMatchObject({ effect: 'unknown', effectSetByOwner: true });
    await expectSuccess(
      api.post(`/apps/${app.id}/schemas`, { openapi: '3.0.0', info: {}, paths: { '/notes': { post: {} } } }),
    );
    expect((await getPlan())[1]).toBe('unknown skip');
    expect(JSON.stringify(await expectSuccess(api.get('/audit-log?action=endpoint.updated')))).toContain(
      '"effect":{"from":null,"to":"unknown"}',
    );

    expect(await expectSuccess(setEffect(null))).toMatchObject({ effect: 'create', effectSetByOwner: false });
    await expectSuccess(api.patch(`/domains/${domain.id}`, { environment: 'production' }));
    expect(await getPlan()).toEqual(['read send', 'create skip', 'delete skip']);
  });

  test('an endpoint takes the fields that existing API clients write, and a run keeps them', async () => {
    const { api, app, endpoints, db, workspace } = await createAppFixture();
    const annotations = {
      location: 'src/orders.js',
      startLineNumber: 4,
      endLineNumber: 9,
      objectives: ["Read another customer's order"],
      authenticationRequired: { required: true, details: 'Session cookie' },
      businessLogic: 'An order ships once',
      threatModel: 'Customers are untrusted',
      transport: 'http',
    };
    const path = `/apps/${app.id}/endpoints`;
    const fields = { endpoint: '/orders', description: 'Orders', type: 'web-endpoint' };
    const { id } = await expectSuccess(api.post(path, { ...fields, ...annotations }));
    const appRow = await getApp(db, workspace.id, app.id);
    await mapEndpointsToSource(db, appRow, { result: { routes: [], findings: [] } });
    await saveEndpointPlans(db, appRow, [{ id, riskScore: 7.5, objectives: [{ checkId: 'a', text: 'Planned' }] }]);
    const objectives = [...annotations.objectives, 'Planned'];
    expect(await expectSuccess(api.get(`/endpoints/${id}`))).toMatchObject({
      ...annotations,
      objectives,
      authRequired: true,
    });

    const listIds = async (url) => (await expectSuccess(api.get(url))).endpoints.map((endpoint) => endpoint.id);
    expect(await listIds(`${path}?minRiskScore=0`)).toEqual([endpoints[0].id, id]);
    expect(await listIds(`${path}?minRiskScore=7.5`)).toEqual([id]);
    expect(await listIds('/search/endpoints?q=/&minRiskScore=7.5')).toEqual([id]);
    expect(await listIds('/search/endpoints?q=/&minRiskScore=8')).toEqual([]);
    await expectError(api.get(`${path}?minRiskScore=high`), 400, 'minRiskScore');

    const patchEndpoint = (body) => api.patch(`/endpoints/${id}`, body);
    expect(await expectSuccess(patchEndpoint({ objectives }))).toMatchObject({ objectives, objectivesCount: 2 });
    await expectError(patchEndpoint({ endLineNumber: 3 }), 400, 'endLineNumber');
    await expectError(patchEndpoint({ transport: 'grpc' }), 400, 'transport');
    await expectError(patchEndpoint({ authRequired: false, authenticationRequired: { required: true } }), 400, 'auth');
    const cleared = { location: null, startLineNumber: null, endLineNumber: null, authenticationRequired: null };
    expect(await expectSuccess(patchEndpoint({ ...cleared, type: null, objectives: [] }))).toMatchObject({
      ...cleared,
      type: 'api-endpoint',
      objectives: ['Planned'],
      businessLogic: annotations.businessLogic,
    });
    await expectSuccess(api.patch(`/apps/${app.id}`, { type: 'database' }));
    expect(await expectSuccess(api.patch(`/apps/${app.id}`, { type: null }))).toMatchObject({ type: app.type });
  });

  test("an endpoint moves to another of the workspace's apps with its issues", async () => {
    const { api, app, endpoints, db, createTestableApp, subscribeToEvents } = await createAppFixture();
    const [destination, occupied, foreign] = await Promise.all([
      createTestableApp({ endpoints: [] }),
      createTestableApp({ endpoints: ['/e1'] }),
      createAppFixture(),
    ]);
    const takeEvents = await subscribeToEvents();
    const moveEndpoint = ({ app: { id } }) => api.patch(`/endpoints/${endpoints[0].id}`, { applicationId: id });
    await expectError(moveEndpoint(foreign), 404, 'App');
    await expectError(moveEndpoint(occupied), 409, 'GET /e1');
    const applicationId = destination.app.id;
    expect(await expectSuccess(moveEndpoint(destination))).toMatchObject({ applicationId });
    const issue = await expectSuccess(api.get('/issues/VULN-1'));
    expect(issue).toMatchObject({ applicationId, endpointId: endpoints[0].id });
    expect((await Issue.query(db).findById(issue.id)).getProofLocation().applicationId).toBe(app.id);
    expect(await takeEvents()).toMatchObject([{ changed: ['application'] }]);
  });

  test('deleting an app removes its endpoints, and keeps its findings and past targets', async () => {
    const { api, createAppWithIssues, subscribeToEvents } = await fixture.createTenant();
    const { app, endpoints, run } = await createAppWithIssues(1);
    const takeEvents = await subscribeToEvents();
    expect(await expectSuccess(api.delete(`/apps/${app.id}`))).toEqual({ success: true, appId: app.id });
    await expectError(api.get(`/endpoints/${endpoints[0].id}`), 404);
    expect(await expectSuccess(api.get('/issues/VULN-1'))).toMatchObject({
      status: 'open',
      applicationId: null,
      endpoint: '/e1',
    });
    expect(await expectSuccess(api.get(`/pentests/${run.id}/targets`))).toMatchObject([
      { url: '/e1', applicationName: 'App' },
    ]);
    expect(await takeEvents()).toMatchObject([{ changed: ['application', 'endpoint'] }]);
  });
}
