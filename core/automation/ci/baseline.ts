import type { Db } from '../../platform/db/connect.ts';
import { Pentest } from '../../scans/pentests/model.ts';
import type { CiRun } from './model.ts';

/**
 * Queries the runs that can be a baseline, newest first. Pull request runs are excluded, because their code may not
 * have been deployed on the tested origin.
 */
const queryBaselineCandidates = (db: Db, { workspaceId, repositoryId }: Pentest) =>
  Pentest.forWorkspace(db, workspaceId)
    .join('ciRuns', 'ciRuns.id', 'pentests.id')
    .where({ repositoryId, status: 'completed', previewUrl: null, pullRequest: null })
    .whereNotNull('commitSha')
    .whereRaw(`(coverage ->> 'complete')::boolean`)
    .orderBy('completedAt', 'desc');

export const findBaseline = (db: Db, pentest: Pentest) =>
  queryBaselineCandidates(db, pentest).select('pentests.*').first();

const queryAppIds = (db: Db, { id }: Pentest) => db('pentestApps').where({ pentestId: id }).select('applicationId');

async function carryOverIssues(db: Db, pentest: Pentest, runs: ReturnType<typeof queryBaselineCandidates>) {
  await db.raw(
    `insert into sightings (pentest_id, issue_id, carried)
     select distinct ?::uuid, issue_id, true from sightings join issues on issues.id = issue_id
     where sightings.pentest_id in ? and status in ('open', 'in-review')
     on conflict do nothing`,
    [pentest.id, runs.clearOrder().select('pentests.id').toKnexQuery()],
  );
}

/**
 * Adds the baseline's unresolved issues to a run that is compared with it. A baseline with an explicit `baseSha`
 * carried over no issues, so earlier runs count too, back to the last run that covered the whole repository.
 */
export async function carryOverBaselineIssues(db: Db, pentest: Pentest, { baselineId }: CiRun): Promise<void> {
  const baseline = baselineId && (await Pentest.forWorkspace(db, pentest.workspaceId).findById(baselineId));
  if (!baseline) return;
  const queryRunsUpToBaseline = () =>
    queryBaselineCandidates(db, pentest).where('completedAt', '<=', baseline.completedAt);
  // That run must also include all of this run's apps: a run of staging alone does not cover production.
  const coversAllApps = db.raw(
    'not exists (? except select application_id from pentest_apps where pentest_id = pentests.id)',
    [queryAppIds(db, pentest)],
  );
  const lastFullRun = await queryRunsUpToBaseline()
    .whereNull('baseSha')
    .where(coversAllApps)
    .select('completedAt')
    .first();
  await carryOverIssues(
    db,
    pentest,
    queryRunsUpToBaseline().where('completedAt', '>=', lastFullRun?.completedAt ?? '-infinity'),
  );
}

/** A repeated run of the same build keeps the issues of earlier attempts, even of those that did not finish. */
export function carryOverEarlierAttemptIssues(db: Db, pentest: Pentest, { baseSha }: CiRun): Promise<void> {
  const { workspaceId, repositoryId, commitSha, previewUrl, trigger } = pentest;
  const earlierAttempts = Pentest.forWorkspace(db, workspaceId)
    .join('ciRuns', 'ciRuns.id', 'pentests.id')
    .where({ repositoryId, commitSha, previewUrl, trigger, baseSha })
    .where('number', '<', pentest.number)
    .whereIn('pentests.id', db('pentestApps').whereIn('applicationId', queryAppIds(db, pentest)).select('pentestId'));
  return carryOverIssues(db, pentest, earlierAttempts);
}
