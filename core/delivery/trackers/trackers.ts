import { randomBytes, randomUUID } from 'node:crypto';
import type { NewTracker, TrackerPatch, TrackerProvider } from '../../../contracts/rest/trackers.ts';
import { TRACKERS, type TrackerAccess, type TrackerClient, TrackerFailure } from '../../../contracts/trackers.ts';
import { lockWorkspace } from '../../identity/workspaces/workspaces.ts';
import { validateCaCertificate } from '../../inventory/domains/domains.ts';
import { recordAuditEntry, recordAuditUpdate, redactValue } from '../../platform/audit.ts';
import type { Actor, Core } from '../../platform/core.ts';
import type { Db, Transaction } from '../../platform/db/connect.ts';
import {
  createBadRequestError,
  createConflictError,
  createUnprocessableError,
  requireFound,
} from '../../platform/errors.ts';
import { Ticket, Tracker } from './model.ts';
import { enqueueTrackerSyncs, markTicketsPending } from './queue.ts';

export type TrackerOpener = <Result>(
  access: TrackerAccess,
  work: (client: TrackerClient) => Promise<Result>,
) => Promise<Result>;

/** Converts a `TrackerFailure` to a 422 error, for a tracker request made during an API call. */
export const translateTrackerFailure = <Result>(request: Promise<Result>) =>
  request.catch((error) =>
    Promise.reject(error instanceof TrackerFailure ? createUnprocessableError(error.message) : error),
  );

const toAuditSubject = ({ id, name }: Tracker) => ({ type: 'tracker', id, name });

export const listTrackers = (db: Db, workspaceId: string) => Tracker.forWorkspace(db, workspaceId).orderBy('createdAt');

export const getTracker = async (db: Db, workspaceId: string, id: string) =>
  requireFound(await Tracker.forWorkspace(db, workspaceId).findById(id), 'Tracker');

async function verifyTrackerAccess(openTracker: TrackerOpener, access: TrackerAccess) {
  if (access.caCertificate) validateCaCertificate(access.caCertificate);
  await translateTrackerFailure(openTracker(access, (client) => client.check()));
}

export async function createTracker(core: Core, actor: Actor, openTracker: TrackerOpener, fields: NewTracker) {
  await verifyTrackerAccess(openTracker, fields);
  const { token, hookSecret = randomBytes(32).toString('hex'), ...settings } = fields;
  const { provider, baseUrl, project, name = `${TRACKERS[provider].displayName} ${project}` } = settings;
  const [id, workspaceId] = [randomUUID(), actor.workspace.id];
  return core.db.transaction(async (trx) => {
    await lockWorkspace(trx, workspaceId);
    const sameProjectTrackers = Tracker.forWorkspace(trx, workspaceId).whereRaw('lower(project) = lower(?)', [project]);
    if (await sameProjectTrackers.findOne({ provider, baseUrl }))
      throw createConflictError(`${project} is connected already`);
    const sealed = core.vault.seal({ token, hookSecret }, id);
    const tracker = await Tracker.query(trx)
      .insert({ ...settings, id, workspaceId, name, sealed })
      .returning('*');
    await recordAuditEntry(trx, actor, 'tracker.created', toAuditSubject(tracker), { provider, baseUrl, project });
    return { ...(await tracker.toView(core, trx)), hookSecret };
  });
}

/** Clears the tracker's backoff and enqueues a sync, after a user has changed its settings or requested one. */
export async function resumeTrackerSync(core: Core, trx: Transaction, { workspaceId, id }: Tracker): Promise<void> {
  await Tracker.forWorkspace(trx, workspaceId).findById(id).patch({ pausedUntil: null, failures: 0 });
  await enqueueTrackerSyncs(core, trx, [{ workspaceId, trackerId: id }]);
}

export async function updateTracker(
  core: Core,
  actor: Actor,
  openTracker: TrackerOpener,
  id: string,
  patch: TrackerPatch,
) {
  const { token, hookSecret, name, minSeverity, ...connectionFields } = patch;
  const before = await getTracker(core.db, actor.workspace.id, id);
  if (!TRACKERS[before.provider].hasAccountSettings && (connectionFields.email || connectionFields.issueType))
    throw createBadRequestError('email and issueType are for Jira only');
  const hasConnectionChanged = token !== undefined || Object.keys(connectionFields).length > 0;
  if (hasConnectionChanged)
    await verifyTrackerAccess(openTracker, { ...before.getAccess(core), ...connectionFields, ...(token && { token }) });

  return core.db.transaction(async (trx) => {
    await lockWorkspace(trx, actor.workspace.id);
    const current = await getTracker(trx, actor.workspace.id, id);
    const storedFields = { ...current, ...current.decryptSecrets(core) };
    const secrets = { ...current.decryptSecrets(core), ...(token && { token }), ...(hookSecret && { hookSecret }) };
    const changes = { ...connectionFields, name, minSeverity, sealed: core.vault.seal(secrets, id) };
    const tracker = await current
      .$query(trx)
      .patchAndFetch({ ...changes, ...(hasConnectionChanged && { error: null }) });
    await markTicketsPending(Ticket.forWorkspace(trx, tracker.workspaceId).where({ trackerId: id, sync: 'failed' }));
    await resumeTrackerSync(core, trx, tracker);
    await recordAuditUpdate(trx, actor, 'tracker.updated', toAuditSubject(tracker), {
      before: storedFields,
      after: { ...tracker, ...secrets },
      fields: Object.keys(patch),
      masks: { token: redactValue, hookSecret: redactValue, caCertificate: redactValue },
    });
    return tracker;
  });
}

export const deleteTracker = ({ db }: Core, actor: Actor, id: string) =>
  db.transaction(async (trx) => {
    await lockWorkspace(trx, actor.workspace.id);
    const tracker = await getTracker(trx, actor.workspace.id, id);
    await tracker.$query(trx).delete();
    await recordAuditEntry(trx, actor, 'tracker.deleted', toAuditSubject(tracker));
  });

/** Not scoped to a workspace, because an inbound webhook is identified only by the tracker id in its URL. */
export const findTrackerForHook = (db: Db, provider: TrackerProvider, id: string) =>
  Tracker.query(db).findOne({ id, provider });

export const handleTrackerHook = (core: Core, tracker: Tracker, externalId?: string) =>
  core.db.transaction(async (trx) => {
    const { workspaceId, id: trackerId } = tracker;
    await tracker.$query(trx).patch({ lastHookAt: new Date().toISOString() });
    if (externalId)
      await enqueueTrackerSyncs(
        core,
        trx,
        await markTicketsPending(Ticket.forWorkspace(trx, workspaceId).where({ trackerId, externalId })),
      );
  });
