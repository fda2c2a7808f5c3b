import { z } from 'zod';
import { Timestamp, Uuid } from '../common.ts';
import { createPageQueryFields, defineRoutes, pageFields, queryBoolean } from './route.ts';

export const NotificationView = z.object({
  id: Uuid,
  /** Such as `webhook.disabled`. */
  kind: z.string(),
  title: z.string(),
  body: z.string(),
  /** The absolute URL of the related console page. */
  link: z.string().nullable(),
  readAt: Timestamp.nullable(),
  createdAt: Timestamp,
});
export type NotificationView = z.infer<typeof NotificationView>;

export const NotificationQuery = z.object({ ...createPageQueryFields(50), unread: queryBoolean.default(false) });
export type NotificationQuery = z.infer<typeof NotificationQuery>;

export const notificationRoutes = defineRoutes({
  list: {
    method: 'get',
    path: '/notifications',
    summary: "List the workspace's notifications, newest first",
    scope: 'read',
    query: NotificationQuery,
    response: z.object({ notifications: z.array(NotificationView), unreadCount: z.int(), ...pageFields }),
  },
  markRead: {
    method: 'post',
    path: '/notifications/:notificationId/read',
    summary: 'Mark a notification as read',
    scope: 'write',
    params: z.object({ notificationId: Uuid }),
    response: NotificationView,
  },
  markAllRead: {
    method: 'post',
    path: '/notifications/read',
    summary: 'Mark every notification as read',
    scope: 'write',
    response: z.object({ marked: z.int() }),
  },
});
