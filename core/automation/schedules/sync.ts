import { ScheduleAlreadyRunning, ScheduleNotFoundError } from '@temporalio/client';
import type { ScheduleRef } from '../../../contracts/workflows.ts';
import type { Core } from '../../platform/core.ts';
import { buildScheduleSpec, getScheduledLocalTime } from './calendar.ts';
import { Schedule } from './model.ts';
import { notifyMissedRun } from './notifications.ts';

const CALL_TIMEOUT_MS = 5000;

const getTemporalScheduleId = (id: string) => `schedule-${id}`;
const getScheduleHandle = ({ temporal }: Core, id: string) => temporal.schedule.getHandle(getTemporalScheduleId(id));
const callWithTimeout = <Result>({ temporal }: Core, call: () => Promise<Result>) =>
  temporal.withDeadline(Date.now() + CALL_TIMEOUT_MS, call);
const ignoreNotFound = (error: unknown) => (error instanceof ScheduleNotFoundError ? undefined : Promise.reject(error));

async function upsertTemporalSchedule(core: Core, schedule: Schedule): Promise<void> {
  const { id, workspaceId, enabled } = schedule;
  const ref: ScheduleRef = { workspaceId, scheduleId: id };
  const options = {
    spec: buildScheduleSpec(schedule),
    action: {
      type: 'startWorkflow' as const,
      workflowType: 'scheduledPentest',
      taskQueue: core.config.taskQueue,
      args: [ref],
    },
    // A late trigger launches nothing, but must still run so that the owner is notified of the missed run.
    policies: { catchupWindow: '32 days', overlap: 'BUFFER_ALL' } as const,
    state: { paused: !enabled },
  };
  try {
    await core.temporal.schedule.create({ scheduleId: getTemporalScheduleId(id), ...options });
  } catch (error) {
    if (!(error instanceof ScheduleAlreadyRunning)) throw error;
    await getScheduleHandle(core, id).update(() => options);
  }
}

/** Updates Temporal's schedule from the row, which is the source of truth, and stores `nextRunAt`. */
export function syncSchedule(core: Core, { workspaceId, scheduleId }: ScheduleRef): Promise<Schedule | undefined> {
  return core.db.transaction(async (trx) => {
    const schedule = await Schedule.forWorkspace(trx, workspaceId).findById(scheduleId).forNoKeyUpdate();
    const handle = getScheduleHandle(core, scheduleId);
    if (!schedule) return callWithTimeout(core, () => handle.delete()).then(() => undefined, ignoreNotFound);
    const { info } = await callWithTimeout(core, () =>
      upsertTemporalSchedule(core, schedule).then(() => handle.describe()),
    );
    const isNext = (time: Date) =>
      ![undefined, schedule.lastOccasion].includes(getScheduledLocalTime(schedule, time.getTime()));
    const next = schedule.enabled ? info.nextActionTimes.find(isNext) : undefined;
    await schedule.$query(trx).patch({ nextRunAt: next?.toISOString() ?? null });
    return schedule;
  });
}

/** Completes changes that an outage interrupted, and recreates schedules that Temporal has lost, as after a restore. */
export async function reconcileSchedules(core: Core): Promise<void> {
  for (const schedule of await Schedule.query(core.db).where({ enabled: true })) {
    const { id: scheduleId, workspaceId, nextRunAt } = schedule;
    const description = await callWithTimeout(core, () => getScheduleHandle(core, scheduleId).describe()).catch(
      ignoreNotFound,
    );
    if (description && nextRunAt) continue;
    if (nextRunAt && Date.parse(nextRunAt) < Date.now()) {
      await core.db.transaction(async (trx) => {
        const patchedCount = await Schedule.forWorkspace(trx, workspaceId)
          .where({ id: scheduleId, nextRunAt })
          .patch({ nextRunAt: null });
        if (patchedCount)
          await notifyMissedRun(core, trx, schedule, `Temporal did not have the schedule at ${nextRunAt}`);
      });
    }
    await syncSchedule(core, { workspaceId, scheduleId }).catch((err) =>
      core.log.warn({ err, scheduleId }, 'Schedule not rebuilt'),
    );
  }
}
