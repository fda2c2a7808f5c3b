import type { CurrentIssueStatus, Report } from '../../contracts/report.ts';
import type { IssueDetail } from '../../contracts/rest/issues.ts';
import {
  type Cell,
  createParagraph,
  createSeverityCell,
  createSubsection,
  createTable,
  formatDate,
  formatList,
  formatTimestamp,
  type Section,
} from './document.ts';
import {
  ACCEPTANCE_COLUMNS,
  buildAcceptanceCells,
  classifyStatus,
  formatStatus,
  isOverdue,
  STATUS_CLASSES,
} from './issue-status.ts';

const RETEST_RESULTS: Record<string, Cell> = {
  fixed: { text: 'Fixed', tone: 'clean' },
  'still-vulnerable': { text: 'Still vulnerable', tone: 'findings' },
};

/** Returns the run's issues, each with its present status, which is undefined if it has been deleted. */
export function pairWithCurrentStatus({ issues, current }: Pick<Report, 'issues' | 'current'>) {
  const statusesById = new Map(current.issues.map((status) => [status.id, status]));
  return issues.map((issue) => ({ issue, current: statusesById.get(issue.id) }));
}

function describeChange(issue: IssueDetail, current: CurrentIssueStatus | undefined): string {
  if (!current) return 'Deleted';
  const { closedAt, closedMethod, closedReason, severity, severityReason } = current;
  const hasNewStatus = formatStatus(current) !== formatStatus(issue);
  const notes = {
    fixed: closedMethod === 'retest' ? ', confirmed by a retest' : ', not closed by a retest',
    dismissed: closedReason ? `: ${closedReason}` : '',
    accepted: '',
    unresolved: '',
  };
  return [
    hasNewStatus &&
      `${formatStatus(current)}${closedAt ? ` on ${formatDate(closedAt)}` : ''}${notes[classifyStatus(current)]}`,
    severity !== issue.severity && `Severity is now ${severity}${severityReason ? `: ${severityReason}` : ''}`,
  ]
    .filter(Boolean)
    .join('. ');
}

/** What has happened to the run's findings since it ended. It is the only section of the report that changes. */
export function buildCurrentStatusSection(report: Report): Section {
  const { generatedAt } = report;
  const findings = pairWithCurrentStatus(report).map((pair, findingIndex) => ({
    ...pair,
    labelCell: { text: pair.issue.issueLabel, findingIndex },
  }));
  const findingsById = new Map(findings.map((finding) => [finding.issue.id, finding]));
  const statusCounts = STATUS_CLASSES.flatMap((status) => {
    const count = findings.filter(({ current }) => classifyStatus(current) === status).length;
    return count > 0 ? `${count} ${status}` : [];
  });
  const overdueCount = report.current.issues.filter((issue) => isOverdue(issue, generatedAt)).length;

  const changes = findings.flatMap(({ issue, current, labelCell }) => {
    const change = describeChange(issue, current);
    return change ? [[labelCell, issue.name, change]] : [];
  });
  const retests = report.current.retests.flatMap(({ issueId, status, completedAt }) => {
    const finding = findingsById.get(issueId);
    const result = RETEST_RESULTS[status] ?? 'No verdict';
    return finding ? [[finding.labelCell, finding.issue.name, formatTimestamp(completedAt) ?? '', result]] : [];
  });
  const acceptedRisks = findings.flatMap(({ current, labelCell }) =>
    current && classifyStatus(current) === 'accepted'
      ? [[labelCell, createSeverityCell(current.severity), ...buildAcceptanceCells(current)]]
      : [],
  );
  return {
    heading: `Status on ${formatDate(generatedAt)}`,
    blocks: [
      createParagraph(
        `This section shows the findings as they stand now: ${formatList(statusCounts)}.`,
        overdueCount > 0 && `${overdueCount} ${overdueCount === 1 ? 'is' : 'are'} overdue.`,
        retests.length === 0 && 'None has been retested since the run.',
        'The rest of the report describes the run, and does not change.',
      ),
      ...createSubsection('Changes since the run', createTable({ Issue: 58, Finding: null, Change: null }, changes)),
      ...createSubsection('Retests', createTable({ Issue: 58, Finding: null, Date: 104, Result: 80 }, retests)),
      ...createSubsection(
        'Accepted risks',
        createTable({ Issue: 58, Severity: 48, ...ACCEPTANCE_COLUMNS }, acceptedRisks),
      ),
    ],
  };
}
