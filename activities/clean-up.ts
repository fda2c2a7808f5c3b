import { CLEAN_UP_TIMEOUT_SECONDS, type CleanUpRef } from '../contracts/workflows.ts';
import { queryAppEndpoints } from '../core/inventory/endpoints/app-endpoints.ts';
import { setPentestPhase } from '../core/scans/pentests/lifecycle.ts';
import { addSentRequests } from '../core/scans/pentests/scan-counters.ts';
import { planCleanUp, recordRemovalFailure } from '../core/scans/writes/clean-up.ts';
import type { ActivityDependencies } from './dependencies.ts';
import { withShortSession } from './short-session.ts';

export const createCleanUpActivities = (deps: ActivityDependencies, { core } = deps) => ({
  /** Returns whether `cleanUp` has anything to remove, so that an empty step never waits for a sandbox. */
  prepareCleanUp: async (ref: CleanUpRef) => (await planCleanUp(core, ref)).length > 0,

  /** Each result is stored at once, so a retry on any worker removes only what is left. */
  async cleanUp(ref: CleanUpRef) {
    const { db } = core;
    // The updates of this pentest match no row when the run is of another kind.
    const pentestRef = { workspaceId: ref.workspaceId, pentestId: ref.runId };
    await setPentestPhase(db, pentestRef, 'clean-up');
    for (const { app, resources } of await planCleanUp(core, ref)) {
      const surface = (await queryAppEndpoints(db, app.app)).map((endpoint) => endpoint.toSpec(app.origin));
      const scanCounters = {
        // The step has its own request budget, because the run may have used all of its own.
        requestsSent: 0,
        addRequests: (count: number, requestsPerSecond: number) =>
          addSentRequests(db, { ...pentestRef, applicationId: app.app.id }, count, requestsPerSecond),
      };
      const options = { app, surface, resources, scanCounters, runId: ref.runId };
      await withShortSession(deps, { ...options, timeoutSeconds: CLEAN_UP_TIMEOUT_SECONDS }, async ({ engine }) => {
        await engine.plan({ surface });
        await engine.cleanUp({ resources });
      });
      const failure = { status: 'left-behind', reason: 'The clean-up found no way to remove it' } as const;
      await recordRemovalFailure(db, ref, failure, resources);
    }
  },

  failCleanUp: (ref: CleanUpRef, error: string) =>
    recordRemovalFailure(core.db, ref, { reason: `The clean-up failed: ${error}` }),
});
