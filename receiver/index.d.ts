// These types are self-contained, so that a receiver compiles none of the service. contracts/events.ts is type-checked
// against them.

/**
 * Checks a delivery's signature and age, and returns the parsed event.
 * @param body The request body exactly as it arrived.
 * @param header The `X-Service-Signature` header.
 * @param secret The endpoint's `whsec_…` secret.
 * @throws WebhookVerificationError if the signature is missing, invalid or outside the time tolerance.
 */
export function verifyWebhook(
  body: string | Uint8Array,
  header: string | string[] | null | undefined,
  secret: string,
  options?: {
    /** Defaults to 300. */
    toleranceSeconds?: number;
    /** In milliseconds, as from `Date.now()`. */
    now?: number;
  },
): WebhookEvent;

export class WebhookVerificationError extends Error {}

export type Severity = 'critical' | 'high' | 'medium' | 'low';
export type Confidence = 'high' | 'medium' | 'low';
export type IssueStatus = 'open' | 'closed' | 'false-positive' | 'in-review';

export interface Issue {
  id: string;
  label: string | null;
  title: string | null;
  description: string | null;
  severity: Severity;
  /** From 4 for critical to 1 for low. */
  severityLevel: number;
  status: IssueStatus;
  cwe: string[];
  cvss: { score: number; vector: string | null } | null;
  repository: {
    id: string;
    source: 'GitHub' | 'GitHubEnterprise' | 'GitLab' | 'Bitbucket' | 'AzureDevOps' | 'Gitea' | 'Zip';
    owner: string | null;
    name: string;
    url: string | null;
    defaultBranch: string | null;
  } | null;
  location: string | null;
  startLine: number | null;
  endLine: number | null;
  branch: string | null;
  application: { id: string; name: string } | null;
  endpoint: { id: string; url: string } | null;
  introducedBy: {
    commit: string;
    author: string | null;
    email: string | null;
    confidence: Confidence;
    at: string | null;
  } | null;
  pentestId: string | null;
  url: string;
  createdAt: string;
  updatedAt: string;
  closedAt: string | null;
  closedDisposition: 'resolved' | 'duplicate' | 'wont-fix' | 'out-of-scope' | 'risk-accepted' | null;
  duplicateOf: string | null;
  closedMethod: string | null;
  closedReason: string | null;
  closedComments: string | null;
}

export interface Retest {
  id: string | null;
  status: 'queued' | 'in-progress' | 'fixed' | 'still-vulnerable' | 'error';
  confidence: Confidence | null;
  stillExists: boolean | null;
  evidence: string | null;
  recommendation: string | null;
  error: string | null;
  startedAt: string | null;
  completedAt: string | null;
}

export interface Pentest {
  id: string;
  label: string;
  status: 'completed' | 'failed' | 'cancelled' | 'skipped';
  trigger: 'manual' | 'pull-request' | 'commit';
  scheduleId: string | null;
  startedAt: string | null;
  endedAt: string | null;
  durationMs: number | null;
  url: string;
  findings: { total: number; bySeverity: Record<Severity, number> };
  coverage: {
    complete: boolean;
    tested: number;
    total: number;
    known: number;
    notTested: {
      item: string;
      code: string;
      cause: string;
      reason: string;
      checkIds?: string[];
      incomplete: boolean;
    }[];
  };
}

export interface Envelope<Name extends string, Data> {
  /** The same on every attempt of a delivery. */
  id: string;
  event: Name;
  createdAt: string;
  workspace: { id: string; slug: string };
  data: Data;
}

export type IssueCreated = Envelope<'issue.created', { issue: Issue }>;
export type IssueUpdated = Envelope<'issue.updated', { changed: (keyof Issue)[]; issue: Issue }>;
export type IssueStatusChanged = Envelope<'issue.status_changed', { previousStatus: IssueStatus; issue: Issue }>;
export type RetestCompleted = Envelope<'retest.completed', { retest: Retest; issue: Issue }>;
export type PentestCompleted = Envelope<'pentest.completed', { pentest: Pentest }>;

export type WebhookEvent = IssueCreated | IssueUpdated | IssueStatusChanged | RetestCompleted | PentestCompleted;
