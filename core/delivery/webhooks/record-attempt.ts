import { raw } from 'objection';
import type { DeliveryState } from '../../../contracts/workflows.ts';
import { createSystemActor, getWorkspace } from '../../identity/workspaces/workspaces.ts';
import { recordAuditEntry } from '../../platform/audit.ts';
import type { Core } from '../../platform/core.ts';
import type { Db, Transaction } from '../../platform/db/connect.ts';
import { buildConsoleUrl } from '../../platform/links.ts';
import { createNotification } from '../notifications/notifications.ts';
import { getWebhookEndpoint, markPendingDeliveriesDeadLettered } from './endpoints.ts';
import type { AttemptOutcome, PreparedDelivery } from './post.ts';

export const MAX_ATTEMPTS = 5;
const DISABLE_AT_FAILURES = 20;

// One statement, because all attempts of an endpoint contend for its row lock. It records each attempt number once,
// and does not change `consecutive_failures` of a disabled endpoint.
const RECORD_ATTEMPT_SQL = `
  with endpoint as (
    select id from webhook_endpoints where id = :endpointId and workspace_id = :workspaceId for no key update
  ), delivery as (
    update webhook_deliveries d set attempts = :attempt, state = coalesce(:finalState, d.state) from endpoint
    where d.id = :id and d.endpoint_id = endpoint.id and d.attempts < :attempt
    returning d.id, d.endpoint_id, d.state
  ), attempt as (
    insert into webhook_attempts
      (delivery_id, endpoint_id, attempt, status, response_code, response_body, error, duration_ms, created_at, delivered_at)
    select id, endpoint_id, :attempt, :status, :responseCode, :responseBody, :error, :durationMs, :startedAt, :deliveredAt
    from delivery
  )
  update webhook_endpoints e set
    last_attempt_at = greatest(last_attempt_at, :startedAt), last_status = :status, last_response_code = :responseCode,
    consecutive_failures = case
      when not enabled then consecutive_failures when :status = 'success' then 0 else consecutive_failures + 1
    end
  from delivery where e.id = delivery.endpoint_id
  returning delivery.state, e.enabled, e.consecutive_failures as failures`;

async function writeAttempt(
  db: Db,
  { id, workspaceId, endpointId, attempts }: PreparedDelivery,
  outcome: AttemptOutcome,
) {
  const attempt = attempts + 1;
  const delivered = outcome.status === 'success';
  const { rows } = await db.raw<{ rows: { state: DeliveryState; enabled: boolean; failures: number }[] }>(
    RECORD_ATTEMPT_SQL,
    {
      ...outcome,
      ...{ id, workspaceId, endpointId, attempt },
      finalState: delivered ? 'success' : attempt >= MAX_ATTEMPTS ? 'dead-lettered' : null,
      deliveredAt: delivered ? new Date(outcome.startedAt.getTime() + outcome.durationMs) : null,
    },
  );
  return rows[0];
}

async function disableEndpoint(
  core: Core,
  trx: Transaction,
  { workspaceId, endpointId }: PreparedDelivery,
  { error }: AttemptOutcome,
) {
  const endpoint = await getWebhookEndpoint(trx, workspaceId, endpointId);
  const workspace = await getWorkspace(trx, workspaceId);
  await endpoint.$query(trx).patch({ enabled: false, updatedAt: raw('now()') });
  await markPendingDeliveriesDeadLettered(trx, workspaceId, endpointId);
  await recordAuditEntry(trx, createSystemActor(workspace), 'webhook-endpoint.disabled', endpoint.toAuditSubject());
  await createNotification(trx, workspaceId, {
    kind: 'webhook.disabled',
    title: `The webhook endpoint at ${endpoint.toAuditSubject().name} was disabled`,
    body:
      `${DISABLE_AT_FAILURES} attempts in a row failed, the last with: ${error}. ` +
      'Events are neither sent to it nor kept for it until you enable it again.',
    link: buildConsoleUrl(core, workspace, `webhooks/${endpointId}`),
  });
}

/**
 * Records an attempt and updates the endpoint's health. Returns `undefined` if the attempt was already recorded or the
 * delivery was deleted.
 */
export async function recordAttempt(core: Core, delivery: PreparedDelivery, outcome: AttemptOutcome) {
  if (outcome.status === 'success') return (await writeAttempt(core.db, delivery, outcome))?.state;
  return core.db.transaction(async (trx): Promise<DeliveryState | undefined> => {
    const written = await writeAttempt(trx, delivery, outcome);
    if (!written?.enabled || written.failures < DISABLE_AT_FAILURES) return written?.state;
    await disableEndpoint(core, trx, delivery, outcome);
    return 'dead-lettered';
  });
}
