import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { loadEventIssues } from '../../../core/delivery/events/issue-payload.ts';
import { runAssay } from '../../support/assay-process.ts';
import { buildAppFiles, buildLookupRoute, deployApp } from '../../support/repository-app.ts';
import { expectSuccess } from '../../support/service.ts';
import { waitUntil } from '../../support/wait.ts';

export function registerCommitToFixTests(fixture) {
  test('a commit adds a vulnerability, the build fails at its line, the fix is merged, and the build passes', async () => {
    const { service, host, dataDir } = fixture;
    const [{ api, workspace, createTestableApp }, remote] = await Promise.all([
      service.createTenant(),
      host.createRepository(buildAppFiles(['teas', 'cups', 'pots'])),
    ]);
    const deployed = await deployApp(remote.directory);
    try {
      const repository = await expectSuccess(api.post('/repositories', remote.connection));
      const endpoints = ['/teas?name=tea', '/cups?name=cup', '/pots?name=tea'];
      await createTestableApp({ url: deployed.url, endpoints, app: { repositoryId: repository.id } });
      const { key } = await expectSuccess(api.post('/api-keys', { name: 'CI', scopes: ['ci'] }));
      const [sarif, junit, summary] = ['run.sarif', 'run.xml', 'summary.md'].map((name) => join(dataDir, name));
      const runCiBuild = (commit: string, ...args: string[]) =>
        runAssay(['run-pentest', '--fail-on', 'high', '--sarif', sarif, '--junit', junit, ...args], {
          SERVICE_API_URL: service.baseUrl,
          SERVICE_API_KEY: key,
          GITHUB_ACTIONS: 'true',
          GITHUB_EVENT_NAME: 'push',
          GITHUB_REPOSITORY_ID: String(remote.repoId),
          GITHUB_SHA: commit,
          GITHUB_STEP_SUMMARY: summary,
          GITHUB_OUTPUT: '',
        });
      expect(await runCiBuild(remote.first)).toMatchObject({ code: 0, stdout: expect.stringContaining('Passed') });

      const vulnerableCommit = await remote.commit({ 'routes/cups.js': buildLookupRoute('cups', { flawed: true }) });
      await deployed.restart();
      const failedBuild = await runCiBuild(vulnerableCommit);
      const expectedLocation = `GET /cups, routes/cups.js:8, commit ${vulnerableCommit.slice(0, 7)}`;
      expect(failedBuild).toMatchObject({ code: 1, stdout: expect.stringContaining(expectedLocation) });
      expect(failedBuild.stdout).toContain('tested 1 of 1 endpoints');
      const [{ id: scanId }] = await expectSuccess(api.get('/pentests'));
      expect(await expectSuccess(api.get(`/pentests/${scanId}/targets`))).toMatchObject([{ url: '/cups' }]);
      const [result] = JSON.parse(await readFile(sarif, 'utf8')).runs[0].results;
      expect(result.locations[0].physicalLocation).toMatchObject({
        artifactLocation: { uri: 'routes/cups.js' },
        region: { startLine: 8 },
      });
      expect(await readFile(junit, 'utf8')).toContain('failures="1"');
      expect(await readFile(summary, 'utf8')).toContain('Failed: 1 issue');
      expect((await runCiBuild(vulnerableCommit)).code).toBe(1);

      // An explicit base carries no issue over, so only the SARIF export can keep the alert open.
      const unrelatedCommit = await remote.commit({ 'routes/teas.js': buildLookupRoute('teas', { note: 'Changed' }) });
      expect(await runCiBuild(unrelatedCommit, '--base', vulnerableCommit)).toMatchObject({
        code: 0,
        stdout: expect.stringContaining('tested 1 of 1'),
      });
      expect(JSON.parse(await readFile(sarif, 'utf8')).runs[0].results).toContainEqual(result);

      const { id } = await expectSuccess(api.get(`/issues/${result.properties.issue}`));
      expect((await loadEventIssues(service.core, service.core.db, workspace, [id])).get(id)).toMatchObject({
        repository: { id: repository.id, source: 'GitHub', owner: 'acme', url: remote.url, defaultBranch: 'main' },
        introducedBy: { commit: vulnerableCommit, email: 'author@example.com' },
        branch: 'main',
      });

      const [fix] = await expectSuccess(api.get(`/issues/${id}/fixes`));
      const openPullRequest = () => expectSuccess(api.post(`/fixes/${fix.id}/pull-request`));
      const [pull, repeatedPull] = await Promise.all([openPullRequest(), openPullRequest()]);
      expect(repeatedPull).toEqual(pull);
      expect(remote.pulls).toMatchObject([{ base: 'main', title: pull.title }]);
      expect(await expectSuccess(api.get(`/issues/${id}`))).toMatchObject({
        title: pull.title,
        name: expect.stringMatching(/SQL injection/i),
      });

      await remote.git('merge', '--ff-only', remote.pulls[0].branch);
      await deployed.restart();
      await expectSuccess(api.post(`/issues/${id}/retest`));
      const retest = await waitUntil(async () =>
        (await expectSuccess(api.get(`/issues/${id}/retests`))).find(({ completedAt }) => completedAt),
      );
      expect(retest.status).toBe('fixed');
      expect(await expectSuccess(api.get(`/issues/${id}`))).toMatchObject({ status: 'closed', closedMethod: 'retest' });
      expect(await runCiBuild(await remote.git('rev-parse', 'HEAD'))).toMatchObject({
        code: 0,
        stdout: expect.stringContaining('tested 1 of 1'),
      });
    } finally {
      await deployed.stop();
    }
  }, 300_000);
}
