import { SourceFailure } from '../contracts/repository.ts';
import type { PentestAppRef, PentestRef } from '../contracts/workflows.ts';
import { upsertPullRequestComment } from '../core/automation/ci/comments.ts';
import { findCiRun } from '../core/automation/ci/model.ts';
import { narrowApp } from '../core/automation/ci/narrow.ts';
import { closeCommitBuffer, type GitHistory, planCiRun } from '../core/automation/ci/plan.ts';
import { getCiStatus } from '../core/automation/ci/status.ts';
import { createNotification } from '../core/delivery/notifications/notifications.ts';
import { getWorkspace } from '../core/identity/workspaces/workspaces.ts';
import { getHostAccess, getRepository } from '../core/inventory/repositories/access.ts';
import type { Repository } from '../core/inventory/repositories/model.ts';
import type { Core } from '../core/platform/core.ts';
import { buildConsoleUrl, formatPentestLabel } from '../core/platform/links.ts';
import { getPentest } from '../core/scans/pentests/pentests.ts';
import type { GitClone } from '../integrations/git/clones.ts';
import { HostNotFoundError } from '../integrations/hosts/api.ts';
import { createHostClient } from '../integrations/hosts/index.ts';
import { evaluateCiGate, hasEnded, renderCiSummary } from '../policy/ci-result.ts';
import { EXIT_CODES } from '../policy/verdict.ts';
import type { ActivityDependencies } from './dependencies.ts';
import { runWithHeartbeat } from './heartbeat.ts';
import { requireCommit, withClone } from './source-snapshot.ts';

const createGitHistory = (clone: GitClone, repository: Repository): GitHistory => ({
  ...clone,
  resolveCommit: (sha) => requireCommit(clone, repository, sha),
  getBranchHead: async (branch) =>
    (await clone.getBranchHead(branch)) ??
    Promise.reject(new SourceFailure(`${repository.name} has no branch ${branch}`)),
});

const COMMIT_STATE_BY_EXIT_CODE = {
  [EXIT_CODES.clean]: 'success',
  [EXIT_CODES.found]: 'failure',
  [EXIT_CODES.noVerdict]: 'error',
} as const;

/** For a run that a webhook triggered, posts a status on each of its commits and the result on its pull request. */
async function postResultToHost(core: Core, ref: PentestRef): Promise<void> {
  const [pentest, run] = await Promise.all([getPentest(core.db, ref), findCiRun(core.db, ref)]);
  if (!run?.hookKeys.length || !pentest.repositoryId) return;
  const repository = await getRepository(core.db, ref.workspaceId, pentest.repositoryId);
  const host = createHostClient(getHostAccess(core, repository));
  const result = evaluateCiGate(
    await getCiStatus(core, await getWorkspace(core.db, ref.workspaceId), ref.pentestId),
    repository,
  );
  const ended = hasEnded(result.status);
  const pullRequest = run.pullRequest?.number;

  const status = {
    state: ended
      ? COMMIT_STATE_BY_EXIT_CODE[result.code as keyof typeof COMMIT_STATE_BY_EXIT_CODE]
      : ('pending' as const),
    name: pullRequest ? 'assay/pull-request' : 'assay/commit',
    description: ended ? result.headline : `${result.status.label} is under way`,
    url: result.status.url,
    branch: pentest.branch ?? '',
    pullRequest: run.pullRequest ?? undefined,
  };
  const [newest, ...earlier] = run.commits.toReversed();
  if (newest) await host.setStatus({ ...status, commit: newest });
  // A force-push may have removed an earlier commit.
  if (ended) await Promise.allSettled(earlier.map((commit) => host.setStatus({ ...status, commit })));
  if (!ended || !pullRequest) return;

  const body = renderCiSummary(result, !(await host.getDetails()).isPublic);
  await upsertPullRequestComment(core.db, pentest, pullRequest, async (id) => {
    try {
      if (id) return await host.editComment(pullRequest, id, body).then(() => id);
    } catch (error) {
      if (!(error instanceof HostNotFoundError)) throw error;
    }
    return host.addComment(pullRequest, body);
  });
}

export const createCiActivities = (deps: ActivityDependencies, { core } = deps) => ({
  closeBuffer: (ref: PentestRef) => closeCommitBuffer(core, ref),

  async compareCommits(ref: PentestRef) {
    const { status, repositoryId } = await getPentest(core.db, ref);
    if (status !== 'queued' || !repositoryId) return;
    const repository = await getRepository(core.db, ref.workspaceId, repositoryId);
    if (repository.source === 'Zip') return;
    await runWithHeartbeat((cancellationSignal) =>
      withClone(
        deps,
        repository,
        (clone) => planCiRun(core, ref, createGitHistory(clone, repository)),
        cancellationSignal,
      ),
    );
  },

  narrowApp: (ref: PentestAppRef) => narrowApp(core, ref),
  reportToHost: (ref: PentestRef) => postResultToHost(core, ref),

  async noteUnreported(ref: PentestRef, reason: string) {
    const [{ number }, workspace] = await Promise.all([
      getPentest(core.db, ref),
      getWorkspace(core.db, ref.workspaceId),
    ]);
    await createNotification(core.db, ref.workspaceId, {
      kind: 'repository.report_failed',
      title: `The result of ${formatPentestLabel(number)} could not be posted to its repository`,
      body: reason,
      link: buildConsoleUrl(core, workspace, `pentests/${ref.pentestId}`),
    });
  },
});
