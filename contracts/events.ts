// Webhook payloads. Some field names differ from the REST API's, and an unknown value is null, never omitted.
import { z } from 'zod';
import type { WebhookEvent as Published } from '../receiver/index.js';
import { Severity, Timestamp, Uuid } from './common.ts';
import { Coverage } from './coverage.ts';
import { Confidence } from './finding.ts';
import { ClosedDisposition, IssueStatus } from './rest/issues.ts';

export const EVENT_NAMES = [
  'issue.created',
  'issue.updated',
  'issue.status_changed',
  'retest.completed',
  'pentest.completed',
] as const;
export const EventName = z.enum(EVENT_NAMES);
export type EventName = z.infer<typeof EventName>;

/** The fields whose change sends `issue.updated`. */
export const TrackedField = z.enum([
  'title',
  'description',
  'severity',
  'cvss',
  'location',
  'startLine',
  'endLine',
  'branch',
  'repository',
  'introducedBy',
  'application',
  'endpoint',
  'duplicateOf',
]);
export type TrackedField = z.infer<typeof TrackedField>;

const NullableString = z.string().nullable();

export const EventIssue = z.object({
  id: Uuid,
  label: NullableString,
  title: NullableString,
  description: NullableString,
  severity: Severity,
  severityLevel: z.int(),
  status: IssueStatus,
  cwe: z.array(z.string()),
  cvss: z.object({ score: z.number(), vector: NullableString }).nullable(),
  repository: z
    .object({
      id: Uuid,
      source: z.enum(['GitHub', 'GitHubEnterprise', 'GitLab', 'Bitbucket', 'AzureDevOps', 'Gitea', 'Zip']),
      owner: NullableString,
      name: z.string(),
      url: NullableString,
      defaultBranch: NullableString,
    })
    .nullable(),
  location: NullableString,
  startLine: z.int().nullable(),
  endLine: z.int().nullable(),
  branch: NullableString,
  application: z.object({ id: Uuid, name: z.string() }).nullable(),
  endpoint: z.object({ id: Uuid, url: z.string() }).nullable(),
  introducedBy: z
    .object({
      commit: z.string(),
      author: NullableString,
      email: NullableString,
      confidence: Confidence,
      at: Timestamp.nullable(),
    })
    .nullable(),
  pentestId: Uuid.nullable(),
  url: z.string(),
  createdAt: Timestamp,
  updatedAt: Timestamp,
  closedAt: Timestamp.nullable(),
  closedDisposition: ClosedDisposition.nullable(),
  duplicateOf: Uuid.nullable(),
  closedMethod: NullableString,
  closedReason: NullableString,
  closedComments: NullableString,
});
export type EventIssue = z.infer<typeof EventIssue>;

export const EventRetest = z.object({
  id: Uuid.nullable(),
  status: z.enum(['queued', 'in-progress', 'fixed', 'still-vulnerable', 'error']),
  confidence: Confidence.nullable(),
  stillExists: z.boolean().nullable(),
  evidence: NullableString,
  recommendation: NullableString,
  error: NullableString,
  startedAt: Timestamp.nullable(),
  completedAt: Timestamp.nullable(),
});
export type EventRetest = z.infer<typeof EventRetest>;

export const EventPentest = z.object({
  id: Uuid,
  label: z.string(),
  status: z.enum(['completed', 'failed', 'cancelled', 'skipped']),
  trigger: z.enum(['manual', 'pull-request', 'commit']),
  scheduleId: Uuid.nullable(),
  startedAt: Timestamp.nullable(),
  endedAt: Timestamp.nullable(),
  durationMs: z.number().nullable(),
  url: z.string(),
  findings: z.object({ total: z.int(), bySeverity: z.record(Severity, z.int()) }),
  coverage: Coverage,
});
export type EventPentest = z.infer<typeof EventPentest>;

const createEnvelopeSchema = <Name extends EventName, Data extends z.ZodRawShape>(event: Name, data: Data) =>
  z.object({
    id: Uuid,
    event: z.literal(event),
    createdAt: Timestamp,
    workspace: z.object({ id: Uuid, slug: z.string() }),
    data: z.object(data),
  });

/** The body of a delivery. */
export const WebhookEvent = z.discriminatedUnion('event', [
  createEnvelopeSchema('issue.created', { issue: EventIssue }),
  createEnvelopeSchema('issue.updated', { changed: z.array(TrackedField), issue: EventIssue }),
  createEnvelopeSchema('issue.status_changed', { previousStatus: IssueStatus, issue: EventIssue }),
  createEnvelopeSchema('retest.completed', { retest: EventRetest, issue: EventIssue }),
  createEnvelopeSchema('pentest.completed', { pentest: EventPentest }),
]) satisfies z.ZodType<Published>;
export type WebhookEvent = z.infer<typeof WebhookEvent>;

export type EventData<Name extends EventName> = Extract<WebhookEvent, { event: Name }>['data'];
