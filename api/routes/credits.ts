import { creditRoutes } from '../../contracts/rest/credits.ts';
import { toCreditsView } from '../../core/identity/credits/credits.ts';
import { getWorkspace } from '../../core/identity/workspaces/workspaces.ts';
import { implementRoutes } from '../implement-routes.ts';

export const creditHandlers = implementRoutes('Credits', creditRoutes, {
  get: async ({ db, workspaceId }) => toCreditsView(await getWorkspace(db, workspaceId)),
});
