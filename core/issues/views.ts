import type { IssueDetail, IssueSummary } from '../../contracts/rest/issues.ts';
import type { WorkspaceRef } from '../../contracts/rest/workspaces.ts';
import type { Core } from '../platform/core.ts';
import { buildConsoleUrl, formatIssueLabel } from '../platform/links.ts';
import type { Issue } from './model.ts';

export const SUMMARY_COLUMNS = [
  'id',
  'number',
  'title',
  'severity',
  'status',
  'location',
  'closedAt',
  'closedDisposition',
  'duplicateOf',
  'assigneeId',
  'dueAt',
];

export function toIssueSummary(core: Core, workspace: WorkspaceRef, issue: Issue): IssueSummary {
  const label = formatIssueLabel(issue.number);
  return {
    id: issue.id,
    issueLabel: label,
    title: issue.title,
    severity: issue.severity,
    status: issue.status,
    location: issue.location,
    url: buildConsoleUrl(core, workspace, `issues/${label}`),
    closedAt: issue.closedAt,
    closedDisposition: issue.closedDisposition,
    duplicateOf: issue.duplicateOf,
    assigneeId: issue.assigneeId,
    dueAt: issue.dueAt,
  };
}

export function toIssueDetail(core: Core, workspace: WorkspaceRef, issue: Issue): IssueDetail {
  const { startLineNumber: start, endLineNumber: end } = issue;
  const flagged = issue.status === 'false-positive';
  return {
    ...toIssueSummary(core, workspace, issue),
    name: issue.name,
    description: issue.description,
    checkId: issue.checkId,
    cwe: issue.cwe,
    cvss: issue.cvss,
    origin: issue.origin,
    endpoint: issue.path,
    method: issue.method,
    parameter: issue.input?.name ?? null,
    poc: issue.poc,
    proof: issue.proof,
    observations: issue.observations,
    evidence: issue.evidence,
    remediation: issue.remediation,
    startLineNumber: start,
    endLineNumber: end,
    lineRange: start === null ? null : end === null || end === start ? `${start}` : `${start}-${end}`,
    branch: issue.branch,
    introducedBy: issue.introducedBy,
    userFlaggedFalsePositive: flagged,
    userFlaggedFalsePositiveReason: flagged ? issue.closedReason : null,
    closedMethod: issue.closedMethod,
    closedVia: issue.closedVia,
    closedReason: issue.closedReason,
    closedComments: issue.closedComments,
    riskAcceptedUntil: issue.riskAcceptedUntil,
    dueAtOverridden: issue.dueAtOverridden,
    detectedSeverity: issue.detectedSeverity,
    severityReason: issue.severityReason,
    workspaceId: issue.workspaceId,
    pentestId: issue.pentestId,
    applicationId: issue.applicationId,
    endpointId: issue.endpointId,
    createdAt: issue.createdAt,
    updatedAt: issue.updatedAt,
  };
}
