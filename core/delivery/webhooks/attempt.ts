import type { AttemptResult, DeliveryRef, DeliveryState } from '../../../contracts/workflows.ts';
import type { Core } from '../../platform/core.ts';
import type { Db } from '../../platform/db/connect.ts';
import { WebhookDelivery } from './model.ts';
import { createDeliveryPoster, type PreparedDelivery } from './post.ts';
import { recordAttempt } from './record-attempt.ts';
import type { DeliverySlots } from './slots.ts';

// Plain SQL: this runs for every attempt, and building the query would cost more than running it.
const PREPARE_DELIVERY_SQL = `
  select d.id, d.workspace_id as "workspaceId", d.endpoint_id as "endpointId", d.event, d.body, d.state, d.attempts,
    e.url, e.enabled, e.sealed_secret as "sealedSecret",
    case when e.previous_secret_expires_at > now() then e.sealed_previous_secret end as "sealedPreviousSecret"
  from webhook_deliveries d join webhook_endpoints e on e.id = d.endpoint_id
  where d.workspace_id = ? and d.id = ?`;

const prepareDelivery = async (db: Db, { workspaceId, deliveryId }: DeliveryRef) =>
  (await db.raw<{ rows: PreparedDelivery[] }>(PREPARE_DELIVERY_SQL, [workspaceId, deliveryId])).rows[0];

export const toAttemptResult = ({ config }: Core, state: DeliveryState, attempts: number): AttemptResult =>
  state === 'pending' ? { state, attempts, retrySeconds: config.webhookRetrySeconds } : { state, attempts };

/** Makes a delivery's next attempt: prepare, post, record. */
export function createDeliveryAttempter(core: Core, slots: DeliverySlots) {
  const postDelivery = createDeliveryPoster(core);

  /**
   * `knownAttempts` is the attempt count that the caller has seen, so that a repeated call does not make an extra
   * attempt.
   */
  return async function attemptDelivery(ref: DeliveryRef, knownAttempts: number): Promise<AttemptResult> {
    const delivery = await prepareDelivery(core.db, ref);
    if (!delivery) return { state: 'deleted' };
    if (delivery.state !== 'pending' || delivery.attempts > knownAttempts)
      return toAttemptResult(core, delivery.state, delivery.attempts);
    if (!delivery.enabled) {
      // Its event was being written while the endpoint was disabled.
      await WebhookDelivery.forWorkspace(core.db, ref.workspaceId)
        .findById(delivery.id)
        .patch({ state: 'dead-lettered' });
      return toAttemptResult(core, 'dead-lettered', delivery.attempts);
    }

    const release = await slots.acquire(delivery);
    if (!release) return { state: 'busy', waitMs: slots.scheduleRetry(delivery) };
    const outcome = await postDelivery(delivery).finally(release);
    const state = await recordAttempt(core, delivery, outcome);
    return state ? toAttemptResult(core, state, delivery.attempts + 1) : attemptDelivery(ref, delivery.attempts);
  };
}
