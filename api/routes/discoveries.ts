import { discoveryRoutes } from '../../contracts/rest/discoveries.ts';
import { getDiscovery, launchDiscovery, listDiscoveries } from '../../core/scans/discoveries/discoveries.ts';
import { implementRoutes } from '../implement-routes.ts';

export const discoveryHandlers = implementRoutes('Discoveries', discoveryRoutes, {
  list: ({ db, workspaceId, query }) => listDiscoveries(db, workspaceId, query),
  launch: async ({ core, actor, params }) => (await launchDiscovery(core, actor, params.appId)).toView(),
  get: async ({ db, workspaceId, params }) => (await getDiscovery(db, { workspaceId, ...params })).toView(),
});
