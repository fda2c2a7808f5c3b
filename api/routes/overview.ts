import { overviewRoutes } from '../../contracts/rest/overview.ts';
import { getOverview } from '../../core/reports/overview.ts';
import { implementRoutes } from '../implement-routes.ts';

export const overviewHandlers = implementRoutes('Overview', overviewRoutes, {
  get: ({ db, workspaceId, query }) => getOverview(db, workspaceId, query.days),
});
