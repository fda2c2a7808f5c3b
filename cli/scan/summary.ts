import type { Coverage } from '../../contracts/coverage.ts';
import { groupGaps } from '../../contracts/gap-codes.ts';
import type { Report } from '../../contracts/report.ts';
import type { Writes } from '../../contracts/writes.ts';
import { formatCount } from '../../lib/format-count.ts';
import { listWriteDetails, summarizeWrites } from '../../policy/describe-writes.ts';
import { printLine, SEVERITY_STYLE, sanitizeForTerminal, styleStdout } from '../terminal.ts';

const MAX_CAUSES = 3;
const MAX_WRITE_DETAILS = 10;

/** Formats the coverage gaps, grouped by code, with the `incomplete` ones first. */
export function formatCoverageGaps({ notTested }: Pick<Coverage, 'notTested'>): string[] {
  return groupGaps(notTested).flatMap(({ code, title, nextStep, incomplete, gaps }) => {
    const causes = [...Map.groupBy(gaps, (gap) => gap.cause)];
    const lines = [
      `  ${title} (${gaps.length}, ${incomplete ? 'incomplete' : 'left out'}) [${code}]`,
      ...causes
        .slice(0, MAX_CAUSES)
        .map(
          ([cause, [first, ...others]]) =>
            `    not tested: ${first?.item}${others.length ? ` and ${others.length} more` : ''}: ${cause}`,
        ),
      ...(causes.length > MAX_CAUSES ? [`    and ${causes.length - MAX_CAUSES} more causes, in the report`] : []),
      ...(nextStep ? [`    Next step: ${nextStep}`] : []),
    ];
    return lines.map((line) => sanitizeForTerminal(line));
  });
}

/** Nothing is removed from a disposable environment, so its records are only counted. */
export function formatWrites(writes: Writes, isDisposable: boolean): string[] {
  const details = listWriteDetails(isDisposable ? { ...writes, leftBehind: [] } : writes);
  return [
    summarizeWrites(writes),
    ...details.slice(0, MAX_WRITE_DETAILS).map((line) => `  ${sanitizeForTerminal(line)}`),
    ...(details.length > MAX_WRITE_DETAILS ? [`  and ${details.length - MAX_WRITE_DETAILS} more, in the report`] : []),
  ];
}

export function formatVerdictLine({ pentest, issues, requestsSent }: Report): string {
  const { label, status, coverage, errorMessage } = pentest;
  const outcome = issues.length ? formatCount(issues.length, 'issue') : coverage.complete ? 'no issues' : 'no verdict';
  const tested = `tested ${coverage.tested} of ${formatCount(coverage.total, 'endpoint')} with ${formatCount(requestsSent, 'request')}`;
  const caveat = errorMessage
    ? ` ${sanitizeForTerminal(errorMessage)}`
    : coverage.complete
      ? ''
      : ' Coverage is incomplete.';
  return `${label} ${status}: ${outcome}, ${tested}.${caveat}`;
}

export function printScanSummary(report: Report, reportPath: string, isDisposable: boolean): void {
  for (const issue of report.issues) {
    const severity = styleStdout(SEVERITY_STYLE[issue.severity], issue.severity.toUpperCase());
    const status = issue.status === 'open' ? '' : ` (${issue.status})`;
    printLine(`\n${issue.issueLabel} ${severity} ${styleStdout('bold', sanitizeForTerminal(issue.name))}${status}`);
    printLine(
      styleStdout(
        'dim',
        sanitizeForTerminal(`  ${[issue.cwe, issue.cvss && `CVSS ${issue.cvss.score}`].filter(Boolean).join(', ')}`),
      ),
    );
    if (issue.location) printLine(sanitizeForTerminal(`  ${issue.location}:${issue.lineRange}`));
    printLine(`  ${sanitizeForTerminal(issue.evidence.split('\n')[0] ?? '')}`);
  }
  printLine(`\n${styleStdout('bold', formatVerdictLine(report))}`);
  for (const line of formatCoverageGaps(report.pentest.coverage)) printLine(line);
  for (const { name, place, knowledgeEntryTitle } of report.pentest.suppressed) {
    printLine(sanitizeForTerminal(`  suppressed: ${name}, ${place}: hidden by "${knowledgeEntryTitle}"`));
  }
  for (const line of formatWrites(report.pentest.writes, isDisposable)) printLine(line);
  printLine(`Report: ${reportPath}`);
}
