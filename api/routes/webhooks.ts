import { webhookRoutes } from '../../contracts/rest/webhooks.ts';
import { resendDelivery, sendTestEvent } from '../../core/delivery/events/manual-deliveries.ts';
import { listDeliveries } from '../../core/delivery/webhooks/delivery-log.ts';
import {
  createWebhookEndpoint,
  deleteWebhookEndpoint,
  getWebhookEndpoint,
  listWebhookEndpoints,
  rotateWebhookSecret,
  updateWebhookEndpoint,
} from '../../core/delivery/webhooks/endpoints.ts';
import { implementRoutes } from '../implement-routes.ts';

const RECENT_DELIVERIES_QUERY = { limit: 20, includePayload: false, deadLettered: false };

export const webhookHandlers = implementRoutes('Webhooks', webhookRoutes, {
  list: async ({ db, workspaceId }) => ({
    endpoints: (await listWebhookEndpoints(db, workspaceId)).map((row) => row.toView()),
  }),
  create: ({ core, actor, body }) => createWebhookEndpoint(core, actor, body),
  async get({ db, workspaceId, params }) {
    const endpoint = await getWebhookEndpoint(db, workspaceId, params.endpointId);
    return {
      endpoint: endpoint.toView(),
      recentDeliveries: await listDeliveries(db, endpoint, RECENT_DELIVERIES_QUERY),
    };
  },
  update: async ({ core, actor, params, body }) => ({
    endpoint: await updateWebhookEndpoint(core, actor, params.endpointId, body),
  }),
  async remove({ core, actor, params: { endpointId } }) {
    await deleteWebhookEndpoint(core, actor, endpointId);
    return { deleted: true as const, id: endpointId };
  },
  test: ({ core, actor, params }) => sendTestEvent(core, actor, params.endpointId),
  async deliveries({ db, workspaceId, params, query }) {
    const endpoint = await getWebhookEndpoint(db, workspaceId, params.endpointId);
    return { deliveries: await listDeliveries(db, endpoint, query), limit: query.limit };
  },
  rotateSecret: ({ core, actor, params }) => rotateWebhookSecret(core, actor, params.endpointId),
  resend: ({ core, actor, params }) => resendDelivery(core, actor, params.endpointId, params.deliveryId),
});
