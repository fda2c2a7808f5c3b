import { DISCOVERY_TIMEOUT_SECONDS, type DiscoveryRef } from '../contracts/workflows.ts';
import { withCleanUp } from './clean-up.ts';
import { runAndRecordOutcome } from './outcome.ts';
import { withPermit } from './permit.ts';
import { databaseActivities, proxySandboxActivities } from './proxies.ts';

export async function repositoryDiscovery(ref: DiscoveryRef): Promise<void> {
  const sandbox = proxySandboxActivities(DISCOVERY_TIMEOUT_SECONDS);
  await runAndRecordOutcome(
    withPermit(ref, 'long', async () => {
      for (const { applicationId, live } of await databaseActivities.startRepositoryDiscovery(ref)) {
        await sandbox.discoverSource(ref, applicationId);
        if (!live) continue;
        await databaseActivities.verifyDomains(ref.workspaceId, applicationId);
        await withCleanUp({ workspaceId: ref.workspaceId, runId: ref.discoveryId, applicationId }, () =>
          sandbox.discoverApp(ref, applicationId),
        );
      }
      await databaseActivities.countRepositoryEndpoints(ref);
    }),
    (outcome) => databaseActivities.endDiscovery(ref, outcome),
  );
}
