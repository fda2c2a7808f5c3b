import { Context } from '@temporalio/activity';
import type { TrackerRef } from '../contracts/workflows.ts';
import { syncTracker } from '../core/delivery/trackers/sync.ts';
import { getIntegrationGuardOptions } from '../core/inventory/repositories/access.ts';
import { createTrackerOpener } from '../integrations/trackers/index.ts';
import type { ActivityDependencies } from './dependencies.ts';
import { runWithHeartbeat } from './heartbeat.ts';

export const createTrackerActivities = ({ core }: ActivityDependencies) => ({
  syncTracker: (ref: TrackerRef) =>
    runWithHeartbeat((cancellationSignal) => {
      const leaseHolder = String(Context.current().info.workflowExecution?.workflowId);
      return syncTracker(
        core,
        createTrackerOpener(getIntegrationGuardOptions(core), cancellationSignal),
        ref,
        leaseHolder,
      );
    }),
});
