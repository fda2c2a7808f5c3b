import { randomUUID } from 'node:crypto';
import { RECEIVER_HOST } from '../../../../bench/webhooks/fixture.ts';
import { pruneDeliveries, restartStalledDeliveries } from '../../../../core/delivery/webhooks/maintenance.ts';
import { expectSuccess } from '../../../support/service.ts';
import { SMTP_LOGIN, startSmtpServer } from '../../../support/smtp.ts';
import { createTestCa } from '../../../support/tls.ts';
import { waitUntil } from '../../../support/wait.ts';

const SMTP_HOST = 'smtp.example.com';

export function registerChannelDeliveryTests(fixture) {
  const ca = createTestCa();
  const certificate = ca.issue(SMTP_HOST);
  const smtpServers = [];
  afterAll(() => Promise.all(smtpServers.map((server) => server.close())));

  async function createChannel(settings) {
    const tenant = await fixture.createTenant();
    const { api } = tenant;
    const { id } = await expectSuccess(
      api.post('/notification-channels', { events: ['issue.status_changed'], ...settings }),
    );
    const path = `/notification-channels/${id}`;
    const waitForDeliveries = () =>
      waitUntil(async () => {
        const { deliveries } = await expectSuccess(api.get(`${path}/deliveries`));
        return deliveries.every(({ status }) => status !== 'pending') && deliveries;
      }, 'every message to be delivered or dead-lettered');
    return {
      ...{ id, tenant, api, path, waitForDeliveries },
      async sendTestMessage() {
        await expectSuccess(api.post(`${path}/test`));
        return (await waitForDeliveries())[0];
      },
      async closeIssues(issueIds) {
        await expectSuccess(api.post('/issues/bulk', { issueIds, status: 'closed' }));
        return (await waitForDeliveries())[0];
      },
    };
  }

  async function createWebhookChannel(type, handler?, host = RECEIVER_HOST) {
    fixture.dns.a.set(host, ['127.0.0.1']);
    const inbox = fixture.receiver.inbox(host, handler);
    return { inbox, ...(await createChannel({ type, url: inbox.url })) };
  }

  async function createSmtpChannel(serverOptions, settings) {
    fixture.dns.a.set(SMTP_HOST, ['127.0.0.1']);
    const server = await startSmtpServer({ ...certificate, ...serverOptions });
    smtpServers.push(server);
    const channel = await createChannel({
      ...{ type: 'smtp', host: SMTP_HOST, port: server.port, caCertificate: ca.certificate, ...SMTP_LOGIN },
      ...{ from: 'assay@example.com', to: ['security@example.com'], ...settings },
    });
    return { server, ...channel };
  }

  test.concurrent.each([
    ['slack', { text: '40 issues changed status', blocks: [{ type: 'header' }, { type: 'rich_text' }] }],
    ['teams', { type: 'message', attachments: [{ content: { type: 'AdaptiveCard' } }] }],
  ])('a bulk change reaches %s as one message', async (type, expectedPayload) => {
    const { inbox, tenant, closeIssues } = await createWebhookChannel(type);
    expect(await closeIssues(await fixture.seedIssues(tenant, 40))).toMatchObject({ status: 'success', attempts: 1 });
    expect(inbox.received.map(({ event }) => event)).toMatchObject([expectedPayload]);
    expect(inbox.received[0].body.toString()).toContain('And 25 more.');
  });

  test.concurrent('a failing channel gets five attempts, and the workspace is notified once', async () => {
    const handler = (response) => response.writeHead(410).end('channel_is_archived');
    const { inbox, api, path, tenant, closeIssues } = await createWebhookChannel('slack', handler);
    const expectedError = 'HTTP 410: channel_is_archived';
    for (const issueId of await fixture.seedIssues(tenant, 2))
      expect(await closeIssues([issueId])).toMatchObject({
        status: 'dead-lettered',
        attempts: 5,
        error: expectedError,
      });
    expect(inbox.received).toHaveLength(10);
    expect((await expectSuccess(api.get(path))).lastError).toBe(expectedError);
    expect((await expectSuccess(api.get('/notifications'))).notifications).toMatchObject([
      { kind: 'notification-channel.failed' },
    ]);
  });

  test.concurrent('a rate-limited request uses no attempt', async () => {
    const { inbox, tenant, closeIssues } = await createWebhookChannel('slack');
    inbox.handler = (response) =>
      response.writeHead(inbox.received.length > 1 ? 200 : 429, { 'retry-after': '1' }).end();
    expect(await closeIssues(await fixture.seedIssues(tenant, 1))).toMatchObject({ status: 'success', attempts: 1 });
    expect(inbox.received).toHaveLength(2);
  });

  test.concurrent('an error that quotes the webhook URL is masked', async () => {
    const handler = (response) => response.writeHead(400).end(`Cannot route ${channel.inbox.url}`);
    const channel = await createWebhookChannel('teams', handler);
    expect((await channel.sendTestMessage()).error).toBe('HTTP 400: Cannot route [masked]');
  });

  test.concurrent('the address guard is applied again for each message', async () => {
    const host = `rebound.${RECEIVER_HOST}`;
    const { inbox, sendTestMessage } = await createWebhookChannel('slack', undefined, host);
    const email = await createSmtpChannel({}, { host });
    expect((await sendTestMessage()).status).toBe('success');
    fixture.dns.a.set(host, ['127.0.0.2']);
    for (const delivery of [await sendTestMessage(), await email.sendTestMessage()])
      expect(delivery).toMatchObject({ status: 'dead-lettered', error: expect.stringContaining('is refused') });
    expect(inbox.received).toHaveLength(1);
  });

  test.concurrent.each([
    ['starttls', {}, {}, true],
    ['tls', { secure: true }, {}, true],
    ['none', { authOptional: true }, { username: null, password: null }, false],
  ])('an email is delivered with security %s', async (security, serverOptions, settings, secure) => {
    const { server, sendTestMessage } = await createSmtpChannel(serverOptions, { security, ...settings });
    const delivery = await sendTestMessage();
    expect(delivery).toMatchObject({ status: 'success', error: null });
    expect(server.received).toMatchObject([
      {
        secure,
        subject: '[Assay] Test message from Assay',
        messageId: `<${delivery.id}@example.com>`,
        recipients: ['security@example.com'],
        text: expect.stringContaining('can receive notifications'),
        html: expect.stringContaining('>Open Assay</a>'),
      },
    ]);
  });

  test.concurrent.each([
    ['offers no STARTTLS', { disabledCommands: ['STARTTLS'], allowInsecureAuth: true }, {}, /STARTTLS/],
    ['has an untrusted certificate', createTestCa().issue(SMTP_HOST), {}, /certificate/],
    ['has a certificate for another name', ca.issue('other.example.com'), {}, /altnames/],
  ])('a mail server that %s gets no password', async (_, serverOptions, settings, expectedError) => {
    const { server, sendTestMessage } = await createSmtpChannel(serverOptions, settings);
    expect(await sendTestMessage()).toMatchObject({ attempts: 1, error: expect.stringMatching(expectedError) });
    expect([server.loginAttempts, server.received]).toEqual([[], []]);
  });

  test.concurrent('a rejected password or recipient is reported', async () => {
    const settings = { password: 'mistyped-9d2b7a', to: ['security@example.com', 'unknown@example.com'] };
    const { api, path, sendTestMessage } = await createSmtpChannel({}, settings);
    expect((await sendTestMessage()).error).toMatch(/535 Wrong password \[masked\]$/);
    await expectSuccess(api.patch(path, { password: SMTP_LOGIN.password }));
    expect(await sendTestMessage()).toMatchObject({
      status: 'success',
      error: 'The server rejected unknown@example.com',
    });
  });

  test('maintenance restarts a message that has lost its workflow, and prunes it after 30 days', async () => {
    const { core } = fixture;
    const { id: channelId, tenant, waitForDeliveries } = await createWebhookChannel('slack');
    const message = {
      title: 'Lost',
      lines: [],
      issues: [],
      footer: null,
      link: { label: 'Open', url: 'https://a.test' },
    };
    await core.db('channelDeliveries').insert({
      ...{ id: randomUUID(), workspaceId: tenant.workspace.id, channelId, event: 'issue.created', message },
      createdAt: new Date(Date.now() - 31 * 86_400_000),
    });
    await restartStalledDeliveries(core);
    expect(await waitForDeliveries()).toMatchObject([{ status: 'success' }]);
    await pruneDeliveries(core.db);
    expect(await waitForDeliveries()).toEqual([]);
  });
}
