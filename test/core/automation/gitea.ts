import { getIntegrationGuardOptions } from '../../../core/inventory/repositories/access.ts';
import { createHostClient } from '../../../integrations/hosts/index.ts';
import { createTrackerOpener } from '../../../integrations/trackers/index.ts';
import { createTestIssues } from '../../api/findings.ts';
import { startGitea } from '../../support/gitea.ts';
import { buildAppFiles, buildLookupRoute, deployApp } from '../../support/repository-app.ts';
import { expectSuccess } from '../../support/service.ts';
import { waitUntil } from '../../support/wait.ts';
import { buildErrorMatcher } from './fixture.ts';

const RUN_TIMEOUT_MS = 150_000;
const SCAN_SETTINGS = { commitScans: true, pullRequestScans: 'domain', deploySeconds: 0, failOn: 'high' };

export function registerGiteaTests(fixture) {
  let gitea;
  let hostToken;
  let trackerToken;
  beforeAll(async () => {
    gitea = await startGitea(fixture.service);
    // The scopes that the manual lists.
    hostToken = await gitea.createToken(['write:repository', 'write:issue']);
    trackerToken = await gitea.createToken(['read:repository', 'write:issue']);
  }, 600_000);
  afterAll(() => gitea?.close());

  const buildHostSettings = ({ url }) => ({
    source: 'Gitea',
    url,
    token: hostToken,
    caCertificate: gitea.caCertificate,
  });
  const buildTrackerSettings = ({ project }) => ({
    provider: 'gitea',
    baseUrl: gitea.url,
    project,
    token: trackerToken,
    caCertificate: gitea.caCertificate,
  });

  test('a pull request adds a vulnerability and fails, its fix is merged, and the ticket is closed', async () => {
    const { api, createTestableApp } = await fixture.service.createTenant();
    const remote = await gitea.createRepository('shop');
    const { callApi, runGit } = remote;
    await remote.commitFiles({ 'README.md': 'Shop\n' });
    await runGit('push', 'origin', 'main');
    const repository = await expectSuccess(
      api.post('/repositories', { ...buildHostSettings(remote), ...SCAN_SETTINGS }),
    );
    const tracker = await expectSuccess(
      api.post('/trackers', { ...buildTrackerSettings(remote), minSeverity: 'high' }),
    );
    await remote.addWebhook(repository, ['push', 'pull_request']);
    await remote.addWebhook(tracker, ['issues']);

    const waitForStatus = (commit: string) =>
      waitUntil(
        async () => (await callApi('GET', `/statuses/${commit}`)).find(({ status }) => status !== 'pending'),
        `the final status of ${commit}`,
        RUN_TIMEOUT_MS,
      );
    const listComments = (number: number) => callApi('GET', `/issues/${number}/comments`);
    const waitForComment = (number: number, text: string) =>
      waitUntil(async () => (await listComments(number)).find(({ body }) => body.includes(text)), `"${text}"`);
    // Gitea returns 405 until it has checked the pull request for conflicts.
    const mergePullRequest = (number: number) =>
      waitUntil(
        () =>
          callApi('POST', `/pulls/${number}/merge`, { Do: 'fast-forward-only' }).catch((error) =>
            /try again later/i.test(error.message) ? undefined : Promise.reject(error),
          ),
        `the merge of #${number}`,
      );

    const firstCommit = await remote.commitFiles(buildAppFiles(['cups']));
    const deployed = await deployApp(remote.directory);
    try {
      await createTestableApp({
        url: deployed.url,
        endpoints: ['/cups?name=cup'],
        app: { repositoryId: repository.id },
      });
      await runGit('push', 'origin', 'main');
      expect(await waitForStatus(firstCommit)).toMatchObject({ status: 'success', context: 'assay/commit' });

      await runGit('switch', '--create', 'search');
      const vulnerableCommit = await remote.commitFiles({
        'routes/cups.js': buildLookupRoute('cups', { flawed: true, note: 'Search by name' }),
      });
      await deployed.restart();
      await runGit('push', 'origin', 'search');
      const { number } = await callApi('POST', '/pulls', { title: 'Search', head: 'search', base: 'main' });
      expect(await waitForStatus(vulnerableCommit)).toMatchObject({ status: 'failure', context: 'assay/pull-request' });
      const comment = await waitForComment(number, 'Failed: 1 issue');
      expect(comment.body).toMatch(/SQL injection.*routes\/cups\.js/i);

      const [issue] = await expectSuccess(api.get('/issues?branch=search&severity=critical'));
      const getTicket = async () => (await expectSuccess(api.get(`/issues/${issue.id}/tickets`))).tickets[0];
      const ticketNumber = Number((await waitUntil(async () => (await getTicket())?.key, 'the ticket')).slice(1));
      expect(await callApi('GET', `/issues/${ticketNumber}`)).toMatchObject({
        state: 'open',
        title: expect.stringContaining(issue.issueLabel),
        html_url: (await getTicket()).url,
      });

      const [fix] = await expectSuccess(api.get(`/issues/${issue.id}/fixes`));
      const fixPull = await expectSuccess(api.post(`/fixes/${fix.id}/pull-request`));
      const { head, base, html_url } = await callApi('GET', `/pulls/${fixPull.number}`);
      expect([base.ref, html_url]).toEqual(['search', fixPull.url]);
      // The fix is deployed before the merge, whose webhook starts a run at once.
      await runGit('pull', '--ff-only', 'origin', head.ref);
      await deployed.restart();
      await mergePullRequest(fixPull.number);
      expect(await waitForStatus(head.sha)).toMatchObject({ status: 'success', context: 'assay/pull-request' });
      await waitForComment(number, 'Passed');
      expect(await listComments(number)).toMatchObject([{ id: comment.id }]);

      await expectSuccess(api.patch(`/repositories/${repository.id}`, { commitScans: false }));
      await mergePullRequest(number);
      expect(await callApi('GET', '/branches/main')).toMatchObject({ commit: { id: head.sha } });
      await expectSuccess(api.post(`/issues/${issue.id}/retest`));
      await waitForComment(ticketNumber, 'after a retest confirmed the fix');
      expect(await callApi('GET', `/issues/${ticketNumber}`)).toMatchObject({ state: 'closed' });
      expect(await expectSuccess(api.get(`/issues/${issue.id}`))).toMatchObject({ status: 'closed' });
    } finally {
      await deployed.stop();
    }
  }, 600_000);

  test('closing a ticket closes its issue, as dismissed if a label says so, and reopening it reopens the issue', async () => {
    const tenant = await fixture.service.createTenant();
    const { api } = tenant;
    const remote = await gitea.createRepository('tickets');
    const settings = { ...buildTrackerSettings(remote), baseUrl: `${gitea.url}/api/v1/`, minSeverity: 'low' };
    await remote.addWebhook(await expectSuccess(api.post('/trackers', settings)), ['issues']);
    await createTestIssues(fixture.service, tenant, [{}]);
    const waitForIssue = (status: string) =>
      waitUntil(async () => {
        const issue = await expectSuccess(api.get('/issues/VULN-1'));
        const [ticket] = (await expectSuccess(api.get('/issues/VULN-1/tickets'))).tickets;
        return issue.status === status && ticket.sync === 'synced' && issue;
      }, `the status ${status}`);
    async function setTicketState(state: string) {
      await remote.callApi('PATCH', '/issues/1', { state });
      return waitForIssue(state);
    }

    await waitForIssue('open');
    expect(await setTicketState('closed')).toMatchObject({ closedDisposition: 'resolved', closedVia: 'gitea' });
    await setTicketState('open');
    const label = await remote.callApi('POST', '/labels', { name: "Reviewed/Won't Fix", color: '#eeeeee' });
    await remote.callApi('POST', '/issues/1/labels', { labels: [label.id] });
    expect(await setTicketState('closed')).toMatchObject({ closedDisposition: 'wont-fix' });
  });

  test('a ticket is found again on any page, by its idempotency id, key or URL', async () => {
    const remote = await gitea.createRepository('paging');
    const since = new Date(Date.now() - 60_000);
    await createTrackerOpener(getIntegrationGuardOptions(fixture.service.core))(
      buildTrackerSettings(remote),
      async (client) => {
        const tickets = [];
        for (const ref of ['a', 'b', 'c']) tickets.push(await client.create({ ref, title: ref, blocks: [] }));
        expect(await client.findCreated('a', since)).toEqual(tickets[0]);
        expect(await client.findCreated('d', since)).toBeUndefined();
        expect(await client.lookUp(tickets[1].url)).toEqual(tickets[1]);
        expect((await client.changedSince(since)).toSorted()).toEqual(['1', '2', '3']);
        expect(await client.changedSince(new Date(Date.now() + 60_000))).toEqual([]);
      },
    );
  });

  test('an AGit pull request counts as a fork', async () => {
    const { api } = await fixture.service.createTenant();
    const remote = await gitea.createRepository('agit');
    await remote.commitFiles({ 'README.md': 'One' });
    await remote.runGit('push', 'origin', 'main');
    const repository = await expectSuccess(
      api.post('/repositories', { ...buildHostSettings(remote), ...SCAN_SETTINGS }),
    );
    const hook = await remote.addWebhook(repository, ['pull_request']);
    await remote.commitFiles({ 'README.md': 'Two' });
    await remote.runGit('push', 'origin', 'HEAD:refs/for/main/topic');
    expect(await waitUntil(() => gitea.listWebhookResponses(hook.id)[0])).toContain('scanForks is off');
  });

  test('a repository that would disclose tickets, or that Assay cannot use, is rejected with the cause', async () => {
    const { api } = await fixture.service.createTenant();
    const connectTracker = (remote, overrides = {}) =>
      api.post('/trackers', { ...buildTrackerSettings(remote), ...overrides });
    const publicRemote = await gitea.createRepository('public', { private: false });
    expect(await connectTracker(publicRemote)).toMatchObject(buildErrorMatcher(422, 'is public'));

    const remote = await gitea.createRepository('shared', { auto_init: true, readme: 'Default' });
    const token = await gitea.createToken(['read:repository']);
    expect(await connectTracker(remote, { token })).toMatchObject(buildErrorMatcher(422, /scope.*issue/));
    expect(await connectTracker(remote, { token: 'expired' })).toMatchObject(
      buildErrorMatcher(422, 'rejected the token'),
    );
    remote.allowAnonymousRead();
    expect(await connectTracker(remote)).toMatchObject(buildErrorMatcher(422, 'is public'));
    const guard = getIntegrationGuardOptions(fixture.service.core);
    expect(await createHostClient({ ...buildHostSettings(remote), guard }).getDetails()).toMatchObject({
      isPublic: true,
    });

    const sha256Remote = await gitea.createRepository('sha256', { object_format_name: 'sha256' });
    expect(await api.post('/repositories', buildHostSettings(sha256Remote))).toMatchObject(
      buildErrorMatcher(400, 'object format sha256'),
    );
  });
}
