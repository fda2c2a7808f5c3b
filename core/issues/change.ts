import type { ClosedMethod, IssuePatch } from '../../contracts/rest/issues.ts';
import { isUnresolved } from '../../policy/verdict.ts';
import { queryMembers } from '../identity/members/members.ts';
import { getClosedMethod } from '../identity/members/roles.ts';
import { lockWorkspace } from '../identity/workspaces/workspaces.ts';
import { Endpoint } from '../inventory/endpoints/model.ts';
import { recordAuditEntry } from '../platform/audit.ts';
import type { Actor, Core } from '../platform/core.ts';
import type { Transaction } from '../platform/db/connect.ts';
import { createBadRequestError, createConflictError, requireFound } from '../platform/errors.ts';
import { formatIssueLabel } from '../platform/links.ts';
import { insertCommentIfNew } from './comments.ts';
import { buildDueDatePatch } from './due-dates.ts';
import { findIssueByRef, getIssue, getIssues } from './issues.ts';
import { Issue } from './model.ts';
import { buildSeverityPatch } from './severity-override.ts';
import { applyStatusTransition } from './transitions.ts';
import { type IssueEdit, type IssueFields, toIssueAuditSubject, writeIssueEdits } from './write.ts';

export interface IssueChange extends IssuePatch {
  /** By default `mcp` or `manual` for a user, and otherwise `api`. */
  closedMethod?: ClosedMethod;
  /** The provider of the tracker that closed it. */
  closedVia?: string;
  /** The vulnerability was proven after its close. Reopens the issue, and restarts its time to fix. */
  isRegression?: boolean;
  /** If the change closes issues, those that are already closed or false positives stay unchanged. */
  skipClosed?: boolean;
  /** Written unchanged: title, severity, location, lines, `findIntroducingCommit` and similar columns. */
  fields?: IssueFields;
  /** Why, for the audit row. */
  cause?: Record<string, unknown>;
}

/**
 * Every change to an issue goes through here: it applies the rules, and writes the rows, their events and their audit
 * rows in the caller's transaction. `refs` are ids or labels. A change that changes nothing writes nothing.
 *
 * It locks the workspace, so that no two requests can build a chain or a cycle of duplicates between them.
 */
export async function changeIssues(core: Core, trx: Transaction, actor: Actor, refs: string[], change: IssueChange) {
  const { closedMethod, closedVia, isRegression, skipClosed, fields, cause, endpointId, ...request } = change;
  const { id: workspaceId, remediationPolicy } = await lockWorkspace(trx, actor.workspace.id);
  const issues = await getIssues(trx, workspaceId, refs);
  if (request.unmodifiedSince) requireUnmodified(issues, request.unmodifiedSince);
  const { assigneeId } = request;
  const assignee = assigneeId === undefined ? undefined : await getAssigneeEmail(trx, workspaceId, assigneeId);
  const original = request.duplicateOf ? await findIssueByRef(trx, workspaceId, request.duplicateOf) : undefined;
  const status = isRegression ? 'open' : request.status;
  const statusRequest = { ...request, status, duplicateOf: original?.id ?? request.duplicateOf };
  const now = new Date().toISOString();
  const closeContext = { method: closedMethod ?? getClosedMethod(actor), via: closedVia, at: now };
  const auditDetails = { assignee, original: original && formatIssueLabel(original.number) };
  const isClosing = request.userFlaggedFalsePositive || (status && !isUnresolved({ status }));
  const affectedIssues = skipClosed && isClosing ? issues.filter(isUnresolved) : issues;

  const edits: IssueEdit[] = [];
  for (const issue of affectedIssues) {
    const patch = {
      ...fields,
      assigneeId,
      ...applyStatusTransition(issue, statusRequest, closeContext),
      ...buildSeverityPatch(issue, request, fields?.severity),
      ...(isRegression && { regressedAt: now, dueAtOverridden: false }),
      ...(endpointId !== undefined && (await buildMovePatch(trx, issue, endpointId))),
    };
    const dueDatePatch = buildDueDatePatch({ ...issue, ...patch }, request.dueAt, remediationPolicy);
    edits.push({ issue, patch: { ...patch, ...dueDatePatch }, auditDetails });
    if (isUnresolved(patch)) await saveCloseTextsAsComments(trx, actor, issue, request);
  }
  if (request.duplicateOf)
    edits.push(...(await moveDuplicates(trx, affectedIssues, requireFound(original, 'Original issue'))));

  const written = await writeIssueEdits(core, trx, actor, edits, cause);
  return {
    issues: issues.map((issue) => written.get(issue.id) ?? issue),
    updated: issues.filter(({ id }) => written.has(id)).length,
  };
}

/** `changeIssues` for one issue, in a transaction of its own. */
export async function changeIssue(core: Core, actor: Actor, ref: string, change: IssueChange): Promise<Issue> {
  const { issues } = await core.db.transaction((trx) => changeIssues(core, trx, actor, [ref], change));
  return requireFound(issues[0], 'Issue');
}

export function deleteIssue(core: Core, actor: Actor, ref: string): Promise<Issue> {
  return core.db.transaction(async (trx) => {
    await lockWorkspace(trx, actor.workspace.id);
    const issue = await getIssue(trx, actor.workspace.id, ref);
    const duplicates = await Issue.forWorkspace(trx, issue.workspaceId).where({ duplicateOf: issue.id }).select('id');
    const ids = duplicates.map(({ id }) => id);
    await changeIssues(core, trx, actor, ids, {
      status: 'open',
      cause: { originalDeleted: formatIssueLabel(issue.number) },
    });
    await issue.$query(trx).delete();
    await recordAuditEntry(trx, actor, 'issue.deleted', toIssueAuditSubject(issue), {
      name: issue.name,
      severity: issue.severity,
    });
    return issue;
  });
}

/** Unlinks the issues of an app or endpoint that is about to be deleted, so that `issue.updated` events are emitted. */
export async function unlinkIssues(
  core: Core,
  trx: Transaction,
  actor: Actor,
  parent: { applicationId: string } | { endpointId: string },
) {
  const linked = await Issue.forWorkspace(trx, actor.workspace.id).where(parent).select('id');
  const ids = linked.map(({ id }) => id);
  const fields = 'applicationId' in parent ? { applicationId: null, endpointId: null } : { endpointId: null };
  await changeIssues(core, trx, actor, ids, { fields, cause: { deleted: parent } });
}

/** Moves an endpoint's issues to its new app. Each is still retested on the app where it was proven. */
export async function moveIssuesWithEndpoint(
  core: Core,
  trx: Transaction,
  actor: Actor,
  { id: endpointId, applicationId }: { id: string; applicationId: string },
) {
  const issues = await Issue.forWorkspace(trx, actor.workspace.id).where({ endpointId });
  const edits = issues.map((issue) => ({ issue, patch: { applicationId, foundAt: issue.getProofLocation() } }));
  await writeIssueEdits(core, trx, actor, edits, { movedEndpointId: endpointId });
}

/** Unassigns the issues of a member who is about to be removed. */
export async function unassignIssues(core: Core, trx: Transaction, actor: Actor, userId: string) {
  const assigned = await Issue.forWorkspace(trx, actor.workspace.id).where({ assigneeId: userId }).select('id');
  const ids = assigned.map(({ id }) => id);
  await changeIssues(core, trx, actor, ids, { assigneeId: null, cause: { memberRemoved: true } });
}

function requireUnmodified(issues: Issue[], since: string) {
  const modified = issues.find(({ updatedAt }) => Date.parse(updatedAt) > Date.parse(since));
  if (!modified) return;
  const state = modified.closedDisposition ? `closed as ${modified.closedDisposition}` : modified.status;
  throw createConflictError(
    `${formatIssueLabel(modified.number)} was changed after it was read, and is now ${state}. Reload it and try again`,
  );
}

/** Returns the assignee's email address for the audit entry, or throws a 404 error if they are not a member. */
async function getAssigneeEmail(trx: Transaction, workspaceId: string, userId: string | null) {
  if (userId === null) return 'none';
  return requireFound((await queryMembers(trx, workspaceId).where({ userId }))[0], 'assigneeId: Member').email;
}

/** An unresolved issue has no close record, so the request's close texts are stored as comments. */
async function saveCloseTextsAsComments(trx: Transaction, actor: Actor, issue: Issue, request: IssuePatch) {
  for (const text of [request.closedReason, request.userFlaggedFalsePositiveReason, request.closedComments])
    if (text?.trim()) await insertCommentIfNew(trx, actor, issue, text);
}

/** When the `closing` issues become duplicates, their own duplicates are reassigned to `original`. */
async function moveDuplicates(trx: Transaction, closing: Issue[], original: Issue): Promise<IssueEdit[]> {
  const ids = closing.map(({ id }) => id);
  if (ids.includes(original.id)) throw createBadRequestError('duplicateOf: an issue cannot be a duplicate of itself');
  if (original.duplicateOf) {
    throw createBadRequestError(
      `duplicateOf: ${formatIssueLabel(original.number)} is itself closed as a duplicate; name its original`,
    );
  }
  const auditDetails = { original: formatIssueLabel(original.number) };
  const duplicates = await Issue.forWorkspace(trx, original.workspaceId)
    .whereIn('duplicateOf', ids)
    .whereNotIn('id', ids);
  return duplicates.map((issue) => ({ issue, patch: { duplicateOf: original.id }, auditDetails }));
}

async function buildMovePatch(trx: Transaction, issue: Issue, endpointId: string | null) {
  const foundAt = issue.getProofLocation();
  if (endpointId === null) return { endpointId, applicationId: null, method: null, path: null, foundAt };
  if (endpointId === issue.endpointId) return {};

  const { workspaceId, name, pentestId } = issue;
  const { applicationId, method, path } = requireFound(
    await Endpoint.forWorkspace(trx, workspaceId).findById(endpointId),
    'Endpoint',
  );
  const pentestIds = trx('sightings').where({ issueId: issue.id }).select('pentestId');
  const issueIdsOfSameRuns = trx('sightings').whereIn('pentestId', pentestIds).select('issueId');
  const duplicate = await Issue.forWorkspace(trx, workspaceId)
    .findOne({ name, endpointId })
    .where((builder) => builder.where({ pentestId }).orWhereIn('id', issueIdsOfSameRuns));
  if (duplicate)
    throw createConflictError(
      `${formatIssueLabel(duplicate.number)} has the same name and endpoint in the same pentest`,
    );
  return { endpointId, applicationId, method, path, foundAt };
}
