import { randomUUID } from 'node:crypto';
import { raw } from 'objection';
import {
  CHANNEL_TYPE_NAMES,
  DEFAULT_CHANNEL_EVENTS,
  type NewNotificationChannel,
  type NotificationChannelPatch,
} from '../../../contracts/rest/notification-channels.ts';
import { lockWorkspace } from '../../identity/workspaces/workspaces.ts';
import { recordAuditEntry, recordAuditUpdate } from '../../platform/audit.ts';
import type { Actor, Core } from '../../platform/core.ts';
import type { Db } from '../../platform/db/connect.ts';
import { createConflictError, requireFound } from '../../platform/errors.ts';
import { resolveDestination } from './destination.ts';
import { ChannelDelivery, NotificationChannel } from './model.ts';

const MAX_CHANNELS = 50;

export const listChannels = (db: Db, workspaceId: string) =>
  NotificationChannel.forWorkspace(db, workspaceId).orderBy('createdAt');

export async function getChannel(db: Db, workspaceId: string, id: string, { lock = false } = {}) {
  const query = NotificationChannel.forWorkspace(db, workspaceId).findById(id);
  return requireFound(await (lock ? query.forNoKeyUpdate() : query), 'Notification channel');
}

export async function createChannel(core: Core, actor: Actor, request: NewNotificationChannel) {
  const {
    type,
    name = CHANNEL_TYPE_NAMES[type],
    events = DEFAULT_CHANNEL_EVENTS,
    minSeverity,
    enabled = true,
    ...fields
  } = request;
  const workspaceId = actor.workspace.id;
  const id = randomUUID();
  const destination = await resolveDestination(core, { id, type }, fields);
  return core.db.transaction(async (trx) => {
    await lockWorkspace(trx, workspaceId);
    if ((await NotificationChannel.forWorkspace(trx, workspaceId).resultSize()) >= MAX_CHANNELS)
      throw createConflictError(`A workspace can have at most ${MAX_CHANNELS} notification channels`);
    const channel = await NotificationChannel.query(trx)
      .insert({ id, workspaceId, type, name, events, minSeverity, enabled, ...destination })
      .returning('*');
    const details = { type, host: channel.host, to: channel.smtp?.to, events, minSeverity };
    await recordAuditEntry(trx, actor, 'notification-channel.created', channel.toAuditSubject(), details);
    return channel.toView();
  });
}

export async function updateChannel(core: Core, actor: Actor, id: string, patch: NotificationChannelPatch) {
  const { name, events, minSeverity, enabled, ...fields } = patch;
  const stored = await getChannel(core.db, actor.workspace.id, id);
  const destination = Object.keys(fields).length > 0 ? await resolveDestination(core, stored, fields) : {};
  return core.db.transaction(async (trx) => {
    const channel = await getChannel(trx, actor.workspace.id, id, { lock: true });
    if (Object.keys(fields).length > 0 && channel.updatedAt !== stored.updatedAt)
      throw createConflictError('The channel was changed by another request; try again');
    const before = channel.toView();
    const updated = await channel
      .$query(trx)
      .patchAndFetch({ name, events, minSeverity, enabled, ...destination, updatedAt: raw('now()') });
    if (before.enabled && !updated.enabled) {
      await ChannelDelivery.forWorkspace(trx, actor.workspace.id)
        .where({ channelId: id, state: 'pending' })
        .patch({ state: 'dead-lettered', error: 'The channel was disabled' });
    }
    const secretField = fields.url ? 'url' : fields.password ? 'password' : undefined;
    await recordAuditUpdate(trx, actor, 'notification-channel.updated', updated.toAuditSubject(), {
      before,
      after: { ...updated.toView(), replacedSecret: secretField },
      fields: [...Object.keys(before).filter((field) => field !== 'updatedAt'), 'replacedSecret'],
    });
    return updated.toView();
  });
}

export function deleteChannel({ db }: Core, actor: Actor, id: string) {
  return db.transaction(async (trx) => {
    const channel = await getChannel(trx, actor.workspace.id, id, { lock: true });
    await channel.$query(trx).delete();
    await recordAuditEntry(trx, actor, 'notification-channel.deleted', channel.toAuditSubject());
  });
}
