import { SEVERITIES } from '../../../contracts/common.ts';
import type { CiIssue, CiStatus } from '../../../contracts/rest/ci.ts';
import type { WorkspaceRef } from '../../../contracts/rest/workspaces.ts';
import type { PentestRef } from '../../../contracts/workflows.ts';
import { Issue } from '../../issues/model.ts';
import { type CloseState, isDisprovedByRecurrence } from '../../issues/recurrence.ts';
import type { Core } from '../../platform/core.ts';
import { buildConsoleUrl, formatIssueLabel } from '../../platform/links.ts';
import { getPentestWorkflowId, type Pentest } from '../../scans/pentests/model.ts';
import { describePentest, getPentest } from '../../scans/pentests/pentests.ts';
import { findCiRun } from './model.ts';

type CiIssueRow = Issue & {
  carried: boolean;
  original: CloseState | null;
  sightedAt: string;
  firstCommit: string | null;
  firstBranch: string | null;
};

const CI_STATUS_BY_RUN_STATUS = {
  queued: 'queued',
  running: 'running',
  completed: 'completed',
  skipped: 'completed',
  failed: 'failed',
  cancelled: 'failed',
} as const;

const ORIGINAL_SQL = `(
  select json_build_object('status', status, 'closedDisposition', closed_disposition)
  from issues original where original.id = issues.duplicate_of
) as original`;

/** A preview run reopens no issue, but a fixed vulnerability that it finds again must still fail the build. */
const isRegression = (issue: CiIssueRow) =>
  !issue.carried && isDisprovedByRecurrence(issue, issue.original) && (issue.closedAt ?? '') < issue.sightedAt;

export async function listUnresolvedIssues(core: Core, workspace: WorkspaceRef, pentest: Pentest): Promise<CiIssue[]> {
  const columns = [
    'id',
    'number',
    'name',
    'severity',
    'status',
    'cwe',
    'method',
    'path',
    'location',
    'startLineNumber',
  ];
  const rows = await Issue.forWorkspace(core.db, workspace.id)
    .join('sightings', 'sightings.issueId', 'issues.id')
    .leftJoin('pentests as first', 'first.id', 'issues.pentestId')
    .where('sightings.pentestId', pentest.id)
    .select(
      [...columns, 'introducedBy', 'pentestId', 'closedAt', 'closedDisposition'].map((column) => `issues.${column}`),
    )
    .select(
      'carried',
      core.db.raw(ORIGINAL_SQL),
      'sightings.createdAt as sightedAt',
      'first.commitSha as firstCommit',
      'first.branch as firstBranch',
    )
    .orderBy('issues.number')
    .castTo<CiIssueRow[]>();
  const isNew = ({ pentestId, firstCommit, firstBranch }: CiIssueRow) =>
    pentestId === pentest.id ||
    (firstCommit !== null && firstCommit === pentest.commitSha) ||
    (pentest.trigger === 'pull-request' && firstBranch === pentest.branch);

  return rows
    .filter((row) => row.status === 'open' || row.status === 'in-review' || isRegression(row))
    .sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity))
    .map((row) => ({
      id: row.id,
      issueLabel: formatIssueLabel(row.number),
      name: row.name,
      severity: row.severity,
      status: row.status === 'in-review' ? 'in-review' : 'open',
      cwe: row.cwe,
      method: row.method,
      endpoint: row.path,
      location: row.location,
      startLineNumber: row.startLineNumber,
      introducedBy: row.introducedBy,
      url: buildConsoleUrl(core, workspace, `issues/${formatIssueLabel(row.number)}`),
      isNew: isNew(row),
      carried: row.carried,
    }));
}

/** Waits until the run ends or `seconds` have passed. The database holds the result, so Temporal errors are ignored. */
export async function waitForPentestEnd({ db, temporal }: Core, ref: PentestRef, seconds: number): Promise<void> {
  if (!(await getPentest(db, ref)).isActive()) return;
  const workflow = temporal.workflow.getHandle(getPentestWorkflowId(ref.pentestId));
  await temporal.withAbortSignal(AbortSignal.timeout(seconds * 1000), () => workflow.result()).catch(() => undefined);
}

export async function getCiStatus(core: Core, workspace: WorkspaceRef, pentestId: string): Promise<CiStatus> {
  const ref = { workspaceId: workspace.id, pentestId };
  // The status is read before the issues, so that a run reported as ended has all of its issues.
  const detail = await describePentest(core, workspace, pentestId);
  const pentest = await getPentest(core.db, ref);
  const [run, issues] = await Promise.all([
    findCiRun(core.db, ref).select('comparedSha', 'baseSha', 'scope'),
    listUnresolvedIssues(core, workspace, pentest),
  ]);
  const { label, status, phase, startedAt, completedAt, errorMessage, reportReady, coverage, url } = detail;
  const counts = SEVERITIES.map((severity) => [severity, issues.filter((issue) => issue.severity === severity).length]);
  return {
    scanId: pentestId,
    label,
    status: CI_STATUS_BY_RUN_STATUS[status],
    phase,
    startedAt,
    completedAt,
    errorMessage: status === 'cancelled' ? 'The run was cancelled' : errorMessage,
    issuesCount: issues.length,
    issueCountsBySeverity: Object.fromEntries(counts),
    issues,
    progress: { completedEndpoints: coverage.tested, totalEndpoints: coverage.total },
    traffic: detail.progress,
    reportReady,
    skipped: status === 'skipped',
    coverage,
    commitSha: pentest.commitSha,
    baseSha: run?.comparedSha ?? run?.baseSha ?? null,
    scope: run?.scope ?? null,
    url,
  };
}
