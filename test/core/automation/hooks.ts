import { expectSuccess } from '../../support/service.ts';
import { waitUntil } from '../../support/wait.ts';
import { buildErrorMatcher, getHostname } from './fixture.ts';

const SCAN_SETTINGS = { commitScans: true, pullRequestScans: 'domain', deploySeconds: 0 };
const SUCCESS_STATE_BY_HOST = {
  GitHub: 'success',
  GitLab: 'success',
  Bitbucket: 'SUCCESSFUL',
  AzureDevOps: 'succeeded',
};

export function registerHookTests(fixture) {
  test.concurrent.each(Object.keys(SUCCESS_STATE_BY_HOST))(
    '%s: only an authenticated webhook that the settings enable starts a run, once',
    async (source) => {
      const { api, remote, repository } = await fixture.createProject({ source });
      const push = { branch: 'main', before: 'a'.repeat(40), commit: remote.first };
      const pull = { number: 7, branch: 'docs', commit: remote.first };
      const expectIgnored = async (kind, event, text) =>
        expect(await remote.hook(repository, kind, event)).toEqual({
          status: 200,
          body: { ignored: expect.stringMatching(text) },
        });

      await expectIgnored('push', push, 'commitScans is off');
      await expectIgnored('pull', pull, 'pullRequestScans is off');
      await expectSuccess(api.patch(`/repositories/${repository.id}`, { ...SCAN_SETTINGS, deploySeconds: 3600 }));
      await expectIgnored('push', { ...push, branch: 'feature' }, 'Only pushes to main');
      await expectIgnored('push', { ...push, commit: '0'.repeat(40) }, 'starts no run');
      await expectIgnored('push', { ...push, repoId: 5 }, 'another repository');
      await expectIgnored(
        'pull',
        { ...pull, fork: true },
        source === 'Bitbucket' ? 'does not serve' : 'scanForks is off',
      );
      await expectIgnored('pull', { ...pull, targetBranch: 'release' }, 'into main');
      await expectIgnored('pull', { ...pull, closed: true }, 'starts no run');
      const rotated = await expectSuccess(api.post(`/repositories/${repository.id}/rotate-secret`));
      expect(await remote.hook(repository, 'push', push)).toMatchObject(buildErrorMatcher(401, 'signature'));
      expect(
        (await remote.hook({ ...rotated, hookUrl: rotated.hookUrl.replace(/\w{12}$/, '0'.repeat(12)) }, 'push', push))
          .status,
      ).toBe(404);
      expect(await expectSuccess(api.get('/pentests'))).toEqual([]);

      const responses = await Promise.all([remote.hook(rotated, 'push', push), remote.hook(rotated, 'push', push)]);
      expect(responses.map(({ status }) => status)).toEqual([202, 202]);
      expect(await expectSuccess(api.get('/pentests'))).toMatchObject([{ status: 'queued', branch: 'main' }]);
      expect(await waitUntil(() => remote.statuses[0])).toMatchObject({ commit: remote.first, name: 'assay/commit' });
    },
  );

  test.concurrent.each(Object.keys(SUCCESS_STATE_BY_HOST))(
    '%s: a pull request gets a status and one comment, updated in place',
    async (source) => {
      const { api, remote, repository } = await fixture.createProject({ source, settings: SCAN_SETTINGS });
      await remote.commit({ 'main.html': 'Only on main' });
      await remote.git('switch', '--create', 'docs', remote.first);
      async function updatePullRequest(text: string) {
        const commit = await remote.commit({ 'README.md': text });
        const { body } = await remote.hook(repository, 'pull', { number: 7, branch: 'docs', commit });
        await waitUntil(
          () => remote.comments.some((comment) => comment.body.includes(`[${body.label}]`)),
          'the comment',
        );
        return commit;
      }

      await updatePullRequest('One');
      const commit = await updatePullRequest('Two');
      expect(remote.comments).toMatchObject([
        { number: 7, body: expect.stringContaining('only excluded files changed since main') },
      ]);
      expect(remote.statuses.at(-1)).toMatchObject({
        state: SUCCESS_STATE_BY_HOST[source],
        name: 'assay/pull-request',
      });
      await remote.hook(repository, 'pull', { number: 7, branch: 'docs', commit });
      expect(await expectSuccess(api.get('/pentests'))).toHaveLength(2);

      remote.comments.length = 0;
      await updatePullRequest('After the comment was deleted');
      expect(remote.comments).toHaveLength(1);
    },
    120_000,
  );

  test('a pull request is tested on its preview, and the comment on a public repository omits the vulnerability', async () => {
    const project = await fixture.createProject({ endpoints: ['/go?to=/'] });
    const { api, remote, repository, domain } = project;
    const createPreviewOrigin = await fixture.setUpPreviews(project);
    const previewUrl = createPreviewOrigin('x').replace('//x', '//{branch}');
    await expectSuccess(
      api.patch(`/repositories/${repository.id}`, { ...SCAN_SETTINGS, pullRequestScans: 'preview', previewUrl }),
    );
    fixture.vulnerableHosts.add(getHostname(createPreviewOrigin('feature-go')));
    remote.isPublic = true;
    await remote.git('switch', '--create', 'Feature/Go');
    const commit = await remote.commit({ 'go.html': 'Go' });

    await expectSuccess(api.post('/domains', { url: createPreviewOrigin('www') }));
    expect((await remote.hook(repository, 'pull', { number: 2, branch: 'www', commit })).status).toBe(400);
    await remote.hook(repository, 'pull', { number: 3, branch: 'Feature/Go', commit });
    const { body } = await waitUntil(() => remote.comments[0], 'the comment', 110_000);
    expect(remote.statuses.map(({ state }) => state)).toEqual(['pending', 'failure']);
    expect(body).toMatch(/Failed: \d issues?; tested \d of \d/);
    expect(body).not.toMatch(/redirect|\/go/i);
    expect(await expectSuccess(api.get('/issues?branch=Feature/Go'))).not.toEqual([]);
    expect(fixture.requestedHosts).not.toContain(getHostname(domain.url));
  }, 120_000);

  test('GitHub: a webhook with the default content type, a form, is accepted', async () => {
    const { remote, repository } = await fixture.createProject();
    const push = { branch: 'main', before: remote.first, commit: remote.first, isFormEncoded: true };
    expect(await remote.hook(repository, 'push', push)).toEqual({
      status: 200,
      body: { ignored: 'commitScans is off' },
    });
  });

  test('a result that the host rejects becomes a notification', async () => {
    const project = await fixture.createProject({ settings: SCAN_SETTINGS });
    const { remote, repository } = project;
    remote.intercept = ({ isGit }) => !isGit && [403, { message: `No write access for ${remote.token}` }];
    await remote.hook(repository, 'pull', { number: 1, branch: 'same', commit: remote.first });
    const { body } = await fixture.waitForNotification(project, 'repository.report_failed');
    expect(body).toContain('403: No write access');
    expect(body).not.toContain(remote.token);
  });
}
