import { workspaceRoutes } from '../../contracts/rest/workspaces.ts';
import { implementRoutes } from '../implement-routes.ts';

export const workspaceHandlers = implementRoutes('Workspace', workspaceRoutes, {
  validate: async ({ actor }) => ({ workspace: actor.workspace }),
});
