import { randomUUID } from 'node:crypto';
import { RECEIVER_HOST } from '../../../../bench/webhooks/fixture.ts';
import { createApiKey } from '../../../../core/identity/api-keys/api-keys.ts';
import { createRestClient, expectSuccess } from '../../../support/service.ts';

const events = ['issue.created'];
const buildUrl = (path = 'in') => `https://${RECEIVER_HOST}:9/${path}`;

export function registerRouteTests(fixture) {
  test('an endpoint shows its secret once, and keeps it out of the database and the audit log', async () => {
    const { api, workspace } = await fixture.createTenant();
    const created = await api.post('/webhook-endpoints', { url: buildUrl('token'), events: [...events, ...events] });
    const { endpoint, secret } = created.body;
    expect(created.status).toBe(201);
    expect(secret).toMatch(/^whsec_\w{64}$/);
    expect(endpoint).toEqual({
      id: expect.any(String),
      url: buildUrl('token'),
      events,
      enabled: true,
      description: null,
      health: { lastAttemptAt: null, lastStatus: null, lastResponseCode: null, consecutiveFailures: 0 },
      createdAt: expect.stringMatching(/Z$/),
      updatedAt: endpoint.createdAt,
    });

    const { endpoint: newer } = await expectSuccess(
      api.post('/webhook-endpoints', { url: buildUrl(), events, enabled: false }),
    );
    expect(await expectSuccess(api.get('/webhook-endpoints'))).toEqual({ endpoints: [newer, endpoint] });
    expect(await expectSuccess(api.get(`/webhook-endpoints/${endpoint.id}`))).toEqual({
      endpoint,
      recentDeliveries: [],
    });
    const rows = await fixture.core.db('webhookEndpoints').where({ workspaceId: workspace.id });
    expect(JSON.stringify(rows)).not.toContain(secret.slice(6));
    const audited = JSON.stringify(await expectSuccess(api.get('/audit-log')));
    expect(audited).toContain('webhook-endpoint.created');
    expect(audited).not.toMatch(/whsec_|\/token/);
  });

  test('a rejected URL gets a 400 that names the reason, at registration and at update', async () => {
    const { api, path } = await fixture.createEndpoint();
    // The service under test allows 127.0.0.1 alone, so its loopback neighbours stand for any private address.
    fixture.dns.a.set('private.example.com', ['127.0.0.2']);
    fixture.dns.a.set('mixed.example.com', ['127.0.0.1', '::1']);
    fixture.dns.a.set('embedded.example.com', ['::ffff:7f00:2']);
    fixture.dns.failing.add('broken.example.com');
    for (const [rejectedUrl, reason] of [
      [`http://${RECEIVER_HOST}/`, /HTTPS/],
      ['https://127.0.0.1/', /IP address/],
      ['https://localhost/', /localhost/],
      [`https://me:word@${RECEIVER_HOST}/`, /credentials/],
      ['https://private.example.com/', /127.0.0.2 is not a public address/],
      ['https://mixed.example.com/', /::1 is not a public address/],
      ['https://embedded.example.com/', /not a public address/],
      ['https://missing.example.com/', /no address in DNS/],
      ['https://broken.example.com/', /look-up .* failed/],
      [`https://${RECEIVER_HOST}:${new URL(fixture.origin).port}/`, /Assay's own/],
    ]) {
      const expectedError = { status: 400, body: { error: expect.stringMatching(reason) } };
      expect(await api.post('/webhook-endpoints', { url: rejectedUrl, events })).toMatchObject(expectedError);
      expect(await api.patch(path, { url: rejectedUrl })).toMatchObject(expectedError);
    }
    expect(fixture.dns.queries).not.toContain('localhost');
  });

  test('a URL is registered once in a workspace, in any equivalent form', async () => {
    const { api, path } = await fixture.createEndpoint();
    await expectSuccess(api.post('/webhook-endpoints', { url: buildUrl(), events }));
    const equivalentUrl = `https://${RECEIVER_HOST.toUpperCase()}:9/in#top`;
    expect((await api.post('/webhook-endpoints', { url: equivalentUrl, events })).status).toBe(409);
    expect((await api.patch(path, { url: buildUrl() })).status).toBe(409);
    await expectSuccess((await fixture.createTenant()).api.post('/webhook-endpoints', { url: buildUrl(), events }));
  });

  test('an update changes only the given fields, and needs at least one valid field', async () => {
    const subscription = await fixture.createEndpoint({ host: `gone.${RECEIVER_HOST}` });
    const { api, path } = subscription;
    for (const body of [{}, { events: [] }, { events: ['issue.deleted'] }, { secret: 'mine' }, { enabled: 'no' }]) {
      expect((await api.patch(path, body)).status).toBe(400);
    }
    expect((await expectSuccess(api.patch(path, { description: 'Pager', events }))).endpoint).toMatchObject({
      description: 'Pager',
      events,
      url: subscription.url,
    });
    fixture.dns.a.delete(`gone.${RECEIVER_HOST}`);
    const { endpoint } = await expectSuccess(
      api.patch(path, { url: subscription.url, description: null, enabled: false }),
    );
    expect(endpoint).toMatchObject({ description: null, enabled: false, events });
    expect((await api.post(`${path}/test`)).status).toBe(409);
  });

  test('the log has a limit, and shows payloads only when asked', async () => {
    const subscription = await fixture.createEndpoint();
    const ids = [await subscription.sendTestEvent(), await subscription.sendTestEvent()];
    await Promise.all(ids.map(fixture.waitForWorkflowResult));
    expect(await expectSuccess(subscription.api.get(`${subscription.path}/deliveries`))).toMatchObject({
      limit: 50,
      deliveries: { length: 2 },
    });
    expect((await expectSuccess(subscription.api.get(`${subscription.path}/deliveries?limit=999`))).limit).toBe(200);
    expect((await subscription.api.get(`${subscription.path}/deliveries?limit=0`)).status).toBe(400);
    expect((await subscription.getLog('includePayload=false'))[0]).not.toHaveProperty('payload');
    const [only, ...rest] = await subscription.getLog('limit=1&includePayload=true');
    expect(rest).toEqual([]);
    expect(only.payload).toEqual(subscription.received.find(({ event }) => event.id === only.id).event);
  });

  test('another workspace finds nothing, and a read key changes nothing', async () => {
    const { path, tenant, sendTestEvent } = await fixture.createEndpoint();
    const otherTenantApi = (await fixture.createTenant()).api;
    const { value } = await createApiKey(fixture.core.db, tenant.workspace.id, 'Reader', ['read']);
    const reader = createRestClient(fixture.baseUrl, { 'x-api-key': value });
    const resend = `${path}/deliveries/${await sendTestEvent()}/resend`;
    for (const call of [
      ['PATCH', path, { enabled: false }],
      ['DELETE', path],
      ...[`${path}/test`, `${path}/rotate-secret`, resend].map((requestPath) => ['POST', requestPath]),
    ]) {
      expect([(await otherTenantApi.call(...call)).status, (await reader.call(...call)).status]).toEqual([404, 403]);
    }
    for (const requestPath of [path, `${path}/deliveries`]) {
      expect([(await otherTenantApi.get(requestPath)).status, (await reader.get(requestPath)).status]).toEqual([
        404, 200,
      ]);
    }
    expect((await tenant.api.post(`${path}/deliveries/${randomUUID()}/resend`)).status).toBe(404);
    expect((await tenant.api.get('/webhooks')).status).toBe(404);
  });
}
