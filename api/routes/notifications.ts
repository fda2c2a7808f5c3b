import { notificationRoutes } from '../../contracts/rest/notifications.ts';
import {
  listNotifications,
  markAllNotificationsRead,
  markNotificationRead,
} from '../../core/delivery/notifications/notifications.ts';
import { implementRoutes } from '../implement-routes.ts';

export const notificationHandlers = implementRoutes('Notifications', notificationRoutes, {
  list: ({ db, workspaceId, query }) => listNotifications(db, workspaceId, query),
  markRead: ({ db, workspaceId, params }) => markNotificationRead(db, workspaceId, params.notificationId),
  markAllRead: async ({ db, workspaceId }) => ({ marked: await markAllNotificationsRead(db, workspaceId) }),
});
