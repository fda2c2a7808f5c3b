import { randomBytes, randomUUID } from 'node:crypto';
import { raw, UniqueViolationError } from 'objection';
import type { NewWebhookEndpoint, WebhookEndpointPatch } from '../../../contracts/rest/webhooks.ts';
import { recordAuditEntry, recordAuditUpdate } from '../../platform/audit.ts';
import type { Actor, Core } from '../../platform/core.ts';
import type { Db, Transaction } from '../../platform/db/connect.ts';
import { createConflictError, requireFound } from '../../platform/errors.ts';
import { WebhookDelivery, WebhookEndpoint } from './model.ts';
import { getReceiverGuardOptions, validateReceiverUrl } from './url.ts';

const MAX_ENDPOINTS = 200;
const SECRET_OVERLAP_MS = 24 * 60 * 60 * 1000;

const generateSigningSecret = () => `whsec_${randomBytes(32).toString('hex')}`;

function rethrowDuplicateAsConflict(error: unknown): never {
  throw error instanceof UniqueViolationError
    ? createConflictError('This URL is already registered in this workspace')
    : error;
}

export const listWebhookEndpoints = (db: Db, workspaceId: string) =>
  WebhookEndpoint.forWorkspace(db, workspaceId).orderBy('createdAt', 'desc');

export const getWebhookEndpoint = async (db: Db, workspaceId: string, id: string) =>
  requireFound(await WebhookEndpoint.forWorkspace(db, workspaceId).findById(id), 'Webhook endpoint');

/** Whatever changes both an endpoint and its deliveries locks the endpoint first. */
export const lockWebhookEndpoint = async (trx: Transaction, workspaceId: string, id: string) =>
  requireFound(await WebhookEndpoint.forWorkspace(trx, workspaceId).findById(id).forNoKeyUpdate(), 'Webhook endpoint');

export async function createWebhookEndpoint(core: Core, actor: Actor, fields: NewWebhookEndpoint) {
  const workspaceId = actor.workspace.id;
  const url = await validateReceiverUrl(fields.url, getReceiverGuardOptions(core));
  if ((await WebhookEndpoint.forWorkspace(core.db, workspaceId).resultSize()) >= MAX_ENDPOINTS) {
    throw createConflictError(`A workspace can have at most ${MAX_ENDPOINTS} webhook endpoints`);
  }
  const id = randomUUID();
  const secret = generateSigningSecret();
  return core.db.transaction(async (trx) => {
    const endpoint = await WebhookEndpoint.query(trx)
      .insert({ ...fields, id, workspaceId, url, sealedSecret: core.vault.seal(secret, id) })
      .returning('*')
      .catch(rethrowDuplicateAsConflict);
    await recordAuditEntry(trx, actor, 'webhook-endpoint.created', endpoint.toAuditSubject(), {
      events: endpoint.events,
    });
    return { endpoint: endpoint.toView(), secret };
  });
}

export async function updateWebhookEndpoint(core: Core, actor: Actor, id: string, change: WebhookEndpointPatch) {
  const { url: storedUrl } = await getWebhookEndpoint(core.db, actor.workspace.id, id);
  // An unchanged URL is not looked up, so that a form can disable an endpoint whose host is gone.
  const url =
    change.url && change.url !== storedUrl
      ? await validateReceiverUrl(change.url, getReceiverGuardOptions(core))
      : change.url;
  return core.db.transaction(async (trx) => {
    const current = await lockWebhookEndpoint(trx, actor.workspace.id, id);
    const before = { ...current, events: current.events.toSorted() };
    const endpoint = await current
      .$query(trx)
      .patchAndFetch({ ...change, url, ...(change.enabled && { consecutiveFailures: 0 }), updatedAt: raw('now()') })
      .catch(rethrowDuplicateAsConflict);
    if (!endpoint.enabled) await markPendingDeliveriesDeadLettered(trx, endpoint.workspaceId, id);
    await recordAuditUpdate(trx, actor, 'webhook-endpoint.updated', endpoint.toAuditSubject(), {
      before,
      after: { ...endpoint, events: endpoint.events.toSorted() },
      fields: Object.keys(change),
      // The path and query of a receiver's URL often hold a token.
      masks: { url: (value) => `${new URL(String(value)).origin}/…` },
    });
    return endpoint.toView();
  });
}

/** Runs as an endpoint is disabled, so that enabling it again replays nothing. */
export const markPendingDeliveriesDeadLettered = (trx: Transaction, workspaceId: string, endpointId: string) =>
  WebhookDelivery.forWorkspace(trx, workspaceId)
    .where({ endpointId, state: 'pending' })
    .patch({ state: 'dead-lettered' });

export function deleteWebhookEndpoint({ db }: Core, actor: Actor, id: string) {
  return db.transaction(async (trx) => {
    const [deleted] = await WebhookEndpoint.forWorkspace(trx, actor.workspace.id).where({ id }).delete().returning('*');
    await recordAuditEntry(
      trx,
      actor,
      'webhook-endpoint.deleted',
      requireFound(deleted, 'Webhook endpoint').toAuditSubject(),
    );
  });
}

export function rotateWebhookSecret({ db, vault }: Core, actor: Actor, id: string) {
  const secret = generateSigningSecret();
  const previousSecretExpiresAt = new Date(Date.now() + SECRET_OVERLAP_MS).toISOString();
  return db.transaction(async (trx) => {
    const current = await lockWebhookEndpoint(trx, actor.workspace.id, id);
    const endpoint = await current.$query(trx).patchAndFetch({
      sealedSecret: vault.seal(secret, id),
      sealedPreviousSecret: current.sealedSecret,
      previousSecretExpiresAt,
      updatedAt: raw('now()'),
    });
    await recordAuditEntry(trx, actor, 'webhook-endpoint.secret-rotated', endpoint.toAuditSubject());
    return { endpoint: endpoint.toView(), secret, previousSecretExpiresAt };
  });
}
