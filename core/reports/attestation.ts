import { SEVERITIES, type Severity } from '../../contracts/common.ts';
import { OWASP_API_TOP_10, OWASP_TOP_10 } from '../../contracts/owasp.ts';
import { Attestation, type Report } from '../../contracts/report.ts';
import { formatCount } from '../../lib/format-count.ts';
import { pairWithCurrentStatus } from './current-status.ts';
import {
  createParagraph,
  createSeverityCell,
  createTable,
  formatDate,
  formatTimestamp,
  type ReportDocument,
  type ReportField,
  type Section,
} from './document.ts';
import { classifyStatus, isCounted } from './issue-status.ts';
import { AUTOMATION_STATEMENT, buildMethodSection, formatRunTitle } from './method.ts';
import { formatTestedCount, getIncompleteReason, UNFINISHED_HEADLINES } from './verdict.ts';

/** Reduces a report to counts. Parsing drops every field that the `Attestation` schema does not name. */
export function toAttestation(report: Report): Attestation {
  const { pentest, issues, checks, current } = report;
  const countedFindings = pairWithCurrentStatus(report).filter(({ issue }) => isCounted(issue));
  const lastVerdicts = new Map(
    current.retests.filter(({ status }) => status !== 'error').map((retest) => [retest.issueId, retest]),
  );
  function countFindings(severity: Severity) {
    const findings = countedFindings.filter(({ issue }) => issue.severity === severity);
    const groups = Object.groupBy(findings, (finding) => classifyStatus(finding.current));
    const { fixed = [], accepted = [], dismissed = [], unresolved = [] } = groups;
    return {
      found: findings.length,
      fixed: fixed.length,
      fixedByRetest: fixed.filter(({ issue }) => lastVerdicts.get(issue.id)?.status === 'fixed').length,
      accepted: accepted.length,
      dismissed: dismissed.length,
      unresolved: unresolved.length,
    };
  }
  const listTestedCategories = (categories: object, field: 'owaspTop10' | 'owaspApiTop10') =>
    Object.keys(categories).filter((id) => checks?.some((check) => check[field] === id));
  return Attestation.parse({
    ...report,
    kind: 'attestation',
    usedModel: pentest.modelUsage !== null,
    checks: checks && {
      count: checks.length,
      owaspTop10: listTestedCategories(OWASP_TOP_10, 'owaspTop10'),
      owaspApiTop10: listTestedCategories(OWASP_API_TOP_10, 'owaspApiTop10'),
    },
    coverage: { ...pentest.coverage, complete: getIncompleteReason(report) === null },
    findings: Object.fromEntries(SEVERITIES.map((severity) => [severity, countFindings(severity)])),
    excludedCount: pentest.suppressed.length + issues.length - countedFindings.length,
    lastRetestAt: current.retests.findLast(({ status }) => status !== 'error')?.completedAt ?? null,
  });
}

const sumCounts = ({ findings }: Attestation, field: keyof Attestation['findings'][Severity]) =>
  SEVERITIES.reduce((sum, severity) => sum + findings[severity][field], 0);

function buildVerdict(attestation: Attestation): ReportDocument['verdict'] {
  const { pentest, coverage, generatedAt } = attestation;
  const foundCount = sumCounts(attestation, 'found');
  const acceptedCount = sumCounts(attestation, 'accepted');
  const detail = [
    `${formatTestedCount(coverage)}, with ${formatCount(foundCount, 'finding')}.`,
    foundCount > 0 &&
      `On ${formatDate(generatedAt)}: ${sumCounts(attestation, 'unresolved')} unresolved${acceptedCount > 0 ? `, and ${formatCount(acceptedCount, 'accepted risk')}` : ''}.`,
    attestation.applications.some(({ partial }) => partial) && 'The run was limited to selected endpoints.',
    !coverage.complete && 'What was not tested may have vulnerabilities.',
  ]
    .filter(Boolean)
    .join(' ');
  if (coverage.complete)
    return { tone: 'neutral', headline: `Automated pentest completed on ${formatDate(pentest.completedAt)}`, detail };
  const headline = pentest.status === 'completed' ? 'This pentest is incomplete' : UNFINISHED_HEADLINES[pentest.status];
  return { tone: 'incomplete', headline, detail };
}

function buildResultsSection(attestation: Attestation): Section {
  const { findings, excludedCount, lastRetestAt, generatedAt } = attestation;
  const fixedCount = sumCounts(attestation, 'fixed');
  const rows = SEVERITIES.map((severity) => {
    const { found, fixed, accepted, dismissed, unresolved } = findings[severity];
    return [createSeverityCell(severity), ...[found, fixed, accepted, dismissed, unresolved].map(String)];
  });
  const columns = { Severity: null, Found: null, Fixed: null, Accepted: null, Dismissed: null, Unresolved: null };
  const notes = createParagraph(
    `"Found" is the run's own count. The other columns give the status of those findings on ${formatDate(generatedAt)}.`,
    fixedCount > 0 && `Fixes confirmed by a retest: ${sumCounts(attestation, 'fixedByRetest')} of ${fixedCount}.`,
    lastRetestAt && `The last retest was on ${formatDate(lastRetestAt)}.`,
    sumCounts(attestation, 'dismissed') > 0 && 'Dismissed means false positive, duplicate, out of scope or deleted.',
    excludedCount > 0 &&
      `The table omits ${formatCount(excludedCount, 'finding')} suppressed or dismissed before the run ended.`,
  );
  return { heading: 'Results', blocks: [createTable(columns, rows), notes, createParagraph(AUTOMATION_STATEMENT)] };
}

function buildCheckFields({ checks }: Attestation): ReportField[] {
  if (!checks) return [];
  return [
    ['Checks', `${checks.count} ran. They test parts of these OWASP categories:`],
    ['Top 10', checks.owaspTop10.join(', ') || 'None'],
    ['API Top 10', checks.owaspApiTop10.join(', ') || 'None'],
  ];
}

export const buildAttestationDocument = (attestation: Attestation): ReportDocument => ({
  label: `Attestation of automated pentest ${attestation.pentest.label}`,
  title: formatRunTitle(attestation),
  verdict: buildVerdict(attestation),
  counts: [],
  sections: [buildResultsSection(attestation), buildMethodSection(attestation, buildCheckFields(attestation))],
  findings: [],
  footer: `Generated on ${formatTimestamp(attestation.generatedAt)} by the owner's own Assay service. It is not a third party's certification.`,
  generatedAt: attestation.generatedAt,
});
