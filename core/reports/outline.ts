import { SEVERITIES } from '../../contracts/common.ts';
import { groupGaps } from '../../contracts/gap-codes.ts';
import type { ModelUsage } from '../../contracts/model.ts';
import type { Report } from '../../contracts/report.ts';
import type { IssueDetail } from '../../contracts/rest/issues.ts';
import { formatCount } from '../../lib/format-count.ts';
import { isUnresolved } from '../../policy/verdict.ts';
import { buildChecksSection } from './checks-section.ts';
import { buildCurrentStatusSection } from './current-status.ts';
import {
  type Block,
  capitalize,
  createParagraph,
  createSeverityCell,
  createSubsection,
  createTable,
  dropEmptyFields,
  formatList,
  formatTimestamp,
  type ReportDocument,
  type Section,
} from './document.ts';
import { buildFindingOutline } from './finding-outline.ts';
import { classifyStatus, formatStatus, isCounted } from './issue-status.ts';
import { AUTOMATION_STATEMENT, buildMethodSection, formatRunTitle } from './method.ts';
import { buildReportVerdict, formatTestedCount, getIncompleteReason } from './verdict.ts';
import { buildWritesOutline } from './writes.ts';

const describeUsage = ({ model, steps, inputTokens, cachedTokens, outputTokens, estimated }: ModelUsage) =>
  `${model}: ${formatCount(steps, 'step')}, ${estimated ? 'about ' : ''}${formatCount(inputTokens, 'input token')} (${cachedTokens.toLocaleString('en-US')} cached) and ${formatCount(outputTokens, 'output token')}`;

function buildSummarySection({ issues, requestsSent }: Report, counts: ReportDocument['counts']): Section {
  const countedCount = issues.filter(isCounted).length;
  const dismissedCount = issues.length - countedCount;
  const inReviewCount = issues.filter(({ status }) => status === 'in-review').length;
  const acceptedCount = issues.filter((issue) => classifyStatus(issue) === 'accepted').length;
  const severityCounts = counts.filter(({ count }) => count > 0).map(({ count, tone }) => `${count} ${tone}`);
  const mostSevere = issues.find(isUnresolved);
  const summary = createParagraph(
    `Assay sent ${formatCount(requestsSent, 'request')}.`,
    countedCount > 0 && `It reports ${formatCount(countedCount, 'finding')}: ${formatList(severityCounts)}.`,
    acceptedCount > 0 && `That includes ${formatCount(acceptedCount, 'accepted risk')}.`,
    mostSevere && `Start with ${mostSevere.issueLabel}: ${mostSevere.name}.`,
    inReviewCount > 0 && `A person should confirm the ${formatCount(inReviewCount, 'finding')} in review.`,
    dismissedCount > 0 &&
      `It also saw ${formatCount(dismissedCount, 'finding')} dismissed as false positive, duplicate or out of scope.`,
  );
  return { heading: 'Executive summary', blocks: [summary, createParagraph(AUTOMATION_STATEMENT)] };
}

function buildFindingsSection({ issues }: Report): Section {
  const rows = issues.map((issue, findingIndex) => [
    createSeverityCell(issue.severity),
    { text: issue.issueLabel, findingIndex },
    issue.name,
    formatStatus(issue),
  ]);
  const table = createTable({ Severity: 48, Issue: 58, Finding: null, 'Status at run': 68 }, rows);
  return { heading: 'Findings', blocks: [table] };
}

function buildGapBlocks({ pentest }: Report): Block[] {
  return groupGaps(pentest.coverage.notTested).flatMap(({ code, title, nextStep, incomplete, gaps }): Block[] => [
    {
      type: 'note',
      text: `${title} (${code}).${nextStep && ` Next step: ${nextStep}.`}`,
      ...(incomplete ? { tag: 'Should have been tested', tone: 'incomplete' } : { tag: 'Left out' }),
    },
    ...[...Map.groupBy(gaps, ({ cause }) => cause)].flatMap(([cause, group]): Block[] => [
      createParagraph(cause),
      { type: 'code', lines: group.map(({ item }) => item) },
    ]),
  ]);
}

function buildCoverageSection(report: Report): Section {
  const { coverage, suppressed } = report.pentest;
  const gapBlocks = buildGapBlocks(report);
  const suppressedLines = suppressed.map(
    ({ severity, name, place, knowledgeEntryTitle }) =>
      `${name} (${severity}), ${place}: hidden by "${knowledgeEntryTitle}"`,
  );
  const writes = buildWritesOutline(report);
  const blocks: (Block | false)[] = [
    {
      type: 'progress',
      text: `${formatTestedCount(coverage)}.`,
      ratio: coverage.tested / Math.max(1, coverage.total),
      tone: getIncompleteReason(report) ? 'incomplete' : 'low',
    },
    gapBlocks.length > 0 && { type: 'subheading', text: 'Not tested' },
    ...gapBlocks,
    ...createSubsection('Suppressed findings', { type: 'code', lines: suppressedLines }),
    { type: 'subheading', text: writes.heading },
    createParagraph(writes.summary),
    writes.details.length > 0 && { type: 'code', lines: writes.details },
  ];
  return { heading: 'Coverage', blocks: blocks.filter((block) => block !== false) };
}

/** The wording and order of a run's full report. */
export function buildRunDocument(unsortedReport: Report): ReportDocument {
  const getSortRank = (issue: IssueDetail) =>
    SEVERITIES.indexOf(issue.severity) + (isCounted(issue) ? 0 : SEVERITIES.length);
  const issues = unsortedReport.issues.toSorted((a, b) => getSortRank(a) - getSortRank(b));
  const report = { ...unsortedReport, issues };
  const { pentest, generatedAt } = report;
  const counts = SEVERITIES.map((severity) => ({
    label: capitalize(severity),
    count: issues.filter((issue) => isCounted(issue) && issue.severity === severity).length,
    tone: severity,
  }));
  const methodFields = dropEmptyFields([
    ['Model', pentest.modelUsage && describeUsage(pentest.modelUsage)],
    ['Branch', pentest.branch],
    ['Resumes', pentest.resumedFrom && `${pentest.resumedFrom.label}, whose results are included`],
  ]);
  return {
    label: `Automated pentest report ${pentest.label}`,
    title: formatRunTitle(report),
    verdict: buildReportVerdict(report),
    counts: issues.length > 0 ? counts : [],
    sections: [
      buildSummarySection(report, counts),
      ...(issues.length > 0 ? [buildFindingsSection(report), buildCurrentStatusSection(report)] : []),
      buildMethodSection({ ...report, usedModel: pentest.modelUsage !== null }, methodFields),
      buildChecksSection(report.checks),
      buildCoverageSection(report),
    ],
    findings: issues.map((issue) => buildFindingOutline(issue, report.evidenceSources[issue.id])),
    footer: `Generated by Assay on ${formatTimestamp(generatedAt)}. It describes vulnerabilities in detail: share it with care.`,
    generatedAt,
  };
}
