import { raw } from 'objection';
import { TrackerFailure } from '../../../contracts/trackers.ts';
import type { TrackerRef } from '../../../contracts/workflows.ts';
import { getWorkspace, lockWorkspace } from '../../identity/workspaces/workspaces.ts';
import type { Core } from '../../platform/core.ts';
import type { Db } from '../../platform/db/connect.ts';
import { buildConsoleUrl } from '../../platform/links.ts';
import { createNotification } from '../notifications/notifications.ts';
import { Ticket, Tracker } from './model.ts';
import { markTicketsPending, POLL_SECONDS } from './queue.ts';
import { CLOCK_SKEW_MS, finishTicketSync, syncTicket, type TrackerSyncContext } from './sync-ticket.ts';
import type { TrackerOpener } from './trackers.ts';

/** No new ticket is begun after this long; the next round takes it. */
const ROUND_TIMEOUT_MS = 20_000;
/** Longer than a round and its last ticket can take. */
const LEASE_SECONDS = 300;
const MAX_BACKOFF_SECONDS = 300;
const MAX_RETRY_AFTER_SECONDS = 3600;
/** About a quarter of an hour of outage. */
const NOTIFY_AFTER_FAILURES = 10;

const buildFutureTimestamp = (seconds: number) => raw(`now() + ? * interval '1 second'`, [seconds]);
const queryTracker = (db: Db, { workspaceId, trackerId }: TrackerRef) =>
  Tracker.forWorkspace(db, workspaceId).where({ id: trackerId });
const queryTickets = (db: Db, { workspaceId, id }: Tracker) =>
  Ticket.forWorkspace(db, workspaceId).where({ trackerId: id });
const queryPendingTickets = (db: Db, tracker: Tracker) => queryTickets(db, tracker).where({ sync: 'pending' });

/** Returns the least recently attempted ticket, so that a ticket which always fails cannot starve the others. */
async function claimNextTicket(db: Db, tracker: Tracker): Promise<Ticket | undefined> {
  const next = queryPendingTickets(db, tracker)
    .orderByRaw('attempted_at nulls first, created_at')
    .limit(1)
    .select('id');
  const [ticket] = await queryTickets(db, tracker)
    .where('id', next)
    .patch({ attemptedAt: raw('now()') })
    .returning('*');
  return ticket;
}

/** Returns the last `refused` failure, if any. Any other failure is thrown and ends the round. */
async function syncPendingTickets(context: TrackerSyncContext): Promise<TrackerFailure | undefined> {
  const { core, tracker } = context;
  let lastRejection: TrackerFailure | undefined;
  for (const endsAt = Date.now() + ROUND_TIMEOUT_MS; Date.now() < endsAt;) {
    const ticket = await claimNextTicket(core.db, tracker);
    if (!ticket) break;
    try {
      await syncTicket(context, ticket);
    } catch (error) {
      if (!(error instanceof TrackerFailure)) throw error;
      await finishTicketSync(core.db, ticket, error.kind === 'refused' ? 'failed' : 'pending', {
        error: error.message,
      });
      if (error.kind !== 'refused') throw error;
      lastRejection = error;
    }
  }
  return lastRejection;
}

async function pollChangedTickets({ core: { db }, tracker, client }: TrackerSyncContext): Promise<void> {
  const polledAt = new Date().toISOString();
  const changed = await client.changedSince(new Date(Date.parse(tracker.polledAt) - CLOCK_SKEW_MS));
  await db.transaction(async (trx) => {
    // A bulk change of issues marks many tickets too, and the two must not deadlock.
    await lockWorkspace(trx, tracker.workspaceId);
    await tracker.$query(trx).patch({ polledAt });
    const tickets = queryTickets(trx, tracker).whereNotNull('externalId');
    await markTicketsPending(changed === 'all' ? tickets : tickets.whereRaw('external_id = any(?)', [changed]));
  });
}

async function notifySyncFailure({ core, workspace, tracker }: TrackerSyncContext, { message }: TrackerFailure) {
  const link = buildConsoleUrl(core, workspace, 'settings/integrations');
  await createNotification(core.db, workspace.id, {
    kind: 'tracker.failed',
    title: `${tracker.name} is not in sync`,
    body: message,
    link,
  });
}

/** Runs one sync round and records its result on the tracker. Returns the backoff in seconds. */
async function runSyncRound(context: TrackerSyncContext): Promise<number> {
  const { core, tracker } = context;
  // Due at 90% of `POLL_SECONDS`, so that every periodic sync polls.
  const isPollDue = Date.now() - Date.parse(tracker.polledAt) > POLL_SECONDS * 900;
  if (!isPollDue && !(await queryPendingTickets(core.db, tracker).first())) return 0;

  let failure: TrackerFailure | undefined;
  try {
    failure = await syncPendingTickets(context);
    if (isPollDue) await pollChangedTickets(context);
  } catch (error) {
    if (!(error instanceof TrackerFailure)) throw error;
    failure = error;
  }
  const failures = failure && failure.kind !== 'refused' ? tracker.failures + 1 : 0;
  const shouldNotify = failures ? failures === NOTIFY_AFTER_FAILURES : failure?.message !== tracker.error;
  if (failure && shouldNotify) await notifySyncFailure(context, failure);
  await tracker.$query(core.db).patch({ failures, error: failure?.message ?? null });
  if (!failure || !failures) return 0;
  const backoff = Math.min(2 ** (failures - 1), MAX_BACKOFF_SECONDS);
  return Math.ceil(Math.max(backoff, Math.min(failure.retryAfterSeconds, MAX_RETRY_AFTER_SECONDS)));
}

/**
 * Syncs a tracker's pending tickets one at a time, unless another workflow holds the lease. Returns the seconds after
 * which to call again, or `null` if `leaseHolder` has no more work.
 */
export async function syncTracker(core: Core, openTracker: TrackerOpener, ref: TrackerRef, leaseHolder: string) {
  const { db } = core;
  const [tracker] = await queryTracker(db, ref)
    .whereRaw('(held_by = ? or coalesce(greatest(busy_until, paused_until) < now(), true))', [leaseHolder])
    .patch({ heldBy: leaseHolder, busyUntil: buildFutureTimestamp(LEASE_SECONDS) })
    .returning('*');
  if (!tracker) return null;

  const workspace = await getWorkspace(db, ref.workspaceId);
  const backoffSeconds = await openTracker(tracker.getAccess(core), (client) =>
    runSyncRound({ core, workspace, tracker, client }),
  );
  await queryTracker(db, ref)
    .where({ heldBy: leaseHolder })
    .patch({ busyUntil: null, pausedUntil: backoffSeconds ? buildFutureTimestamp(backoffSeconds) : null });
  // Checked after releasing the lease, because the workflow of a ticket that was added during the lease has already
  // exited.
  return backoffSeconds || ((await queryPendingTickets(db, tracker).first()) ? 0 : null);
}
