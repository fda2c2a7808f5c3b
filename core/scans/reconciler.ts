import { WorkflowNotFoundError } from '@temporalio/client';
import type { Knex } from 'knex';
import type { RunOutcome } from '../../contracts/workflows.ts';
import type { Core } from '../platform/core.ts';
import { isTaskQueueLocked } from '../platform/temporal/task-queue-lock.ts';
import { endDiscovery } from './discoveries/discoveries.ts';
import { getDiscoveryWorkflowId } from './discoveries/model.ts';
import { endPentest } from './pentests/lifecycle.ts';
import { ACTIVE_STATUSES, getPentestWorkflowId } from './pentests/model.ts';
import { releasePermit } from './pentests/permits.ts';
import { getRetestWorkflowId } from './retests/model.ts';
import { createInconclusiveVerdict, endRetest } from './retests/retests.ts';
import { endSignInTest, getSignInTestWorkflowId } from './sign-in-tests.ts';

interface RunRow {
  id: string;
  workspaceId: string;
}

interface RunKind {
  table: string;
  isActive: Knex.QueryCallback;
  getWorkflowId(id: string): string;
  fail(core: Core, row: RunRow, error: string): Promise<void>;
}

const toFailedOutcome = (error: string): RunOutcome => ({ status: 'failed', error });
const hasActiveStatus: Knex.QueryCallback = (query) => query.whereIn('status', ACTIVE_STATUSES);

const RUN_KINDS: RunKind[] = [
  {
    table: 'pentests',
    isActive: hasActiveStatus,
    getWorkflowId: getPentestWorkflowId,
    fail: (core, { workspaceId, id }, error) =>
      endPentest(core, { workspaceId, pentestId: id }, toFailedOutcome(error)),
  },
  {
    table: 'discoveries',
    isActive: hasActiveStatus,
    getWorkflowId: getDiscoveryWorkflowId,
    fail: (core, { workspaceId, id }, error) =>
      endDiscovery(core, { workspaceId, discoveryId: id }, toFailedOutcome(error)),
  },
  {
    table: 'signInTests',
    isActive: hasActiveStatus,
    getWorkflowId: getSignInTestWorkflowId,
    fail: (core, { workspaceId, id }, error) =>
      endSignInTest(core, { workspaceId, signInTestId: id }, toFailedOutcome(error)),
  },
  {
    table: 'retests',
    isActive: (query) => query.whereNull('completedAt'),
    getWorkflowId: getRetestWorkflowId,
    fail: (core, { workspaceId, id }, error) =>
      endRetest(core, { workspaceId, retestId: id }, createInconclusiveVerdict(error)),
  },
  { table: 'turns', isActive: (query) => query, getWorkflowId: (id) => id, fail: releasePermit },
];

const CALL_TIMEOUT_MS = 10_000;
const COMMAND_STOPPED_REASON = 'The command that ran it was stopped';

async function findLostReason({ db, temporal, config }: Core, workflowId: string): Promise<string | undefined> {
  if (await db('outbox').where({ workflowId }).first('id')) return undefined;
  try {
    const { status, taskQueue } = await temporal.withDeadline(Date.now() + CALL_TIMEOUT_MS, () =>
      temporal.workflow.getHandle(workflowId).describe(),
    );
    if (status.name !== 'RUNNING') return `Its workflow ended as ${status.name.toLowerCase().replace('_', ' ')}`;
    if (taskQueue === config.taskQueue || (await isTaskQueueLocked(db, taskQueue))) return undefined;
    return COMMAND_STOPPED_REASON;
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return 'Its workflow is gone, as after a restore from a backup';
    throw error;
  }
}

/** Yields the active rows that match `filter` and whose workflow will never end them. */
async function* findLostRuns(core: Core, filter: { workspaceId?: string } = {}) {
  for (const { table, isActive, getWorkflowId, fail } of RUN_KINDS) {
    for (const row of await core.db(table).where(filter).where(isActive).select('id', 'workspaceId')) {
      const workflowId = getWorkflowId(row.id);
      const reason = await findLostReason(core, workflowId);
      if (!reason) continue;
      async function endRun(error: string) {
        await fail(core, row, error);
        // An abandoned workflow would otherwise stay listed as running.
        await core.temporal.workflow
          .getHandle(workflowId)
          .terminate(error)
          .catch(() => undefined);
      }
      yield { workflowId, reason, endRun };
    }
  }
}

/** Fails the workspace's runs whose `assay scan` was killed, so that the next run removes what they created. */
export async function endAbandonedRuns(core: Core, workspaceId: string): Promise<void> {
  // Listed first, because ending a run terminates its workflow, which changes the reason found for its permit.
  const lostRuns = await Array.fromAsync(findLostRuns(core, { workspaceId }));
  for (const { reason, endRun } of lostRuns) if (reason === COMMAND_STOPPED_REASON) await endRun(reason);
}

/**
 * Fails active rows whose workflow will never end them: it was terminated, lost in a restore, or belongs to a killed
 * `assay scan`. A row is failed only if two consecutive passes agree, because its workflow may be starting or ending.
 */
export function createReconciler(core: Core) {
  let previouslyLostIds = new Set<string>();

  return async function reconcileRuns(): Promise<void> {
    const lostIds = new Set<string>();
    for await (const { workflowId, reason, endRun } of findLostRuns(core)) {
      lostIds.add(workflowId);
      if (previouslyLostIds.has(workflowId)) await endRun(reason);
    }
    previouslyLostIds = lostIds;
  };
}
