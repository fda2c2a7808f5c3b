import { Context } from '@temporalio/activity';
import { acquirePermit, releasePermit } from '../core/scans/pentests/permits.ts';
import type { ActivityDependencies } from './dependencies.ts';

type WorkspaceScopedRef = { workspaceId: string };

const getCurrentPermit = ({ workspaceId }: WorkspaceScopedRef) => ({
  workspaceId,
  id: String(Context.current().info.workflowExecution?.workflowId),
});

/** The keys are registered Temporal activity names and must not change. */
export const createPermitActivities = ({ core }: ActivityDependencies) => ({
  takeTurn: async (ref: WorkspaceScopedRef, duration: 'long' | 'short') =>
    (await acquirePermit(core, getCurrentPermit(ref), duration)) || ('wait' as const),
  leaveTurn: (ref: WorkspaceScopedRef) => releasePermit(core, getCurrentPermit(ref)),
});
