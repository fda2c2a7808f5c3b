import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import type { DispatchRequest } from '../../contracts/rest/ci.ts';

type EnvironmentVariables = Record<string, string | undefined>;

export interface DetectedBuild extends Pick<DispatchRequest, 'repoId' | 'commitSha' | 'pullRequest'> {
  /** Why the build cannot be dispatched unless the user names its commit. */
  problem?: string;
}

interface GitHubPullRequest {
  number: number;
  head: { sha: string; ref: string };
  base: { ref: string; repo: { id: number } };
}

interface GitHubEvent {
  pull_request?: GitHubPullRequest;
  workflow_run?: { event: string; head_sha: string; pull_requests: GitHubPullRequest[] };
}

const createPullRequestRef = (number?: string | number, branch?: string, targetBranch?: string) =>
  number && branch && targetBranch ? { number: Number(number), branch, targetBranch } : undefined;

const toPullRequestRef = ({ number, head, base }: GitHubPullRequest) =>
  createPullRequestRef(number, head.ref, base.ref);

function readGitHubActionsBuild(env: EnvironmentVariables): DetectedBuild {
  const repoId = env.GITHUB_REPOSITORY_ID;
  // For these events, GITHUB_SHA is a test merge commit, or the tip of the target or default branch.
  const eventPath = /^(pull_request|workflow_run$)/.test(env.GITHUB_EVENT_NAME ?? '') && env.GITHUB_EVENT_PATH;
  const event: GitHubEvent = eventPath ? JSON.parse(readFileSync(eventPath, 'utf8')) : {};
  if (event.pull_request)
    return { repoId, commitSha: event.pull_request.head.sha, pullRequest: toPullRequestRef(event.pull_request) };

  const run = event.workflow_run;
  if (!run?.event.startsWith('pull_request')) return { repoId, commitSha: run?.head_sha ?? env.GITHUB_SHA };
  const pullRequest = run.pull_requests.find(({ base }) => String(base.repo.id) === repoId);
  if (pullRequest) return { repoId, commitSha: run.head_sha, pullRequest: toPullRequestRef(pullRequest) };
  return {
    repoId,
    problem: `The workflow_run event does not name the pull request of ${run.head_sha}, which is closed or from a fork. Skip this job, or give --commit to test a commit of the target branch`,
  };
}

const readGitLabCiBuild = (env: EnvironmentVariables): DetectedBuild => ({
  repoId: env.CI_MERGE_REQUEST_PROJECT_ID || env.CI_PROJECT_ID,
  // The first variable is set only if CI_COMMIT_SHA is a test merge commit.
  commitSha: env.CI_MERGE_REQUEST_SOURCE_BRANCH_SHA || env.CI_COMMIT_SHA,
  pullRequest: createPullRequestRef(
    env.CI_MERGE_REQUEST_IID,
    env.CI_MERGE_REQUEST_SOURCE_BRANCH_NAME,
    env.CI_MERGE_REQUEST_TARGET_BRANCH_NAME,
  ),
});

/** Returns the full SHA if `sha` is abbreviated and the clone at `cwd` has that commit, and otherwise `sha`. */
function expandCommitSha(sha = '', cwd?: string): string {
  if (!/^[\da-f]{4,39}$/.test(sha)) return sha;
  const { status, stdout } = spawnSync('git', ['rev-parse', '--verify', `${sha}^{commit}`], { cwd, encoding: 'utf8' });
  return status === 0 ? stdout.trim() : sha;
}

const readBitbucketPipelinesBuild = (env: EnvironmentVariables): DetectedBuild => ({
  repoId: env.BITBUCKET_REPO_UUID,
  // In a pull request's pipeline, BITBUCKET_COMMIT has 12 digits and HEAD may be a merge commit.
  commitSha: expandCommitSha(env.BITBUCKET_COMMIT, env.BITBUCKET_CLONE_DIR),
  pullRequest: createPullRequestRef(env.BITBUCKET_PR_ID, env.BITBUCKET_BRANCH, env.BITBUCKET_PR_DESTINATION_BRANCH),
});

const toBranchName = (ref?: string) => ref?.replace(/^refs\/heads\//, '');

const readAzurePipelinesBuild = (env: EnvironmentVariables): DetectedBuild => ({
  // For a repository outside Azure Repos, BUILD_REPOSITORY_ID is its name.
  repoId: env.BUILD_REPOSITORY_PROVIDER === 'TfsGit' ? env.BUILD_REPOSITORY_ID : undefined,
  // For a pull request, BUILD_SOURCEVERSION is a test merge commit.
  commitSha: env.SYSTEM_PULLREQUEST_SOURCECOMMITID || env.BUILD_SOURCEVERSION,
  pullRequest: createPullRequestRef(
    // The first variable is set only for GitHub, where the id is not the number.
    env.SYSTEM_PULLREQUEST_PULLREQUESTNUMBER || env.SYSTEM_PULLREQUEST_PULLREQUESTID,
    toBranchName(env.SYSTEM_PULLREQUEST_SOURCEBRANCH),
    toBranchName(env.SYSTEM_PULLREQUEST_TARGETBRANCH),
  ),
});

/** Reads the repository, commit and pull request from the CI system's environment variables. */
export function detectCiBuild(env: EnvironmentVariables): DetectedBuild {
  if (env.GITHUB_ACTIONS) return readGitHubActionsBuild(env);
  if (env.GITLAB_CI) return readGitLabCiBuild(env);
  if (env.TF_BUILD) return readAzurePipelinesBuild(env);
  return env.BITBUCKET_REPO_UUID ? readBitbucketPipelinesBuild(env) : {};
}
