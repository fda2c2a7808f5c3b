// The part of GitHub's REST API and webhooks that Gitea and Forgejo implement too.
import { z } from 'zod';
import type { HostEvent, RepositoryDetails } from '../../contracts/repository.ts';
import type { HostApiCaller } from './api.ts';
import { createPushEvents, type HostClient, HostCommitSha, HostId, HostRefName, WithHostId } from './host.ts';

export const Repository = z.object({
  id: HostId,
  name: z.string(),
  owner: z.object({ login: z.string() }),
  default_branch: z.string().nullable(),
  private: z.boolean(),
});
const CreatedPullRequest = z.object({ number: z.int(), html_url: z.url({ protocol: /^https$/ }) });

const Push = z.object({ ref: HostRefName, before: HostCommitSha, after: HostCommitSha, repository: WithHostId });
const PullRequest = z.object({
  action: z.string(),
  number: z.int32(),
  repository: WithHostId,
  pull_request: z.object({
    state: z.string(),
    head: z.object({ ref: HostRefName, sha: HostCommitSha, repo: WithHostId.nullable() }),
    base: z.object({ ref: HostRefName }),
  }),
});

export function toRepositoryDetails(repository: z.infer<typeof Repository>): RepositoryDetails {
  const { id, name, owner, default_branch } = repository;
  return { repoId: id, name, owner: owner.login, defaultBranch: default_branch, isPublic: !repository.private };
}

export function createWriteOperations(callApi: HostApiCaller): Omit<HostClient, 'getDetails'> {
  return {
    setStatus: ({ commit, state, name, description, url }) =>
      callApi('POST', `/statuses/${commit}`, { state, description, context: name, target_url: url }),
    addComment: async (number, body) => (await callApi('POST', `/issues/${number}/comments`, { body }, WithHostId)).id,
    editComment: (_number, id, body) => callApi('PATCH', `/issues/comments/${id}`, { body }),
    async openPullRequest({ branch, targetBranch, title, body }) {
      const created = await callApi(
        'POST',
        '/pulls',
        { title, body, head: branch, base: targetBranch },
        CreatedPullRequest,
      );
      return { number: created.number, url: created.html_url };
    },
  };
}

/** `synchronizeAction` is the host's name for the action of a push to a pull request. */
export function parseGitHubEvent(event: string | undefined, payload: unknown, synchronizeAction: string): HostEvent[] {
  if (event === 'push') {
    const { repository, ref, before, after } = Push.parse(payload);
    return createPushEvents(repository.id, ref, before, after);
  }
  if (event !== 'pull_request') return [];
  const { action, number, repository, pull_request } = PullRequest.parse(payload);
  const { state, head, base } = pull_request;
  // A change of the target branch arrives as `edited`.
  if (state !== 'open' || !['opened', 'reopened', 'edited', synchronizeAction].includes(action)) return [];
  return [
    {
      kind: 'pull-request',
      repoId: repository.id,
      commit: head.sha,
      pullRequest: { number, branch: head.ref, targetBranch: base.ref },
      fromFork: head.repo?.id !== repository.id,
    },
  ];
}
