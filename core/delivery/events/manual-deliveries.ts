// Deliveries that a user triggers manually.
import type { WebhookEvent } from '../../../contracts/events.ts';
import { Issue } from '../../issues/model.ts';
import { recordAuditEntry } from '../../platform/audit.ts';
import type { Actor, Core } from '../../platform/core.ts';
import type { Transaction } from '../../platform/db/connect.ts';
import { createConflictError, requireFound } from '../../platform/errors.ts';
import { lockWebhookEndpoint } from '../webhooks/endpoints.ts';
import { WebhookDelivery } from '../webhooks/model.ts';
import { buildDelivery, queueDeliveries } from '../webhooks/queue.ts';
import { loadEventIssues } from './issue-payload.ts';
import { buildSampleEventIssue } from './sample.ts';

async function lockEnabledEndpoint(trx: Transaction, workspaceId: string, id: string) {
  const endpoint = await lockWebhookEndpoint(trx, workspaceId, id);
  if (!endpoint.enabled) throw createConflictError('This webhook endpoint is disabled; enable it first');
  return endpoint;
}

/** Queues the newest finding as `issue.created`, whatever the endpoint subscribes to. */
export function sendTestEvent(core: Core, actor: Actor, endpointId: string) {
  const { workspace } = actor;
  return core.db.transaction(async (trx) => {
    const endpoint = await lockEnabledEndpoint(trx, workspace.id, endpointId);
    const newest = await Issue.forWorkspace(trx, workspace.id).orderBy('number', 'desc').limit(1).first().select('id');
    const realIssue = newest && (await loadEventIssues(core, trx, workspace, [newest.id])).get(newest.id);
    const issue = realIssue ?? buildSampleEventIssue(core, workspace);

    const createdAt = new Date().toISOString();
    const delivery = buildDelivery(endpointId, { event: 'issue.created', createdAt, workspace, data: { issue } });
    await queueDeliveries(core, trx, [delivery]);
    await recordAuditEntry(trx, actor, 'webhook-endpoint.tested', endpoint.toAuditSubject(), {
      deliveryId: delivery.id,
    });
    return { deliveryId: delivery.id, endpointId, event: delivery.event, sample: !realIssue, issueId: issue.id };
  });
}

/** Queues the same snapshot under a new id, with five attempts of its own. */
export function resendDelivery(core: Core, actor: Actor, endpointId: string, deliveryId: string) {
  const workspaceId = actor.workspace.id;
  return core.db.transaction(async (trx) => {
    const endpoint = await lockEnabledEndpoint(trx, workspaceId, endpointId);
    const original = requireFound(
      await WebhookDelivery.forWorkspace(trx, workspaceId).findOne({ id: deliveryId, endpointId }),
      'Delivery',
    );
    if (original.state === 'pending') throw createConflictError('This delivery is still being tried');

    const delivery = buildDelivery(endpointId, JSON.parse(original.body) as WebhookEvent);
    await queueDeliveries(core, trx, [delivery]);
    await original.$query(trx).patch({ resentAs: delivery.id });
    await recordAuditEntry(trx, actor, 'webhook-endpoint.resent', endpoint.toAuditSubject(), {
      deliveryId,
      resentAs: delivery.id,
    });
    return { deliveryId: delivery.id, endpointId, event: delivery.event };
  });
}
