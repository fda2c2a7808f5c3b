import { z } from 'zod';
import { Timestamp, Uuid } from '../common.ts';
import { EventName, WebhookEvent } from '../events.ts';
import { createLimitSchema, defineRoutes, queryBoolean } from './route.ts';

export const ReceiverUrl = z.string().trim().min(1).max(2000);
export const EventList = z
  .array(EventName)
  .min(1, 'must contain at least one event')
  .transform((events) => [...new Set(events)])
  .pipe(z.array(EventName));
const Description = z.string().max(1000).nullable();

export const NewWebhookEndpoint = z.strictObject({
  url: ReceiverUrl,
  events: EventList,
  description: Description.optional(),
  enabled: z.boolean().default(true),
});
export type NewWebhookEndpoint = z.infer<typeof NewWebhookEndpoint>;

export const WebhookEndpointPatch = z
  .strictObject({ url: ReceiverUrl, events: EventList, description: Description, enabled: z.boolean() })
  .partial()
  .refine((patch) => Object.keys(patch).length > 0, 'Provide at least one of url, events, enabled and description');
export type WebhookEndpointPatch = z.infer<typeof WebhookEndpointPatch>;

export const WebhookEndpointView = z.object({
  id: Uuid,
  url: z.string(),
  events: z.array(EventName),
  enabled: z.boolean(),
  description: z.string().nullable(),
  health: z.object({
    lastAttemptAt: Timestamp.nullable(),
    lastStatus: z.enum(['success', 'failed']).nullable(),
    lastResponseCode: z.int().nullable(),
    consecutiveFailures: z.int(),
  }),
  createdAt: Timestamp,
  updatedAt: Timestamp,
});
export type WebhookEndpointView = z.infer<typeof WebhookEndpointView>;

/** One attempt. The attempts of one delivery share its `id`. */
export const DeliveryRecord = z.object({
  id: Uuid,
  event: EventName,
  status: z.enum(['pending', 'success', 'failed']),
  attempt: z.int(),
  responseCode: z.int().nullable(),
  responseBody: z.string().nullable(),
  error: z.string().nullable(),
  durationMs: z.int().nullable(),
  /** True on the last record of a delivery that will not be retried. */
  deadLettered: z.boolean(),
  /** The id of the delivery that resent this one. */
  resentAs: Uuid.nullable(),
  createdAt: Timestamp,
  deliveredAt: Timestamp.nullable(),
  payload: WebhookEvent.optional(),
});
export type DeliveryRecord = z.infer<typeof DeliveryRecord>;

export const DeliveryQuery = z.object({
  limit: createLimitSchema(50, 200),
  includePayload: queryBoolean.default(false),
  /** Lists only dead-lettered deliveries that have not been resent. */
  deadLettered: queryBoolean.default(false),
});
export type DeliveryQuery = z.infer<typeof DeliveryQuery>;

const WebhookEndpointParams = z.object({ endpointId: Uuid });
const singleWebhookRoute = { path: '/webhook-endpoints/:endpointId', params: WebhookEndpointParams };
const QueuedDelivery = z.object({ deliveryId: Uuid, endpointId: Uuid, event: EventName });

export const webhookRoutes = defineRoutes({
  list: {
    method: 'get',
    path: '/webhook-endpoints',
    summary: 'List webhook endpoints, newest first',
    scope: 'read',
    response: z.object({ endpoints: z.array(WebhookEndpointView) }),
  },
  create: {
    method: 'post',
    path: '/webhook-endpoints',
    summary: 'Register a webhook endpoint and get its signing secret',
    scope: 'write',
    body: NewWebhookEndpoint,
    status: 201,
    response: z.object({ endpoint: WebhookEndpointView, secret: z.string() }),
  },
  get: {
    ...singleWebhookRoute,
    method: 'get',
    summary: 'Get a webhook endpoint and its latest attempts',
    scope: 'read',
    response: z.object({ endpoint: WebhookEndpointView, recentDeliveries: z.array(DeliveryRecord) }),
  },
  update: {
    ...singleWebhookRoute,
    method: 'patch',
    summary: 'Update, disable or enable a webhook endpoint',
    scope: 'write',
    body: WebhookEndpointPatch,
    response: z.object({ endpoint: WebhookEndpointView }),
  },
  remove: {
    ...singleWebhookRoute,
    method: 'delete',
    summary: 'Delete a webhook endpoint and its delivery log',
    scope: 'write',
    response: z.object({ deleted: z.literal(true), id: Uuid }),
  },
  test: {
    method: 'post',
    path: '/webhook-endpoints/:endpointId/test',
    summary: 'Queue a test event',
    scope: 'write',
    params: WebhookEndpointParams,
    status: 202,
    response: QueuedDelivery.extend({ sample: z.boolean(), issueId: Uuid }),
  },
  deliveries: {
    method: 'get',
    path: '/webhook-endpoints/:endpointId/deliveries',
    summary: "List a webhook endpoint's attempts, newest first",
    scope: 'read',
    params: WebhookEndpointParams,
    query: DeliveryQuery,
    response: z.object({ deliveries: z.array(DeliveryRecord), limit: z.int() }),
  },
  rotateSecret: {
    method: 'post',
    path: '/webhook-endpoints/:endpointId/rotate-secret',
    summary: 'Rotate the signing secret; deliveries are also signed with the previous one for 24 hours',
    scope: 'write',
    params: WebhookEndpointParams,
    response: z.object({ endpoint: WebhookEndpointView, secret: z.string(), previousSecretExpiresAt: Timestamp }),
  },
  resend: {
    method: 'post',
    path: '/webhook-endpoints/:endpointId/deliveries/:deliveryId/resend',
    summary: 'Resend a finished delivery as a new delivery',
    scope: 'write',
    params: WebhookEndpointParams.extend({ deliveryId: Uuid }),
    status: 202,
    response: QueuedDelivery,
  },
});
