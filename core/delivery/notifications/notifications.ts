import { raw } from 'objection';
import type { NotificationQuery, NotificationView } from '../../../contracts/rest/notifications.ts';
import type { Db } from '../../platform/db/connect.ts';
import { fetchPage, TenantModel } from '../../platform/db/model.ts';
import { requireFound } from '../../platform/errors.ts';

class Notification extends TenantModel {
  static override tableName = 'notifications';

  declare kind: string;
  declare title: string;
  declare body: string;
  declare link: string | null;
  declare readAt: string | null;

  toView(): NotificationView {
    const { id, kind, title, body, link, readAt, createdAt } = this;
    return { id, kind, title, body, link, readAt, createdAt };
  }
}

/** Creates a console notification for the whole workspace. Pass the transaction of the related change as `db`. */
export async function createNotification(
  db: Db,
  workspaceId: string,
  notice: { kind: string; title: string; body: string; link?: string | null },
): Promise<void> {
  await Notification.query(db).insert({ workspaceId, ...notice });
}

const queryUnreadNotifications = (db: Db, workspaceId: string) =>
  Notification.forWorkspace(db, workspaceId).whereNull('readAt');

export async function listNotifications(db: Db, workspaceId: string, { unread, ...range }: NotificationQuery) {
  const query = unread ? queryUnreadNotifications(db, workspaceId) : Notification.forWorkspace(db, workspaceId);
  const [{ rows, ...paging }, unreadCount] = await Promise.all([
    fetchPage(query.orderBy('createdAt', 'desc'), range),
    queryUnreadNotifications(db, workspaceId).resultSize(),
  ]);
  return { notifications: rows.map((row) => row.toView()), unreadCount, ...paging };
}

export async function markNotificationRead(db: Db, workspaceId: string, id: string) {
  const [row] = await Notification.forWorkspace(db, workspaceId)
    .where({ id })
    .patch({ readAt: raw('coalesce(read_at, now())') })
    .returning('*');
  return requireFound(row, 'Notification').toView();
}

export const markAllNotificationsRead = (db: Db, workspaceId: string) =>
  queryUnreadNotifications(db, workspaceId).patch({ readAt: raw('now()') });
