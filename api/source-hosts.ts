import type { HostAccess } from '../contracts/repository.ts';
import type { CommitLookup } from '../core/automation/ci/dispatch.ts';
import { getHostAccess, getIntegrationGuardOptions } from '../core/inventory/repositories/access.ts';
import type { PullRequestProposal } from '../core/issues/fixes/pull-requests.ts';
import type { Core } from '../core/platform/core.ts';
import { createBadRequestError } from '../core/platform/errors.ts';
import { pushPatch } from '../integrations/git/patch.ts';
import { getRemoteBranchHead, hasCommit } from '../integrations/git/remote.ts';
import { createHostClient } from '../integrations/hosts/index.ts';
import { createGitRemote } from '../integrations/hosts/remote.ts';

// Source-host operations that core/ calls while a request is pending. None of them keeps a clone.

export const createRepositoryInspector =
  (core: Core) => async (hostAccess: HostAccess, targetBranch?: string | null) => {
    const access = { ...hostAccess, guard: getIntegrationGuardOptions(core) };
    const details = await createHostClient(access).getDetails();
    const branch = targetBranch ?? details.defaultBranch;
    if (!branch) throw createBadRequestError(`${access.url} is empty`);
    if (!(await getRemoteBranchHead(createGitRemote(access), branch)))
      throw createBadRequestError(`${access.url} has no branch ${branch}`);
    return details;
  };

export const createCommitLookup = (core: Core): CommitLookup => ({
  getBranchHead: (repository, branch) => getRemoteBranchHead(createGitRemote(getHostAccess(core, repository)), branch),
  hasCommit: (repository, sha) => hasCommit(createGitRemote(getHostAccess(core, repository)), sha),
});

export const createPullRequestOpener =
  (core: Core) =>
  async ({ repository, foundOnBranch, branch, diff, title, body }: PullRequestProposal) => {
    const access = getHostAccess(core, repository);
    const remote = createGitRemote(access);
    const targetBranch =
      foundOnBranch && (await getRemoteBranchHead(remote, foundOnBranch))
        ? foundOnBranch
        : (repository.targetBranch ?? '');
    // An earlier attempt may already have pushed the branch.
    if (!(await getRemoteBranchHead(remote, branch)))
      await pushPatch(remote, { onto: targetBranch, branch, diff, message: title });
    return createHostClient(access).openPullRequest({ branch, targetBranch, title, body });
  };
