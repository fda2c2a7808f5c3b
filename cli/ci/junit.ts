import { type CiResult, formatIssueLocation } from '../../policy/ci-result.ts';
import { EXIT_CODES } from '../../policy/verdict.ts';
import { sanitizeForTerminal } from '../terminal.ts';

/** XML cannot contain control characters or lone surrogates, even as character references. */
const escapeXml = (text: string) =>
  sanitizeForTerminal(text.toWellFormed())
    .replace(/[\ufffe\uffff]/g, ' ')
    .replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);

interface TestCase {
  name: string;
  outcome?: 'failure' | 'error' | 'skipped';
  message: string;
  detail?: string;
}

function renderTestSuite(cases: TestCase[]): string {
  const countOutcome = (outcome: TestCase['outcome']) =>
    cases.filter((testCase) => testCase.outcome === outcome).length;
  const totals = `tests="${cases.length}" failures="${countOutcome('failure')}" errors="${countOutcome('error')}"`;
  const lines = cases.map(({ name, outcome, message, detail = '' }) => {
    const inner = outcome
      ? `<${outcome} message="${escapeXml(message)}">${escapeXml(detail)}</${outcome}>`
      : `<system-out>${escapeXml(message)}</system-out>`;
    return `    <testcase classname="assay" name="${escapeXml(name)}">${inner}</testcase>\n`;
  });
  return `<?xml version="1.0" encoding="UTF-8"?>
<testsuites ${totals}>
  <testsuite name="Assay pentest" ${totals} skipped="${countOutcome('skipped')}">
${lines.join('')}  </testsuite>
</testsuites>
`;
}

/** One case for the run and one for each issue. It has a failure or an error exactly when the exit code is not 0. */
export function renderJunitReport({ status, code, failing, headline }: CiResult): string {
  const runCase: TestCase = {
    name: 'Pentest',
    outcome: code === EXIT_CODES.noVerdict ? 'error' : undefined,
    message: [headline, status.errorMessage].filter(Boolean).join(': '),
    detail: status.url,
  };
  const failingIssues = new Set(failing);
  return renderTestSuite([
    runCase,
    ...status.issues.map(
      (issue): TestCase => ({
        name: `${issue.issueLabel} ${issue.name}`,
        outcome: failingIssues.has(issue) ? 'failure' : 'skipped',
        message: [issue.severity, formatIssueLocation(issue)].filter(Boolean).join(': '),
        detail: issue.url,
      }),
    ),
  ]);
}

/** For a job that never got a run's status. */
export const renderJunitError = (message: string) => renderTestSuite([{ name: 'Pentest', outcome: 'error', message }]);
