import type { Severity } from '../contracts/common.ts';
import { groupGaps } from '../contracts/gap-codes.ts';
import type { CiIssue, CiStatus } from '../contracts/rest/ci.ts';
import { escapeMarkdownInline } from '../lib/markdown-text.ts';
import { EXIT_CODES, filterBlockingIssues, getExitCode } from './verdict.ts';

export interface CiGate {
  failOn: Severity;
  failOnNew?: boolean;
  allowIncomplete?: boolean;
}

export interface CiResult {
  status: CiStatus;
  code: number;
  /** The issues that fail the gate. */
  failing: CiIssue[];
  /** The verdict in one line, with "tested N of M". */
  headline: string;
}

export const hasEnded = ({ status }: CiStatus) => status === 'completed' || status === 'failed';

function describeVerdict(status: CiStatus, failingCount: number, { failOn, failOnNew }: CiGate): string {
  const kind = `${failOnNew ? 'new ' : ''}${failingCount === 1 ? 'issue' : 'issues'}${failOn === 'low' ? '' : ` at or above ${failOn}`}`;
  if (failingCount) return `Failed: ${failingCount} ${kind}`;
  if (status.status === 'failed') return 'No verdict: the run failed';
  if (!hasEnded(status)) return `No verdict: the run is still ${status.status}`;
  if (!status.coverage.complete) return `Incomplete: no ${kind} in what was tested`;
  return status.skipped ? 'Skipped: nothing to test' : `Passed: no ${kind}`;
}

/** The one verdict that an exit code, a commit status and a comment all show. */
export function evaluateCiGate(status: CiStatus, gate: CiGate): CiResult {
  const failing = filterBlockingIssues(status.issues, gate.failOn).filter(({ isNew }) => isNew || !gate.failOnNew);
  const { complete, tested, total } = status.coverage;
  const coverage = { complete: complete || Boolean(gate.allowIncomplete) };
  return {
    status,
    failing,
    code: getExitCode({ status: status.status, coverage }, failing.length),
    headline: `${describeVerdict(status, failing.length, gate)}; tested ${tested} of ${total} endpoints`,
  };
}

/** Such as `GET /orders/{id}, src/orders.js:12, commit 1a2b3c4`. */
export function formatIssueLocation({ method, endpoint, location, startLineNumber, introducedBy }: CiIssue): string {
  return [
    endpoint && `${method} ${endpoint}`,
    location && (startLineNumber ? `${location}:${startLineNumber}` : location),
    introducedBy && `commit ${introducedBy.commit.slice(0, 7)}`,
  ]
    .filter(Boolean)
    .join(', ');
}

export const CARRIED_ISSUES_NOTE =
  'Carried issues come from an earlier run, and count until a retest or a person closes them.';

const MAX_ROWS = 25;
const formatCell = (text: string) => escapeMarkdownInline(text.slice(0, 300).toWellFormed());

function formatLimitedRows<Item>(items: Item[], formatLine: (item: Item) => string): string {
  const overflowNote = items.length > MAX_ROWS ? `\n\nAnd ${items.length - MAX_ROWS} more.` : '';
  return items.slice(0, MAX_ROWS).map(formatLine).join('\n') + overflowNote;
}

/**
 * Renders Markdown for a job summary or a pull request. If `details` is false, it names no vulnerability and no
 * endpoint.
 */
export function renderCiSummary({ status, code, failing, headline }: CiResult, details = true): string {
  const { issues, scope, errorMessage, commitSha, coverage } = status;
  const gaps = coverage.notTested.filter((gap) => gap.incomplete);
  const formatRow = (issue: CiIssue) =>
    `| [${issue.issueLabel}](${issue.url}) | ${issue.severity} | ${formatCell(issue.name)} | ${formatCell(formatIssueLocation(issue))} | ${
      issue.carried ? 'carried' : issue.isNew ? 'new' : 'known'
    } |`;
  const listed = [...failing, ...issues.filter((issue) => !failing.includes(issue))];
  const detailSections = [
    scope && `${formatCell(scope)}.`,
    errorMessage && formatCell(errorMessage),
    listed.length &&
      `| Issue | Severity | Finding | Where | Seen |\n| --- | --- | --- | --- | --- |\n${formatLimitedRows(listed, formatRow)}`,
    code === EXIT_CODES.found && failing.some(({ carried }) => carried) && CARRIED_ISSUES_NOTE,
    ...groupGaps(gaps).map(
      (group) =>
        `Not tested: **${group.title}.**${group.nextStep && ` ${group.nextStep}.`}\n\n${formatLimitedRows(group.gaps, ({ item, cause }) => `- ${formatCell(item)}: ${formatCell(cause)}`)}`,
    ),
  ];
  const footer = `[${status.label}](${status.url})${commitSha ? `, at commit ${commitSha.slice(0, 7)}` : ''}`;
  return `${[`### Assay pentest\n\n**${headline}.**`, ...(details ? detailSections : []), footer].filter(Boolean).join('\n\n')}\n`;
}
