import { SEVERITIES } from '../../contracts/common.ts';
import type { PeriodCounts, PeriodIssue, PeriodReport, PeriodRun } from '../../contracts/report.ts';
import { formatCount } from '../../lib/format-count.ts';
import {
  type Cell,
  capitalize,
  createParagraph,
  createSeverityCell,
  createTable,
  formatDate,
  formatTimestamp,
  type ReportDocument,
  type Section,
  type Table,
} from './document.ts';
import { ACCEPTANCE_COLUMNS, buildAcceptanceCells, classifyStatus, formatStatus } from './issue-status.ts';
import { AUTOMATION_STATEMENT } from './method.ts';

/** Longer tables are truncated, because nobody reads them and the PDF's layout is slow. */
const MAX_TABLE_ROWS = 300;
const ISSUE_COLUMNS = { Issue: 58, Severity: 44, Finding: null };

const formatNumber = (value: number | null) => value?.toLocaleString('en-US') ?? '–';
const buildIssueCells = (issue: PeriodIssue): Cell[] => [
  issue.issueLabel,
  createSeverityCell(issue.severity),
  `${issue.name}${issue.manual ? ' (filed by hand)' : ''}`,
];
const buildDueCell = ({ dueAt, late }: PeriodIssue): Cell =>
  late ? { text: `${formatDate(dueAt)}, late`, tone: 'findings' } : formatDate(dueAt) || '–';

function buildListSection<Item>(
  heading: string,
  items: Item[],
  columns: Parameters<typeof createTable>[0],
  buildRow: (item: Item) => Cell[],
): Section {
  if (items.length === 0) return { heading, blocks: [createParagraph('None.')] };
  const table = createTable(columns, items.slice(0, MAX_TABLE_ROWS).map(buildRow));
  const omittedCount = items.length - table.rows.length;
  const note = createParagraph(`And ${formatNumber(omittedCount)} more, which the CSV and JSON formats list.`);
  return { heading, blocks: omittedCount > 0 ? [table, note] : [table] };
}

function buildRunRow(run: PeriodRun): Cell[] {
  const outcome = capitalize(run.status === 'completed' && !run.complete ? 'incomplete' : run.status);
  return [
    run.label,
    formatDate(run.completedAt),
    run.applications.join(', '),
    run.complete ? outcome : { text: outcome, tone: 'incomplete' },
    `${run.tested} of ${run.total}`,
    formatNumber(run.issuesCount),
  ];
}

function buildPolicyTable({ bySeverity, totals, policyDays }: PeriodReport): Table {
  const buildCells = (counts: PeriodCounts, days: number | null) => {
    const { opened, fixed, medianDaysToFix, fixedOnTime, fixedLate, unresolved, overdue } = counts;
    return [opened, fixed, days, medianDaysToFix, fixedOnTime, fixedLate, unresolved, overdue].map(formatNumber);
  };
  const titles = [
    'Severity',
    'Opened',
    'Fixed',
    'Policy days',
    'Median days',
    'On time',
    'Late',
    'Open now',
    'Overdue',
  ];
  return createTable(Object.fromEntries(titles.map((title) => [title, null])), [
    ...SEVERITIES.map((severity) => [
      createSeverityCell(severity),
      ...buildCells(bySeverity[severity], policyDays[severity]),
    ]),
    ['All', ...buildCells(totals, null)],
  ]);
}

function buildVerdict({ runs, totals, retests }: PeriodReport, acceptedCount: number): ReportDocument['verdict'] {
  const completeCount = runs.filter(({ complete }) => complete).length;
  const retestResults =
    retests.total > 0 ? ` (${retests.fixed} fixed, ${retests.stillVulnerable} still vulnerable)` : '';
  const activity = `${formatCount(runs.length, 'automated pentest')} (${completeCount} complete) and ${formatCount(retests.total, 'retest')}${retestResults} ran.`;
  const state = `Now: ${formatNumber(totals.unresolved)} open, ${formatNumber(totals.overdue)} overdue, and ${formatCount(acceptedCount, 'accepted risk')}.`;
  const detail = `${activity} ${state}`;
  if (completeCount === 0) return { tone: 'incomplete', headline: 'No complete pentest ran in this period', detail };
  const headline = `${formatCount(totals.opened, 'issue')} opened, ${formatNumber(totals.fixed)} fixed`;
  return { tone: totals.overdue > 0 ? 'findings' : 'neutral', headline, detail };
}

export function buildPeriodDocument(report: PeriodReport): ReportDocument {
  const { totals, runs, issues, generatedAt } = report;
  const { accepted = [], unresolved = [], dismissed = [] } = Object.groupBy(issues, classifyStatus);
  const fixed = issues.filter(({ fixedInPeriod }) => fixedInPeriod);
  const manualCount = issues.filter(({ manual, openedInPeriod }) => manual && openedInPeriod).length;
  const definitions = createParagraph(
    `The period is ${formatTimestamp(report.from)} to ${formatTimestamp(report.to)}.`,
    'Time to fix counts from when an issue was opened or last regressed.',
    'A fix is on time if it met its due date, which follows the remediation policy unless it was set by hand.',
    `Severities, statuses and the policy are those of ${formatDate(generatedAt)}, so a fix that has regressed does not count.`,
  );
  const automation = createParagraph(
    AUTOMATION_STATEMENT,
    manualCount > 0 && `People filed ${formatNumber(manualCount)} of the opened issues by hand.`,
  );
  const runColumns = { Run: 52, Ended: 58, Apps: null, Outcome: 60, Tested: 64, Findings: 42 };
  return {
    label: `Automated testing from ${formatDate(report.from)} to ${formatDate(report.to)}`,
    title: report.application?.name ?? report.workspaceName,
    verdict: buildVerdict(report, accepted.length),
    counts: [
      { label: 'Pentests', count: runs.length, tone: 'neutral' },
      { label: 'Opened', count: totals.opened, tone: 'neutral' },
      { label: 'Fixed', count: totals.fixed, tone: 'clean' },
      { label: 'Overdue', count: totals.overdue, tone: 'findings' },
    ],
    sections: [
      { heading: 'Time to fix against the policy', blocks: [buildPolicyTable(report), definitions, automation] },
      buildListSection('Pentests', runs.toReversed(), runColumns, buildRunRow),
      buildListSection('Fixed', fixed, { ...ISSUE_COLUMNS, Fixed: 58, Days: 30, Due: 84, 'By retest': 44 }, (issue) => [
        ...buildIssueCells(issue),
        formatDate(issue.closedAt),
        formatNumber(issue.daysToFix),
        buildDueCell(issue),
        issue.closedMethod === 'retest' ? 'Yes' : 'No',
      ]),
      buildListSection('Open now', unresolved, { ...ISSUE_COLUMNS, Opened: 58, Due: 84 }, (issue) => [
        ...buildIssueCells(issue),
        formatDate(issue.createdAt),
        buildDueCell(issue),
      ]),
      buildListSection('Accepted risks', accepted, { ...ISSUE_COLUMNS, ...ACCEPTANCE_COLUMNS }, (issue) => [
        ...buildIssueCells(issue),
        ...buildAcceptanceCells(issue),
      ]),
      buildListSection('Dismissed', dismissed, { ...ISSUE_COLUMNS, Status: 66, Reason: null }, (issue) => [
        ...buildIssueCells(issue),
        formatStatus(issue),
        issue.closedReason || '–',
      ]),
    ],
    findings: [],
    footer: `Generated by Assay on ${formatTimestamp(generatedAt)}. It names vulnerabilities: share it with care.`,
    generatedAt,
  };
}
