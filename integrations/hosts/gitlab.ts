import { createHmac } from 'node:crypto';
import { z } from 'zod';
import { SourceFailure } from '../../contracts/repository.ts';
import { createHostApiCaller, type HostApiCaller, HostRejectionError } from './api.ts';
import {
  type CommitStatus,
  createPushEvents,
  HostCommitSha,
  HostId,
  type HostProvider,
  HostRefName,
  type HostWebhook,
  isEqualConstantTime,
  WithHostId,
} from './host.ts';

const Project = z.object({
  id: HostId,
  path: z.string(),
  namespace: z.object({ full_path: z.string() }),
  default_branch: z.string().nullish(),
  /** Omitted for an unauthenticated caller, who sees only public projects. */
  visibility: z.string().default('public'),
});
const CreatedMergeRequest = z.object({ iid: z.int(), web_url: z.url({ protocol: /^https$/ }) });
const Pipelines = z.array(z.object({ id: z.number(), ref: z.string().nullable() }));
const MergeRequestProjects = z.object({ source_project_id: HostId.nullable(), target_project_id: HostId });

const Push = z.object({ ref: HostRefName, before: HostCommitSha, after: HostCommitSha, project_id: HostId });
const MergeRequest = z.object({
  object_attributes: MergeRequestProjects.extend({
    iid: z.int32(),
    state: z.string(),
    source_branch: HostRefName,
    target_branch: HostRefName,
    last_commit: z.object({ id: HostCommitSha }),
  }),
});

const STATES = { pending: 'running', success: 'success', failure: 'failed', error: 'failed' };
const TOLERANCE_SECONDS = 300;

/** A signing token follows the Standard Webhooks scheme. */
function hasValidSignature({ header, body }: HostWebhook, secret: string): boolean {
  const timestamp = header('webhook-timestamp');
  if (!(Math.abs(Date.now() / 1000 - Number(timestamp)) <= TOLERANCE_SECONDS)) return false;
  const key = Buffer.from(secret.replace(/^whsec_/, ''), 'base64');
  const digest = createHmac('sha256', key)
    .update(`${header('webhook-id')}.${timestamp}.`)
    .update(body)
    .digest('base64');
  return (header('webhook-signature') ?? '')
    .split(' ')
    .some((signature) => isEqualConstantTime(signature, `v1,${digest}`));
}

/**
 * A status is a job in a pipeline. Unless told otherwise, GitLab picks the commit's newest pipeline on any ref, so a
 * result could miss the merge request, or the pipeline in which the job is still running.
 */
async function listStatusTargets(callApi: HostApiCaller, { commit, branch, pullRequest }: CommitStatus) {
  const mergeRequestRef = pullRequest && `refs/merge-requests/${pullRequest.number}/head`;
  const pipelines = await callApi('GET', `/pipelines?sha=${commit}&per_page=100`, undefined, Pipelines);
  const matchingPipelines = pipelines.filter(({ ref }) => ref === branch || ref === mergeRequestRef);
  if (matchingPipelines.length > 0) return matchingPipelines.map(({ id, ref }) => ({ pipeline_id: id, ref }));
  if (!pullRequest) return [{ ref: branch }];
  // A fork's branch is not in this project, which may have a different branch of the same name.
  const projects = await callApi('GET', `/merge_requests/${pullRequest.number}`, undefined, MergeRequestProjects);
  return [{ ref: projects.source_project_id === projects.target_project_id ? branch : mergeRequestRef }];
}

async function setPipelineStatuses(callApi: HostApiCaller, status: CommitStatus): Promise<void> {
  const { commit, state, name, description, url } = status;
  const job = { state: STATES[state], name, description, target_url: url };
  for (const target of await listStatusTargets(callApi, status)) {
    try {
      await callApi('POST', `/statuses/${commit}`, { ...job, ...target });
    } catch (error) {
      if (!(error instanceof HostRejectionError)) throw error;
      // Another status update holds the commit's lock.
      if (error.status === 409) throw new SourceFailure(error.message, true);
      if (error.status === 403) {
        throw new SourceFailure(
          `${error.message}. A status on ${target.ref} needs a token with the api scope and, if the branch is protected, a role that may merge into it (by default, Maintainer)`,
        );
      }
      // GitLab rejects an update to the state that a status already has.
      if (!error.message.includes('Cannot transition status')) throw error;
    }
  }
}

export const gitLabHost: HostProvider = {
  pathPattern: /^(?:\/(?!-(?:\/|$))[^/]+){2,}/,
  canonicalHostname: 'gitlab.com',
  cloneUrlSuffix: '.git',
  getGitUsername: () => 'oauth2',

  createClient(access) {
    const { origin, pathname } = new URL(access.url);
    const callApi = createHostApiCaller(access, `${origin}/api/v4/projects/${encodeURIComponent(pathname.slice(1))}`, {
      authorization: access.token && `Bearer ${access.token}`,
    });
    return {
      async getDetails() {
        const { id, path, namespace, default_branch, visibility } = await callApi('GET', '', undefined, Project);
        const defaultBranch = default_branch ?? null;
        return { repoId: id, name: path, owner: namespace.full_path, defaultBranch, isPublic: visibility === 'public' };
      },
      setStatus: (status) => setPipelineStatuses(callApi, status),
      addComment: async (number, body) =>
        (await callApi('POST', `/merge_requests/${number}/notes`, { body }, WithHostId)).id,
      editComment: (number, id, body) => callApi('PUT', `/merge_requests/${number}/notes/${id}`, { body }),
      async openPullRequest({ branch, targetBranch, title, body }) {
        const request = { title, description: body, source_branch: branch, target_branch: targetBranch };
        const created = await callApi('POST', '/merge_requests', request, CreatedMergeRequest);
        return { number: created.iid, url: created.web_url };
      },
    };
  },

  isAuthentic: (webhook, secret) =>
    isEqualConstantTime(webhook.header('x-gitlab-token'), secret) || hasValidSignature(webhook, secret),

  parseEvents(webhook, payload) {
    const event = webhook.header('x-gitlab-event');
    if (event === 'Push Hook') {
      const { project_id, ref, before, after } = Push.parse(payload);
      return createPushEvents(project_id, ref, before, after);
    }
    if (event !== 'Merge Request Hook') return [];
    const request = MergeRequest.parse(payload).object_attributes;
    if (request.state !== 'opened') return [];
    return [
      {
        kind: 'pull-request',
        repoId: request.target_project_id,
        commit: request.last_commit.id,
        pullRequest: { number: request.iid, branch: request.source_branch, targetBranch: request.target_branch },
        fromFork: request.source_project_id !== request.target_project_id,
      },
    ];
  },
};
