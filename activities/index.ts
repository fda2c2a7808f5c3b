import type { ScheduleRef } from '../contracts/workflows.ts';
import { triggerSchedule } from '../core/automation/schedules/trigger.ts';
import { verifyAppDomains } from '../core/inventory/scope.ts';
import { createCiActivities } from './ci.ts';
import { createCleanUpActivities } from './clean-up.ts';
import type { ActivityDependencies } from './dependencies.ts';
import { createDiscoveryActivities } from './discoveries.ts';
import { withSafeFailures } from './failures.ts';
import { instrumentActivities } from './observe.ts';
import { createPentestActivities } from './pentests.ts';
import { createPermitActivities } from './permits.ts';
import { createRetestActivities } from './retests.ts';
import { createSignInTestActivities } from './sign-in-tests.ts';
import { createSourceActivities } from './source.ts';
import { createTrackerActivities } from './trackers.ts';
import { createWebhookActivities } from './webhooks.ts';

export function createActivities(deps: ActivityDependencies) {
  const activities = {
    verifyDomains: (workspaceId: string, applicationId: string, previewUrl?: string | null) =>
      verifyAppDomains(deps.core, workspaceId, applicationId, previewUrl),
    fireSchedule: (ref: ScheduleRef, dueAt: number) => triggerSchedule(deps.core, ref, dueAt),
    ...createCiActivities(deps),
    ...createCleanUpActivities(deps),
    ...createDiscoveryActivities(deps),
    ...createPentestActivities(deps),
    ...createRetestActivities(deps),
    ...createSignInTestActivities(deps),
    ...createTrackerActivities(deps),
    ...createPermitActivities(deps),
    ...createSourceActivities(deps),
    ...createWebhookActivities(deps),
  };
  return instrumentActivities(withSafeFailures(activities, deps.core.log), deps.core);
}

export type Activities = ReturnType<typeof createActivities>;
