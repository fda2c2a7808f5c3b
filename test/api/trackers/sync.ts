import { marked } from 'marked';
import { enqueueDueTrackerSyncs } from '../../../core/delivery/trackers/queue.ts';
import { changeIssue } from '../../../core/issues/change.ts';
import { expectSuccess } from '../../support/service.ts';
import { waitUntil } from '../../support/wait.ts';
import { createTestIssues } from '../findings.ts';
import { startMockTracker, TRACKER_TOKEN } from './mock-tracker.ts';

const ONE_HOUR_AGO = new Date(Date.now() - 3_600_000);

export function defineTrackerSyncTests(context) {
  const mockTrackers = [];
  let certificate;
  beforeAll(async () => {
    certificate = context.ca.issue('tracker.example.com');
    await context.service.startWorker();
  });
  afterAll(() => Promise.all(mockTrackers.map((remote) => remote.close())));

  async function connectTracker(provider, settings = {}, existingTenant?) {
    const { service } = context;
    const tenant = existingTenant ?? (await service.createTenant());
    const { api } = tenant;
    const remote = await startMockTracker(provider, { service, certificate });
    mockTrackers.push(remote);
    const trackerSettings = { ...remote.settings, caCertificate: context.ca.certificate, ...settings };
    const tracker = await expectSuccess(api.post('/trackers', trackerSettings));
    Object.assign(remote.hook, { url: tracker.hookUrl, secret: tracker.hookSecret });

    const getTicket = async (issue) =>
      (await expectSuccess(api.get(`/issues/${issue}/tickets`))).tickets.find(
        ({ trackerId }) => trackerId === tracker.id,
      );
    const queryTickets = () => service.core.db('tickets').where({ trackerId: tracker.id });
    /** Waits until no ticket is pending and every webhook caused by the sync has been handled. */
    const waitForSync = () =>
      waitUntil(async () => {
        const webhookCount = (await Promise.all(remote.hook.sent)).length;
        return !(await queryTickets().where({ sync: 'pending' }).first()) && webhookCount === remote.hook.sent.length;
      }, 'the tickets to be in sync');
    return {
      ...{ service, tenant, api, remote, trackerSettings, tracker, getTicket, queryTickets, waitForSync },
      createIssues: (...columnOverrides) => createTestIssues(service, tenant, columnOverrides),
      patchAndSync: (issue, change) => expectSuccess(api.patch(`/issues/${issue}`, change)).then(waitForSync),
      waitForSyncError: (issue) => waitUntil(async () => (await getTicket(issue)).error, 'a sync to fail'),
    };
  }

  describe.each(['jira', 'linear', 'github'])('%s', (provider) => {
    test.concurrent('a rule creates tickets, and status and duplicate changes are synced to them', async () => {
      const { remote, createIssues, patchAndSync, waitForSync, getTicket } = await connectTracker(provider, {
        minSeverity: 'high',
      });
      const markupPayload = '```\n@everyone [x](https://evil.example) <img src=x>\u0007';
      const oversizedFields = {
        name: `Long\n${'n'.repeat(400)}`,
        description: '"'.repeat(90_000),
        evidence: '\\'.repeat(90_000),
      };
      await createIssues(
        { severity: 'critical', description: markupPayload, evidence: markupPayload },
        oversizedFields,
        { severity: 'medium' },
        {},
      );
      await waitForSync();
      expect(remote.tickets).toHaveLength(3);
      expect(await getTicket('VULN-3')).toBeUndefined();
      const [first, second, fourth] = remote.tickets.toSorted((a, b) => a.title.localeCompare(b.title));
      expect(await getTicket('VULN-1')).toMatchObject({ key: remote.formatKey(first), sync: 'synced', closed: false });
      expect(first.body).toContain('/issues/VULN-1');
      if (provider !== 'jira') {
        expect(marked(first.body).replace(/<pre>.*?<\/pre>/gs, '')).not.toMatch(/<img|@everyone|href="https:\/\/evil/);
      }

      await patchAndSync('VULN-2', { status: 'closed', closedDisposition: 'duplicate', duplicateOf: 'VULN-1' });
      expect(second).toMatchObject({
        outcome: 'dismissed',
        comments: [expect.stringContaining('duplicate of VULN-1')],
      });
      await patchAndSync('VULN-1', { status: 'closed', closedDisposition: 'duplicate', duplicateOf: 'VULN-4' });
      expect(second.comments.at(-1)).toContain('duplicate of VULN-4');
      await patchAndSync('VULN-4', { status: 'closed' });
      expect(fourth.outcome).toBe('fixed');
      await patchAndSync('VULN-4', { status: 'open' });
      expect(fourth).toMatchObject({ outcome: 'open', comments: { length: 2 } });
    });

    test.concurrent('closing a linked ticket closes its issue, without writing back to the tracker', async () => {
      const { api, remote, tracker, createIssues, patchAndSync, waitForSync } = await connectTracker(provider);
      await createIssues({}, {});
      const ticket = remote.store.add({});
      const linkTicket = (issue, key) => api.post(`/issues/${issue}/tickets`, { trackerId: tracker.id, key });
      const { url } = await expectSuccess(linkTicket('VULN-1', remote.formatKey(ticket).toLowerCase()));
      expect((await linkTicket('VULN-2', url)).status).toBe(409);
      for (const key of [remote.formatKey({ number: 99 }), '../../user'])
        expect((await linkTicket('VULN-2', key)).status).toBe(422);

      async function getIssueAfterTicketChange(outcome) {
        remote.store.change(ticket, { outcome });
        await waitForSync();
        return expectSuccess(api.get('/issues/VULN-1'));
      }
      expect(await getIssueAfterTicketChange('fixed')).toMatchObject({
        closedMethod: 'api',
        closedVia: provider,
        closedDisposition: 'resolved',
      });
      expect(await getIssueAfterTicketChange('open')).toMatchObject({ status: 'open', closedMethod: null });
      expect(await getIssueAfterTicketChange('dismissed')).toMatchObject({
        status: 'closed',
        closedDisposition: 'wont-fix',
      });
      expect(remote.writes).toEqual([]);

      // Neither a late webhook about the old state nor the webhook caused by Assay's own close changes the issue.
      await patchAndSync('VULN-1', { status: 'open' });
      await remote.sendWebhook({ ...ticket, outcome: 'fixed' }).then(waitForSync);
      expect((await expectSuccess(api.get('/issues/VULN-1'))).status).toBe('open');
      await patchAndSync('VULN-1', { status: 'false-positive' });
      expect(await expectSuccess(api.get('/issues/VULN-1'))).toMatchObject({
        status: 'false-positive',
        closedMethod: 'api',
      });
      expect((await remote.sendWebhook(ticket, 'another secret')).status).toBe(401);
    });

    test.concurrent('an outage and a dropped response delay the sync, and create only one ticket', async () => {
      const { api, remote, tracker, createIssues, waitForSync, waitForSyncError, getTicket } =
        await connectTracker(provider);
      await createIssues({});
      remote.errorInjection.getNextError = () => 503;
      await expectSuccess(api.post('/issues/VULN-1/tickets', { trackerId: tracker.id }));
      expect((await api.post('/issues/VULN-1/tickets', { trackerId: tracker.id })).status).toBe(409);
      await expectSuccess(api.patch('/issues/VULN-1', { status: 'closed' }));
      const error = await waitForSyncError('VULN-1');
      expect(error).toContain('503');
      expect(error).not.toMatch(new RegExp(`${TRACKER_TOKEN}|Basic \\w`));

      remote.errorInjection.getNextError = ({ isWrite }) =>
        isWrite && !remote.tickets.length ? 'drop-response' : undefined;
      await waitForSync();
      expect(remote.tickets).toMatchObject([{ outcome: 'fixed' }]);
      expect(await getTicket('VULN-1')).toMatchObject({ sync: 'synced', closed: true, error: null });
    });

    test.concurrent('a close whose webhook never arrived is found by polling', async () => {
      const { service, api, remote, tracker, createIssues, waitForSync } = await connectTracker(provider, {
        minSeverity: 'low',
      });
      await createIssues({}).then(waitForSync);
      remote.hook.url = undefined;
      remote.store.change(remote.tickets[0], { outcome: 'fixed' });
      await service.core
        .db('trackers')
        .where({ id: tracker.id })
        .update({ polledAt: ONE_HOUR_AGO, wokenAt: ONE_HOUR_AGO });
      await enqueueDueTrackerSyncs(service.core);
      await waitUntil(async () => (await expectSuccess(api.get('/issues/VULN-1'))).closedVia === provider);
    });

    test.concurrent('a wrong token or project is reported immediately, and secrets are never returned again', async () => {
      const { service, api, trackerSettings, tracker } = await connectTracker(provider);
      const formatError = async (response) => `${(await response).status} ${(await response).body.error}`;
      const project = provider === 'github' ? 'acme/other' : 'OTHER';
      expect(await formatError(api.post('/trackers', { ...trackerSettings, project }))).toMatch(/^422 .*(404|no team)/);
      expect(await formatError(api.patch(`/trackers/${tracker.id}`, { token: 'wrong' }))).toMatch(
        /^422 .*rejected the token/,
      );
      expect(await formatError(api.post('/trackers', trackerSettings))).toMatch(/^409/);
      const stored = [
        await expectSuccess(api.get('/trackers')),
        await expectSuccess(api.get('/audit-log')),
        await service.core.db('trackers'),
      ];
      expect(JSON.stringify(stored)).not.toMatch(new RegExp(`${TRACKER_TOKEN}|${tracker.hookSecret}`));
    });
  });

  describe('any provider', () => {
    test.concurrent("a ticket that Jira's search has not indexed yet is awaited, and one that was never created is resent", async () => {
      const { api, remote, createIssues, waitForSync, getTicket, queryTickets } = await connectTracker('jira', {
        minSeverity: 'low',
      });
      const waitForPendingTicket = (issue) =>
        waitUntil(async () => /Waiting/.test((await getTicket(issue)).error) && getTicket(issue));
      remote.store.indexLags = true;
      remote.errorInjection.getNextError = ({ isWrite }) => (isWrite ? 'drop-response' : undefined);
      await createIssues({});
      const { id } = await waitForPendingTicket('VULN-1');
      remote.store.indexLags = false;
      remote.errorInjection.getNextError = ({ isWrite }) => (isWrite ? 500 : undefined);
      await expectSuccess(api.post(`/tickets/${id}/sync`)).then(waitForSync);
      expect(remote.tickets).toHaveLength(1);

      await createIssues({});
      const second = await waitForPendingTicket('VULN-2');
      remote.errorInjection.getNextError = () => undefined;
      await queryTickets().where({ id: second.id }).update({ createSentAt: ONE_HOUR_AGO });
      await expectSuccess(api.post(`/tickets/${second.id}/sync`)).then(waitForSync);
      expect(remote.tickets).toHaveLength(2);
    });

    test.concurrent("Assay's own partially synced close is not mistaken for a user's", async () => {
      const { api, remote, createIssues, waitForSync, waitForSyncError } = await connectTracker('github', {
        minSeverity: 'low',
      });
      await createIssues({}).then(waitForSync);
      remote.errorInjection.getNextError = ({ path }) => (path.endsWith('/comments') ? 502 : undefined);
      await expectSuccess(api.patch('/issues/VULN-1', { status: 'closed' }));
      await waitForSyncError('VULN-1');
      await expectSuccess(api.patch('/issues/VULN-1', { status: 'open' }));
      remote.errorInjection.getNextError = () => undefined;
      await waitForSync();
      expect([remote.tickets[0].outcome, (await expectSuccess(api.get('/issues/VULN-1'))).status]).toEqual([
        'open',
        'open',
      ]);
    });

    test.concurrent('a rejection fails only that ticket, notifies the workspace, and can be retried', async () => {
      const { api, remote, tracker, createIssues, waitForSync, getTicket } = await connectTracker('jira', {
        minSeverity: 'low',
      });
      await createIssues({}).then(waitForSync);
      await createIssues({}).then(waitForSync);
      remote.tickets[0].stuck = true;
      await expectSuccess(api.post('/issues/bulk', { issueIds: ['VULN-1', 'VULN-2'], status: 'closed' })).then(
        waitForSync,
      );
      expect(await getTicket('VULN-1')).toMatchObject({
        sync: 'failed',
        error: expect.stringMatching(/no transition/),
      });
      expect(remote.tickets[1].outcome).toBe('fixed');
      await waitUntil(async () =>
        (await expectSuccess(api.get('/notifications'))).notifications.some(({ kind }) => kind === 'tracker.failed'),
      );

      remote.tickets[0].stuck = false;
      await expectSuccess(api.patch(`/trackers/${tracker.id}`, { token: TRACKER_TOKEN })).then(waitForSync);
      expect(remote.tickets[0].outcome).toBe('fixed');
    });

    test.concurrent("a rate limit's Retry-After is honored", async () => {
      const { service, remote, tracker, createIssues } = await connectTracker('github', { minSeverity: 'low' });
      Object.assign(remote.errorInjection, { getNextError: () => 403, retryAfter: '900' });
      await createIssues({});
      const findPausedTracker = () =>
        service.core.db('trackers').where({ id: tracker.id }).whereNotNull('pausedUntil').first();
      expect(Date.parse((await waitUntil(findPausedTracker)).pausedUntil) - Date.now()).toBeGreaterThan(800_000);
    });

    test.concurrent('a raised severity meets the rule, and a close in one tracker reaches the other', async () => {
      const linear = await connectTracker('linear', { minSeverity: 'high' });
      const github = await connectTracker('github', { minSeverity: 'high' }, linear.tenant);
      await linear.createIssues({ severity: 'low' });
      await changeIssue(linear.service.core, linear.tenant.actor, 'VULN-1', { fields: { severity: 'high' } });
      await linear.waitForSync().then(github.waitForSync);
      linear.remote.store.change(linear.remote.tickets[0], { outcome: 'fixed' });
      await linear.waitForSync().then(github.waitForSync);
      expect(github.remote.tickets).toMatchObject([{ outcome: 'fixed' }]);
      expect((await expectSuccess(linear.api.get('/issues/VULN-1'))).closedVia).toBe('linear');
    });

    test.concurrent('no ticket goes to a public repository, over plain http or to an address that is not allowed', async () => {
      const { service, api, remote, trackerSettings, createIssues, waitForSyncError } = await connectTracker('github', {
        minSeverity: 'low',
      });
      remote.store.isPrivate = false;
      await createIssues({});
      expect(await waitForSyncError('VULN-1')).toMatch(/is public/);
      expect(remote.tickets).toEqual([]);

      service.dns.a.set('elsewhere.example.com', ['127.0.0.2']);
      const connectWithUrl = (from, to) =>
        api.post('/trackers', { ...trackerSettings, baseUrl: trackerSettings.baseUrl.replace(from, to) });
      expect((await connectWithUrl('tracker.', 'elsewhere.')).body.error).toMatch(/SERVICE_INTEGRATION_ALLOWED_CIDRS/);
      expect((await connectWithUrl('https', 'http')).body.error).toMatch(/baseUrl: must be an https URL/);
    });

    test.concurrent("another workspace's trackers and tickets are inaccessible, and unlinking ends the sync", async () => {
      const { service, api, remote, tracker, createIssues, waitForSync, patchAndSync, getTicket } =
        await connectTracker('linear', {
          minSeverity: 'low',
        });
      await createIssues({}).then(waitForSync);
      const { id } = await getTicket('VULN-1');
      const otherTenant = await service.createTenant();
      await createTestIssues(service, otherTenant, [{}]);
      const responses = await Promise.all([
        otherTenant.api.get(`/trackers/${tracker.id}`),
        otherTenant.api.patch(`/trackers/${tracker.id}`, { name: 'Mine' }),
        otherTenant.api.delete(`/trackers/${tracker.id}`),
        otherTenant.api.post('/issues/VULN-1/tickets', { trackerId: tracker.id }),
        otherTenant.api.post(`/tickets/${id}/sync`),
        otherTenant.api.delete(`/tickets/${id}`),
      ]);
      expect(responses.map(({ status }) => status)).toEqual(Array(6).fill(404));

      await expectSuccess(api.delete(`/tickets/${id}`));
      await patchAndSync('VULN-1', { status: 'closed' });
      expect(remote.tickets[0].outcome).toBe('open');
      await expectSuccess(api.delete(`/trackers/${tracker.id}`));
      expect((await remote.sendWebhook(remote.tickets[0])).status).toBe(404);
    });
  });
}
