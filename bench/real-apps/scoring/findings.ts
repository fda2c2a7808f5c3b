import type { PlantedVulnerability } from '../application.ts';
import type { ScanOutput } from '../scan.ts';

type Issue = ScanOutput['issues'][number];

export interface FindingsScore {
  planted: { name: string; isFound: boolean }[];
  /** Issues of medium severity or above that match no planted vulnerability. */
  otherFindings: Issue[];
}

function matchesIssue({ cwe, endpoint, parameter }: PlantedVulnerability, issue: Issue): boolean {
  return issue.cwe === cwe && issue.parameter === parameter && endpoint.test(issue.endpoint ?? '');
}

export function scoreFindings(planted: PlantedVulnerability[], issues: Issue[]): FindingsScore {
  return {
    planted: planted.map((vulnerability) => ({
      name: vulnerability.name,
      isFound: issues.some((issue) => matchesIssue(vulnerability, issue)),
    })),
    otherFindings: issues.filter(
      (issue) =>
        ['medium', 'high', 'critical'].includes(issue.severity) &&
        !planted.some((vulnerability) => matchesIssue(vulnerability, issue)),
    ),
  };
}
