import type { ScheduleRef } from '../../../contracts/workflows.ts';
import { createSystemActor, lockWorkspace } from '../../identity/workspaces/workspaces.ts';
import { resolveLaunchBranch } from '../../inventory/repositories/branch.ts';
import type { Core } from '../../platform/core.ts';
import type { Transaction } from '../../platform/db/connect.ts';
import { ClientError } from '../../platform/errors.ts';
import { formatPentestLabel } from '../../platform/links.ts';
import { queuePentest, selectAppsForLaunch } from '../../scans/pentests/launch.ts';
import { getScheduledLocalTime } from './calendar.ts';
import { Schedule } from './model.ts';
import { notifyMissedRun } from './notifications.ts';
import { syncSchedule } from './sync.ts';

/** A trigger that is later than this launches nothing, because the owner chose the time of day. */
const MAX_DELAY_MS = 60 * 60 * 1000;

/** Returns the reason if no run was launched, otherwise `undefined`. */
async function launchScheduledPentest(core: Core, trx: Transaction, schedule: Schedule): Promise<string | undefined> {
  const { id: scheduleId, workspaceId, applicationId, scanLevel } = schedule;
  const actor = createSystemActor(await lockWorkspace(trx, workspaceId));
  try {
    const selection = await selectAppsForLaunch(trx, workspaceId, undefined, applicationId ?? undefined);
    const branch = await resolveLaunchBranch(trx, workspaceId, selection.apps);
    const { pentest, reused } = await queuePentest(core, trx, actor, selection, { scanLevel, scheduleId, branch }, {});
    if (reused) return `Its last run, ${formatPentestLabel(pentest.number)}, has not ended`;
    await schedule.$query(trx).patch({ lastRunAt: pentest.createdAt, lastPentestId: pentest.id });
    return undefined;
  } catch (error) {
    if (error instanceof ClientError) return error.message;
    throw error;
  }
}

/** Launches the run that was due at `dueAt`, or notifies the workspace of why it was missed. Idempotent. */
export async function triggerSchedule(core: Core, ref: ScheduleRef, dueAt: number): Promise<void> {
  await core.db.transaction(async (trx) => {
    await lockWorkspace(trx, ref.workspaceId);
    const schedule = await Schedule.forWorkspace(trx, ref.workspaceId).findById(ref.scheduleId);
    const scheduledTime = schedule?.enabled && getScheduledLocalTime(schedule, dueAt);
    if (!schedule || !scheduledTime || scheduledTime === schedule.lastOccasion) return;
    await schedule.$query(trx).patch({ lastOccasion: scheduledTime, nextRunAt: null });
    const missedReason =
      Date.now() - dueAt > MAX_DELAY_MS
        ? `The service was not running at ${scheduledTime}`
        : await launchScheduledPentest(core, trx, schedule);
    if (missedReason) await notifyMissedRun(core, trx, schedule, missedReason);
  });
  await syncSchedule(core, ref);
}
