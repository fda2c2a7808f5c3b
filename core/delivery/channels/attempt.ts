import type { AttemptResult, DeliveryRef } from '../../../contracts/workflows.ts';
import { getWorkspace } from '../../identity/workspaces/workspaces.ts';
import type { Core } from '../../platform/core.ts';
import { buildConsoleUrl } from '../../platform/links.ts';
import { createNotification } from '../notifications/notifications.ts';
import { toAttemptResult } from '../webhooks/attempt.ts';
import { MAX_ATTEMPTS } from '../webhooks/record-attempt.ts';
import type { DeliverySlots } from '../webhooks/slots.ts';
import { ChannelDelivery, NotificationChannel } from './model.ts';
import { createMessageSender, type SendOutcome } from './send.ts';

/** Until a message is this old, a rate-limited request does not count as an attempt. */
const MAX_RATE_LIMIT_WAIT_MS = 6 * 60 * 60 * 1000;

/** Records an attempt once, updates the channel's health, and notifies the workspace when messages start to be lost. */
function recordAttempt(core: Core, delivery: ChannelDelivery, { delivered, error }: SendOutcome) {
  const { id, workspaceId, channelId, event } = delivery;
  const attempts = delivery.attempts + 1;
  const isLastAttempt = event === 'test' || attempts >= MAX_ATTEMPTS;
  const finalState = delivered ? 'success' : isLastAttempt ? 'dead-lettered' : undefined;
  const now = new Date().toISOString();
  return core.db.transaction(async (trx) => {
    const channel = await NotificationChannel.forWorkspace(trx, workspaceId).findById(channelId).forNoKeyUpdate();
    const updatedCount = await ChannelDelivery.forWorkspace(trx, workspaceId)
      .where({ id, attempts: delivery.attempts })
      .patch({ attempts, state: finalState, error, deliveredAt: delivered ? now : null });
    if (!channel || updatedCount === 0) return;

    const shouldNotify = finalState === 'dead-lettered' && event !== 'test' && !channel.failureNotified;
    const failureNotified = !delivered && (channel.failureNotified || shouldNotify);
    await channel.$query(trx).patch({ lastAttemptAt: now, lastError: error, failureNotified });
    if (!shouldNotify) return;
    await createNotification(trx, workspaceId, {
      kind: 'notification-channel.failed',
      title: `A message to the channel ${channel.name} could not be delivered`,
      body: `${attempts} attempts failed, the last with: ${error}`,
      link: buildConsoleUrl(core, await getWorkspace(trx, workspaceId), 'settings/integrations'),
    });
  });
}

/** Makes a channel delivery's next attempt. `knownAttempts` makes a repeated call idempotent, as for webhooks. */
export function createChannelAttempter(core: Core, slots: DeliverySlots) {
  const sendMessage = createMessageSender(core);

  return async function attemptChannelDelivery(ref: DeliveryRef, knownAttempts: number): Promise<AttemptResult> {
    const { workspaceId, deliveryId } = ref;
    const delivery = await ChannelDelivery.forWorkspace(core.db, workspaceId).findById(deliveryId);
    const channel =
      delivery && (await NotificationChannel.forWorkspace(core.db, workspaceId).findById(delivery.channelId));
    if (!delivery || !channel) return { state: 'deleted' };
    if (delivery.state !== 'pending' || delivery.attempts > knownAttempts)
      return toAttemptResult(core, delivery.state, delivery.attempts);

    const slotOwner = { workspaceId, endpointId: channel.id };
    const release = await slots.acquire(slotOwner);
    if (!release) return { state: 'busy', waitMs: slots.scheduleRetry(slotOwner) };
    const outcome = await sendMessage(channel, delivery).finally(release);
    const canWait = delivery.event !== 'test' && Date.now() - Date.parse(delivery.createdAt) < MAX_RATE_LIMIT_WAIT_MS;
    if (outcome.retryAfterSeconds && canWait) {
      // The jitter keeps the messages of a burst from all retrying at once.
      return { state: 'busy', waitMs: Math.ceil(outcome.retryAfterSeconds * 1000 * (1 + Math.random())) };
    }
    await recordAttempt(core, delivery, outcome);
    return attemptChannelDelivery(ref, delivery.attempts);
  };
}
