import type { PentestRef } from '../../../contracts/workflows.ts';
import { lockWorkspace } from '../../identity/workspaces/workspaces.ts';
import { App } from '../../inventory/apps/model.ts';
import type { Core } from '../../platform/core.ts';
import type { Db } from '../../platform/db/connect.ts';
import { requireFound } from '../../platform/errors.ts';
import { formatPentestLabel } from '../../platform/links.ts';
import type { Pentest } from '../../scans/pentests/model.ts';
import { getPentest, queryPentestApps } from '../../scans/pentests/pentests.ts';
import { carryOverBaselineIssues, carryOverEarlierAttemptIssues, findBaseline } from './baseline.ts';
import { filterChangesForApp, isExcludedFile } from './changed-files.ts';
import { type CiRun, findCiRun } from './model.ts';
import { skipCiRun } from './skip.ts';

/** Above this many changed files, every endpoint is tested. */
export const MAX_CHANGED_FILES = 300;

/** The git operations that planning needs. */
export interface GitHistory {
  /** Returns the full SHA. Throws if the commit does not exist. */
  resolveCommit(sha: string): Promise<string>;
  /** Throws when there is no such branch. */
  getBranchHead(branch: string): Promise<string>;
  isOnAnyRef(sha: string): Promise<boolean>;
  findMergeBase(firstSha: string, secondSha: string): Promise<string | undefined>;
  listChangedFiles(base: string, commit: string): Promise<string[]>;
  getDiff(base: string, commit: string, paths: string[]): Promise<string>;
}

const shortenSha = (sha: string) => sha.slice(0, 7);

/**
 * Returns the milliseconds until the run launches. When that is 0, it closes the buffer so that no more commits can
 * join.
 */
export function closeCommitBuffer({ db }: Core, ref: PentestRef): Promise<number> {
  return db.transaction(async (trx) => {
    await lockWorkspace(trx, ref.workspaceId);
    const remainingMs = Date.parse(requireFound(await findCiRun(trx, ref), 'Scan').launchAt) - Date.now();
    if (remainingMs <= 0) await findCiRun(trx, ref).patch({ buffering: false });
    return Math.max(0, remainingMs);
  });
}

/** Returns the base commit's `sha` and display `name`. If there is no base, `name` is the reason. */
async function chooseBase(
  db: Db,
  pentest: Pentest,
  { baseSha, pullRequest }: CiRun,
  commit: string,
  history: GitHistory,
) {
  if (baseSha) return { sha: await history.resolveCommit(baseSha), name: shortenSha(baseSha) };
  if (pullRequest) {
    const sha = await history.findMergeBase(await history.getBranchHead(pullRequest.targetBranch), commit);
    return {
      sha,
      name: sha ? pullRequest.targetBranch : `the branch shares no history with ${pullRequest.targetBranch}`,
    };
  }
  const baseline = await findBaseline(db, pentest);
  if (!baseline?.commitSha) return { name: 'no earlier run qualifies as a baseline' };
  const name = `${shortenSha(baseline.commitSha)} (${formatPentestLabel(baseline.number)})`;
  return (await history.isOnAnyRef(baseline.commitSha))
    ? { sha: baseline.commitSha, name, baselineId: baseline.id }
    : { name: `the baseline ${name} is no longer on any branch` };
}

/**
 * Maps each of the run's apps to the changed files that can affect it, or to `null` if the whole app must be tested.
 */
export async function getChangedFilesByApp(db: Db, pentest: Pentest, { changedFiles, baselineId }: CiRun) {
  const { id: pentestId, workspaceId, repositoryId } = pentest;
  const pentestApps = await queryPentestApps(db, { workspaceId, pentestId }).select('applicationId');
  const linkedApps = await App.forWorkspace(db, workspaceId).where({ repositoryId }).select('id', 'sourcePaths');
  const fullRuns = db('pentestApps as earlier')
    .join('pentests', 'pentests.id', 'earlier.pentestId')
    .whereRaw('earlier.application_id = pentest_apps.application_id')
    .where({
      'pentests.workspaceId': workspaceId,
      status: 'completed',
      previewUrl: null,
      fixedScope: false,
      'earlier.narrowed': false,
      'earlier.error': null,
    });
  const untestedApps = await queryPentestApps(db, { workspaceId, pentestId })
    .whereNotExists(fullRuns)
    .select('applicationId');
  return new Map(
    pentestApps.map(({ applicationId }) => {
      // The baseline does not apply to an app that no earlier run has fully tested.
      if (
        !changedFiles ||
        (baselineId && untestedApps.some((pentestApp) => pentestApp.applicationId === applicationId))
      )
        return [applicationId, null];
      const appSourcePaths = linkedApps.find(({ id }) => id === applicationId)?.sourcePaths ?? [];
      return [
        applicationId,
        filterChangesForApp(
          appSourcePaths,
          linkedApps.map(({ sourcePaths }) => sourcePaths),
          changedFiles,
        ),
      ];
    }),
  );
}

/** Compares the run's commit with its base, records the changed files, and skips the run if none is relevant. */
export async function planCiRun(core: Core, ref: PentestRef, history: GitHistory): Promise<void> {
  const { db } = core;
  const [pentest, run] = [await getPentest(db, ref), requireFound(await findCiRun(db, ref), 'Scan')];
  const commit = await history.resolveCommit(pentest.commitSha ?? '');
  const { sha: base = null, name, baselineId = null } = await chooseBase(db, pentest, run, commit, history);

  const changed = new Set<string>();
  if (base) {
    // Buffered commits can arrive in any order, so each one's changes count.
    for (const sha of run.commits) {
      if (sha !== pentest.commitSha && !(await history.isOnAnyRef(sha))) continue;
      for (const path of await history.listChangedFiles(base, sha)) changed.add(path);
    }
  }
  const files = [...changed].filter((path) => !isExcludedFile(path));
  const isNarrowed = base !== null && files.length <= MAX_CHANGED_FILES;
  const changeSummary = `${files.length} ${files.length === 1 ? 'file' : 'files'} changed since ${name}`;
  const diff =
    base && files.length ? await history.getDiff(base, commit, files.slice(0, MAX_CHANGED_FILES)) : undefined;

  await db.transaction(async (trx) => {
    await lockWorkspace(trx, ref.workspaceId);
    const current = await getPentest(trx, ref);
    if (current.status !== 'queued') return;
    await current.$query(trx).patch({ commitSha: commit });
    await run.$query(trx).patch({
      baselineId,
      comparedSha: base,
      changedFiles: isNarrowed ? files : null,
      sealedDiff: diff ? core.vault.seal(diff, run.id) : null,
      scope: isNarrowed ? changeSummary : `Every endpoint is tested, because ${base ? changeSummary : name}`,
    });
    await carryOverEarlierAttemptIssues(trx, current, run);

    const changes = [...(await getChangedFilesByApp(trx, current, run)).values()];
    if (changes.some((paths) => paths?.length !== 0)) return;
    await carryOverBaselineIssues(trx, current, run);
    const changeKind = files.length ? "only other apps' files" : changed.size ? 'only excluded files' : 'nothing';
    await skipCiRun(trx, current, `${changeKind} changed since ${name}`);
  });
}

/**
 * Returns the run's changed files and diff for the model, or `null` outside CI. The diff is not masked, and is
 * truncated at 200 kB.
 */
export async function getCommitChange({ db, vault }: Core, ref: PentestRef) {
  const run = await findCiRun(db, ref);
  if (!run) return null;
  const { testType, changedFiles, sealedDiff } = run;
  return { testType, changedFiles, diff: sealedDiff && vault.open<string>(sealedDiff, run.id) };
}
