import type { ConfigChange, ConfigSchedule } from '../../../contracts/rest/config.ts';
import type { App } from '../../inventory/apps/model.ts';
import type { Actor } from '../../platform/core.ts';
import type { Transaction } from '../../platform/db/connect.ts';
import { Schedule } from '../schedules/model.ts';
import { completeScheduleFields, insertSchedule, patchSchedule, removeSchedule } from '../schedules/schedules.ts';
import { describeChange, pickFields } from './changes.ts';
import type { AppliedConfig } from './model.ts';
import type { OwnershipTracker } from './ownership.ts';

/** A schedule is identified by its name, or else by its position among the unnamed ones of its frequency. */
function indexSchedules(schedules: ConfigSchedule[]): Map<string, ConfigSchedule> {
  const groups = Map.groupBy(schedules, ({ name, frequency }) => (name ? `name/${name}` : `frequency/${frequency}`));
  return new Map([...groups].flatMap(([key, group]) => group.map((schedule, index) => [`${key}/${index}`, schedule])));
}

/** Changes only the schedules in `previousIds`, which an earlier apply created. The caller syncs `changedSchedules`. */
export async function applySchedules(
  trx: Transaction,
  actor: Actor,
  ownership: OwnershipTracker,
  app: App,
  previousIds: AppliedConfig['scheduleIds'],
  schedules: ConfigSchedule[] = [],
) {
  const existingByKey = new Map<string, Schedule>();
  for (const [key, id] of previousIds) {
    const schedule = await Schedule.forWorkspace(trx, app.workspaceId).findById(id).forNoKeyUpdate();
    if (schedule) existingByKey.set(key, schedule);
  }
  const desiredByKey = indexSchedules(schedules);
  const changes: ConfigChange[] = [];
  const changedSchedules: Schedule[] = [];
  const scheduleIds: AppliedConfig['scheduleIds'] = [];

  for (const [key, existing] of existingByKey) {
    if (desiredByKey.has(key)) continue;
    changes.push(...describeChange({ type: 'schedule', name: existing.name }, existing, undefined));
    changedSchedules.push(await removeSchedule(trx, actor, existing.id));
  }
  for (const [key, desired] of desiredByKey) {
    const existing = existingByKey.get(key);
    // A schedule that someone paused stays paused, unless the file sets `enabled`.
    const enabled = ownership.resolveValue({
      key: `schedule/${key}/enabled`,
      label: `"enabled" of the schedule "${existing?.name}"`,
      current: existing?.enabled ?? true,
      desired: desired.enabled,
      defaultValue: true,
    });
    const { name, ...settings } = completeScheduleFields({ ...desired, enabled });
    const fields = { name, ...settings, applicationId: app.id };
    const change = existing
      ? describeChange({ type: 'schedule', name }, pickFields(existing.toView(), fields), fields)
      : describeChange({ type: 'schedule', name }, undefined, settings);
    let schedule = existing ?? (await insertSchedule(trx, actor, fields));
    if (existing && change.length > 0) schedule = await patchSchedule(trx, actor, existing, fields);
    if (change.length > 0) changedSchedules.push(schedule);
    changes.push(...change);
    scheduleIds.push([key, schedule.id]);
  }
  return { changes, changedSchedules, scheduleIds };
}
