import { createHash } from 'node:crypto';
import type * as Sarif from 'sarif';
import type { Report } from '../../contracts/report.ts';
import type { IssueDetail } from '../../contracts/rest/issues.ts';
import { escapeMarkdownParagraphs, formatCodeBlock } from '../../lib/markdown-text.ts';
import { isUnresolved } from '../../policy/verdict.ts';
import { escapeControlCharacters } from './document.ts';
import { formatFindingLocation } from './finding-outline.ts';
import { buildReportVerdict, getIncompleteReason } from './verdict.ts';
import { buildWritesOutline } from './writes.ts';

/** GitHub derives the severity that it shows from the score, by these ranges. */
const RATINGS = {
  critical: { level: 'error', from: 9.1, to: 10 },
  high: { level: 'error', from: 7, to: 8.9 },
  medium: { level: 'warning', from: 4, to: 6.9 },
  low: { level: 'note', from: 0.1, to: 3.9 },
} as const;
const MAX_DESCRIPTION_LENGTH = 1024;

const escapeBraces = (text: string) => text.replace(/[{}]/g, '$&$&');
/** SARIF reads braces as placeholders, and square brackets as links. */
const toSarifMessage = (text: string) => ({
  text: escapeBraces(escapeControlCharacters(text)).replace(/[\\[\]]/g, '\\$&'),
});
const toSarifDescription = (text: string) => ({
  text: escapeControlCharacters(text).slice(0, MAX_DESCRIPTION_LENGTH).toWellFormed(),
});
const getHostname = (issue: IssueDetail) => URL.parse(issue.origin ?? '')?.hostname ?? '';

/** GitHub accepts only relative paths, so a finding without a source location gets a stable placeholder path. */
function buildLocation(issue: IssueDetail): Sarif.Location {
  const path = issue.location ?? `assay/${getHostname(issue)}/${issue.endpoint ?? ''}`;
  const segments = path
    .toWellFormed()
    .split('/')
    .filter((segment) => !['', '.', '..'].includes(segment));
  const startLine = Math.max(1, (issue.location && issue.startLineNumber) || 1);
  const endLine = Math.max(startLine, (issue.location && issue.endLineNumber) || 1);
  return {
    physicalLocation: {
      artifactLocation: { uri: segments.map(encodeURIComponent).join('/') || 'assay' },
      region: { startLine, endLine },
    },
  };
}

/** The same in every run, whatever its ids, ports and line numbers. */
function computeSarifFingerprint(issue: IssueDetail): string {
  const locationParts = issue.origin
    ? [getHostname(issue), issue.method, issue.endpoint, issue.parameter]
    : [issue.location];
  const identity = JSON.stringify([issue.checkId, issue.name, ...locationParts]);
  return createHash('sha256').update(identity).digest('hex').slice(0, 16);
}

/** GitHub takes an alert's title and severity from its rule, so each finding has a rule of its own. */
function buildRule(issue: IssueDetail, id: string): Sarif.ReportingDescriptor {
  const { level, from, to } = RATINGS[issue.severity];
  const poc = issue.poc && `\n\n${formatCodeBlock(escapeControlCharacters(issue.poc), 'sh')}`;
  return {
    id,
    shortDescription: toSarifDescription(issue.name),
    fullDescription: toSarifDescription(issue.description || issue.name),
    help: {
      text: escapeControlCharacters(issue.remediation),
      markdown: escapeMarkdownParagraphs(escapeControlCharacters(issue.remediation)) + poc,
    },
    defaultConfiguration: { level },
    properties: {
      'security-severity': Math.min(to, Math.max(from, issue.cvss?.score ?? from)).toFixed(1),
      precision: issue.status === 'in-review' ? 'medium' : 'very-high',
      tags: ['security', ...(issue.cwe ? [`external/cwe/${issue.cwe.toLowerCase()}`] : [])],
    },
  };
}

function buildInvocation(report: Report): Sarif.Invocation {
  const incompleteReason = getIncompleteReason(report);
  const gaps = report.pentest.coverage.notTested.map(
    ({ item, reason, incomplete }): Sarif.Notification => ({
      level: incomplete ? 'warning' : 'note',
      message: toSarifMessage(`Not tested: ${item}: ${reason}`),
    }),
  );
  const { headline, detail } = buildReportVerdict(report);
  const writes = buildWritesOutline(report);
  return {
    executionSuccessful: !incompleteReason,
    toolExecutionNotifications: [
      { level: incompleteReason ? 'error' : 'note', message: toSarifMessage(`${headline}. ${detail}`) },
      ...gaps,
      ...report.pentest.suppressed.map(
        ({ name, place, knowledgeEntryTitle }): Sarif.Notification => ({
          level: 'note',
          message: toSarifMessage(`Suppressed: ${name}, ${place}: hidden by "${knowledgeEntryTitle}"`),
        }),
      ),
      { level: 'note', message: toSarifMessage(writes.summary) },
      ...writes.details.map((line): Sarif.Notification => ({ level: 'warning', message: toSarifMessage(line) })),
    ],
  };
}

export function renderSarifReport(report: Report): string {
  const rules: Sarif.ReportingDescriptor[] = [];
  const occurrenceCounts = new Map<string, number>();
  // GitHub ignores SARIF's suppressions and would open an alert for a closed issue.
  const results = report.issues.filter(isUnresolved).map((issue, ruleIndex): Sarif.Result => {
    const hash = computeSarifFingerprint(issue);
    const occurrence = (occurrenceCounts.get(hash) ?? 0) + 1;
    occurrenceCounts.set(hash, occurrence);
    const ruleId = `${issue.checkId}/${hash}${occurrence > 1 ? `-${occurrence}` : ''}`;
    rules.push(buildRule(issue, ruleId));
    return {
      ruleId,
      ruleIndex,
      level: RATINGS[issue.severity].level,
      message: toSarifMessage(
        `${issue.issueLabel} at ${formatFindingLocation(issue)}: ${issue.evidence || issue.name}`,
      ),
      locations: [buildLocation(issue)],
      partialFingerprints: { primaryLocationLineHash: `${hash}:${occurrence}` },
      properties: { issue: issue.issueLabel, status: issue.status, url: issue.url },
    };
  });
  const log: Sarif.Log = {
    $schema: 'https://json.schemastore.org/sarif-2.1.0.json',
    version: '2.1.0',
    runs: [{ tool: { driver: { name: 'Assay', rules } }, invocations: [buildInvocation(report)], results }],
  };
  return `${JSON.stringify(log, null, 2)}\n`;
}
