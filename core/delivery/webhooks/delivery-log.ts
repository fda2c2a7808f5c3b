import type { DeliveryQuery, DeliveryRecord } from '../../../contracts/rest/webhooks.ts';
import type { Db } from '../../platform/db/connect.ts';
import { WebhookDelivery, type WebhookEndpoint } from './model.ts';

type DeliveryLogRow = Pick<WebhookDelivery, 'id' | 'event' | 'state' | 'attempts' | 'resentAs'> & {
  body?: string;
  queuedAt: string;
} & Partial<DeliveryRecord>;

/**
 * A delivery with no attempt also has a record: `pending`, or `failed` if it was dead-lettered before its first
 * attempt.
 */
function toDeliveryRecord({
  id,
  event,
  state,
  attempts,
  resentAs,
  body,
  queuedAt,
  ...attemptColumns
}: DeliveryLogRow): DeliveryRecord {
  const isDeadLettered = state === 'dead-lettered';
  return {
    id,
    event,
    status: attemptColumns.status ?? (isDeadLettered ? 'failed' : 'pending'),
    attempt: attemptColumns.attempt ?? 1,
    responseCode: attemptColumns.responseCode ?? null,
    responseBody: attemptColumns.responseBody ?? null,
    error:
      attempts === 0 && isDeadLettered ? 'Not sent: the endpoint was disabled first' : (attemptColumns.error ?? null),
    durationMs: attemptColumns.durationMs ?? null,
    deadLettered: isDeadLettered && (attemptColumns.attempt ?? 0) === attempts,
    resentAs,
    createdAt: attemptColumns.createdAt ?? queuedAt,
    deliveredAt: attemptColumns.deliveredAt ?? null,
    ...(body && { payload: JSON.parse(body) }),
  };
}

/** An endpoint's newest attempts. Each query walks an index and stops at the limit. */
export async function listDeliveries(db: Db, { id, workspaceId }: WebhookEndpoint, query: DeliveryQuery) {
  const { limit, includePayload, deadLettered } = query;
  const qualifyColumns = (...columns: string[]) => columns.map((column) => `webhookDeliveries.${column}`);
  const queryAttempts = () =>
    WebhookDelivery.forWorkspace(db, workspaceId)
      .leftJoin('webhookAttempts as a', 'a.deliveryId', 'webhookDeliveries.id')
      .select('a.*', qualifyColumns('id', 'event', 'state', 'attempts', 'resentAs', 'createdAt as queuedAt'))
      .select(includePayload ? ['body'] : [])
      .limit(limit);
  const queryByDelivery = () => queryAttempts().where('webhookDeliveries.endpointId', id).orderBy('queuedAt', 'desc');

  // In this order, an attempt that ends in between is seen twice rather than never.
  const queries = deadLettered
    ? [
        queryByDelivery()
          .where({ state: 'dead-lettered', resentAs: null })
          .whereRaw('coalesce(a.attempt, 0) = attempts'),
      ]
    : [
        queryByDelivery().where({ attempts: 0 }),
        queryAttempts().where('a.endpointId', id).orderBy('a.createdAt', 'desc'),
      ];
  const records = new Map<string, DeliveryRecord>();
  for (const attemptQuery of queries) {
    for (const record of (await attemptQuery.castTo<DeliveryLogRow[]>()).map(toDeliveryRecord)) {
      records.set(`${record.id}/${record.attempt}`, record);
    }
  }
  return [...records.values()].sort((a, b) => b.createdAt.localeCompare(a.createdAt)).slice(0, limit);
}
