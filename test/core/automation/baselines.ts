import { buildAppFiles, buildLookupRoute, deployApp } from '../../support/repository-app.ts';
import { expectSuccess } from '../../support/service.ts';
import { waitUntil } from '../../support/wait.ts';
import { getHostname } from './fixture.ts';

export function registerBaselineTests(fixture) {
  test('a failed build keeps failing until its issue is closed, and a force-push invalidates the baseline', async () => {
    const { api, remote, run, domain } = await fixture.createProject({ endpoints: ['/go?to=/'] });
    fixture.vulnerableHosts.add(getHostname(domain.url));
    const findRedirectIssue = ({ issues }) => issues.find(({ cwe }) => cwe === 'CWE-601');
    const pushed = await remote.commit({ 'go.html': 'Go' });
    const first = await run();
    expect(first).toMatchObject({
      status: 'completed',
      commitSha: pushed,
      baseSha: null,
      coverage: { complete: true },
    });
    expect(findRedirectIssue(first)).toMatchObject({ isNew: true, carried: false });

    const rerun = await run({ commitSha: pushed.slice(0, 8) });
    expect(rerun).toMatchObject({ skipped: true, baseSha: pushed, issuesCount: first.issuesCount });
    expect(findRedirectIssue(rerun)).toMatchObject({ isNew: true, carried: true });

    await remote.commit({ 'package.json': '{}', 'yarn.lock': '' });
    const later = await run();
    expect(later).toMatchObject({ skipped: true, issueCountsBySeverity: first.issueCountsBySeverity });
    expect(findRedirectIssue(later)).toMatchObject({ isNew: false, carried: true });

    await expectSuccess(
      api.patch(`/issues/${findRedirectIssue(first).id}`, { status: 'closed', closedDisposition: 'risk-accepted' }),
    );
    expect(findRedirectIssue(await run())).toBeUndefined();

    await remote.git('reset', '--hard', remote.first);
    await remote.commit({ 'go.html': 'Go' }, 'The same, rewritten');
    const rewritten = await run();
    expect(rewritten).toMatchObject({ status: 'completed', skipped: false, baseSha: null });
    expect(rewritten.scope).toMatch(/no longer on any branch/);
  }, 180_000);

  test("SARIF keeps the repository's unresolved issues that a run did not test again", async () => {
    const project = await fixture.createProject({ endpoints: ['/go?to=/'] });
    const { api, remote, run, domain, dispatch } = project;
    const getSarifLabels = async ({ scanId }) =>
      JSON.parse(await expectSuccess(api.get(`/ci/status/${scanId}/sarif`)))
        .runs[0].results.map(({ properties }) => properties.issue)
        .sort();
    fixture.vulnerableHosts.add(getHostname(domain.url));
    const pushed = await remote.commit({ 'go.html': 'Go' });
    const first = await run();
    const expectedLabels = await getSarifLabels(first);
    const redirectIssue = first.issues.find(({ cwe }) => cwe === 'CWE-601');
    expect(expectedLabels).toContain(redirectIssue.issueLabel);

    await remote.git('checkout', '-b', 'topic');
    const commitSha = await remote.commit({ 'README.md': 'Documentation' });
    const pullRequest = { number: 1, branch: 'topic', targetBranch: 'main' };
    const pullRequestRun = await run({ commitSha, pullRequest });
    const failedRun = await run({ commitSha: 'f'.repeat(40) });
    expect([pullRequestRun, failedRun]).toMatchObject([{ issuesCount: 0 }, { status: 'failed', issuesCount: 0 }]);
    const explicitBaseRun = await project.ended(await expectSuccess(dispatch({ baseSha: pushed, commitSha })));
    for (const laterRun of [pullRequestRun, failedRun, explicitBaseRun])
      expect(await getSarifLabels(laterRun)).toEqual(expectedLabels);

    // An issue that occurred only on a pull request's preview belongs to that pull request.
    const previewRun = { trigger: 'pull-request', branch: 'topic', previewUrl: 'https://topic.example.com' };
    await fixture.service.core.db('pentests').where({ id: first.scanId }).update(previewRun);
    expect(await getSarifLabels(failedRun)).toEqual([]);
    expect(await getSarifLabels(pullRequestRun)).toEqual(expectedLabels);

    await expectSuccess(api.patch(`/issues/${redirectIssue.id}`, { status: 'closed' }));
    expect(await getSarifLabels(pullRequestRun)).not.toContain(redirectIssue.issueLabel);
  }, 180_000);

  test("in a monorepo, a shared module selects its importers, and another app's files nothing", async () => {
    const files = buildAppFiles(['teas', 'cups', 'pots']);
    for (const name of ['teas', 'cups']) files[`routes/${name}.js`] += "require('../lib/format');\n";
    const { api, remote, repository, run, createTestableApp } = await fixture.createProject({
      files: { ...files, 'lib/format.js': 'module.exports = 1;\n', 'admin/index.html': 'Admin' },
      app: { sourcePaths: ['./admin/'] },
    });
    const deployed = await deployApp(remote.directory);
    try {
      const { app } = await createTestableApp({
        url: deployed.url,
        endpoints: ['/teas?name=tea', '/cups?name=tea', '/pots?name=tea'],
        app: { name: 'Shop', repositoryId: repository.id, sourcePaths: ['server.js', 'routes', 'lib/**'] },
      });
      const sharedModuleCommit = await remote.commit({ 'lib/format.js': 'module.exports = 2;\n' });
      const { scanId, coverage } = await run({ baseSha: remote.first, commitSha: sharedModuleCommit });
      expect((await expectSuccess(api.get(`/pentests/${scanId}/targets`))).map(({ url }) => url).sort()).toEqual([
        '/cups',
        '/teas',
      ]);
      expect(coverage).toMatchObject({ complete: true, tested: 2, total: 2 });
      expect(coverage.notTested.map(({ item }) => item)).toEqual(expect.arrayContaining(['GET /pots', 'GET /']));

      const adminCommit = await remote.commit({ 'admin/index.html': 'New' });
      const appFilter = { applicationId: app.id };
      expect(await run({ ...appFilter, baseSha: sharedModuleCommit, commitSha: adminCommit })).toMatchObject({
        skipped: true,
      });

      const unownedFileCommit = await remote.commit({
        'settings.ini': 'debug=1',
        'routes/teas.js': buildLookupRoute('teas'),
      });
      const fullRun = await run({ ...appFilter, baseSha: adminCommit, commitSha: unownedFileCommit });
      expect((await expectSuccess(api.get(`/pentests/${fullRun.scanId}/targets`))).map(({ url }) => url)).toContain(
        '/pots',
      );
    } finally {
      await deployed.stop();
    }
  }, 180_000);

  test('a commit whose new route is not deployed gets no verdict and does not become the baseline', async () => {
    const { api, remote, repository, run, createTestableApp } = await fixture.createProject({
      files: buildAppFiles(['teas', 'cups']),
    });
    const deployed = await deployApp(remote.directory);
    try {
      const { app } = await createTestableApp({
        url: deployed.url,
        endpoints: ['/teas?name=tea', '/cups?name=tea'],
        app: { name: 'Shop', repositoryId: repository.id },
      });
      const commitSha = await remote.commit(buildAppFiles(['teas', 'cups', 'pots']));
      const early = await run({ applicationId: app.id, baseSha: remote.first, commitSha });
      expect(early.coverage).toMatchObject({ complete: false, tested: 2 });
      expect(early.coverage.notTested.filter(({ incomplete }) => incomplete)).toMatchObject([
        { item: 'GET /pots', code: 'route-not-found' },
      ]);

      await expectSuccess(api.patch(`/apps/${app.id}`, { versionUrl: '/version', maxDurationSeconds: 2 }));
      const timedOut = await run({ applicationId: app.id, commitSha });
      expect(timedOut).toMatchObject({ status: 'failed', skipped: false, baseSha: null });
      expect(timedOut.errorMessage).toMatch(/was not deployed .* versionUrl/);
    } finally {
      await deployed.stop();
    }
  }, 180_000);

  test('with versionUrl, a run sends nothing else until its commit is deployed', async () => {
    const { remote, domain, dispatch, ended } = await fixture.createProject({ app: { versionUrl: '/version' } });
    const deployment = { commitSha: remote.first, paths: [] };
    fixture.deployments.set(getHostname(domain.url), deployment);
    const commitSha = await remote.commit({ 'go.html': 'Go' });
    const launched = await expectSuccess(dispatch());
    await waitUntil(async () => deployment.paths.length >= 2, 'two requests to versionUrl');
    expect(new Set(deployment.paths)).toEqual(new Set(['/version']));
    deployment.commitSha = commitSha;
    expect(await ended(launched)).toMatchObject({ status: 'completed', coverage: { complete: true } });
  }, 180_000);
}
