import { SIGN_IN_TEST_TIMEOUT_SECONDS, type SignInTestRef } from '../contracts/workflows.ts';
import { runAndRecordOutcome } from './outcome.ts';
import { withPermit } from './permit.ts';
import { databaseActivities, proxySandboxActivities } from './proxies.ts';

export async function signInTest(ref: SignInTestRef): Promise<void> {
  await runAndRecordOutcome(
    withPermit(ref, 'short', async () => {
      const applicationId = await databaseActivities.startSignInTest(ref);
      await databaseActivities.verifyDomains(ref.workspaceId, applicationId);
      await proxySandboxActivities(SIGN_IN_TEST_TIMEOUT_SECONDS).trySignIns(ref, applicationId);
    }),
    (outcome) => databaseActivities.endSignInTest(ref, outcome),
  );
}
