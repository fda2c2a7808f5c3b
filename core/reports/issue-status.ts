import type { IssueDetail } from '../../contracts/rest/issues.ts';
import { isUnresolved } from '../../policy/verdict.ts';
import { formatDate } from './document.ts';

type Status = Pick<IssueDetail, 'status' | 'closedDisposition'>;

const STATUS_NAMES = {
  open: 'Open',
  'in-review': 'In review',
  'false-positive': 'False positive',
  resolved: 'Fixed',
  duplicate: 'Duplicate',
  'wont-fix': "Won't fix",
  'out-of-scope': 'Out of scope',
  'risk-accepted': 'Risk accepted',
};

export const STATUS_CLASSES = ['unresolved', 'fixed', 'accepted', 'dismissed'] as const;
export const ACCEPTED_DISPOSITIONS = ['risk-accepted', 'wont-fix'];

const getStatusKey = ({ status, closedDisposition }: Status) =>
  status === 'closed' ? (closedDisposition ?? 'resolved') : status;

export const formatStatus = (issue: Status) => STATUS_NAMES[getStatusKey(issue)];

/** `accepted` means that the vulnerability exists and was left unfixed on purpose. A deleted issue is `dismissed`. */
export function classifyStatus(issue: Status | undefined): (typeof STATUS_CLASSES)[number] {
  if (!issue) return 'dismissed';
  if (isUnresolved(issue)) return 'unresolved';
  const key = getStatusKey(issue);
  if (key === 'resolved') return 'fixed';
  return ACCEPTED_DISPOSITIONS.includes(key) ? 'accepted' : 'dismissed';
}

/** Whether a run's finding is in its counts. Accepting a risk does not remove it from them. */
export const isCounted = (issue: Status) => classifyStatus(issue) !== 'dismissed';

export const isOverdue = (issue: Status & Pick<IssueDetail, 'dueAt'>, now: string) =>
  isUnresolved(issue) && issue.dueAt !== null && issue.dueAt < now;

export const ACCEPTANCE_COLUMNS = { Accepted: 58, Until: 58, Reason: null };

type Acceptance = Pick<IssueDetail, 'closedAt' | 'riskAcceptedUntil' | 'closedReason'>;

export const buildAcceptanceCells = ({ closedAt, riskAcceptedUntil, closedReason }: Acceptance) => [
  formatDate(closedAt),
  formatDate(riskAcceptedUntil) || 'No expiry',
  closedReason || 'No reason was given',
];
