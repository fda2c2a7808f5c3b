import { randomUUID } from 'node:crypto';
import { type QueryBuilder, raw } from 'objection';
import { SEVERITIES } from '../../../contracts/common.ts';
import type { TrackerRef } from '../../../contracts/workflows.ts';
import { isUnresolved } from '../../../policy/verdict.ts';
import type { Core } from '../../platform/core.ts';
import type { Transaction } from '../../platform/db/connect.ts';
import { splitIntoBatches } from '../../platform/db/model.ts';
import type { IssueEditSnapshot, IssueSnapshot } from '../../platform/domain-events.ts';
import { Ticket, Tracker } from './model.ts';

export const POLL_SECONDS = 300;

/**
 * Starts a sync workflow for each tracker when the transaction commits. A workflow exits if another holds the tracker's
 * lease.
 */
export async function enqueueTrackerSyncs(core: Core, trx: Transaction, trackers: TrackerRef[]): Promise<void> {
  const distinct = new Map(trackers.map(({ trackerId, workspaceId }) => [trackerId, { trackerId, workspaceId }]));
  const starts = [...distinct.values()].map((input) => ({
    workflowType: 'trackerSync',
    workflowId: `tracker-${input.trackerId}-${randomUUID()}`,
    input,
  }));
  if (starts.length) await core.outbox.add(trx, ...starts);
}

export const markTicketsPending = (tickets: QueryBuilder<Ticket>) =>
  tickets.patch({ sync: 'pending', revision: raw('revision + 1') }).returning(['workspaceId', 'trackerId']);

/** Enqueues the ticket changes that `edits` require. Each `patch` contains only changed columns. */
export async function enqueueTicketUpdates(
  core: Core,
  trx: Transaction,
  workspaceId: string,
  edits: IssueEditSnapshot[],
  written: Map<string, IssueSnapshot>,
) {
  const stateChanges = edits.filter(({ patch }) => patch.status || patch.closedDisposition || patch.duplicateOf);
  const tickets = Ticket.forWorkspace(trx, workspaceId).whereRaw('issue_id = any(?)', [
    stateChanges.map(({ issue }) => issue.id),
  ]);
  if (stateChanges.length) await enqueueTrackerSyncs(core, trx, await markTicketsPending(tickets));
  const severityChanges = edits.flatMap(({ issue, patch }) => (patch.severity && written.get(issue.id)) || []);
  await applySeverityRules(core, trx, workspaceId, severityChanges);
}

/** For issues that are new, or have a new severity. */
export async function applySeverityRules(core: Core, trx: Transaction, workspaceId: string, issues: IssueSnapshot[]) {
  const unresolved = issues.filter(isUnresolved);
  if (!unresolved.length) return;
  const rules = await Tracker.forWorkspace(trx, workspaceId).whereNotNull('minSeverity').select('id', 'minSeverity');
  const tickets = rules.flatMap(({ id: trackerId, minSeverity }) => {
    const severities = SEVERITIES.slice(0, SEVERITIES.indexOf(minSeverity ?? 'critical') + 1);
    const matchingIssues = unresolved.filter(({ severity }) => severities.includes(severity));
    return matchingIssues.map(({ id }) => ({ workspaceId, trackerId, issueId: id }));
  });
  for (const batch of splitIntoBatches(tickets)) await trx('tickets').insert(batch).onConflict().ignore();
  await enqueueTrackerSyncs(core, trx, tickets);
}

/** Syncs each tracker every `POLL_SECONDS`, to recover from missed webhooks and lost workflows. */
export const enqueueDueTrackerSyncs = (core: Core) =>
  core.db.transaction(async (trx) => {
    const dueTrackers = await trx('trackers')
      .whereRaw(`woken_at < now() - ? * interval '1 second'`, [POLL_SECONDS])
      .whereExists(trx('tickets').whereRaw('tracker_id = trackers.id'))
      .update({ wokenAt: trx.fn.now() }, ['id', 'workspaceId']);
    await enqueueTrackerSyncs(
      core,
      trx,
      dueTrackers.map(({ id, workspaceId }) => ({ trackerId: id, workspaceId })),
    );
  });
