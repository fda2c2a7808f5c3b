import { randomUUID } from 'node:crypto';
import type { WebhookEvent } from '../../../contracts/events.ts';
import { DELIVERY_TASK_TIMEOUT_MS, type DeliveryRef, getWebhookQueueName } from '../../../contracts/workflows.ts';
import type { Core } from '../../platform/core.ts';
import type { Transaction } from '../../platform/db/connect.ts';
import { splitIntoBatches } from '../../platform/db/model.ts';

export type DeliveryWorkflowType = 'webhookDelivery' | 'channelDelivery';

type Message = Pick<WebhookEvent, 'event' | 'createdAt' | 'workspace'> & { data: object };

/** Generates the id and serializes the body once, so that all attempts send the same bytes. */
export function buildDelivery(endpointId: string, { event, createdAt, workspace, data }: Message) {
  const id = randomUUID();
  const body = JSON.stringify({ id, event, createdAt, workspace: { id: workspace.id, slug: workspace.slug }, data });
  return { id, workspaceId: workspace.id, endpointId, event, body };
}

export const buildDeliveryWorkflowStart = (
  { config }: Core,
  input: DeliveryRef,
  workflowType: DeliveryWorkflowType = 'webhookDelivery',
) => ({
  workflowType,
  workflowId: `delivery-${input.deliveryId}`,
  taskQueue: getWebhookQueueName(config.taskQueue),
  workflowTaskTimeout: DELIVERY_TASK_TIMEOUT_MS,
  input,
});

/** Stores the deliveries, and starts their workflows once the caller's transaction commits. */
export async function queueDeliveries(core: Core, trx: Transaction, deliveries: ReturnType<typeof buildDelivery>[]) {
  for (const rows of splitIntoBatches(deliveries)) {
    await trx('webhookDeliveries').insert(rows);
    const starts = rows.map(({ id, workspaceId }) => buildDeliveryWorkflowStart(core, { workspaceId, deliveryId: id }));
    await core.outbox.add(trx, ...starts);
  }
}
