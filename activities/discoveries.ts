import type { DiscoveryRef, RunOutcome } from '../contracts/workflows.ts';
import { DISCOVERY_TIMEOUT_SECONDS } from '../contracts/workflows.ts';
import { loadAppScope } from '../core/inventory/scope.ts';
import { endDiscovery, getDiscovery, queryDiscovery, startDiscovery } from '../core/scans/discoveries/discoveries.ts';
import { countRepositoryEndpoints, startRepositoryDiscovery } from '../core/scans/discoveries/discovery.ts';
import type { ActivityDependencies } from './dependencies.ts';
import { discoverAppEndpoints } from './discover.ts';

export const createDiscoveryActivities = (deps: ActivityDependencies, { core } = deps) => ({
  startDiscovery: (ref: DiscoveryRef) => startDiscovery(core, ref),
  startRepositoryDiscovery: (ref: DiscoveryRef) => startRepositoryDiscovery(core, ref),
  countRepositoryEndpoints: (ref: DiscoveryRef) => countRepositoryEndpoints(core, ref),

  async discoverApp(ref: DiscoveryRef, applicationId: string) {
    const { readOnly } = await getDiscovery(core.db, ref);
    const app = await loadAppScope(core, ref.workspaceId, applicationId, null, { readOnly });
    const deadline = new Date(Date.now() + DISCOVERY_TIMEOUT_SECONDS * 1000);
    const result = await discoverAppEndpoints(deps, { app, runId: ref.discoveryId, deadline });
    // A repository's discovery has several apps.
    const { notTested } = await getDiscovery(core.db, ref);
    await queryDiscovery(core.db, ref).patch({ ...result, notTested: [...notTested, ...result.notTested] });
  },

  endDiscovery: (ref: DiscoveryRef, outcome: RunOutcome) => endDiscovery(core, ref, outcome),
});
