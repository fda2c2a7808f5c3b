import { z } from 'zod';
import { Severity, Timestamp, Uuid } from '../common.ts';
import { Confidence, Observation } from '../finding.ts';
import { Proof } from '../proof.ts';
import { AuditPage } from './audit.ts';
import {
  createPageQueryFields,
  createQueryListSchema,
  DisplayName,
  defineRoutes,
  EndTime,
  LongText,
  queryBoolean,
} from './route.ts';

export const IssueStatus = z.enum(['open', 'closed', 'false-positive', 'in-review']);
export type IssueStatus = z.infer<typeof IssueStatus>;

export const ClosedDisposition = z.enum(['resolved', 'duplicate', 'wont-fix', 'out-of-scope', 'risk-accepted']);
export type ClosedDisposition = z.infer<typeof ClosedDisposition>;

export const ClosedMethod = z.enum(['manual', 'retest', 'mcp', 'api']);
export type ClosedMethod = z.infer<typeof ClosedMethod>;

/** The `checkId` of an issue that a user filed. */
export const MANUAL_CHECK_ID = 'manual';

/** The commit that last changed the affected lines. */
export const IntroducedBy = z.object({
  commit: z.string(),
  author: z.string().nullable(),
  email: z.string().nullable(),
  confidence: Confidence,
  at: Timestamp.nullable(),
});
export type IntroducedBy = z.infer<typeof IntroducedBy>;

export const IssueSummary = z.object({
  id: Uuid,
  issueLabel: z.string(),
  title: z.string(),
  severity: Severity,
  status: IssueStatus,
  location: z.string().nullable(),
  url: z.string(),
  closedAt: Timestamp.nullable(),
  closedDisposition: ClosedDisposition.nullable(),
  duplicateOf: Uuid.nullable(),
  assigneeId: Uuid.nullable(),
  dueAt: Timestamp.nullable(),
});
export type IssueSummary = z.infer<typeof IssueSummary>;

export const IssueDetail = IssueSummary.extend({
  name: z.string(),
  description: z.string(),
  checkId: z.string(),
  cwe: z.string().nullable(),
  cvss: z.object({ score: z.number(), vector: z.string() }).nullable(),
  origin: z.string().nullable(),
  /** The path template. */
  endpoint: z.string().nullable(),
  method: z.string().nullable(),
  parameter: z.string().nullable(),
  /** Shell commands that replay the proof. */
  poc: z.string(),
  proof: Proof.nullable(),
  observations: z.array(Observation),
  evidence: z.string(),
  remediation: z.string(),
  startLineNumber: z.int().nullable(),
  endLineNumber: z.int().nullable(),
  lineRange: z.string().nullable(),
  branch: z.string().nullable(),
  introducedBy: IntroducedBy.nullable(),
  userFlaggedFalsePositive: z.boolean(),
  userFlaggedFalsePositiveReason: z.string().nullable(),
  closedMethod: ClosedMethod.nullable(),
  closedVia: z.string().nullable().describe('The tracker that closed it, or `user-flagged-false-positive`'),
  closedReason: z.string().nullable(),
  closedComments: z.string().nullable(),
  riskAcceptedUntil: Timestamp.nullable(),
  dueAtOverridden: z.boolean().describe('False while `dueAt` follows the remediation policy'),
  detectedSeverity: Severity.nullable().describe('The original severity, while `severity` is overridden'),
  severityReason: z.string().nullable(),
  workspaceId: Uuid,
  pentestId: Uuid.nullable(),
  applicationId: Uuid.nullable(),
  endpointId: Uuid.nullable(),
  createdAt: Timestamp,
  updatedAt: Timestamp,
});
export type IssueDetail = z.infer<typeof IssueDetail>;

export const IssueFilter = z.object({
  scanId: Uuid.optional(),
  status: IssueStatus.optional(),
  severity: Severity.optional(),
  branch: z.string().optional(),
  applicationId: Uuid.optional(),
  assigneeId: z
    .union([Uuid, z.enum(['me', 'none'])], 'must be a user id, "me" or "none"')
    .optional()
    .describe('A user id, `me` for the signed-in user, or `none`'),
  overdue: z.boolean().optional().describe('Unresolved, and past its due date'),
  duplicateOf: Uuid.optional(),
});

/** `IssueFilter` as a query string, in which `status` and `severity` are lists. */
export const IssueQuery = IssueFilter.extend({
  q: z.string().trim().max(500).optional().describe('A label, or part of a name, title, path, file or CWE id'),
  status: createQueryListSchema(IssueStatus).optional(),
  severity: createQueryListSchema(Severity).optional(),
  overdue: queryBoolean.optional(),
  endpointId: Uuid.optional(),
});
export type IssueQuery = z.infer<typeof IssueQuery>;

export const ISSUE_LABEL_PATTERN = /^VULN-\d+$/i;

/** A UUID or a label such as VULN-12; letter case and leading zeros do not matter. */
export const IssueRef = z
  .string()
  .refine((text) => ISSUE_LABEL_PATTERN.test(text) || Uuid.safeParse(text).success, {
    error: ({ input }) => `must be a UUID or a VULN-<number> label, not "${String(input).slice(0, 100)}"`,
  })
  .meta({ description: 'An id or a label', examples: ['VULN-1'] });
export const IssueParams = z.object({ issueId: IssueRef });

export const RequiredText = LongText.refine((text) => text.trim() !== '', 'must not be empty');

export const IssuePatch = z.strictObject({
  status: IssueStatus.optional(),
  userFlaggedFalsePositive: z.boolean().optional(),
  userFlaggedFalsePositiveReason: LongText.optional(),
  closedDisposition: z
    .enum(ClosedDisposition.options, `must be one of ${ClosedDisposition.options.join(', ')}`)
    .optional(),
  duplicateOf: IssueRef.optional(),
  closedReason: LongText.optional(),
  closedComments: LongText.optional(),
  endpointId: Uuid.nullable().optional(),
  riskAcceptedUntil: EndTime.nullable().optional().describe('With `risk-accepted`: when the issue reopens'),
  assigneeId: Uuid.nullable().optional().describe("A member's user id"),
  dueAt: EndTime.nullable().optional().describe('null restores the due date of the remediation policy'),
  severity: Severity.nullable().optional().describe('Requires `severityReason`; null restores the detected severity'),
  severityReason: RequiredText.optional(),
  unmodifiedSince: Timestamp.optional().describe('The `updatedAt` that was read. A later change makes this a 409'),
});
export type IssuePatch = z.infer<typeof IssuePatch>;

export const BulkIssueUpdate = IssuePatch.omit({ endpointId: true })
  .extend({ issueIds: z.array(IssueRef).min(1).max(1000) })
  .refine(
    ({ status, assigneeId, dueAt, severity }) =>
      [status, assigneeId, dueAt, severity].some((value) => value !== undefined),
    'One of status, assigneeId, dueAt and severity is required',
  );
export type BulkIssueUpdate = z.infer<typeof BulkIssueUpdate>;

export const ManualIssue = z.strictObject({
  name: DisplayName,
  severity: Severity,
  description: RequiredText,
  applicationId: Uuid.optional(),
  cwe: z
    .string()
    .trim()
    .regex(/^(?:[Cc][Ww][Ee]-)?[1-9]\d{0,4}$/, 'must be a CWE id such as CWE-89')
    .transform((text) => `CWE-${text.replace(/\D/g, '')}`)
    .optional(),
  poc: LongText.optional(),
  remediation: LongText.optional(),
});
export type ManualIssue = z.infer<typeof ManualIssue>;

const singleIssueRoute = { path: '/issues/:issueId', params: IssueParams };

export const issueRoutes = defineRoutes({
  list: {
    method: 'get',
    path: '/issues',
    summary: 'List issues, newest first',
    scope: 'read',
    query: IssueQuery.extend({ format: z.enum(['json', 'csv']).optional() }),
    response: z.array(IssueSummary),
    alternateMediaType: 'text/csv',
  },
  create: {
    method: 'post',
    path: '/issues',
    summary: 'File a manual finding',
    scope: 'write',
    body: ManualIssue,
    status: 201,
    response: IssueDetail,
  },
  get: { ...singleIssueRoute, method: 'get', summary: 'Get an issue', scope: 'read', response: IssueDetail },
  update: {
    ...singleIssueRoute,
    method: 'patch',
    summary: 'Change the status, assignee, due date, severity or endpoint of an issue',
    scope: 'write',
    body: IssuePatch,
    response: IssueDetail.extend({ success: z.boolean(), issue: IssueDetail }),
  },
  bulk: {
    method: 'post',
    path: '/issues/bulk',
    summary: 'Change several issues atomically; closing skips those that are already closed',
    scope: 'write',
    body: BulkIssueUpdate,
    /** `updated` excludes issues that were skipped or already in the requested state. */
    response: z.object({ success: z.boolean(), updated: z.int(), issues: z.array(IssueSummary) }),
  },
  remove: {
    ...singleIssueRoute,
    method: 'delete',
    summary: 'Delete an issue and reopen its duplicates',
    scope: 'write',
    needs: 'owner',
    response: z.object({ success: z.boolean(), issueId: Uuid }),
  },
  history: {
    ...singleIssueRoute,
    method: 'get',
    path: '/issues/:issueId/history',
    summary: "List an issue's occurrences, changes and retests, newest first",
    scope: 'read',
    query: z.object(createPageQueryFields(100)),
    response: AuditPage,
  },
});
