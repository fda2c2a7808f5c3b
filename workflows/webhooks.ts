import {
  ApplicationFailure,
  continueAsNew,
  proxyActivities,
  proxyLocalActivities,
  sleep,
  workflowInfo,
} from '@temporalio/workflow';
import type { Activities } from '../activities/index.ts';
import { ATTEMPT_OPTIONS, type DeliveryRef } from '../contracts/workflows.ts';

// Local, since an attempt is short and safe to repeat, and this spares it two trips through the Temporal server.
const { attemptDelivery, attemptChannelDelivery } = proxyLocalActivities<Activities>(ATTEMPT_OPTIONS);

const maintenanceActivities = proxyActivities<Activities>({ startToCloseTimeout: '5m', retry: { maximumAttempts: 5 } });

/** One delivery, from its first attempt to its last. A dead-lettered one fails, so that Temporal can list them. */
async function runDelivery(ref: DeliveryRef, attempt: typeof attemptDelivery): Promise<'success' | 'deleted'> {
  let attemptCount = 0;
  while (!workflowInfo().continueAsNewSuggested) {
    const result = await attempt(ref, attemptCount);
    switch (result.state) {
      case 'busy':
        await sleep(result.waitMs);
        break;
      case 'pending':
        attemptCount = result.attempts;
        await sleep(Math.ceil(result.retrySeconds * 1000));
        break;
      case 'dead-lettered':
        throw ApplicationFailure.nonRetryable(`Dead-lettered; attempts made: ${result.attempts}`, 'DeadLettered');
      default:
        return result.state;
    }
  }
  return continueAsNew<typeof webhookDelivery>(ref);
}

export const webhookDelivery = (ref: DeliveryRef): Promise<'success' | 'deleted'> => runDelivery(ref, attemptDelivery);

/** Delivers one message to a Slack, Teams or email channel. */
export const channelDelivery = (ref: DeliveryRef) => runDelivery(ref, attemptChannelDelivery);

/** Hourly webhook maintenance. The function name is a registered Temporal workflow type and must not change. */
export async function webhookUpkeep(): Promise<void> {
  await maintenanceActivities.reviveDeliveries();
  while (await maintenanceActivities.pruneDeliveries());
}
