import { searchRoutes } from '../../contracts/rest/search.ts';
import { searchApps } from '../../core/inventory/apps/apps.ts';
import { searchEndpoints } from '../../core/inventory/endpoints/endpoints.ts';
import { searchIssues } from '../../core/issues/search.ts';
import { implementRoutes } from '../implement-routes.ts';

export const searchHandlers = implementRoutes('Search', searchRoutes, {
  async apps({ db, workspaceId, query }) {
    const { rows, ...page } = await searchApps(db, workspaceId, query);
    return { apps: rows.map((row) => row.toView()), query: query.q, ...page };
  },
  async endpoints({ db, workspaceId, query }) {
    const { rows, ...page } = await searchEndpoints(db, workspaceId, query);
    return { endpoints: rows.map((row) => row.toView()), query: query.q, ...page };
  },
  issues: ({ core, actor, query }) => searchIssues(core, actor, query),
});
