import type { TicketOutcome } from '../../../contracts/trackers.ts';
import { isUnresolved } from '../../../policy/verdict.ts';
import { type IssueState, isClosedAsFixed } from '../../issues/transitions.ts';
import type { Ticket } from './model.ts';

/** Serializes the fields of an issue that its ticket mirrors. */
export const serializeIssueState = ({ status, closedDisposition, duplicateOf }: IssueState) =>
  [status, closedDisposition, duplicateOf].filter(Boolean).join(' ');

export const getTicketOutcome = (issue: IssueState): TicketOutcome =>
  isUnresolved(issue) ? 'open' : isClosedAsFixed(issue) ? 'fixed' : 'dismissed';

/**
 * Compares the issue and the ticket with their states at the last sync. Only a side that has changed updates the other,
 * so there is no update loop, and a late or repeated webhook has no effect. If both have changed, the issue wins.
 */
export function chooseSyncAction(
  lastSync: Pick<Ticket, 'standing' | 'closed' | 'writing'>,
  issue: IssueState,
  remote: TicketOutcome,
): 'nothing' | 'comment' | 'push' | 'pull' {
  const hasIssueChanged = serializeIssueState(issue) !== lastSync.standing;
  // Into or out of review, which no ticket has a state for.
  const stayedOpen = isUnresolved(issue) && ['open', 'in-review'].includes(lastSync.standing);
  if (lastSync.writing || (hasIssueChanged && !stayedOpen)) return 'push';
  const remoteClosed = remote !== 'open';
  if (remoteClosed !== lastSync.closed && remoteClosed === isUnresolved(issue)) return 'pull';
  return hasIssueChanged ? 'comment' : 'nothing';
}
