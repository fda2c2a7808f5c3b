import { unescape as percentDecode } from 'node:querystring';
import { formatOwaspCategory, getOwaspCategories } from '../../contracts/owasp.ts';
import { formatPlaceholder, NONCE } from '../../contracts/proof.ts';
import type { EvidenceSource } from '../../contracts/report.ts';
import type { IssueDetail } from '../../contracts/rest/issues.ts';
import { capitalize, dropEmptyFields, type ExchangeOutline, type FindingOutline } from './document.ts';
import { formatStatus, isCounted } from './issue-status.ts';

const EVIDENCE_NOTES: Record<EvidenceSource, string | null> = {
  run: null,
  baseline: 'From an earlier run. This run carried the finding over without testing it',
  'earlier-run': 'From an earlier run. This run found it in the source code',
  'later-run': 'From a later run. This run predates the storage of evidence for each run',
};

const formatSourceLocation = ({ location, lineRange }: IssueDetail) =>
  location && (lineRange ? `${location}:${lineRange}` : location);

export const formatFindingLocation = (issue: IssueDetail): string =>
  issue.endpoint
    ? `${issue.method ?? ''} ${issue.endpoint}`.trim()
    : (formatSourceLocation(issue) ?? issue.origin ?? '');

/** The path, and the query decoded so that a probe can be read. The curl commands hold the exact request. */
const formatRequestUrl = (url: string) =>
  url.replace(/^https?:\/\/[^/]+(?=\/)/, '').replace(/\?.*/s, (query) => percentDecode(query));

function buildExchanges({ observations, proof }: IssueDetail): ExchangeOutline[] {
  const nonceText = formatPlaceholder(NONCE);
  return observations.map(({ step: name, status, excerpt, mark }) => {
    const step = proof?.steps.find((candidate) => candidate.name === name);
    const start = mark ? excerpt.indexOf(mark) : -1;
    const end = start + (mark?.length ?? 0);
    return {
      name: capitalize(name),
      outcome: `HTTP ${status}${step ? (step.role === null ? ', anonymous' : `, as ${step.role}`) : ''}`,
      request: step
        ? `${step.method} ${formatRequestUrl(step.url.replaceAll(nonceText, proof?.sentNonce ?? nonceText))}`
        : '',
      before: start < 0 ? excerpt : excerpt.slice(0, start),
      highlight: start < 0 ? '' : excerpt.slice(start, end),
      after: start < 0 ? '' : excerpt.slice(end),
    };
  });
}

export function buildFindingOutline(issue: IssueDetail, evidenceSource: EvidenceSource = 'run'): FindingOutline {
  const statusNote = issue.status === 'in-review' ? 'a person should confirm it' : issue.closedReason;
  const categories = Object.values(getOwaspCategories(issue.cwe)).filter((id) => id !== null);
  return {
    label: issue.issueLabel,
    name: issue.name,
    severity: issue.severity,
    counted: isCounted(issue),
    fields: dropEmptyFields([
      ['Status at run', `${formatStatus(issue)}${statusNote ? `: ${statusNote}` : ''}`],
      [
        'Detected as',
        issue.detectedSeverity && `${capitalize(issue.detectedSeverity)}. Changed: ${issue.severityReason}`,
      ],
      ['Origin', issue.origin],
      ['Endpoint', issue.endpoint && formatFindingLocation(issue)],
      ['Parameter', issue.parameter],
      ['Source', formatSourceLocation(issue)],
      ['Weakness', issue.cwe],
      ['OWASP', categories.map(formatOwaspCategory).join(', ')],
      ['CVSS', issue.cvss && `${issue.cvss.score.toFixed(1)} (${issue.cvss.vector})`],
      ['Evidence', EVIDENCE_NOTES[evidenceSource]],
    ]),
    description: issue.description,
    evidence: issue.evidence,
    exchanges: buildExchanges(issue),
    poc: issue.poc,
    remediation: issue.remediation,
  };
}
