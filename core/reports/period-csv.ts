import type { PeriodReport } from '../../contracts/report.ts';
import { formatCsvRows } from '../../lib/csv.ts';

// biome-ignore format: the columns of both record types, then of runs, then of issues
const HEADERS = [
  'type', 'label', 'testing', 'application', 'status',
  'completedAt', 'complete', 'tested', 'total', 'issuesCount',
  'name', 'severity', 'createdAt', 'openedInPeriod', 'dueAt', 'closedAt', 'fixedInPeriod', 'daysToFix', 'policyDays',
  'late', 'closedDisposition', 'closedMethod', 'closedReason', 'riskAcceptedUntil',
] as const;

type CsvRecord = Partial<Record<(typeof HEADERS)[number], string | number | boolean | null>>;

const toCells = (record: CsvRecord) =>
  HEADERS.map((header) => record[header] ?? null).map((value) => (typeof value === 'boolean' ? String(value) : value));

/** One table with a row for each run and each issue, which `type` tells apart. */
export function renderPeriodCsv({ runs, issues, policyDays }: PeriodReport): string {
  const runRows = runs.map((run) =>
    toCells({ ...run, type: 'pentest', testing: 'automated', application: run.applications.join(', ') }),
  );
  const issueRows = issues.map((issue) =>
    toCells({
      ...issue,
      type: 'issue',
      label: issue.issueLabel,
      testing: issue.manual ? 'manual' : 'automated',
      policyDays: policyDays[issue.severity],
    }),
  );
  return formatCsvRows([[...HEADERS], ...runRows, ...issueRows], { bom: true });
}
