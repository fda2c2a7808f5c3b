import type { Db } from '../platform/db/connect.ts';
import { getIssue } from './issues.ts';
import type { Issue } from './model.ts';
import { isClosedAsFixed } from './transitions.ts';

export type CloseState = Pick<Issue, 'status' | 'closedDisposition'>;

/**
 * Returns whether a new proof disproves the issue's close: it was closed as fixed, or as a duplicate of an `original`
 * that is now fixed or a false positive, and so no longer tracks the vulnerability.
 */
export const isDisprovedByRecurrence = (issue: CloseState, original: CloseState | null) =>
  original ? isClosedAsFixed(original) || original.status === 'false-positive' : isClosedAsFixed(issue);

export const shouldReopenOnRecurrence = async (db: Db, issue: Issue) =>
  isDisprovedByRecurrence(issue, issue.duplicateOf ? await getIssue(db, issue.workspaceId, issue.duplicateOf) : null);
