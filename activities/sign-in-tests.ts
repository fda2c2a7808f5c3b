import { type RunOutcome, SIGN_IN_TEST_TIMEOUT_SECONDS, type SignInTestRef } from '../contracts/workflows.ts';
import { queryAppEndpoints } from '../core/inventory/endpoints/app-endpoints.ts';
import { loadAppScope } from '../core/inventory/scope.ts';
import { endSignInTest, querySignInTest, startSignInTest } from '../core/scans/sign-in-tests.ts';
import type { ActivityDependencies } from './dependencies.ts';
import { PreflightSignInError } from './preflight.ts';
import { withShortSession } from './short-session.ts';

export const createSignInTestActivities = (deps: ActivityDependencies, { core } = deps) => ({
  startSignInTest: (ref: SignInTestRef) => startSignInTest(core, ref),

  /** A session signs every role in before its work starts, so there is no more to do than to open one. */
  async trySignIns(ref: SignInTestRef, applicationId: string) {
    const app = await loadAppScope(core, ref.workspaceId, applicationId);
    const endpointSpecs = (await queryAppEndpoints(core.db, app.app)).map((endpoint) => endpoint.toSpec(app.origin));
    const options = {
      app,
      surface: endpointSpecs,
      runId: ref.signInTestId,
      timeoutSeconds: SIGN_IN_TEST_TIMEOUT_SECONDS,
    };
    try {
      await withShortSession(deps, options, async () => {});
    } catch (error) {
      if (error instanceof PreflightSignInError) await querySignInTest(core.db, ref).patch({ roles: error.results });
      throw error;
    }
    await querySignInTest(core.db, ref).patch({ roles: app.setup.credentials.map(({ role }) => ({ role, ok: true })) });
  },

  endSignInTest: (ref: SignInTestRef, outcome: RunOutcome) => endSignInTest(core, ref, outcome),
});
