import { WebhookEvent } from '../../../../contracts/events.ts';
import { changeIssues } from '../../../../core/issues/change.ts';
import { startShop } from '../../../../demo/index.ts';
import { verifyWebhook } from '../../../../receiver/index.js';
import { expectSuccess } from '../../../support/service.ts';
import { waitUntil } from '../../../support/wait.ts';

const NIL_UUID = '00000000-0000-0000-0000-000000000000';

/** Waits for the first event named `name` and returns its data. It must have every declared field and no other. */
async function waitForEvent(endpoint, name: string, matches = (_data) => true) {
  const { event } = await waitUntil(
    () => endpoint.received.find(({ event }) => event.event === name && matches(event.data)),
    name,
  );
  expect(WebhookEvent.parse(event)).toEqual(event);
  return event.data;
}

export function registerEventTests(fixture) {
  test('a test event is a signed POST, with a sample while there is no finding', async () => {
    const endpoint = await fixture.createEndpoint({ events: ['pentest.completed'] });
    const queued = await endpoint.api.post(`${endpoint.path}/test`);
    const { method, headers, body, event } = await endpoint.waitForRequest(1);
    expect(queued.status).toBe(202);
    expect(queued.body).toEqual({
      deliveryId: event.id,
      endpointId: endpoint.id,
      event: event.event,
      sample: true,
      issueId: NIL_UUID,
    });
    expect({ method, ...headers }).toMatchObject({
      method: 'POST',
      'content-type': 'application/json',
      'x-service-event': 'issue.created',
      'x-service-delivery': event.id,
      'x-service-signature': expect.stringMatching(/^t=\d+,v1=[0-9a-f]{64}$/),
    });
    expect(verifyWebhook(body, headers['x-service-signature'], endpoint.secret)).toEqual(event);
    expect(event.workspace).toEqual({ id: endpoint.tenant.workspace.id, slug: endpoint.tenant.workspace.slug });
    const { issue } = await waitForEvent(endpoint, 'issue.created');
    expect(issue.label).toBe('VULN-SAMPLE');
    expect(new Set(JSON.stringify(issue).match(/[0-9a-f-]{36}/g))).toEqual(new Set([NIL_UUID]));

    const [, newest] = await fixture.seedIssues(endpoint.tenant, 2);
    expect(await expectSuccess(endpoint.api.post(`${endpoint.path}/test`))).toMatchObject({
      sample: false,
      issueId: newest,
    });
    expect((await endpoint.waitForRequest(2)).event.data.issue).toMatchObject({
      label: 'VULN-2',
      cwe: [],
      cvss: null,
      endpoint: null,
    });
  });

  test('a pentest, a retest and triage send all five events', async () => {
    const shop = await startShop({ safe: false });
    try {
      const endpoint = await fixture.createEndpoint();
      const { api, tenant } = endpoint;
      const { app, endpoints } = await tenant.createTestableApp({ url: shop.url, endpoints: ['/search?q=mug', '/'] });
      const run = await tenant.runPentest({ endpointIds: [endpoints[0].id] });

      const { issue } = await waitForEvent(endpoint, 'issue.created', (data) => data.issue.endpoint);
      const restIssue = await expectSuccess(api.get(`/issues/${issue.id}`));
      expect(issue).toMatchObject({
        ...{
          label: restIssue.issueLabel,
          url: restIssue.url,
          cwe: [restIssue.cwe],
          cvss: restIssue.cvss,
          pentestId: run.id,
        },
        ...{ application: { id: app.id, name: app.name }, endpoint: { id: endpoints[0].id, url: '/search' } },
        ...{ repository: null, location: null, startLine: null, introducedBy: null, closedAt: null },
        severityLevel: { critical: 4, high: 3, medium: 2, low: 1 }[restIssue.severity],
      });

      const { pentest } = await waitForEvent(endpoint, 'pentest.completed');
      expect(pentest).toMatchObject({
        ...{ id: run.id, label: 'PEN-1', status: 'completed', trigger: 'manual', coverage: run.coverage },
        ...{ endedAt: run.completedAt, durationMs: Date.parse(run.completedAt) - Date.parse(run.startedAt) },
        findings: { total: run.issuesCount },
      });
      const ofSeverity = await expectSuccess(api.get(`/issues?severity=${restIssue.severity}`));
      expect(pentest.findings.bySeverity[restIssue.severity]).toBe(ofSeverity.length);

      await expectSuccess(api.post(`/issues/${issue.id}/retest`));
      expect(await waitForEvent(endpoint, 'retest.completed')).toMatchObject({
        retest: { status: 'still-vulnerable', stillExists: true, error: null },
        issue: { id: issue.id },
      });

      await expectSuccess(api.patch(`/issues/${issue.id}`, { endpointId: endpoints[1].id }));
      await expectSuccess(api.patch(`/issues/${issue.id}`, { status: 'closed', closedDisposition: 'wont-fix' }));
      expect(await waitForEvent(endpoint, 'issue.updated')).toMatchObject({
        changed: ['endpoint'],
        issue: { status: 'open', endpoint: { id: endpoints[1].id } },
      });
      expect(await waitForEvent(endpoint, 'issue.status_changed')).toMatchObject({
        previousStatus: 'open',
        issue: { status: 'closed', closedDisposition: 'wont-fix', closedMethod: 'api' },
      });
    } finally {
      await shop.close();
    }
  });

  test('each subscriber gets a snapshot of each change that commits, and nobody else gets anything', async () => {
    const endpoint = await fixture.createEndpoint();
    const { tenant } = endpoint;
    const [secondEndpoint, unsubscribedEndpoint, otherTenantEndpoint] = await Promise.all(
      [{ tenant }, { tenant, events: ['issue.created'] }, {}].map(fixture.createEndpoint),
    );
    const [id] = await fixture.seedIssues(tenant, 1);
    const { core } = fixture;
    const changeStatus = (trx, status) => changeIssues(core, trx, tenant.actor, [id], { status });

    const rolledBack = core.db.transaction((trx) =>
      changeStatus(trx, 'in-review').then(() => Promise.reject(new Error('No'))),
    );
    await expect(rolledBack).rejects.toThrow('No');
    await core.db.transaction((trx) => changeStatus(trx, 'closed').then(() => changeStatus(trx, 'open')));

    await Promise.all([endpoint.waitForRequest(2), secondEndpoint.waitForRequest(2)]);
    const inOrder = endpoint.received.map(({ event }) => event.data);
    inOrder.sort((a, b) => a.issue.updatedAt.localeCompare(b.issue.updatedAt));
    expect(inOrder.map(({ previousStatus, issue }) => [previousStatus, issue.status])).toEqual([
      ['open', 'closed'],
      ['closed', 'open'],
    ]);
    expect(new Set([...endpoint.received, ...secondEndpoint.received].map(({ event }) => event.id)).size).toBe(4);
    expect(
      await Promise.all(
        [endpoint, unsubscribedEndpoint, otherTenantEndpoint].map(async ({ getLog }) => (await getLog()).length),
      ),
    ).toEqual([2, 0, 0]);
  });
}
