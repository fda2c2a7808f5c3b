import { SEVERITIES } from '../../../contracts/common.ts';
import type { WorkspaceRef } from '../../../contracts/rest/workspaces.ts';
import { UNRESOLVED_STATUSES } from '../../../policy/verdict.ts';
import { Issue } from '../../issues/model.ts';
import { toIssueDetail } from '../../issues/views.ts';
import type { Core } from '../../platform/core.ts';
import type { Db } from '../../platform/db/connect.ts';
import { loadReport, renderReportFile } from '../../reports/report.ts';
import type { Pentest } from '../../scans/pentests/model.ts';
import { getPentest } from '../../scans/pentests/pentests.ts';
import { listUnresolvedIssues } from './status.ts';

/**
 * Queries the unresolved issues of the pentest's apps and repository. It omits an issue that occurred only on another
 * preview, or only in the source of another pull request.
 */
function queryRepositoryIssues(db: Db, { id, workspaceId, repositoryId, previewUrl, trigger, branch }: Pentest) {
  const queryOccurrences = () => db('sightings').whereRaw('sightings.issue_id = issues.id');
  const relevantOccurrences = queryOccurrences()
    .join('pentests', 'pentests.id', 'sightings.pentestId')
    .where((conditions) => {
      conditions.whereRaw(`preview_url is null and (trigger <> 'pull-request' or issues.proof is not null)`);
      if (previewUrl) conditions.orWhere({ previewUrl });
      if (trigger === 'pull-request') conditions.orWhere({ trigger, 'pentests.branch': branch });
    });
  return Issue.forWorkspace(db, workspaceId)
    .whereIn('status', UNRESOLVED_STATUSES)
    .where((conditions) => {
      conditions.whereIn('applicationId', db('pentestApps').where({ pentestId: id }).select('applicationId'));
      if (!repositoryId) return;
      conditions
        .orWhere({ repositoryId })
        .orWhereIn('applicationId', db('apps').where({ workspaceId, repositoryId }).select('id'));
    })
    .where((conditions) => conditions.whereExists(relevantOccurrences).orWhereNotExists(queryOccurrences()));
}

/**
 * Renders the issues that the run's gate counts, and every other unresolved issue of its repository. GitHub closes an
 * alert as fixed when an upload omits it, whether or not the run tested it.
 */
export async function renderCiSarif(core: Core, workspace: WorkspaceRef, pentestId: string) {
  const report = await loadReport(core, workspace, pentestId);
  const pentest = await getPentest(core.db, { workspaceId: workspace.id, pentestId });
  const gateStatuses = new Map(
    (await listUnresolvedIssues(core, workspace, pentest)).map(({ id, status }) => [id, status]),
  );
  const rows = await Issue.forWorkspace(core.db, workspace.id)
    .where((conditions) =>
      conditions
        .whereRaw('id = any(?)', [[...gateStatuses.keys()]])
        .orWhereIn('id', queryRepositoryIssues(core.db, pentest).select('id')),
    )
    .orderBy('number');
  const issues = rows
    .sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity))
    .map((row) => ({ ...toIssueDetail(core, workspace, row), status: gateStatuses.get(row.id) ?? row.status }));
  return renderReportFile(core, { ...report, issues }, 'sarif');
}
