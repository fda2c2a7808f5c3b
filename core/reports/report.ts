import { SEVERITIES } from '../../contracts/common.ts';
import { CurrentIssueStatus, type PeriodReport, type RenderRequest, type Report } from '../../contracts/report.ts';
import type { PentestDetail, ReportFormat } from '../../contracts/rest/pentests.ts';
import type { PeriodReportFormat } from '../../contracts/rest/reports.ts';
import type { WorkspaceRef } from '../../contracts/rest/workspaces.ts';
import { Issue } from '../issues/model.ts';
import { listIssueSnapshots } from '../issues/snapshots.ts';
import { toIssueDetail } from '../issues/views.ts';
import type { Core } from '../platform/core.ts';
import type { Db } from '../platform/db/connect.ts';
import { createBadRequestError, createConflictError } from '../platform/errors.ts';
import { describePentest, getPentest, queryPentestApps } from '../scans/pentests/pentests.ts';
import { Retest } from '../scans/retests/model.ts';
import { toAttestation } from './attestation.ts';
import { listChecksThatRan } from './checks.ts';
import { formatDate } from './document.ts';
import { renderReport } from './index.ts';

async function loadCurrentStatus(db: Db, pentest: PentestDetail, issueIds: string[]): Promise<Report['current']> {
  const [issues, retests] = await Promise.all([
    Issue.forWorkspace(db, pentest.workspaceId)
      .whereRaw('id = any(?)', [issueIds])
      .select(Object.keys(CurrentIssueStatus.shape))
      .orderBy('number'),
    Retest.forWorkspace(db, pentest.workspaceId)
      .whereRaw('issue_id = any(?)', [issueIds])
      .where('completedAt', '>=', pentest.startedAt ?? pentest.createdAt)
      .orderBy(['completedAt', 'position']),
  ]);
  return {
    issues: issues.map((issue) => ({ ...issue })),
    retests: retests.map((retest) => {
      const { id, issueId, completedAt } = retest;
      return { id, issueId, status: retest.getStatus(), completedAt };
    }),
  };
}

export async function loadReport(core: Core, workspace: WorkspaceRef, pentestId: string): Promise<Report> {
  const { db } = core;
  const ref = { workspaceId: workspace.id, pentestId };
  const pentest = await describePentest(core, workspace, pentestId);
  if (!pentest.reportReady) throw createConflictError(`The report is not ready: ${pentest.label} is ${pentest.status}`);
  const [{ fixedScope }, apps, snapshots] = await Promise.all([
    getPentest(db, ref),
    queryPentestApps(db, ref).orderBy('name'),
    listIssueSnapshots(db, ref),
  ]);
  const issues = snapshots
    .map(({ issue }) => issue)
    .sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity) || a.number - b.number)
    .map((issue) => toIssueDetail(core, workspace, issue));
  const issueIds = issues.map(({ id }) => id);
  const [checks, current] = await Promise.all([
    listChecksThatRan(db, ref, apps),
    loadCurrentStatus(db, pentest, issueIds),
  ]);
  return {
    generatedAt: new Date().toISOString(),
    testing: 'automated',
    pentest: { ...pentest, issuesCount: issues.length, issuesFound: issues.length },
    applications: apps.map(({ name, setup, narrowed }) => ({
      name,
      origins: [],
      environment: 'unknown',
      roles: [],
      ...setup,
      partial: fixedScope || narrowed,
    })),
    checks,
    issues,
    evidenceSources: Object.fromEntries(
      snapshots.flatMap(({ issue, evidenceSource }) => (evidenceSource === 'run' ? [] : [[issue.id, evidenceSource]])),
    ),
    requestsSent: pentest.progress.requestsSent,
    leftBehind: pentest.writes.leftBehind,
    current,
  };
}

/** Up to this many rows, rendering a text format is faster than starting a worker thread. */
const MAX_ROWS_WITHOUT_THREAD = 100;

async function renderFile({ threads }: Core, workspaceId: string, baseName: string, request: RenderRequest) {
  const rowCount = 'issues' in request.report ? request.report.issues.length : 0;
  const { contentType, body } =
    request.format === 'pdf' || rowCount > MAX_ROWS_WITHOUT_THREAD
      ? await threads.run(workspaceId, 'renderReport', request)
      : await renderReport(request);
  return { contentType, body: Buffer.from(body), name: `${baseName}.${request.format}` };
}

export const renderReportFile = (core: Core, report: Report, format: ReportFormat) =>
  renderFile(core, report.pentest.workspaceId, report.pentest.label, { report, format });

export function renderAttestationFile(core: Core, report: Report, format: ReportFormat) {
  if (format === 'sarif') throw createBadRequestError('format: an attestation is html, pdf, md or json, not sarif');
  const { workspaceId, label } = report.pentest;
  return renderFile(core, workspaceId, `${label}-attestation`, { report: toAttestation(report), format });
}

export const renderPeriodFile = (core: Core, workspaceId: string, report: PeriodReport, format: PeriodReportFormat) =>
  renderFile(core, workspaceId, `period-${formatDate(report.from)}-to-${formatDate(report.to)}`, { report, format });
