import { randomUUID } from 'node:crypto';
import { recordAuditEntry } from '../../platform/audit.ts';
import type { Actor, Core } from '../../platform/core.ts';
import type { Db, Transaction } from '../../platform/db/connect.ts';
import { buildConsoleUrl } from '../../platform/links.ts';
import { buildDeliveryWorkflowStart } from '../webhooks/queue.ts';
import { getChannel } from './channels.ts';
import { type ChannelMessage, createMessage } from './message.ts';
import { ChannelDelivery, type NotificationChannel } from './model.ts';

/** Stores a message, starts its workflow once the caller's transaction commits, and returns the delivery's id. */
export async function queueMessage(
  core: Core,
  trx: Transaction,
  { id: channelId, workspaceId }: NotificationChannel,
  event: ChannelDelivery['event'],
  message: ChannelMessage,
): Promise<string> {
  const id = randomUUID();
  await ChannelDelivery.query(trx).insert({ id, workspaceId, channelId, event, message });
  await core.outbox.add(trx, buildDeliveryWorkflowStart(core, { workspaceId, deliveryId: id }, 'channelDelivery'));
  return id;
}

/** Works for a disabled channel too, so that it can be tested before it is enabled. */
export function sendTestMessage(core: Core, actor: Actor, channelId: string) {
  const { workspace } = actor;
  return core.db.transaction(async (trx) => {
    const channel = await getChannel(trx, workspace.id, channelId, { lock: true });
    const message = createMessage({
      title: 'Test message from Assay',
      lines: [`The channel ${channel.name} of the workspace ${workspace.name} can receive notifications.`],
      link: { label: 'Open Assay', url: buildConsoleUrl(core, workspace, 'settings/integrations') },
    });
    const deliveryId = await queueMessage(core, trx, channel, 'test', message);
    await recordAuditEntry(trx, actor, 'notification-channel.tested', channel.toAuditSubject(), { deliveryId });
    return { deliveryId };
  });
}

export async function listChannelDeliveries(db: Db, { id, workspaceId }: NotificationChannel, limit: number) {
  const rows = await ChannelDelivery.forWorkspace(db, workspaceId)
    .where({ channelId: id })
    .orderBy('createdAt', 'desc')
    .limit(limit);
  return rows.map((row) => row.toView());
}
