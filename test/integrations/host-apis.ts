import { createHmac } from 'node:crypto';
import { getGitHubApiUrl } from '../../integrations/hosts/github.ts';
import { createHostClient, HOST_PROVIDERS, normalizeRepositoryUrl } from '../../integrations/hosts/index.ts';

export function defineHostApiTests(host, createAccess) {
  test.each([
    ['GitHub', 'www.github.com/acme/shop/tree/main/src?tab=x', 'https://github.com/acme/shop'],
    ['GitHub', 'HTTPS://GitHub.com/acme/shop.js.git', 'https://github.com/acme/shop.js'],
    ['GitLab', 'https://gitlab.com/acme/web/shop/-/merge_requests/1', 'https://gitlab.com/acme/web/shop'],
    ['Gitea', 'https://git.example.com/acme/src/src/branch/main/issues', 'https://git.example.com/acme/src'],
    ['Gitea', 'example.com/tools/git/acme/shop/pulls/3/files', 'https://example.com/tools/git/acme/shop'],
    ['Gitea', 'https://example.com/git/acme/wiki.git', 'https://example.com/git/acme/wiki'],
    ['Gitea', 'https://codeberg.org/acme/shop/', 'https://codeberg.org/acme/shop'],
    ['Bitbucket', 'https://someone@bitbucket.org/acme/shop.git', 'https://bitbucket.org/acme/shop'],
    [
      'AzureDevOps',
      'https://acme@dev.azure.com/acme/Web Team/_git/shop?path=/',
      'https://dev.azure.com/acme/Web%20Team/_git/shop',
    ],
  ])('%s: %s is read as the repository', (source, input, url) =>
    expect(normalizeRepositoryUrl(source, input)).toBe(url),
  );

  test.each([
    ['git@github.com:acme/shop.git', 'SSH'],
    ['http://github.com/acme/shop', 'https URL'],
    ['file:///srv/acme/shop', 'https URL'],
    ['https://github.com/acme', 'https URL'],
    ['https://me:secret@github.com/acme/shop', 'must not contain a token'],
  ])('%s is rejected', (input, cause) => expect(() => normalizeRepositoryUrl('GitHub', input)).toThrow(cause));

  /** Posts a pull request's status for each of `commits`, and returns what the host recorded. */
  async function postStatuses(remote, commits, overrides = {}) {
    const pullRequest = { number: 7, branch: 'feature', targetBranch: 'main' };
    const status = {
      state: 'success',
      name: 'assay/pull-request',
      description: 'Passed',
      url: remote.url,
      branch: pullRequest.branch,
      pullRequest,
      ...overrides,
    };
    for (const commit of commits) await createHostClient(createAccess(remote)).setStatus({ ...status, commit });
    return remote.statuses;
  }

  test("Bitbucket: a pull request's status names its branch", async () => {
    const remote = await host.createRepository(undefined, 'Bitbucket');
    expect(await postStatuses(remote, [remote.first])).toMatchObject([{ ref: 'feature' }]);
  });

  test("GitLab: a commit without a pipeline gets its status on its own branch, or on a fork's merge request", async () => {
    const remote = await host.createRepository(undefined, 'GitLab');
    await remote.git('branch', 'another');
    await postStatuses(remote, [remote.first], { branch: 'main', pullRequest: undefined });
    await postStatuses(remote, [remote.first]);
    remote.hasForkPullRequest = true;
    const statuses = await postStatuses(remote, [await remote.commit({})]);
    expect(statuses.map(({ ref }) => ref)).toEqual(['main', 'feature', 'refs/merge-requests/7/head']);
  });

  test("GitLab: the result reaches each pipeline of the merge request, and no other branch's", async () => {
    const remote = await host.createRepository(undefined, 'GitLab');
    await postStatuses(remote, [remote.first], { state: 'pending' });
    remote.pipelines.push(
      { id: 2, sha: remote.first, ref: 'refs/merge-requests/7/head' },
      { id: 3, sha: remote.first, ref: 'another' },
    );
    expect(await postStatuses(remote, [remote.first], { state: 'failure' })).toMatchObject([
      { pipelineId: 1, state: 'running' },
      { pipelineId: 2, state: 'failed' },
      { pipelineId: 1, state: 'failed' },
    ]);
  });

  test('GitLab: a 403 on a protected branch names the required role, and a concurrent update is retried', async () => {
    const remote = await host.createRepository(undefined, 'GitLab');
    remote.protectedBranches.push('main');
    const postPushStatus = () => postStatuses(remote, [remote.first], { branch: 'main', pullRequest: undefined });
    await expect(postPushStatus()).rejects.toMatchObject({
      transient: false,
      message: expect.stringMatching(/403.*main.*Maintainer/),
    });
    remote.intercept = ({ path }) => path.includes('/statuses/') && [409, { message: 'Another update is in progress' }];
    await expect(postPushStatus()).rejects.toMatchObject({ transient: true });
  });

  const SECONDARY_LIMIT = { message: 'You have exceeded a secondary rate limit. Please wait a few minutes.' };
  const inOneHour = new Date(Date.now() + 3_600_000);
  const buildQuotaHeaders = (remaining, resetAt = inOneHour) => ({
    'x-ratelimit-remaining': remaining,
    'x-ratelimit-reset': Math.floor(resetAt.getTime() / 1000),
  });
  const ABOUT_ONE_HOUR = expect.closeTo(3600, -3);

  test.each([
    ['a secondary limit', [403, SECONDARY_LIMIT, buildQuotaHeaders(4000)], 60],
    ['a secondary limit with status 429', [429, SECONDARY_LIMIT, buildQuotaHeaders(4000)], 60],
    ['Retry-After in seconds', [403, SECONDARY_LIMIT, { 'retry-after': '90' }], 90],
    ['Retry-After as a date', [503, {}, { 'retry-after': inOneHour.toUTCString() }], ABOUT_ONE_HOUR],
    ['an exhausted quota', [403, {}, buildQuotaHeaders(0)], ABOUT_ONE_HOUR],
    ['a reset time in the past', [403, {}, buildQuotaHeaders(0, new Date(1000))], 60],
    ['a missing permission', [403, { message: 'Resource not accessible' }, buildQuotaHeaders(4000)], undefined],
  ])('the retry delay after %s', async (_name, response, retryAfterSeconds) => {
    const remote = await host.createRepository();
    remote.intercept = () => response;
    await expect(postStatuses(remote, [remote.first])).rejects.toMatchObject({
      transient: retryAfterSeconds !== undefined,
      retryAfterSeconds,
    });
  });

  test.each([
    ['https://github.com/acme/shop', 'api.github.com'],
    ['https://acme.ghe.com/acme/shop', 'api.acme.ghe.com'],
    ['https://github.example.com/acme/shop', 'github.example.com'],
  ])('GitHub Enterprise: the API of %s is at %s', (url, apiHost) =>
    expect(new URL(getGitHubApiUrl({ source: 'GitHubEnterprise', url })).host).toBe(apiHost),
  );

  test('Azure DevOps: the result of a superseded commit does not pass the pull request', async () => {
    const remote = await host.createRepository(undefined, 'AzureDevOps');
    expect(await postStatuses(remote, [await remote.commit({}), remote.first])).toMatchObject([
      { commit: undefined, iterationId: 2 },
      { commit: remote.first, iterationId: undefined },
    ]);
  });

  test('Azure DevOps: a URL without a project means the project of that name', async () => {
    const remote = await host.createRepository(undefined, 'AzureDevOps');
    await createHostClient({ ...createAccess(remote), url: remote.url.replace('/Web%20Team', '') })
      .getDetails()
      .catch(() => {});
    expect(remote.requests).toMatchObject([{ path: `/acme/${remote.name}/_apis/git/repositories/${remote.name}` }]);
  });

  test.each([
    [
      { message: 'Validation Failed', errors: [{ code: 'x' }, { message: 'It exists' }] },
      'Validation Failed; It exists',
    ],
    [{ message: { title: ['is too long', 'is odd'] } }, 'is too long; is odd'],
    [{ error: 'insufficient_scope' }, 'insufficient_scope'],
    [{ type: 'error', error: { message: 'No\u001b access' } }, 'No  access'],
  ])('an error includes the message from the host (%#)', async (body, detail) => {
    const remote = await host.createRepository();
    remote.intercept = () => [422, body];
    await expect(createHostClient(createAccess(remote)).getDetails()).rejects.toThrow(`returned HTTP 422: ${detail}`);
  });

  test("GitLab's signing token is accepted while it is fresh, and no host accepts an unsigned webhook", () => {
    const key = Buffer.alloc(32, 7);
    const secret = `whsec_${key.toString('base64')}`;
    const createWebhook = (headers, body = '{}') => ({ header: (name) => headers[name], body: Buffer.from(body) });
    const createSignedHeaders = (ageSeconds, timestamp = Math.floor(Date.now() / 1000) - ageSeconds) => ({
      'webhook-id': 'id',
      'webhook-timestamp': `${timestamp}`,
      'webhook-signature': `v1,other v1,${createHmac('sha256', key).update(`id.${timestamp}.{}`).digest('base64')}`,
    });
    const webhooks = [
      createWebhook(createSignedHeaders(0)),
      createWebhook(createSignedHeaders(600)),
      createWebhook(createSignedHeaders(0), '{ }'),
    ];
    expect(webhooks.map((webhook) => HOST_PROVIDERS.GitLab.isAuthentic(webhook, secret))).toEqual([true, false, false]);
    for (const provider of Object.values(HOST_PROVIDERS))
      expect(provider.isAuthentic(createWebhook({}), secret)).toBe(false);
  });
}
