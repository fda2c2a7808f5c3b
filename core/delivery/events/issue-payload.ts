import { SEVERITIES } from '../../../contracts/common.ts';
import type { EventIssue } from '../../../contracts/events.ts';
import type { WorkspaceRef } from '../../../contracts/rest/workspaces.ts';
import { Issue } from '../../issues/model.ts';
import type { Core } from '../../platform/core.ts';
import type { Db } from '../../platform/db/connect.ts';
import { buildConsoleUrl, formatIssueLabel } from '../../platform/links.ts';

type EventIssueRow = Issue & { applicationName: string; endpointPath: string; repository: EventIssue['repository'] };

/** An issue that has a `location` but no `repository_id` uses its app's repository. */
const REPOSITORY_SUBQUERY = `(
  select json_build_object(
    'id', r.id, 'source', r.source, 'owner', r.owner, 'name', r.name, 'url', r.url, 'defaultBranch', r.default_branch)
  from repositories r
  where r.id = coalesce(issues.repository_id, case when issues.location is not null then apps.repository_id end)
) as repository`;

/** Returns the issues' event payloads by id. If `db` is a transaction, they include its uncommitted changes. */
export async function loadEventIssues(core: Core, db: Db, workspace: WorkspaceRef, ids: string[]) {
  const rows = await Issue.forWorkspace(db, workspace.id)
    .whereRaw('issues.id = any(?)', [ids])
    .leftJoin('apps', 'apps.id', 'issues.applicationId')
    .leftJoin('endpoints', 'endpoints.id', 'issues.endpointId')
    .select('issues.*', 'apps.name as applicationName', 'endpoints.path as endpointPath')
    .select(db.raw(REPOSITORY_SUBQUERY))
    .castTo<EventIssueRow[]>();
  return new Map(rows.map((row) => [row.id, toEventIssue(core, workspace, row)]));
}

function toEventIssue(core: Core, workspace: WorkspaceRef, issue: EventIssueRow): EventIssue {
  const label = formatIssueLabel(issue.number);
  return {
    id: issue.id,
    label,
    title: issue.title,
    description: issue.description,
    severity: issue.severity,
    severityLevel: SEVERITIES.length - SEVERITIES.indexOf(issue.severity),
    status: issue.status,
    cwe: issue.cwe ? [issue.cwe] : [],
    cvss: issue.cvss ? { score: issue.cvss.score, vector: issue.cvss.vector ?? null } : null,
    repository: issue.repository,
    introducedBy: issue.introducedBy,
    location: issue.location,
    startLine: issue.startLineNumber,
    endLine: issue.endLineNumber,
    branch: issue.branch,
    application: issue.applicationId ? { id: issue.applicationId, name: issue.applicationName } : null,
    endpoint: issue.endpointId ? { id: issue.endpointId, url: issue.endpointPath } : null,
    pentestId: issue.pentestId,
    url: buildConsoleUrl(core, workspace, `issues/${label}`),
    createdAt: issue.createdAt,
    updatedAt: issue.updatedAt,
    closedAt: issue.closedAt,
    closedDisposition: issue.closedDisposition,
    duplicateOf: issue.duplicateOf,
    closedMethod: issue.closedVia ?? issue.closedMethod,
    closedReason: issue.closedReason,
    closedComments: issue.closedComments,
  };
}
