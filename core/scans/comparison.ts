import type { Comparison } from '../../contracts/rest/comparison.ts';
import type { WorkspaceRef } from '../../contracts/rest/workspaces.ts';
import { Issue } from '../issues/model.ts';
import { ISSUE_ORDER_SQL, ROW_COLUMNS, toIssueRows } from '../issues/search.ts';
import type { Core } from '../platform/core.ts';
import type { Db } from '../platform/db/connect.ts';
import { Pentest } from './pentests/model.ts';
import { getPentest } from './pentests/pentests.ts';
import { loadTestedScope, TESTED_SCOPE_COLUMNS, type TestedScopeIssue } from './tested-scope.ts';

/**
 * Returns the latest earlier pentest that completed on one of the same apps, not on a preview deployment, and that the
 * given one does not resume.
 */
function findPreviousPentest(db: Db, { id, workspaceId, number, earlierRunIds }: Pentest) {
  const applicationIds = db('pentestApps').where({ pentestId: id }).select('applicationId');
  return Pentest.forWorkspace(db, workspaceId)
    .where({ status: 'completed', previewUrl: null })
    .where('number', '<', number)
    .whereNotIn('id', earlierRunIds)
    .whereIn('id', db('pentestApps').whereIn('applicationId', applicationIds).select('pentestId'))
    .orderBy('number', 'desc')
    .first();
}

async function loadIssueIds(db: Db, occurrenceFilter: { pentestId: string; carried?: boolean }) {
  const occurrences: { issueId: string }[] = await db('sightings').where(occurrenceFilter).select('issueId');
  return new Set(occurrences.map(({ issueId }) => issueId));
}

/**
 * Groups the issues of two pentests. An issue that was carried over from a CI baseline counts as known to the base, but
 * not as detected by the pentest. A suppressed finding counts as detected. Changes no issue.
 */
export async function comparePentests(
  core: Core,
  workspace: WorkspaceRef,
  pentestId: string,
  baseId?: string,
): Promise<Comparison> {
  const { db } = core;
  const workspaceId = workspace.id;
  const pentest = await getPentest(db, { workspaceId, pentestId });
  const base = await (baseId ? getPentest(db, { workspaceId, pentestId: baseId }) : findPreviousPentest(db, pentest));
  // The scope is read first, so that a target that counts as tested already has all of its occurrences.
  const wasTested = base && (await loadTestedScope(db, pentest, base));
  const [detected, known, suppressedFingerprints] = await Promise.all([
    loadIssueIds(db, { pentestId, carried: false }),
    base ? loadIssueIds(db, { pentestId: base.id }) : new Set<string>(),
    db('suppressions').where({ workspaceId, pentestId }).pluck<string[]>('fingerprint'),
  ]);
  const suppressed = new Set(suppressedFingerprints);
  const issues = await Issue.forWorkspace(db, workspaceId)
    .whereRaw('id = any(?)', [[...detected.union(known)]])
    .select([...ROW_COLUMNS, ...TESTED_SCOPE_COLUMNS, 'fingerprint'])
    .orderByRaw(ISSUE_ORDER_SQL.severity)
    .castTo<TestedScopeIssue[]>();

  const groups = Object.groupBy(issues, (issue) => {
    if (!known.has(issue.id)) return 'new';
    if (detected.has(issue.id) || suppressed.has(issue.fingerprint)) return 'persisting';
    return wasTested?.(issue) ? 'absent' : 'notRetested';
  });
  const toRows = (group: Issue[] = []) => toIssueRows(core, workspace, group);
  return {
    baseId: base?.id ?? null,
    new: await toRows(groups.new),
    persisting: await toRows(groups.persisting),
    absent: await toRows(groups.absent),
    notRetested: await toRows(groups.notRetested),
  };
}
