import { z } from 'zod';
import { createHostApiCaller } from './api.ts';
import {
  createPushEvents,
  formatBasicAuth,
  getBranchName,
  HostCommitSha,
  HostId,
  type HostProvider,
  HostRefName,
  isEqualConstantTime,
  WithHostId,
} from './host.ts';

const Repository = z.object({
  id: HostId,
  name: z.string(),
  defaultBranch: z.string().optional(),
  project: z.object({ name: z.string(), visibility: z.string().optional() }),
});
const CreatedPullRequest = z.object({ pullRequestId: z.int() });
const Iterations = z.object({
  value: z.array(z.object({ id: z.int(), sourceRefCommit: z.object({ commitId: HostCommitSha }) })),
});

const Event = z.object({ eventType: z.string(), resource: z.unknown() });
const Push = z.object({
  repository: WithHostId,
  refUpdates: z.array(z.object({ name: HostRefName, oldObjectId: HostCommitSha, newObjectId: HostCommitSha })),
});
const PullRequest = z.object({
  repository: WithHostId,
  pullRequestId: z.int32(),
  status: z.string(),
  sourceRefName: HostRefName,
  targetRefName: HostRefName,
  lastMergeSourceCommit: z.object({ commitId: HostCommitSha }),
  forkSource: z.object({}).nullish(),
});

const STATES = { pending: 'pending', success: 'succeeded', failure: 'failed', error: 'error' };
const VERSION_QUERY = '?api-version=7.0';

/** The URL of a repository that is named after its project may omit the project, but the API needs it. */
function getApiUrl(url: string): string {
  const [projectUrl = '', name] = url.split('/_git/');
  const { hostname, pathname } = new URL(projectUrl);
  const lacksProject = pathname.lastIndexOf('/') === 0 && !hostname.endsWith('.visualstudio.com');
  return `${lacksProject ? `${projectUrl}/${name}` : projectUrl}/_apis/git/repositories/${name}`;
}

export const azureDevOpsHost: HostProvider = {
  pathPattern: /^(?:\/[^/]+)+?\/_git\/[^/]+/,
  cloneUrlSuffix: '',
  getGitUsername: () => 'x-access-token',

  createClient(access) {
    const callApi = createHostApiCaller(access, getApiUrl(access.url), {
      authorization: access.token && formatBasicAuth('', access.token),
    });
    return {
      async getDetails() {
        const { id, name, defaultBranch, project } = await callApi('GET', VERSION_QUERY, undefined, Repository);
        const branch = defaultBranch ? getBranchName(defaultBranch) : null;
        return {
          repoId: id,
          name,
          owner: project.name,
          defaultBranch: branch,
          isPublic: project.visibility === 'public',
        };
      },
      async setStatus({ commit, state, name, description, url, pullRequest }) {
        // A branch policy sees only the pull request's own statuses, which a superseded commit must not set.
        const pullRequestPath = `/pullRequests/${pullRequest?.number}`;
        const iterations = pullRequest
          ? (await callApi('GET', `${pullRequestPath}/iterations${VERSION_QUERY}`, undefined, Iterations)).value
          : [];
        const latest = iterations.toSorted((a, b) => b.id - a.id)[0];
        const iterationId = latest?.sourceRefCommit.commitId === commit ? latest.id : undefined;
        const [genre, kind] = name.split('/');
        const status = { state: STATES[state], description, targetUrl: url, context: { genre, name: kind } };
        return callApi('POST', `${iterationId ? pullRequestPath : `/commits/${commit}`}/statuses${VERSION_QUERY}`, {
          ...status,
          iterationId,
        });
      },
      async addComment(number, content) {
        const thread = { comments: [{ parentCommentId: 0, content, commentType: 'text' }] };
        return (await callApi('POST', `/pullRequests/${number}/threads${VERSION_QUERY}`, thread, WithHostId)).id;
      },
      editComment: (number, thread, content) =>
        callApi('PATCH', `/pullRequests/${number}/threads/${thread}/comments/1${VERSION_QUERY}`, { content }),
      async openPullRequest({ branch, targetBranch, title, body }) {
        const refs = { sourceRefName: `refs/heads/${branch}`, targetRefName: `refs/heads/${targetBranch}` };
        const request = { title, description: body.slice(0, 4000), ...refs };
        const { pullRequestId } = await callApi('POST', `/pullrequests${VERSION_QUERY}`, request, CreatedPullRequest);
        return { number: pullRequestId, url: `${access.url}/pullrequest/${pullRequestId}` };
      },
    };
  },

  /** Basic authentication, with any user name. */
  isAuthentic({ header }, secret) {
    const credentials = Buffer.from(
      /^Basic +(\S+)$/i.exec(header('authorization') ?? '')?.[1] ?? '',
      'base64',
    ).toString();
    return isEqualConstantTime(credentials.slice(credentials.indexOf(':') + 1), secret);
  },

  parseEvents(_webhook, payload) {
    const { eventType, resource } = Event.parse(payload);
    if (eventType === 'git.push') {
      const { repository, refUpdates } = Push.parse(resource);
      return refUpdates.flatMap(({ name, oldObjectId, newObjectId }) =>
        createPushEvents(repository.id, name, oldObjectId, newObjectId),
      );
    }
    if (eventType !== 'git.pullrequest.created' && eventType !== 'git.pullrequest.updated') return [];
    const request = PullRequest.parse(resource);
    if (request.status !== 'active') return [];
    return [
      {
        kind: 'pull-request',
        repoId: request.repository.id,
        commit: request.lastMergeSourceCommit.commitId,
        pullRequest: {
          number: request.pullRequestId,
          branch: getBranchName(request.sourceRefName),
          targetBranch: getBranchName(request.targetRefName),
        },
        fromFork: Boolean(request.forkSource),
      },
    ];
  },
};
