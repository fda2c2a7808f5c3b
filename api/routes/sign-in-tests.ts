import { signInTestRoutes } from '../../contracts/rest/sign-in-tests.ts';
import { getSignInTest, launchSignInTest } from '../../core/scans/sign-in-tests.ts';
import { implementRoutes } from '../implement-routes.ts';

export const signInTestHandlers = implementRoutes('Sign-in tests', signInTestRoutes, {
  launch: async ({ core, actor, params }) => (await launchSignInTest(core, actor, params.appId)).toView(),
  get: async ({ db, workspaceId, params }) => (await getSignInTest(db, { workspaceId, ...params })).toView(),
});
