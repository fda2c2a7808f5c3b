import { ScheduleAlreadyRunning } from '@temporalio/client';
import { getWebhookQueueName } from '../../../contracts/workflows.ts';
import type { Core } from '../../platform/core.ts';
import type { Db } from '../../platform/db/connect.ts';
import { buildDeliveryWorkflowStart, type DeliveryWorkflowType } from './queue.ts';

const RETENTION = '30 days';
const PRUNE_BATCH_SIZE = 5000;
const STALLED_AFTER = '30 minutes';
const RESTART_BATCH_SIZE = 1000;
const CALL_TIMEOUT_MS = 10_000;

export const getMaintenanceScheduleId = (taskQueue: string) => `${taskQueue}-webhook-upkeep`;

/** Idempotent. Called periodically, because a restored or replaced Temporal has lost its schedules. */
export async function ensureMaintenanceSchedule({ temporal, config }: Core): Promise<void> {
  const scheduleId = getMaintenanceScheduleId(config.taskQueue);
  try {
    await temporal.withDeadline(Date.now() + CALL_TIMEOUT_MS, () =>
      temporal.schedule.create({
        scheduleId,
        spec: { intervals: [{ every: '1h' }] },
        policies: { overlap: 'SKIP', catchupWindow: '1h' },
        action: {
          type: 'startWorkflow',
          workflowType: 'webhookUpkeep',
          workflowId: scheduleId,
          taskQueue: getWebhookQueueName(config.taskQueue),
          workflowExecutionTimeout: '50m',
        },
      }),
    );
  } catch (error) {
    if (!(error instanceof ScheduleAlreadyRunning)) throw error;
  }
}

/** Deletes a batch of ended deliveries whose attempts are all past retention. Returns whether more may remain. */
export async function pruneDeliveries(db: Db): Promise<boolean> {
  const cutoff = db.raw('now() - ?::interval', [RETENTION]);
  const queryExpired = (table: string) =>
    db(`${table} as d`)
      .where('d.createdAt', '<', cutoff)
      .whereNot({ state: 'pending' })
      .limit(PRUNE_BATCH_SIZE)
      .select('d.id');
  const recentAttempts = db('webhookAttempts as a').whereRaw('a.delivery_id = d.id').where('a.createdAt', '>=', cutoff);
  const deletedCounts = [
    await db('webhookDeliveries')
      .whereIn('id', queryExpired('webhookDeliveries').whereNotExists(recentAttempts))
      .delete(),
    await db('channelDeliveries').whereIn('id', queryExpired('channelDeliveries')).delete(),
  ];
  return deletedCounts.includes(PRUNE_BATCH_SIZE);
}

/**
 * Restarts the workflow of each overdue delivery if it is missing or closed, as after a restore. It resumes from the
 * row's `attempts`.
 */
export async function restartStalledDeliveries(core: Core): Promise<void> {
  await restartStalledWorkflows(core, 'webhookDeliveries', 'webhookDelivery');
  await restartStalledWorkflows(core, 'channelDeliveries', 'channelDelivery');
}

async function restartStalledWorkflows(core: Core, table: string, type: DeliveryWorkflowType): Promise<void> {
  const overdue = await core
    .db(table)
    .where({ state: 'pending' })
    .whereRaw('created_at < now() - ?::interval', [STALLED_AFTER])
    .orderBy('createdAt')
    .limit(RESTART_BATCH_SIZE)
    .select('workspaceId', 'id as deliveryId');
  for (const ref of overdue) {
    const { workflowType, input, ...options } = buildDeliveryWorkflowStart(core, ref, type);
    await core.temporal.workflow.start(workflowType, {
      ...options,
      args: [input],
      workflowIdConflictPolicy: 'USE_EXISTING',
    });
  }
}
