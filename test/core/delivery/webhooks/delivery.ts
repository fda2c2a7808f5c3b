import { RECEIVER_HOST } from '../../../../bench/webhooks/fixture.ts';
import { verifyWebhook } from '../../../../receiver/index.js';
import { expectSuccess } from '../../../support/service.ts';
import { waitUntil } from '../../../support/wait.ts';
import { respondWithStatus } from './fixture.ts';

export function registerDeliveryTests(fixture) {
  test('a failed attempt is repeated with the same id and bytes, and a success clears the count', async () => {
    const endpoint = await fixture.createEndpoint({
      handler: (response) => respondWithStatus(endpoint.received.length < 3 ? 500 : 201)(response),
    });
    const id = await endpoint.sendTestEvent();
    expect(await fixture.waitForWorkflowResult(id)).toBe('success');

    const record = { id, event: 'issue.created', durationMs: expect.any(Number), deadLettered: false };
    const failed = { ...record, status: 'failed', responseCode: 500, responseBody: 'said 500', deliveredAt: null };
    expect(await endpoint.getLog()).toMatchObject([
      { ...record, attempt: 3, status: 'success', responseCode: 201, error: null, deliveredAt: expect.any(String) },
      { ...failed, attempt: 2, error: 'HTTP 500' },
      { ...failed, attempt: 1 },
    ]);
    expect(new Set(endpoint.received.map(({ body }) => body.toString())).size).toBe(1);
    expect((await endpoint.getView()).health).toMatchObject({
      lastStatus: 'success',
      lastResponseCode: 201,
      consecutiveFailures: 0,
    });
  });

  test('the fifth failure dead-letters a delivery, which an operator can find and a user can resend', async () => {
    const endpoint = await fixture.createEndpoint({ handler: respondWithStatus(503) });
    const id = await endpoint.sendTestEvent();
    expect(await fixture.waitForWorkflowResult(id)).toBe('DeadLettered');
    expect((await endpoint.getLog()).map(({ attempt }) => attempt)).toEqual([5, 4, 3, 2, 1]);
    expect(await endpoint.getLog('deadLettered=true')).toMatchObject([
      { id, attempt: 5, responseCode: 503, deadLettered: true },
    ]);
    expect((await endpoint.getView()).health).toMatchObject({ lastStatus: 'failed', consecutiveFailures: 5 });

    const query = "WorkflowType = 'webhookDelivery' AND ExecutionStatus = 'Failed'";
    await waitUntil(async () => {
      const listed = await Array.fromAsync(fixture.core.temporal.workflow.list({ query }));
      return listed.some(({ workflowId }) => workflowId === `delivery-${id}`);
    }, 'Temporal to list it');
    const { events } = await fixture.getWorkflowHandle(id).fetchHistory();
    expect(events.filter((event) => event.timerFiredEventAttributes)).toHaveLength(4);
    const stored = Buffer.concat(events.map((event) => event.constructor.encode(event).finish())).toString('latin1');
    expect(stored).toContain(endpoint.tenant.workspace.id);
    for (const text of ['whsec_', RECEIVER_HOST, 'VULN-SAMPLE', 'said 503']) expect(stored).not.toContain(text);

    endpoint.handler = respondWithStatus(200);
    const { status, body } = await endpoint.api.post(`${endpoint.path}/deliveries/${id}/resend`);
    expect(status).toBe(202);
    expect(body.deliveryId).not.toBe(id);
    expect((await endpoint.waitForRequest(6)).event).toEqual({ ...endpoint.received[0].event, id: body.deliveryId });
    expect(await endpoint.getLog('deadLettered=true')).toEqual([]);
  });

  test('20 failures in a row disable an endpoint, notify the workspace once, and nothing missed is replayed', async () => {
    const endpoint = await fixture.createEndpoint({ handler: respondWithStatus(500) });
    const { api, path } = endpoint;
    const issueIds = await fixture.seedIssues(endpoint.tenant, 22);
    await expectSuccess(api.post('/issues/bulk', { issueIds, status: 'closed' }));
    await waitUntil(async () => !(await endpoint.getView()).enabled, 'the endpoint to be disabled');
    const deadLettered = await endpoint.getLog('deadLettered=true');
    expect(await Promise.all(deadLettered.map(({ id }) => fixture.waitForWorkflowResult(id)))).toEqual(
      Array(22).fill('DeadLettered'),
    );
    expect((await endpoint.getView()).health.consecutiveFailures).toBe(20);
    expect((await api.post(`${path}/deliveries/${deadLettered[0].id}/resend`)).status).toBe(409);

    const { notifications, unreadCount } = await expectSuccess(api.get('/notifications'));
    expect(notifications).toMatchObject([
      { kind: 'webhook.disabled', readAt: null, link: expect.stringContaining(endpoint.id) },
    ]);
    expect(unreadCount).toBe(1);
    const readPath = `/notifications/${notifications[0].id}/read`;
    expect((await (await fixture.createTenant()).api.post(readPath)).status).toBe(404);
    expect((await expectSuccess(api.post(readPath))).readAt).not.toBeNull();
    expect(await expectSuccess(api.get('/notifications?unread=true'))).toMatchObject({
      notifications: [],
      unreadCount: 0,
    });
    expect(await expectSuccess(api.post('/notifications/read'))).toEqual({ marked: 0 });

    await expectSuccess(api.post('/issues/bulk', { issueIds, status: 'open' }));
    endpoint.handler = respondWithStatus(200);
    const before = endpoint.received.length;
    expect((await expectSuccess(api.patch(path, { enabled: true }))).endpoint.health.consecutiveFailures).toBe(0);
    await fixture.waitForWorkflowResult(await endpoint.sendTestEvent());
    expect(endpoint.received).toHaveLength(before + 1);
    expect(new Set((await endpoint.getLog()).map(({ id }) => id)).size).toBe(23);
    expect((await expectSuccess(api.get(path))).recentDeliveries).toHaveLength(20);
  });

  test('disabling dead-letters a delivery under way, even if the endpoint is enabled again before its retry', async () => {
    const arrived = Promise.withResolvers();
    const endpoint = await fixture.createEndpoint({ handler: arrived.resolve });
    const id = await endpoint.sendTestEvent();
    const response = await arrived.promise;
    expect(await endpoint.getLog()).toMatchObject([{ id, status: 'pending', attempt: 1, responseCode: null }]);
    expect((await endpoint.api.post(`${endpoint.path}/deliveries/${id}/resend`)).status).toBe(409);
    for (const enabled of [false, true]) await expectSuccess(endpoint.api.patch(endpoint.path, { enabled }));
    respondWithStatus(500)(response);
    expect(await fixture.waitForWorkflowResult(id)).toBe('DeadLettered');
    expect(await endpoint.getLog()).toMatchObject([{ id, attempt: 1, responseCode: 500, deadLettered: true }]);
  });

  test('deleting an endpoint ends its deliveries and deletes its log', async () => {
    const arrived = Promise.withResolvers();
    const endpoint = await fixture.createEndpoint({ handler: arrived.resolve });
    const id = await endpoint.sendTestEvent();
    const response = await arrived.promise;
    expect(await expectSuccess(endpoint.api.delete(endpoint.path))).toEqual({ deleted: true, id: endpoint.id });
    respondWithStatus(500)(response);
    expect(await fixture.waitForWorkflowResult(id)).toBe('deleted');
    expect(await fixture.core.db('webhookDeliveries').where({ id })).toEqual([]);
    expect((await endpoint.api.get(endpoint.path)).status).toBe(404);
  });

  test('a host that starts resolving to a private address is rejected at the next attempt, even over an open connection', async () => {
    const host = `moving.${RECEIVER_HOST}`;
    const endpoint = await fixture.createEndpoint({ host });
    await fixture.waitForWorkflowResult(await endpoint.sendTestEvent());
    fixture.dns.a.set(host, ['127.0.0.1', '127.0.0.2']);
    const id = await endpoint.sendTestEvent();
    expect(await endpoint.waitForLogRecord(({ status }) => status === 'failed')).toMatchObject({
      id,
      responseCode: null,
      error: expect.stringContaining('127.0.0.2 is not a public address'),
    });
    expect(endpoint.received).toHaveLength(1);
  });

  test('after a rotation both secrets sign, until the overlap ends', async () => {
    const endpoint = await fixture.createEndpoint();
    const { secret, previousSecretExpiresAt } = await expectSuccess(
      endpoint.api.post(`${endpoint.path}/rotate-secret`),
    );
    expect(Math.round((Date.parse(previousSecretExpiresAt) - Date.now()) / 3_600_000)).toBe(24);
    const createVerifier = async (count) => {
      await endpoint.sendTestEvent();
      const { body, headers } = await endpoint.waitForRequest(count);
      return (key) => verifyWebhook(body, headers['x-service-signature'], key);
    };
    const verifyDuringOverlap = await createVerifier(1);
    expect(verifyDuringOverlap(endpoint.secret)).toEqual(verifyDuringOverlap(secret));

    await fixture.core
      .db('webhookEndpoints')
      .where({ id: endpoint.id })
      .update({ previousSecretExpiresAt: new Date(0) });
    const verifyAfterOverlap = await createVerifier(2);
    expect(verifyAfterOverlap(secret).event).toBe('issue.created');
    expect(() => verifyAfterOverlap(endpoint.secret)).toThrow(/does not match/);
  });

  test('a secret that cannot be read fails the attempt with the cause, and sends nothing', async () => {
    const endpoint = await fixture.createEndpoint();
    const sealedSecret = fixture.core.vault.seal('whsec_x', 'another row');
    await fixture.core.db('webhookEndpoints').where({ id: endpoint.id }).update({ sealedSecret });
    await endpoint.sendTestEvent();
    expect((await endpoint.waitForLogRecord(({ error }) => error)).error).toContain('SERVICE_MASTER_KEY');
    expect(endpoint.received).toEqual([]);
  });
}
