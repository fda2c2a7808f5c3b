import { type ModelObject, raw } from 'objection';
import type { WorkspaceRef } from '../../../contracts/rest/workspaces.ts';
import { type RemoteTicket, TRACKERS, type TrackerClient, TrackerFailure } from '../../../contracts/trackers.ts';
import { createSystemActor, lockWorkspace } from '../../identity/workspaces/workspaces.ts';
import { changeIssues, type IssueChange } from '../../issues/change.ts';
import { Issue } from '../../issues/model.ts';
import { toIssueAuditSubject } from '../../issues/write.ts';
import { recordAuditEntry } from '../../platform/audit.ts';
import type { Core } from '../../platform/core.ts';
import type { Db } from '../../platform/db/connect.ts';
import { buildStatusComment, buildTicket } from './content.ts';
import { Ticket, type Tracker } from './model.ts';
import { chooseSyncAction, getTicketOutcome, serializeIssueState } from './reconcile.ts';
import { toTicketColumns } from './tickets.ts';

export interface TrackerSyncContext {
  core: Core;
  workspace: WorkspaceRef;
  tracker: Tracker;
  client: TrackerClient;
}

/** Allowance for the difference between the tracker's clock and Assay's. */
export const CLOCK_SKEW_MS = 120_000;

const queryTicket = (db: Db, { workspaceId, id }: Ticket) => Ticket.forWorkspace(db, workspaceId).findById(id);

/** Ends a sync. The ticket stays pending if there has been a new reason to sync it meanwhile. */
export const finishTicketSync = (db: Db, ticket: Ticket, sync: Ticket['sync'], columns: Partial<ModelObject<Ticket>>) =>
  queryTicket(db, ticket).patch({
    ...columns,
    sync: raw('case when revision = ? then ? else sync end', [ticket.revision, sync]),
  });

/**
 * After a create request with an unknown result, searches for the ticket, and repeats the request only if the ticket
 * has not appeared within `settleSeconds`.
 */
async function createRemoteTicketOnce({ core, workspace, client }: TrackerSyncContext, ticket: Ticket, issue: Issue) {
  const { id, createSentAt, createdAt } = ticket;
  await client.check();
  if (createSentAt) {
    const existingTicket = await client.findCreated(id, new Date(Date.parse(createdAt) - CLOCK_SKEW_MS));
    if (existingTicket) return existingTicket;
    if (Date.now() - Date.parse(createSentAt) < client.settleSeconds * 1000)
      throw new TrackerFailure('busy', 'Waiting to see whether an earlier attempt made the ticket');
  }
  if (!(await queryTicket(core.db, ticket).where({ createSentAt }).patch({ createSentAt: new Date().toISOString() })))
    return undefined;
  try {
    return await client.create(buildTicket(core, workspace, issue, id));
  } catch (error) {
    if (error instanceof TrackerFailure && error.kind !== 'unknown')
      await queryTicket(core.db, ticket).patch({ createSentAt });
    throw error;
  }
}

async function createAndLinkTicket(context: TrackerSyncContext, ticket: Ticket, issue: Issue) {
  const remote = await createRemoteTicketOnce(context, ticket, issue);
  if (!remote) return undefined;
  await context.core.db.transaction(async (trx) => {
    await queryTicket(trx, ticket).patch(toTicketColumns(remote));
    const details = { tracker: context.tracker.name, key: remote.key };
    await recordAuditEntry(
      trx,
      createSystemActor(context.workspace),
      'issue.ticket_created',
      toIssueAuditSubject(issue),
      details,
    );
  });
  return remote;
}

const buildSyncedColumns = (issue: Issue, remote: RemoteTicket, outcome = remote.outcome) => ({
  ...toTicketColumns(remote),
  standing: serializeIssueState(issue),
  closed: outcome !== 'open',
  writing: false,
  error: null,
});

/** Applies the ticket's new state to the issue, and records the sync in the same transaction. */
function pullTicketState({ core, workspace, tracker }: TrackerSyncContext, ticket: Ticket, remote: RemoteTicket) {
  const closed: IssueChange = {
    status: 'closed',
    closedDisposition: remote.outcome === 'fixed' ? 'resolved' : 'wont-fix',
    closedVia: tracker.provider,
    closedReason: `${remote.key} was closed in ${TRACKERS[tracker.provider].displayName} (${remote.state.slice(0, 100)})`,
  };
  const change: IssueChange = remote.outcome === 'open' ? { status: 'open' } : closed;
  return core.db.transaction(async (trx) => {
    await lockWorkspace(trx, workspace.id);
    if (!(await queryTicket(trx, ticket).where({ revision: ticket.revision }).forUpdate())) return;
    const actor = { ...createSystemActor(workspace), name: tracker.name };
    const { issues } = await changeIssues(core, trx, actor, [ticket.issueId], {
      ...change,
      cause: { ticket: remote.key },
    });
    for (const issue of issues)
      await queryTicket(trx, ticket).patch({ ...buildSyncedColumns(issue, remote), sync: 'synced' });
  });
}

/** Synchronizes one ticket with its issue. Safe to interrupt at any point and to run again. */
export async function syncTicket(context: TrackerSyncContext, ticket: Ticket): Promise<void> {
  const { core, client } = context;
  const issue = await Issue.forWorkspace(core.db, ticket.workspaceId).findById(ticket.issueId);
  if (!issue) return;
  const remote = ticket.externalId
    ? await client.read(ticket.externalId)
    : await createAndLinkTicket(context, ticket, issue);
  if (!remote) return;

  const action = chooseSyncAction(ticket, issue, remote.outcome);
  if (action === 'pull') return pullTicketState(context, ticket, remote);
  const outcome = action === 'push' ? getTicketOutcome(issue) : remote.outcome;
  if (outcome !== remote.outcome) {
    await queryTicket(core.db, ticket).patch({ writing: true });
    await client.move(remote, outcome);
  }
  if (action !== 'nothing') await client.comment(remote.id, await buildStatusComment(core, issue, ticket.trackerId));
  await finishTicketSync(core.db, ticket, 'synced', buildSyncedColumns(issue, remote, outcome));
}
