import type { NewSchedule } from '../../../contracts/rest/schedules.ts';
import type { ScheduleRef } from '../../../contracts/workflows.ts';
import { getApp } from '../../inventory/apps/apps.ts';
import { recordAuditEntry, recordAuditUpdate } from '../../platform/audit.ts';
import type { Actor, Core } from '../../platform/core.ts';
import type { Db, Transaction } from '../../platform/db/connect.ts';
import { createBadRequestError, requireFound } from '../../platform/errors.ts';
import { normalizeTimeZone } from './calendar.ts';
import { Schedule } from './model.ts';
import { syncSchedule } from './sync.ts';

const DEFAULT_NAMES = { daily: 'Daily pentest', weekly: 'Weekly pentest', monthly: 'Monthly pentest' };

export const getSchedule = async (db: Db, workspaceId: string, id: string) =>
  requireFound(await Schedule.forWorkspace(db, workspaceId).findById(id), 'Schedule');

export const listSchedules = (db: Db, workspaceId: string) =>
  Schedule.forWorkspace(db, workspaceId).orderBy(['createdAt', 'id']);

function normalizeScheduleFields<Fields extends Partial<NewSchedule>>(
  frequency: Schedule['frequency'],
  fields: Fields,
) {
  const { time, timeZone } = fields;
  if (fields.dayOfWeek !== undefined && frequency !== 'weekly')
    throw createBadRequestError('dayOfWeek is for a weekly schedule');
  if (fields.dayOfMonth !== undefined && frequency !== 'monthly')
    throw createBadRequestError('dayOfMonth is for a monthly schedule');
  return {
    ...fields,
    ...(time && { time: time.padStart(5, '0') }),
    ...(timeZone !== undefined && { timeZone: normalizeTimeZone(timeZone) }),
  };
}

/** Validates `fields`, and returns them as they are stored, with the defaults filled in. */
export function completeScheduleFields({ frequency, ...fields }: NewSchedule) {
  return {
    name: DEFAULT_NAMES[frequency],
    frequency,
    ...(frequency === 'weekly' && { dayOfWeek: 1 }),
    ...(frequency === 'monthly' && { dayOfMonth: 1 }),
    time: '02:00',
    timeZone: 'UTC',
    scanLevel: 'full' as const,
    ...normalizeScheduleFields(frequency, fields),
  };
}

/** The row is the source of truth. If Temporal is unreachable, a worker syncs the schedule later. */
export async function trySyncSchedule(core: Core, schedule: Schedule): Promise<Schedule> {
  const { id: scheduleId, workspaceId } = schedule;
  const synced = await syncSchedule(core, { workspaceId, scheduleId }).catch((err) => {
    core.log.warn({ err, scheduleId }, 'Temporal does not have the change to the schedule yet');
  });
  return synced ?? schedule;
}

export async function insertSchedule(trx: Transaction, actor: Actor, fields: NewSchedule): Promise<Schedule> {
  const workspaceId = actor.workspace.id;
  const row = { ...completeScheduleFields(fields), workspaceId };
  if (fields.applicationId) await getApp(trx, workspaceId, fields.applicationId);
  const schedule = await Schedule.query(trx).insert(row).returning('*');
  await recordAuditEntry(trx, actor, 'schedule.created', schedule.toAuditSubject(), fields);
  return schedule;
}

export async function patchSchedule(trx: Transaction, actor: Actor, schedule: Schedule, fields: Partial<NewSchedule>) {
  const patch = normalizeScheduleFields(fields.frequency ?? schedule.frequency, fields);
  if (fields.applicationId) await getApp(trx, actor.workspace.id, fields.applicationId);
  const before = schedule.toView();
  await schedule.$query(trx).patchAndFetch({ ...patch, nextRunAt: null, updatedAt: new Date().toISOString() });
  await recordAuditUpdate(trx, actor, 'schedule.updated', schedule.toAuditSubject(), {
    before,
    after: schedule.toView(),
    fields: Object.keys(patch),
  });
  return schedule;
}

export async function removeSchedule(trx: Transaction, actor: Actor, id: string): Promise<Schedule> {
  const schedule = await getSchedule(trx, actor.workspace.id, id);
  await schedule.$query(trx).delete();
  await recordAuditEntry(trx, actor, 'schedule.deleted', schedule.toAuditSubject());
  return schedule;
}

export const createSchedule = async (core: Core, actor: Actor, fields: NewSchedule) =>
  trySyncSchedule(core, await core.db.transaction((trx) => insertSchedule(trx, actor, fields)));

export async function updateSchedule(core: Core, actor: Actor, id: string, fields: Partial<NewSchedule>) {
  const updated = await core.db.transaction(async (trx) => {
    const schedule = await getSchedule(trx, actor.workspace.id, id);
    const hasDefaultName = [schedule.name, fields.name ?? schedule.name].every(
      (name) => name === DEFAULT_NAMES[schedule.frequency],
    );
    const defaultName = hasDefaultName && { name: DEFAULT_NAMES[fields.frequency ?? schedule.frequency] };
    return patchSchedule(trx, actor, schedule, { ...fields, ...defaultName });
  });
  return trySyncSchedule(core, updated);
}

export const deleteSchedule = async (core: Core, actor: Actor, id: string) =>
  trySyncSchedule(core, await core.db.transaction((trx) => removeSchedule(trx, actor, id)));

/** Deletes the schedules of an app that is being deleted. */
export async function deleteAppSchedules(
  core: Core,
  trx: Transaction,
  actor: Actor,
  item: { applicationId: string } | { endpointId: string },
): Promise<void> {
  if (!('applicationId' in item)) return;
  const workspaceId = actor.workspace.id;
  for (const schedule of await Schedule.forWorkspace(trx, workspaceId).where(item).delete().returning('*')) {
    await recordAuditEntry(trx, actor, 'schedule.deleted', schedule.toAuditSubject(), {
      ...item,
      reason: 'Its app was deleted',
    });
    // A trigger that finds no row launches nothing, and deletes Temporal's schedule.
    const input: ScheduleRef = { workspaceId, scheduleId: schedule.id };
    await core.outbox.add(trx, {
      workflowType: 'scheduledPentest',
      workflowId: `schedule-${schedule.id}-delete`,
      input,
    });
  }
}
