import { DISCOVERY_TIMEOUT_SECONDS, type DiscoveryRef, SOURCE_TIMEOUT_SECONDS } from '../contracts/workflows.ts';
import { withCleanUp } from './clean-up.ts';
import { runAndRecordOutcome, runOptionalStep } from './outcome.ts';
import { withPermit } from './permit.ts';
import { databaseActivities, proxySandboxActivities } from './proxies.ts';

export async function discovery(ref: DiscoveryRef): Promise<void> {
  await runAndRecordOutcome(
    withPermit(ref, 'long', async () => {
      const { applicationId, withSource } = await databaseActivities.startDiscovery(ref);
      if (withSource)
        await runOptionalStep(
          proxySandboxActivities(SOURCE_TIMEOUT_SECONDS).discoverSource(ref, applicationId),
          (reason) => databaseActivities.failDiscoverySource(ref, reason),
        );
      await databaseActivities.verifyDomains(ref.workspaceId, applicationId);
      await withCleanUp({ workspaceId: ref.workspaceId, runId: ref.discoveryId, applicationId }, () =>
        proxySandboxActivities(DISCOVERY_TIMEOUT_SECONDS).discoverApp(ref, applicationId),
      );
    }),
    (outcome) => databaseActivities.endDiscovery(ref, outcome),
  );
}
