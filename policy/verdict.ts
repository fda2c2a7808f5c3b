import type { Severity } from '../contracts/common.ts';
import type { Coverage } from '../contracts/coverage.ts';
import type { IssueStatus, IssueSummary } from '../contracts/rest/issues.ts';
import { SEVERITIES } from '../contracts/severities.ts';

export const EXIT_CODES = { clean: 0, found: 1, noVerdict: 2 } as const;

export const UNRESOLVED_STATUSES: IssueStatus[] = ['open', 'in-review'];

export const isUnresolved = ({ status }: Pick<IssueSummary, 'status'>) => UNRESOLVED_STATUSES.includes(status);

export const isAtLeastSeverity = (severity: Severity, minimum: Severity) =>
  SEVERITIES.indexOf(severity) <= SEVERITIES.indexOf(minimum);

/** Returns the issues that fail a CI gate: unresolved, and at or above the severity `failOn`. */
export const filterBlockingIssues = <Issue extends Pick<IssueSummary, 'status' | 'severity'>>(
  issues: Issue[],
  failOn: Severity,
) => issues.filter((issue) => isUnresolved(issue) && isAtLeastSeverity(issue.severity, failOn));

/** Only a completed or skipped run with complete coverage exits as `clean`. */
export function getExitCode(
  run: { status: string; coverage: Pick<Coverage, 'complete'> },
  blockingCount: number,
): number {
  if (blockingCount > 0) return EXIT_CODES.found;
  return ['completed', 'skipped'].includes(run.status) && run.coverage.complete
    ? EXIT_CODES.clean
    : EXIT_CODES.noVerdict;
}
