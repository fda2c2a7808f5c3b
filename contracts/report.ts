import { z } from 'zod';
import { Severity, Timestamp, Uuid } from './common.ts';
import { IssueDetail } from './rest/issues.ts';
import { PentestDetail, type ReportFormat } from './rest/pentests.ts';
import type { PeriodReportFormat } from './rest/reports.ts';
import { RetestView } from './rest/retests.ts';
import { LeftBehindResource } from './writes.ts';

/**
 * Which run recorded a finding's evidence. `baseline`: a CI run carried the finding over without testing it.
 * `earlier-run`: this run found it in the source only. `later-run`: the run predates per-run evidence.
 */
export const EvidenceSource = z.enum(['run', 'baseline', 'earlier-run', 'later-run']);
export type EvidenceSource = z.infer<typeof EvidenceSource>;

export const ReportCheck = z.object({
  id: z.string(),
  title: z.string(),
  cwe: z.string(),
  owaspTop10: z.string().nullable(),
  owaspApiTop10: z.string().nullable(),
  /** The tested endpoints that it applied to; null for a site-wide check. */
  endpointCount: z.int().nullable(),
});
export type ReportCheck = z.infer<typeof ReportCheck>;

export const CurrentIssueStatus = IssueDetail.pick({
  id: true,
  status: true,
  severity: true,
  severityReason: true,
  dueAt: true,
  closedAt: true,
  closedDisposition: true,
  closedMethod: true,
  closedReason: true,
  closedComments: true,
  riskAcceptedUntil: true,
});
export type CurrentIssueStatus = z.infer<typeof CurrentIssueStatus>;

/** The content of a report; also the body of the JSON report. Only `generatedAt` and `current` ever change. */
export const Report = z.object({
  generatedAt: Timestamp,
  testing: z.literal('automated'),
  pentest: PentestDetail,
  applications: z.array(
    z.object({
      name: z.string(),
      origins: z.array(z.string()),
      environment: z.string(),
      roles: z.array(z.string()),
      /** True if the run was limited to selected endpoints, or to those that a diff affects. */
      partial: z.boolean(),
    }),
  ),
  /** The checks that ran. Null if the run predates their recording. */
  checks: z.array(ReportCheck).nullable(),
  /** The issues that occurred in this run, as they were when it ended, most severe first. */
  issues: z.array(IssueDetail),
  /** By issue id. It omits the issues whose evidence is this run's own. */
  evidenceSources: z.record(z.string(), EvidenceSource),
  requestsSent: z.int(),
  /** The same list as `pentest.writes.leftBehind`. */
  leftBehind: z.array(LeftBehindResource),
  /** The state at `generatedAt`. */
  current: z.object({
    /** It omits deleted issues. */
    issues: z.array(CurrentIssueStatus),
    /** The retests of these issues that have ended since the run started, oldest first. */
    retests: z.array(RetestView.pick({ id: true, issueId: true, status: true, completedAt: true })),
  }),
});
export type Report = z.infer<typeof Report>;

const AttestationCounts = z.object({
  /** Counted when the run ended. The other fields divide these findings by their status at `generatedAt`. */
  found: z.int(),
  fixed: z.int(),
  /** The part of `fixed` that a retest confirmed. */
  fixedByRetest: z.int(),
  accepted: z.int(),
  dismissed: z.int(),
  unresolved: z.int(),
});

/** A summary of a run for third parties. It holds no name, class, location or evidence of any finding. */
export const Attestation = Report.pick({ generatedAt: true, testing: true, applications: true }).extend({
  kind: z.literal('attestation'),
  pentest: PentestDetail.pick({
    label: true,
    status: true,
    workspaceName: true,
    scanType: true,
    scanLevel: true,
    startedAt: true,
    completedAt: true,
  }),
  usedModel: z.boolean(),
  /** How many checks ran, and the ids of their OWASP categories. Null if the run predates their recording. */
  checks: z.object({ count: z.int(), owaspTop10: z.array(z.string()), owaspApiTop10: z.array(z.string()) }).nullable(),
  coverage: z.object({ complete: z.boolean(), tested: z.int(), total: z.int() }),
  findings: z.record(Severity, AttestationCounts),
  /** Findings that were suppressed, or had been dismissed before the run ended. */
  excludedCount: z.int(),
  lastRetestAt: Timestamp.nullable(),
});
export type Attestation = z.infer<typeof Attestation>;

const PeriodCounts = z.object({
  opened: z.int(),
  fixed: z.int(),
  /** Of `fixed`. The others had no due date. */
  fixedOnTime: z.int(),
  fixedLate: z.int(),
  medianDaysToFix: z.number().nullable(),
  /** Opened before the end of the period, and unresolved at `generatedAt`. */
  unresolved: z.int(),
  overdue: z.int(),
});
export type PeriodCounts = z.infer<typeof PeriodCounts>;

export const PeriodIssue = IssueDetail.pick({
  issueLabel: true,
  name: true,
  severity: true,
  status: true,
  createdAt: true,
  dueAt: true,
  closedAt: true,
  closedDisposition: true,
  closedMethod: true,
  closedReason: true,
  riskAcceptedUntil: true,
}).extend({
  application: z.string().nullable(),
  manual: z.boolean(),
  openedInPeriod: z.boolean(),
  fixedInPeriod: z.boolean(),
  /** From its creation, or from its last regression. Null unless it is fixed. */
  daysToFix: z.number().nullable(),
  /** Whether it was fixed after its due date, or is unresolved and past it. Null without a due date. */
  late: z.boolean().nullable(),
});
export type PeriodIssue = z.infer<typeof PeriodIssue>;

export const PeriodRun = PentestDetail.pick({ id: true, label: true, status: true, completedAt: true }).extend({
  applications: z.array(z.string()),
  complete: z.boolean(),
  tested: z.int(),
  total: z.int(),
  issuesCount: z.int(),
});
export type PeriodRun = z.infer<typeof PeriodRun>;

export const PeriodReport = Report.pick({ generatedAt: true, testing: true }).extend({
  kind: z.literal('period'),
  workspaceName: z.string(),
  application: z.object({ id: Uuid, name: z.string() }).nullable(),
  /** Both inclusive. */
  from: Timestamp,
  to: Timestamp,
  /** The remediation policy at `generatedAt`. */
  policyDays: z.record(Severity, z.int().nullable()),
  totals: PeriodCounts,
  bySeverity: z.record(Severity, PeriodCounts),
  retests: z.object({ total: z.int(), fixed: z.int(), stillVulnerable: z.int() }),
  /** The runs that ended in the period, oldest first. Skipped runs are omitted. */
  runs: z.array(PeriodRun),
  /** Opened or closed in the period, or opened earlier and still unresolved or accepted. Most severe first. */
  issues: z.array(PeriodIssue),
});
export type PeriodReport = z.infer<typeof PeriodReport>;

/** A report with one of the formats that it has. */
export type RenderRequest =
  | { report: Report; format: ReportFormat }
  | { report: Attestation; format: Exclude<ReportFormat, 'sarif'> }
  | { report: PeriodReport; format: PeriodReportFormat };
