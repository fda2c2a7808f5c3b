import type { TicketView } from '../../../contracts/rest/trackers.ts';
import type { RemoteTicket } from '../../../contracts/trackers.ts';
import { lockWorkspace } from '../../identity/workspaces/workspaces.ts';
import { getIssue } from '../../issues/issues.ts';
import { toIssueAuditSubject } from '../../issues/write.ts';
import { recordAuditEntry } from '../../platform/audit.ts';
import type { Actor, Core } from '../../platform/core.ts';
import type { Db } from '../../platform/db/connect.ts';
import { createConflictError, requireFound } from '../../platform/errors.ts';
import { Ticket } from './model.ts';
import { enqueueTrackerSyncs, markTicketsPending } from './queue.ts';
import { serializeIssueState } from './reconcile.ts';
import { getTracker, resumeTrackerSync, type TrackerOpener, translateTrackerFailure } from './trackers.ts';

export const toTicketColumns = ({ id, key, url }: RemoteTicket) => ({ externalId: id, key, url });

const getTicket = async (db: Db, workspaceId: string, id: string) =>
  requireFound(await Ticket.forWorkspace(db, workspaceId).findById(id), 'Ticket');

export async function listTickets(db: Db, workspaceId: string, issueRef: string): Promise<TicketView[]> {
  const { id: issueId } = await getIssue(db, workspaceId, issueRef);
  const tickets = await Ticket.forWorkspace(db, workspaceId)
    .join('trackers', 'trackers.id', 'trackerId')
    .where({ issueId })
    .orderBy('tickets.createdAt')
    .select('tickets.*', 'provider')
    .castTo<(Ticket & Pick<TicketView, 'provider'>)[]>();
  return tickets.map((ticket) => ticket.toView(ticket));
}

/** Queues a new ticket or, given a key, links one. Linking changes neither side: only later changes are synced. */
export async function addTicket(
  core: Core,
  actor: Actor,
  openTracker: TrackerOpener,
  { issueRef, trackerId, key }: { issueRef: string; trackerId: string; key?: string },
): Promise<TicketView> {
  const workspaceId = actor.workspace.id;
  const access = (await getTracker(core.db, workspaceId, trackerId)).getAccess(core);
  const remote = key ? await translateTrackerFailure(openTracker(access, (client) => client.lookUp(key))) : undefined;

  return core.db.transaction(async (trx) => {
    await lockWorkspace(trx, workspaceId);
    const [tracker, issue] = [
      await getTracker(trx, workspaceId, trackerId),
      await getIssue(trx, workspaceId, issueRef),
    ];
    const queryTrackerTickets = () => Ticket.forWorkspace(trx, workspaceId).where({ trackerId });
    if (await queryTrackerTickets().findOne({ issueId: issue.id }))
      throw createConflictError(`This issue has a ticket in ${tracker.name} already`);
    if (remote && (await queryTrackerTickets().findOne({ externalId: remote.id })))
      throw createConflictError(`${remote.key} is linked to another issue already`);

    const linked = remote && {
      ...toTicketColumns(remote),
      standing: serializeIssueState(issue),
      closed: remote.outcome !== 'open',
    };
    const ticket = await Ticket.query(trx)
      .insert({ workspaceId, trackerId, issueId: issue.id, ...linked, sync: remote ? 'synced' : 'pending' })
      .returning('*');
    if (!remote) await enqueueTrackerSyncs(core, trx, [ticket]);
    const details = { tracker: tracker.name, key: remote?.key };
    await recordAuditEntry(
      trx,
      actor,
      remote ? 'issue.ticket_linked' : 'issue.ticket_queued',
      toIssueAuditSubject(issue),
      details,
    );
    return ticket.toView(tracker);
  });
}

export const syncTicketNow = (core: Core, workspaceId: string, id: string): Promise<TicketView> =>
  core.db.transaction(async (trx) => {
    const tracker = await getTracker(trx, workspaceId, (await getTicket(trx, workspaceId, id)).trackerId);
    await resumeTrackerSync(core, trx, tracker);
    await markTicketsPending(Ticket.forWorkspace(trx, workspaceId).where({ id }));
    return (await Ticket.forWorkspace(trx, workspaceId).patchAndFetchById(id, { error: null })).toView(tracker);
  });

export const unlinkTicket = ({ db }: Core, actor: Actor, id: string) =>
  db.transaction(async (trx) => {
    await lockWorkspace(trx, actor.workspace.id);
    const ticket = await getTicket(trx, actor.workspace.id, id);
    await ticket.$query(trx).delete();
    const issue = await getIssue(trx, actor.workspace.id, ticket.issueId);
    await recordAuditEntry(trx, actor, 'issue.ticket_unlinked', toIssueAuditSubject(issue), { key: ticket.key });
  });
