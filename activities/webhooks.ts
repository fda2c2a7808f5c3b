import { createChannelAttempter } from '../core/delivery/channels/attempt.ts';
import { createDeliveryAttempter } from '../core/delivery/webhooks/attempt.ts';
import { pruneDeliveries, restartStalledDeliveries } from '../core/delivery/webhooks/maintenance.ts';
import { createDeliverySlots } from '../core/delivery/webhooks/slots.ts';
import type { ActivityDependencies } from './dependencies.ts';

export function createWebhookActivities({ core }: ActivityDependencies) {
  const slots = createDeliverySlots();
  return {
    attemptDelivery: createDeliveryAttempter(core, slots),
    attemptChannelDelivery: createChannelAttempter(core, slots),
    pruneDeliveries: () => pruneDeliveries(core.db),
    reviveDeliveries: () => restartStalledDeliveries(core),
  };
}
