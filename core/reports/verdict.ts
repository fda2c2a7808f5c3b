import type { Report } from '../../contracts/report.ts';
import { formatCount } from '../../lib/format-count.ts';
import { isUnresolved } from '../../policy/verdict.ts';
import { classifyStatus } from './issue-status.ts';

export const formatTestedCount = (coverage: { tested: number; total: number }): string =>
  `Tested ${coverage.tested} of ${coverage.total} ${coverage.total === 1 ? 'endpoint' : 'endpoints'}`;

export const UNFINISHED_HEADLINES = {
  queued: 'This pentest has not started',
  running: 'This pentest is still running',
  failed: 'This pentest failed',
  cancelled: 'This pentest was cancelled',
  skipped: 'This pentest was skipped',
};

/** Returns why the run gives no assurance, or `null` if it completed with full coverage. */
export function getIncompleteReason({ pentest: { status, coverage } }: Report): string | null {
  if (status !== 'completed') return UNFINISHED_HEADLINES[status];
  if (coverage.tested === 0) return 'This pentest tested nothing';
  const complete = coverage.complete && !coverage.notTested.some((gap) => gap.incomplete);
  return complete ? null : 'This pentest is incomplete';
}

export interface ReportVerdict {
  tone: 'findings' | 'accepted' | 'incomplete' | 'clean';
  headline: string;
  detail: string;
}

/** What a reader sees first. Only a completed run with complete coverage and no accepted risk can be `clean`. */
export function buildReportVerdict(report: Report): ReportVerdict {
  const unresolvedCount = report.issues.filter(isUnresolved).length;
  const findingsHeadline = `${formatCount(unresolvedCount, 'finding')} ${unresolvedCount === 1 ? 'needs' : 'need'} attention`;
  const { coverage, errorMessage } = report.pentest;
  const incompleteReason = getIncompleteReason(report);
  if (incompleteReason) {
    const cause = errorMessage ? `${errorMessage.trim().replace(/\.$/, '')}. ` : '';
    return {
      tone: 'incomplete',
      headline: unresolvedCount > 0 ? `${incompleteReason}, and ${findingsHeadline}` : incompleteReason,
      detail: `${cause}${formatTestedCount(coverage)}. What was not tested may have vulnerabilities that this report does not show.`,
    };
  }
  const gapsText =
    coverage.notTested.length > 0 ? ` Coverage lists ${formatCount(coverage.notTested.length, 'item')} left out.` : '';
  const { length: suppressed } = report.pentest.suppressed;
  const suppressedText =
    suppressed > 0 ? ` False-positive patterns suppressed ${formatCount(suppressed, 'finding')}.` : '';
  const detail = `${formatTestedCount(coverage)}.${gapsText}${suppressedText}`;
  if (unresolvedCount > 0) return { tone: 'findings', headline: findingsHeadline, detail };
  const acceptedCount = report.issues.filter((issue) => classifyStatus(issue) === 'accepted').length;
  if (acceptedCount > 0) {
    const headline = `${formatCount(acceptedCount, 'accepted risk')} ${acceptedCount === 1 ? 'remains' : 'remain'} unfixed`;
    return { tone: 'accepted', headline, detail };
  }
  if (suppressed > 0) return { tone: 'clean', headline: 'Every finding is closed or suppressed', detail };
  const headline = report.issues.length > 0 ? 'Every finding is already closed' : 'No findings in what was tested';
  return { tone: 'clean', headline, detail };
}
