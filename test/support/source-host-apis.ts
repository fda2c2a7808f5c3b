// The part of each source host's REST API and webhooks that Assay uses. A route returns a falsy value for a 404, and
// `{ errorStatus, message }` for another error.

const OTHER_REPOSITORY = { id: 1, uuid: '{00000000-0000-4000-8000-000000000001}' };

function assertOneOf(value: string, allowed: string[]) {
  if (!allowed.includes(value)) throw new Error(`The state ${value} is not one of ${allowed.join(', ')}`);
  return value;
}

/** Records statuses, comments and pull requests on `repository`, in one format for all hosts. */
const createRecorder = (repository) => ({
  status: (status) => repository.statuses.push(status) && { id: repository.statuses.length },
  comment(number, body) {
    const id = 1000 + repository.requests.length;
    repository.comments.push({ id, number: Number(number), body });
    return { id };
  },
  edit(id, body) {
    const comment = repository.comments.find((candidate) => candidate.id === Number(id));
    return comment && Object.assign(comment, { body });
  },
  pull: (pull) => repository.pulls.push(pull),
});

const hasBearerToken = (header, _basicCredentials, token) => header === `Bearer ${token}`;

const GitHub = {
  numeric: true,
  webPath: (name) => `/acme/${name}`,
  gitPath: (name) => `/acme/${name}.git`,
  api: (host, name) => `api.${host}/repos/acme/${name}`,
  gitLogin: (token) => new RegExp(`^.+:${token}$`),
  isAuthorised: hasBearerToken,
  routes: (repository, { status, comment, edit, pull } = createRecorder(repository)) => [
    [
      /^GET $/,
      () => ({
        id: repository.repoId,
        name: repository.name,
        owner: { login: 'acme' },
        default_branch: 'main',
        private: !repository.isPublic,
      }),
    ],
    [
      /^POST \/statuses\/(\w{40})$/,
      (body, commit) =>
        status({
          commit,
          state: assertOneOf(body.state, ['pending', 'success', 'failure', 'error']),
          name: body.context,
          url: body.target_url,
          description: body.description,
        }),
    ],
    [/^POST \/issues\/(\d+)\/comments$/, ({ body }, number) => comment(number, body)],
    [/^PATCH \/issues\/comments\/(\d+)$/, ({ body }, id) => edit(id, body)],
    [
      /^POST \/pulls$/,
      ({ head, base, title, body }) => ({
        number: pull({ branch: head, base, title, body }),
        html_url: `${repository.url}/pull/1`,
      }),
    ],
  ],
  proof: (_secret, signature) => ({ 'x-hub-signature-256': signature }),
  push: ({ repoId, branch, before, commit }) => [
    { 'x-github-event': 'push' },
    { ref: `refs/heads/${branch}`, before, after: commit, repository: { id: repoId } },
  ],
  pull: ({ repoId, number, branch, targetBranch, commit, fork, closed }) => [
    { 'x-github-event': 'pull_request' },
    {
      action: closed ? 'closed' : 'synchronize',
      number,
      repository: { id: repoId },
      pull_request: {
        state: closed ? 'closed' : 'open',
        head: { ref: branch, sha: commit, repo: { id: fork ? OTHER_REPOSITORY.id : repoId } },
        base: { ref: targetBranch },
      },
    },
  ],
};

const listGitLabPipelines = ({ pipelines }, commit) => pipelines.filter(({ sha }) => sha === commit).toReversed();

/** A status joins the commit's newest matching pipeline. A new pipeline defaults to the first branch with the commit. */
async function findOrCreateGitLabPipeline(repository, commit, { ref, pipeline_id }) {
  const existingPipeline = listGitLabPipelines(repository, commit).find(
    (pipeline) => pipeline.ref === (ref ?? pipeline.ref) && pipeline.id === (pipeline_id ?? pipeline.id),
  );
  if (existingPipeline || pipeline_id) return existingPipeline;
  const [firstBranch] = (await repository.git('branch', '--format=%(refname:short)', '--contains', commit)).split('\n');
  if (!ref && !firstBranch) return undefined;
  repository.pipelines.push({ id: repository.pipelines.length + 1, sha: commit, ref: ref ?? firstBranch });
  return repository.pipelines.at(-1);
}

const GitLab = {
  numeric: true,
  webPath: (name) => `/acme/web/${name}`,
  gitPath: (name) => `/acme/web/${name}.git`,
  api: (host, name) => `${host}/api/v4/projects/acme%2Fweb%2F${name}`,
  gitLogin: GitHub.gitLogin,
  isAuthorised: hasBearerToken,
  routes: (repository, { status, comment, edit, pull } = createRecorder(repository)) => [
    [
      /^GET $/,
      () => ({
        id: repository.repoId,
        path: repository.name,
        namespace: { full_path: 'acme/web' },
        default_branch: 'main',
        visibility: repository.isPublic ? 'public' : 'private',
      }),
    ],
    [/^GET \/pipelines\?sha=(\w{40})/, (_body, commit) => listGitLabPipelines(repository, commit)],
    [
      /^GET \/merge_requests\/\d+$/,
      () => ({
        source_project_id: repository.hasForkPullRequest ? OTHER_REPOSITORY.id : repository.repoId,
        target_project_id: repository.repoId,
      }),
    ],
    [
      /^POST \/statuses\/(\w{40})$/,
      async (body, commit) => {
        const pipeline = await findOrCreateGitLabPipeline(repository, commit, body);
        if (!pipeline) return undefined;
        if (repository.protectedBranches.includes(pipeline.ref)) return { errorStatus: 403, message: '403 Forbidden' };
        return status({
          commit,
          ref: pipeline.ref,
          pipelineId: pipeline.id,
          state: assertOneOf(body.state, ['pending', 'running', 'success', 'failed', 'canceled']),
          name: body.name,
          url: body.target_url,
        });
      },
    ],
    [/^POST \/merge_requests\/(\d+)\/notes$/, ({ body }, number) => comment(number, body)],
    [/^PUT \/merge_requests\/\d+\/notes\/(\d+)$/, ({ body }, id) => edit(id, body)],
    [
      /^POST \/merge_requests$/,
      (body) => ({
        id: 9000,
        iid: pull({ branch: body.source_branch, base: body.target_branch, title: body.title, body: body.description }),
        web_url: `${repository.url}/-/merge_requests/1`,
      }),
    ],
  ],
  proof: (secret) => ({ 'x-gitlab-token': secret }),
  push: ({ repoId, branch, before, commit }) => [
    { 'x-gitlab-event': 'Push Hook' },
    { object_kind: 'push', ref: `refs/heads/${branch}`, before, after: commit, project_id: repoId },
  ],
  pull: ({ repoId, number, branch, targetBranch, commit, fork, closed }) => [
    { 'x-gitlab-event': 'Merge Request Hook' },
    {
      object_kind: 'merge_request',
      object_attributes: {
        iid: number,
        state: closed ? 'merged' : 'opened',
        source_branch: branch,
        target_branch: targetBranch,
        source_project_id: fork ? OTHER_REPOSITORY.id : repoId,
        target_project_id: repoId,
        last_commit: { id: commit },
      },
    },
  ],
};

const Bitbucket = {
  webPath: GitHub.webPath,
  gitPath: GitHub.gitPath,
  api: (host, name) => `api.${host}/2.0/repositories/acme/${name}`,
  gitLogin: (token) => new RegExp(`^x-token-auth:${token}$`),
  isAuthorised: hasBearerToken,
  routes: (repository, { status, comment, edit, pull } = createRecorder(repository)) => [
    [
      /^GET $/,
      () => ({
        uuid: `{${repository.repoId}}`,
        full_name: `acme/${repository.name}`,
        mainbranch: { name: 'main' },
        is_private: !repository.isPublic,
      }),
    ],
    [
      /^POST \/commit\/(\w+)\/statuses\/build$/,
      (body, commit) =>
        status({
          commit,
          state: assertOneOf(body.state, ['INPROGRESS', 'SUCCESSFUL', 'FAILED', 'STOPPED']),
          name: body.key,
          ref: body.refname,
          url: body.url,
        }),
    ],
    [/^POST \/pullrequests\/(\d+)\/comments$/, ({ content }, number) => comment(number, content.raw)],
    [/^PUT \/pullrequests\/\d+\/comments\/(\d+)$/, ({ content }, id) => edit(id, content.raw)],
    [
      /^POST \/pullrequests$/,
      ({ source, destination, title, description }) => ({
        id: pull({ branch: source.branch.name, base: destination.branch.name, title, body: description }),
        links: { html: { href: `${repository.url}/pull-requests/1` } },
      }),
    ],
  ],
  proof: (_secret, signature) => ({ 'x-hub-signature': signature }),
  push({ repoId, branch, before, commit }) {
    const buildBranchRef = (hash) => (/^0+$/.test(hash) ? null : { type: 'branch', name: branch, target: { hash } });
    return [
      { 'x-event-key': 'repo:push' },
      {
        repository: { uuid: `{${repoId}}` },
        push: { changes: [{ new: buildBranchRef(commit), old: buildBranchRef(before) }] },
      },
    ];
  },
  pull({ repoId, number, branch, targetBranch, commit, fork, closed }) {
    const repository = { uuid: `{${repoId}}` };
    const buildPullRequestEnd = (name, endRepository) => ({
      branch: { name },
      commit: { hash: commit.slice(0, 12) },
      repository: endRepository,
    });
    const ends = {
      source: buildPullRequestEnd(branch, fork ? OTHER_REPOSITORY : repository),
      destination: buildPullRequestEnd(targetBranch, repository),
    };
    return [
      { 'x-event-key': closed ? 'pullrequest:fulfilled' : 'pullrequest:updated' },
      { repository, pullrequest: { id: number, state: closed ? 'MERGED' : 'OPEN', ...ends } },
    ];
  },
};

const AzureDevOps = {
  webPath: (name) => `/acme/Web%20Team/_git/${name}`,
  gitPath: (name) => `/acme/Web%20Team/_git/${name}`,
  api: (host, name) => `${host}/acme/Web%20Team/_apis/git/repositories/${name}`,
  gitLogin: GitHub.gitLogin,
  isAuthorised: (_header, basicCredentials, token) => basicCredentials === `:${token}`,
  routes: (repository, { status, comment, edit, pull } = createRecorder(repository)) => [
    [
      /^GET \?api-version=/,
      () => ({
        id: repository.repoId,
        name: repository.name,
        defaultBranch: 'refs/heads/main',
        project: { name: 'Web Team', visibility: repository.isPublic ? 'public' : 'private' },
      }),
    ],
    [
      /^GET \/pullRequests\/\d+\/iterations\?api-version=/,
      // Each commit of the checked-out branch counts as one push to the pull request.
      async () => {
        const commits = (await repository.git('rev-list', '--reverse', 'HEAD')).split('\n');
        return { value: commits.map((commitId, index) => ({ id: index + 1, sourceRefCommit: { commitId } })) };
      },
    ],
    [
      /^POST \/(?:commits\/(\w{40})|pullRequests\/\d+)\/statuses\?api-version=/,
      ({ state, context, targetUrl, iterationId }, commit) =>
        status({
          commit,
          iterationId,
          state: assertOneOf(state, ['pending', 'succeeded', 'failed', 'error']),
          name: `${context.genre}/${context.name}`,
          url: targetUrl,
        }),
    ],
    [
      /^POST \/pullRequests\/(\d+)\/threads\?api-version=/,
      ({ comments }, number) => comment(number, comments[0].content),
    ],
    [/^PATCH \/pullRequests\/\d+\/threads\/(\d+)\/comments\/1\?api-version=/, ({ content }, id) => edit(id, content)],
    [
      /^POST \/pullrequests\?api-version=/,
      (body) => ({
        pullRequestId: pull({
          branch: body.sourceRefName.slice(11),
          base: body.targetRefName.slice(11),
          title: body.title,
          body: body.description,
        }),
      }),
    ],
  ],
  proof: (secret) => ({ authorization: `Basic ${btoa(`anyone:${secret}`)}` }),
  push: ({ repoId, branch, before, commit }) => [
    {},
    {
      eventType: 'git.push',
      resource: {
        repository: { id: repoId },
        refUpdates: [{ name: `refs/heads/${branch}`, oldObjectId: before, newObjectId: commit }],
      },
    },
  ],
  pull: ({ repoId, number, branch, targetBranch, commit, fork, closed }) => [
    {},
    {
      eventType: 'git.pullrequest.updated',
      resource: {
        repository: { id: repoId },
        pullRequestId: number,
        status: closed ? 'completed' : 'active',
        sourceRefName: `refs/heads/${branch}`,
        targetRefName: `refs/heads/${targetBranch}`,
        lastMergeSourceCommit: { commitId: commit },
        ...(fork && { forkSource: { repository: OTHER_REPOSITORY } }),
      },
    },
  ],
};

export const FAKE_SOURCE_HOSTS = {
  GitHub,
  GitHubEnterprise: { ...GitHub, api: (host, name) => `${host}/api/v3/repos/acme/${name}` },
  GitLab,
  Bitbucket,
  AzureDevOps,
};
