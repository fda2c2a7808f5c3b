import { notificationChannelRoutes } from '../../contracts/rest/notification-channels.ts';
import {
  createChannel,
  deleteChannel,
  getChannel,
  listChannels,
  updateChannel,
} from '../../core/delivery/channels/channels.ts';
import { listChannelDeliveries, sendTestMessage } from '../../core/delivery/channels/deliveries.ts';
import { implementRoutes } from '../implement-routes.ts';

export const notificationChannelHandlers = implementRoutes('Notification channels', notificationChannelRoutes, {
  list: async ({ db, workspaceId }) => ({ channels: (await listChannels(db, workspaceId)).map((row) => row.toView()) }),
  create: ({ core, actor, body }) => createChannel(core, actor, body),
  get: async ({ db, workspaceId, params }) => (await getChannel(db, workspaceId, params.channelId)).toView(),
  update: ({ core, actor, params, body }) => updateChannel(core, actor, params.channelId, body),
  async remove({ core, actor, params: { channelId } }) {
    await deleteChannel(core, actor, channelId);
    return { success: true, channelId };
  },
  test: ({ core, actor, params }) => sendTestMessage(core, actor, params.channelId),
  deliveries: async ({ db, workspaceId, params, query }) => ({
    deliveries: await listChannelDeliveries(db, await getChannel(db, workspaceId, params.channelId), query.limit),
  }),
});
