import { z } from 'zod';
import { createHostApiCaller } from './api.ts';
import {
  createPushEvents,
  formatBasicAuth,
  HostCommitSha,
  HostId,
  type HostProvider,
  HostRefName,
  hasHubSignature,
  WithHostId,
} from './host.ts';

const WithUuid = z.object({ uuid: HostId });
const Repository = WithUuid.extend({
  full_name: z.string(),
  mainbranch: z.object({ name: z.string() }).nullish(),
  is_private: z.boolean(),
});
const CreatedPullRequest = z.object({
  id: z.int(),
  links: z.object({ html: z.object({ href: z.url({ protocol: /^https$/ }) }) }),
});

const BranchTip = z
  .object({ type: z.string(), name: HostRefName, target: z.object({ hash: HostCommitSha }) })
  .nullish();
const Push = z.object({
  repository: WithUuid,
  push: z.object({ changes: z.array(z.object({ new: BranchTip, old: BranchTip })) }),
});
const PullRequestRef = z.object({
  branch: z.object({ name: HostRefName }),
  commit: z.object({ hash: HostCommitSha }),
  repository: WithUuid.nullish(),
});
const PullRequest = z.object({
  repository: WithUuid,
  pullrequest: z.object({ id: z.int32(), state: z.string(), source: PullRequestRef, destination: PullRequestRef }),
});

const STATES = { pending: 'INPROGRESS', success: 'SUCCESSFUL', failure: 'FAILED', error: 'FAILED' };

/** Bitbucket Cloud. */
export const bitbucketHost: HostProvider = {
  pathPattern: /^\/[^/]+\/[^/]+/,
  canonicalHostname: 'bitbucket.org',
  cloneUrlSuffix: '.git',
  getGitUsername: ({ username }) => (username ? 'x-bitbucket-api-token-auth' : 'x-token-auth'),

  createClient(access) {
    const { token, username } = access;
    const { host, pathname } = new URL(access.url);
    const callApi = createHostApiCaller(access, `https://api.${host}/2.0/repositories${pathname}`, {
      authorization: token && (username ? formatBasicAuth(username, token) : `Bearer ${token}`),
    });
    return {
      async getDetails() {
        const { uuid, full_name, mainbranch, is_private } = await callApi('GET', '', undefined, Repository);
        const [owner = '', name = ''] = full_name.split('/');
        return { repoId: uuid, owner, name, defaultBranch: mainbranch?.name ?? null, isPublic: !is_private };
      },
      setStatus({ commit, state, name, description, url, pullRequest }) {
        // A status belongs to a pull request only if it names the source branch.
        const status = { key: name, name, state: STATES[state], description, url, refname: pullRequest?.branch };
        return callApi('POST', `/commit/${commit}/statuses/build`, status);
      },
      addComment: async (number, raw) =>
        (await callApi('POST', `/pullrequests/${number}/comments`, { content: { raw } }, WithHostId)).id,
      editComment: (number, id, raw) => callApi('PUT', `/pullrequests/${number}/comments/${id}`, { content: { raw } }),
      async openPullRequest({ branch, targetBranch, title, body }) {
        const branches = { source: { branch: { name: branch } }, destination: { branch: { name: targetBranch } } };
        const created = await callApi(
          'POST',
          '/pullrequests',
          { title, description: body, ...branches },
          CreatedPullRequest,
        );
        return { number: created.id, url: created.links.html.href };
      },
    };
  },

  isAuthentic: (webhook, secret) => hasHubSignature(webhook, 'x-hub-signature', secret),

  parseEvents(webhook, payload) {
    const event = webhook.header('x-event-key');
    if (event === 'repo:push') {
      const { repository, push } = Push.parse(payload);
      return push.changes.flatMap(({ new: tip, old }) =>
        tip?.type === 'branch'
          ? createPushEvents(repository.uuid, `refs/heads/${tip.name}`, old?.target.hash ?? '', tip.target.hash)
          : [],
      );
    }
    if (event !== 'pullrequest:created' && event !== 'pullrequest:updated') return [];
    const { repository, pullrequest } = PullRequest.parse(payload);
    const { id, state, source, destination } = pullrequest;
    if (state !== 'OPEN') return [];
    return [
      {
        kind: 'pull-request',
        repoId: repository.uuid,
        // Only the first 12 digits.
        commit: source.commit.hash,
        pullRequest: { number: id, branch: source.branch.name, targetBranch: destination.branch.name },
        fromFork: source.repository?.uuid !== repository.uuid,
      },
    ];
  },
};
