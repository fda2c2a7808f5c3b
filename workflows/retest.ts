import { RETEST_TIMEOUT_SECONDS, type RetestRef } from '../contracts/workflows.ts';
import { withCleanUp } from './clean-up.ts';
import { runAndRecordOutcome } from './outcome.ts';
import { withPermit } from './permit.ts';
import { databaseActivities, proxySandboxActivities, SANDBOX_QUEUE_TIMEOUT_SECONDS } from './proxies.ts';

export async function retest(ref: RetestRef): Promise<void> {
  await runAndRecordOutcome(
    withPermit(ref, 'short', async () => {
      await databaseActivities.verifyRetestTarget(ref);
      await withCleanUp({ workspaceId: ref.workspaceId, runId: ref.retestId }, () =>
        proxySandboxActivities(RETEST_TIMEOUT_SECONDS, SANDBOX_QUEUE_TIMEOUT_SECONDS).retestIssue(ref),
      );
    }),
    (outcome) => databaseActivities.endRetest(ref, outcome),
  );
}
