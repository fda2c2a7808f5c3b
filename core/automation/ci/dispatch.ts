import { hash } from 'node:crypto';
import { raw } from 'objection';
import type { DispatchRequest } from '../../../contracts/rest/ci.ts';
import type { LaunchResponse } from '../../../contracts/rest/pentests.ts';
import { lockWorkspace } from '../../identity/workspaces/workspaces.ts';
import { requireTargetBranch } from '../../inventory/repositories/branch.ts';
import type { Repository } from '../../inventory/repositories/model.ts';
import type { Actor, Core } from '../../platform/core.ts';
import type { Transaction } from '../../platform/db/connect.ts';
import { createBadRequestError } from '../../platform/errors.ts';
import { formatPentestLabel } from '../../platform/links.ts';
import { queuePentest } from '../../scans/pentests/launch.ts';
import { ACTIVE_STATUSES, Pentest } from '../../scans/pentests/model.ts';
import { describeSkippedApps } from '../../scans/pentests/selection.ts';
import { CiRun } from './model.ts';
import { attributeDispatch, type RepositoryAttribution, selectAppsForCi } from './selection.ts';
import { skipCiRun } from './skip.ts';

/** Caps how long continuous pushes can postpone a buffered run. */
const MAX_POSTPONEMENT_MS = 60 * 60 * 1000;

/** Looks up commits on a repository's source host. */
export interface CommitLookup {
  getBranchHead(repository: Repository, branch: string): Promise<string | undefined>;
  hasCommit(repository: Repository, sha: string): Promise<boolean>;
}

/** Identifies a dispatch that a webhook triggered. Events with the same `key` are duplicates. */
interface HookDelivery {
  key: string;
}

function validateCommitRange({ baseSha, commitSha }: DispatchRequest): void {
  if (!baseSha) return;
  if (!commitSha) throw createBadRequestError('commitSha is needed with baseSha');
  if (commitSha.length !== 40)
    throw createBadRequestError('commitSha must be a 40-character SHA when used with baseSha');
}

/** Returns the commit to test. With `baseSha`, both commits must exist, so that no other commit is tested instead. */
async function resolveCommitSha(
  { repository, connected }: RepositoryAttribution,
  { baseSha, commitSha }: DispatchRequest,
  commits: CommitLookup,
) {
  if (!repository || repository.source === 'Zip') {
    if (!baseSha || baseSha === commitSha) return commitSha ?? null;
    const cause = repository
      ? 'a zip has no commits'
      : connected.length
        ? 'give repoId or repositoryId'
        : 'none is connected';
    throw createBadRequestError(`baseSha needs a git repository that holds both commits: ${cause}`);
  }
  if (commitSha) {
    const range = baseSha ? [...new Set([baseSha, commitSha])] : [];
    const exists = await Promise.all(range.map((sha) => commits.hasCommit(repository, sha)));
    const missing = range.find((_sha, index) => !exists[index]);
    if (missing) throw createBadRequestError(`Commit ${missing} does not exist in ${repository.name}`);
    return commitSha;
  }
  const head = await commits.getBranchHead(repository, repository.targetBranch ?? '');
  if (!head) throw createBadRequestError(`${repository.name} has no branch ${repository.targetBranch}`);
  return head;
}

const queryCiPentests = (trx: Transaction, workspaceId: string) =>
  Pentest.forWorkspace(trx, workspaceId).join('ciRuns', 'ciRuns.id', 'pentests.id').select('pentests.*');

const buildArrayAppend = (column: string, value?: string | null) =>
  value ? raw('array_append(??, ?)', [column, value]) : raw('??', [column]);

/** Queues a pentest of a commit, or returns the existing run that covers it. */
export async function dispatchCiRun(
  core: Core,
  actor: Actor,
  request: DispatchRequest,
  commits: CommitLookup,
  hook?: HookDelivery,
) {
  const workspaceId = actor.workspace.id;
  const { baseSha = null, pullRequest = null } = request;
  validateCommitRange(request);
  const attribution = await attributeDispatch(core.db, workspaceId, request);
  const { repository } = attribution;
  requireTargetBranch(repository ? [repository] : attribution.connected, request.branch);
  const { selection, previewUrl } = await selectAppsForCi(core.db, workspaceId, attribution, request);
  const commitSha = await resolveCommitSha(attribution, request, commits);

  const pentestFields = {
    scanLevel: request.scanLevel ?? 'full',
    trigger: pullRequest ? 'pull-request' : 'commit',
    repositoryId: repository?.id ?? null,
    branch: pullRequest?.branch ?? repository?.targetBranch ?? request.branch ?? null,
    previewUrl,
  } as const;
  const ciRunFields = { testType: request.testType ?? 'endpoint-selection', baseSha, pullRequest };
  const deploySeconds = hook && repository ? repository.deploySeconds : 0;
  const waitSeconds = baseSha ? 0 : Math.max(repository?.commitBufferSeconds ?? 0, deploySeconds);
  const appIds = selection.apps.map(({ id }) => id);
  const dispatchKey = hash(
    'sha256',
    JSON.stringify([pentestFields, ciRunFields, appIds, selection.notTested, repository?.archiveId]),
  );
  const launchAt = new Date(Date.now() + waitSeconds * 1000).toISOString();

  const skippedAppsMessage = selection.notTested.length
    ? ` Left out: ${describeSkippedApps(selection.notTested)}.`
    : '';
  const toLaunchResult = ({ id, number, status }: Pentest, message: string): LaunchResponse => ({
    scanId: id,
    label: formatPentestLabel(number),
    status,
    message: message + skippedAppsMessage,
  });

  return core.db.transaction(async (trx) => {
    await lockWorkspace(trx, workspaceId);
    const pentestOfSameEvent =
      hook &&
      (await queryCiPentests(trx, workspaceId)
        .whereRaw('hook_keys @> ?', [[hook.key]])
        .whereNotIn('status', ['failed', 'cancelled'])
        .first());
    if (pentestOfSameEvent) return toLaunchResult(pentestOfSameEvent, 'This event has been received before.');

    const joinRun = (pentest: Pentest, extraColumns = {}) =>
      CiRun.forWorkspace(trx, workspaceId)
        .findById(pentest.id)
        .patch({
          hookKeys: buildArrayAppend('hook_keys', hook?.key),
          ...extraColumns,
        });

    const querySimilarRuns = () =>
      queryCiPentests(trx, workspaceId).where({ dispatchKey }).whereIn('status', ACTIVE_STATUSES);
    const identicalRun = await querySimilarRuns()
      .whereRaw(commitSha ? 'commits @> ?' : 'commits = ?', [commitSha ? [commitSha] : []])
      .first();
    if (identicalRun) {
      await joinRun(identicalRun);
      return toLaunchResult(identicalRun, 'An identical pentest is already active, and is reused.');
    }

    const joinableSince = new Date(Date.now() - waitSeconds * 1000 - MAX_POSTPONEMENT_MS);
    const bufferingRun = await querySimilarRuns()
      .findOne({ buffering: true })
      .where('pentests.createdAt', '>', joinableSince);
    if (bufferingRun) {
      // Postpones the launch so that the newest commit also gets `deploySeconds` to be deployed.
      const deployedAt = new Date(Date.now() + deploySeconds * 1000);
      await joinRun(bufferingRun, {
        commits: buildArrayAppend('commits', commitSha),
        launchAt: raw('greatest(launch_at, ?)', [deployedAt]),
      });
      await bufferingRun.$query(trx).patch({ commitSha });
      return toLaunchResult(bufferingRun, 'The commit joins a run that is waiting in the commit buffer.');
    }

    const options = { workflowType: 'ciPentest', identity: dispatchKey };
    const { pentest } = await queuePentest(core, trx, actor, selection, { ...pentestFields, commitSha }, options);
    const arrayColumns = { commits: commitSha ? [commitSha] : [], hookKeys: hook ? [hook.key] : [] };
    await CiRun.query(trx).insert({
      id: pentest.id,
      workspaceId,
      ...ciRunFields,
      ...arrayColumns,
      dispatchKey,
      launchAt,
      buffering: waitSeconds > 0,
    });
    if (baseSha && baseSha === commitSha) {
      const reason = 'baseSha and commitSha are the same commit';
      await skipCiRun(trx, pentest, reason);
      return toLaunchResult(pentest, `Skipped: ${reason}.`);
    }
    return toLaunchResult(pentest, waitSeconds ? `Pentest queued; it starts in ${waitSeconds} s.` : 'Pentest queued.');
  });
}
