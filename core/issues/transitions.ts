import type { ClosedMethod, IssuePatch, IssueStatus } from '../../contracts/rest/issues.ts';
import { isUnresolved } from '../../policy/verdict.ts';
import { createBadRequestError } from '../platform/errors.ts';
import type { Issue } from './model.ts';

export const NOT_CLOSED = {
  closedAt: null,
  closedDisposition: null,
  duplicateOf: null,
  closedMethod: null,
  closedReason: null,
  closedComments: null,
};

const EMPTY_CLOSE_RECORD = { ...NOT_CLOSED, closedVia: null, riskAcceptedUntil: null };

/** An issue's status and its close record. */
export type IssueState = Pick<Issue, 'status' | keyof typeof EMPTY_CLOSE_RECORD>;

/** Here `duplicateOf` is the original's id, never its label. */
export type StatusRequest = Omit<IssuePatch, 'endpointId'>;

/**
 * True if the issue was closed as fixed, which a new occurrence disproves. Other dispositions are manual triage
 * decisions.
 */
export const isClosedAsFixed = ({ status, closedDisposition }: Pick<IssueState, 'status' | 'closedDisposition'>) =>
  status === 'closed' && (closedDisposition ?? 'resolved') === 'resolved';

function getNextStatus(current: IssueStatus, { status, userFlaggedFalsePositive: flag }: StatusRequest): IssueStatus {
  const isContradictory = flag ? status && isUnresolved({ status }) : flag === false && status === 'false-positive';
  if (isContradictory) {
    throw createBadRequestError(`userFlaggedFalsePositive: ${flag} contradicts status "${status}"`);
  }
  if (flag) return 'false-positive';
  return status ?? (flag === false && current === 'false-positive' ? 'open' : current);
}

function getNextDisposition(current: IssueState, request: StatusRequest, status: IssueStatus) {
  const disposition =
    status === 'closed' ? (request.closedDisposition ?? current.closedDisposition ?? 'resolved') : null;
  for (const field of ['duplicateOf', 'closedDisposition'] as const) {
    if (request[field] && !disposition)
      throw createBadRequestError(`${field} needs the issue to end closed, and it would be ${status}`);
  }
  if (request.closedDisposition === 'duplicate' && !request.duplicateOf) {
    throw createBadRequestError('duplicateOf is required when closedDisposition is "duplicate"');
  }
  if (request.duplicateOf && disposition !== 'duplicate') {
    throw createBadRequestError('duplicateOf is only accepted when closedDisposition is "duplicate"');
  }
  if (request.riskAcceptedUntil && disposition !== 'risk-accepted') {
    throw createBadRequestError('riskAcceptedUntil is only accepted when closedDisposition is "risk-accepted"');
  }
  return disposition;
}

/** Returns the issue's state after `request`, or throws a 400 error if the request is invalid. */
export function applyStatusTransition(
  current: IssueState,
  request: StatusRequest,
  closeContext: { method: ClosedMethod; via?: string; at: string },
): IssueState {
  const status = getNextStatus(current.status, request);
  const closedDisposition = getNextDisposition(current, request, status);
  if (isUnresolved({ status })) return { status, ...EMPTY_CLOSE_RECORD };
  if (request.riskAcceptedUntil && request.riskAcceptedUntil <= closeContext.at) {
    throw createBadRequestError(`riskAcceptedUntil: ${request.riskAcceptedUntil} is not in the future`);
  }

  // Another disposition is a new decision, to which the previous date and reason do not apply.
  const isSameDecision = status === current.status && closedDisposition === current.closedDisposition;
  const closedVia = request.userFlaggedFalsePositive ? 'user-flagged-false-positive' : (closeContext.via ?? null);
  const before = isSameDecision
    ? current
    : { ...EMPTY_CLOSE_RECORD, closedAt: closeContext.at, closedMethod: closeContext.method, closedVia };
  return {
    status,
    closedAt: before.closedAt,
    closedDisposition,
    duplicateOf: request.duplicateOf ?? before.duplicateOf,
    closedMethod: before.closedMethod,
    closedVia: before.closedVia,
    closedReason: request.closedReason ?? (request.userFlaggedFalsePositiveReason || before.closedReason),
    closedComments: request.closedComments ?? before.closedComments,
    riskAcceptedUntil: request.riskAcceptedUntil === undefined ? before.riskAcceptedUntil : request.riskAcceptedUntil,
  };
}
