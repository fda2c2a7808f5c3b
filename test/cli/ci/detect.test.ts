import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildDispatchRequest } from '../../../cli/ci/run.ts';
import { useTempResources } from '../../support/temp-resources.ts';

const tempResources = useTempResources();
const SHA = 'a'.repeat(40);
const pullRequest = { number: 4, branch: 'topic', targetBranch: 'main' };
const GITHUB_PULL_REQUEST = { number: 4, head: { sha: SHA, ref: 'topic' }, base: { ref: 'main', repo: { id: 42 } } };

function writeEventFile(event) {
  const path = join(tempResources.createDirectory(), 'event.json');
  writeFileSync(path, JSON.stringify(event));
  return path;
}

test('each CI system gives the repository, the real commit and the pull request; options come first', () => {
  const event = writeEventFile({ pull_request: GITHUB_PULL_REQUEST });
  const gitHub = { GITHUB_ACTIONS: 'true', GITHUB_REPOSITORY_ID: '42', GITHUB_SHA: 'merge', GITHUB_EVENT_PATH: event };
  const gitLab = {
    GITLAB_CI: 'true',
    CI_PROJECT_ID: '7',
    CI_MERGE_REQUEST_PROJECT_ID: '42',
    CI_COMMIT_SHA: SHA,
    CI_MERGE_REQUEST_SOURCE_BRANCH_SHA: '',
    CI_MERGE_REQUEST_IID: '4',
    CI_MERGE_REQUEST_SOURCE_BRANCH_NAME: 'topic',
    CI_MERGE_REQUEST_TARGET_BRANCH_NAME: 'main',
  };
  const bitbucket = {
    BITBUCKET_REPO_UUID: '{id}',
    BITBUCKET_COMMIT: SHA,
    BITBUCKET_PR_ID: '4',
    BITBUCKET_BRANCH: 'topic',
    BITBUCKET_PR_DESTINATION_BRANCH: 'main',
  };
  expect(buildDispatchRequest({}, { ...gitHub, GITHUB_EVENT_NAME: 'pull_request' })).toEqual({
    repoId: 42,
    commitSha: SHA,
    pullRequest,
  });
  expect(buildDispatchRequest({}, gitLab)).toEqual({ repoId: 42, commitSha: SHA, pullRequest });
  expect(buildDispatchRequest({}, bitbucket)).toEqual({ repoId: '{id}', commitSha: SHA, pullRequest });

  const options = { repositoryId: 'id', commit: 'c', base: '' };
  expect(buildDispatchRequest(options, { ...gitHub, SERVICE_BASE_SHA: 'b\n' })).toEqual({
    repositoryId: 'id',
    commitSha: 'c',
    baseSha: 'b',
  });
  expect(() => buildDispatchRequest({ base: SHA }, {})).toThrow('--base needs --commit');
});

test("workflow_run gives the triggering run's commit and pull request, not the default branch's tip", () => {
  const detectWorkflowRun = (event, pull_requests, options = {}) =>
    buildDispatchRequest(options, {
      GITHUB_ACTIONS: 'true',
      GITHUB_REPOSITORY_ID: '42',
      GITHUB_SHA: 'tip',
      GITHUB_EVENT_NAME: 'workflow_run',
      GITHUB_EVENT_PATH: writeEventFile({ workflow_run: { event, head_sha: SHA, pull_requests } }),
    });
  // The list has every open pull request of the branch, including those to other repositories.
  const pulls = [{ ...GITHUB_PULL_REQUEST, number: 9, base: { ref: 'main', repo: { id: 7 } } }, GITHUB_PULL_REQUEST];
  expect(detectWorkflowRun('push', pulls)).toEqual({ repoId: 42, commitSha: SHA });
  expect(detectWorkflowRun('pull_request', pulls)).toEqual({ repoId: 42, commitSha: SHA, pullRequest });
  expect(() => detectWorkflowRun('pull_request', [])).toThrow(/fork.*--commit/);
  expect(detectWorkflowRun('pull_request', [], { commit: 'c' })).toEqual({ repoId: 42, commitSha: 'c' });
});

test('Azure Pipelines gives a pull request and its source commit, not the merge commit', () => {
  const repoId = '0f6c9a3e-58f1-4f0c-9a52-3c1f7e2d8b40';
  const commitBuild = {
    TF_BUILD: 'True',
    BUILD_REPOSITORY_PROVIDER: 'TfsGit',
    BUILD_REPOSITORY_ID: repoId,
    BUILD_SOURCEVERSION: SHA,
  };
  const pullRequestBuild = {
    ...commitBuild,
    BUILD_SOURCEVERSION: 'merge',
    SYSTEM_PULLREQUEST_PULLREQUESTID: '4',
    SYSTEM_PULLREQUEST_SOURCECOMMITID: SHA,
    SYSTEM_PULLREQUEST_SOURCEBRANCH: 'refs/heads/topic',
    SYSTEM_PULLREQUEST_TARGETBRANCH: 'refs/heads/main',
  };
  const gitHubRepositoryBuild = {
    ...pullRequestBuild,
    BUILD_REPOSITORY_PROVIDER: 'GitHub',
    BUILD_REPOSITORY_ID: 'acme/shop',
    SYSTEM_PULLREQUEST_PULLREQUESTID: '3000000001',
    SYSTEM_PULLREQUEST_PULLREQUESTNUMBER: '4',
    SYSTEM_PULLREQUEST_TARGETBRANCH: 'main',
  };
  expect(buildDispatchRequest({}, commitBuild)).toEqual({ repoId, commitSha: SHA });
  expect(buildDispatchRequest({}, pullRequestBuild)).toEqual({ repoId, commitSha: SHA, pullRequest });
  expect(buildDispatchRequest({}, gitHubRepositoryBuild)).toEqual({ commitSha: SHA, pullRequest });
});

test("Bitbucket's 12-digit commit is expanded in the clone, and kept if there is no clone", () => {
  const cwd = tempResources.createDirectory();
  const runGit = (...args) => execFileSync('git', args, { cwd, encoding: 'utf8', stdio: 'pipe' }).trim();
  runGit('init');
  runGit('-c', 'user.name=Author', '-c', 'user.email=author@example.com', 'commit', '--allow-empty', '-m', 'First');
  const sha = runGit('rev-parse', 'HEAD');
  const env = { BITBUCKET_REPO_UUID: '{id}', BITBUCKET_COMMIT: sha.slice(0, 12), BITBUCKET_CLONE_DIR: cwd };
  expect(buildDispatchRequest({}, env).commitSha).toBe(sha);
  expect(buildDispatchRequest({}, { ...env, BITBUCKET_CLONE_DIR: join(cwd, 'none') }).commitSha).toBe(sha.slice(0, 12));
});
