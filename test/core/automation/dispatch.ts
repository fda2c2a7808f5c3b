import { randomUUID } from 'node:crypto';
import { getCommitChange } from '../../../core/automation/ci/plan.ts';
import { createRestClient, expectSuccess } from '../../support/service.ts';
import { waitUntil } from '../../support/wait.ts';
import { buildErrorMatcher, getHostname } from './fixture.ts';

const MISSING_SHA = 'f'.repeat(40);

export function registerDispatchTests(fixture) {
  const setCredits = ({ workspace }, credits) =>
    fixture.service.core.db('workspaces').where({ id: workspace.id }).update({ credits });
  const getBalance = async ({ api }) => (await expectSuccess(api.get('/credits'))).balance;

  test('an invalid dispatch is rejected, and creates no run', async () => {
    const [{ api, dispatch, remote, domain }, other] = await Promise.all([
      fixture.createProject(),
      fixture.createProject({ endpoints: [] }),
    ]);
    const postDispatch = (body) => api.post('/ci/dispatch', body);
    const { first } = remote;
    const cases = [
      [postDispatch({ repoId: 2 ** 40 }), 404, 'Repository not found'],
      [postDispatch({ repositoryId: randomUUID() }), 404, 'Repository not found'],
      [postDispatch({ repoId: other.remote.repoId }), 403, 'another workspace'],
      [postDispatch({ repositoryId: other.repository.id }), 403, 'another workspace'],
      [other.dispatch(), 422, 'no discovered applications'],
      [postDispatch({ repoId: 'shop' }), 400, 'repoId'],
      [postDispatch({ base_sha: first }), 400, 'base_sha'],
      [dispatch({ baseSha: first }), 400, 'commitSha is needed'],
      [dispatch({ baseSha: first, commitSha: first.slice(0, 12) }), 400, '40-character'],
      [dispatch({ baseSha: 'main', commitSha: first }), 400, '40-character'],
      [dispatch({ baseSha: MISSING_SHA, commitSha: first }), 400, `${MISSING_SHA} does not exist`],
      [dispatch({ baseSha: first, commitSha: MISSING_SHA }), 400, `${MISSING_SHA} does not exist`],
      [dispatch({ baseSha: await remote.git('rev-parse', 'HEAD^{tree}'), commitSha: first }), 400, 'does not exist'],
      [dispatch({ branch: 'feature' }), 400, 'target branch'],
      [api.post('/pentests', { branch: 'feature' }), 400, 'target branch'],
      [dispatch({ testType: 'all' }), 400, 'testType'],
      [dispatch({ targetUrl: other.domain.url }), 400, 'not a verified domain'],
      [dispatch({ targetUrl: domain.url.replace('://', '://sub.') }), 400, 'not a verified domain'],
    ];
    for (const [response, status, text] of cases) expect(await response).toMatchObject(buildErrorMatcher(status, text));
    expect(await expectSuccess(api.get('/pentests'))).toEqual([]);
  });

  test('the ci scope is needed, and is enough; identical commits are skipped for free', async () => {
    const project = await fixture.createProject();
    const createClientWithScopes = async (scopes) =>
      createRestClient(fixture.service.baseUrl, {
        authorization: `Bearer ${(await expectSuccess(project.api.post('/api-keys', { name: 'Key', scopes }))).key}`,
      });
    const [ci, rest] = [await createClientWithScopes(['ci']), await createClientWithScopes(['read', 'write'])];
    await setCredits(project, 1);
    const { repoId, first } = project.remote;
    const request = { repoId, baseSha: first, commitSha: first.toUpperCase(), branch: 'main', projectId: 'ignored' };

    const launched = await expectSuccess(ci.post('/ci/dispatch', request));
    expect(launched).toMatchObject({ label: 'PEN-1', status: 'skipped' });
    const path = `/ci/status/${launched.scanId}`;
    expect(await expectSuccess(ci.get(path))).toMatchObject({
      status: 'completed',
      skipped: true,
      issuesCount: 0,
      coverage: { complete: true },
    });
    expect(await getBalance(project)).toBe(1);
    expect([(await rest.post('/ci/dispatch', request)).status, (await rest.get(path)).status]).toEqual([403, 403]);
    expect((await (await fixture.service.createTenant()).api.get(path)).status).toBe(404);
    await setCredits(project, 0);
    expect((await project.dispatch()).status).toBe(402);
  });

  test('one connected repository is attributed without being named; several are not', async () => {
    const { api, remote, ended } = await fixture.createProject({ settings: { commitBufferSeconds: 3600 } });
    const { scanId } = await expectSuccess(api.post('/ci/dispatch'));
    expect(await expectSuccess(api.get(`/ci/status/${scanId}`))).toMatchObject({
      status: 'queued',
      commitSha: remote.first,
    });
    await expectSuccess(api.post(`/pentests/${scanId}/cancel`));
    expect(await ended({ scanId })).toMatchObject({ status: 'failed', errorMessage: 'The run was cancelled' });

    await expectSuccess(api.post('/repositories', (await fixture.host.createRepository()).connection));
    const range = { baseSha: MISSING_SHA, commitSha: remote.first };
    expect(await api.post('/ci/dispatch', range)).toMatchObject(buildErrorMatcher(400, 'give repoId'));
    expect(await ended(await expectSuccess(api.post('/ci/dispatch')))).toMatchObject({
      status: 'completed',
      commitSha: null,
      baseSha: null,
    });
  });

  test('buffered commits join one run on a durable timer, and an explicit range bypasses the buffer', async () => {
    const project = await fixture.createProject({ settings: { commitBufferSeconds: 3600 } });
    const { api, remote, dispatch, run } = project;
    await setCredits(project, 5);
    const [firstSha, secondSha] = [await remote.commit({ 'a.md': 'a' }), await remote.commit({ 'b.md': 'b' })];
    const { scanId } = await expectSuccess(dispatch({ commitSha: firstSha }));
    expect(await expectSuccess(dispatch({ commitSha: secondSha }))).toMatchObject({ scanId, status: 'queued' });

    expect(await run({ baseSha: firstSha, commitSha: secondSha })).toMatchObject({
      skipped: true,
      scope: expect.stringMatching(/only excluded/),
    });
    expect(await expectSuccess(api.get(`/ci/status/${scanId}`))).toMatchObject({
      status: 'queued',
      commitSha: secondSha,
    });
    expect(await getBalance(project)).toBe(4);
    const { events } = await fixture.service.core.temporal.workflow.getHandle(`pentest-${scanId}`).fetchHistory();
    expect(events.some((event) => event.timerStartedEventAttributes)).toBe(true);
  });

  test('a rollback is compared tree to tree, deduplicated with its range, and retried when the host is down', async () => {
    const { remote, dispatch, ended, workspace } = await fixture.createProject({ files: { 'page.html': 'one\n' } });
    const second = await remote.commit({ 'page.html': 'two\n', 'package-lock.json': '{}' });
    const rollback = { baseSha: second, commitSha: remote.first, testType: 'custom' };
    const [launched, duplicate] = await Promise.all([
      expectSuccess(dispatch(rollback)),
      expectSuccess(dispatch(rollback)),
    ]);
    remote.intercept = () => {
      remote.intercept = undefined;
      return [503];
    };
    expect(duplicate.scanId).toBe(launched.scanId);

    expect(await ended(launched)).toMatchObject({
      status: 'completed',
      skipped: false,
      baseSha: second,
      commitSha: remote.first,
    });
    expect(
      await getCommitChange(fixture.service.core, { workspaceId: workspace.id, pentestId: launched.scanId }),
    ).toEqual({
      testType: 'custom',
      changedFiles: ['page.html'],
      diff: expect.stringContaining('-two\n+one'),
    });
  });

  test('a missing commit fails the run, and refunds it', async () => {
    const project = await fixture.createProject();
    await setCredits(project, 1);
    expect(await project.run({ commitSha: MISSING_SHA })).toMatchObject({
      status: 'failed',
      errorMessage: expect.stringContaining(`no commit ${MISSING_SHA}`),
    });
    expect(await getBalance(project)).toBe(1);
  });

  test('a preview is tested in place of the app, is retested there, and reopens nothing but still fails', async () => {
    const project = await fixture.createProject({ endpoints: ['/go?to=/'] });
    const { api, run, domain, remote } = project;
    const targetUrl = (await fixture.setUpPreviews(project))('pr-1');
    fixture.vulnerableHosts.add(getHostname(targetUrl));
    const filterRedirectIssues = ({ issues }) => issues.filter(({ cwe }) => cwe === 'CWE-601');
    const [{ id }] = filterRedirectIssues(await run({ targetUrl }));

    await expectSuccess(api.post(`/issues/${id}/retest`));
    const findCompletedRetest = async () =>
      (await expectSuccess(api.get(`/issues/${id}/retests`))).find(({ completedAt }) => completedAt);
    expect(await waitUntil(findCompletedRetest)).toMatchObject({ status: 'still-vulnerable' });

    await expectSuccess(api.patch(`/issues/${id}`, { status: 'closed' }));
    const secondRun = await run({ targetUrl, commitSha: await remote.commit({}) });
    expect(secondRun.scope).toMatch(/no earlier run qualifies/);
    expect(filterRedirectIssues(secondRun)).toMatchObject([{ id }]);
    expect(await expectSuccess(api.get(`/issues/${id}`))).toMatchObject({ status: 'closed' });
    expect(fixture.requestedHosts).not.toContain(getHostname(domain.url));
  }, 180_000);
}
