import { comparisonRoutes } from '../../contracts/rest/comparison.ts';
import { comparePentests } from '../../core/scans/comparison.ts';
import { implementRoutes } from '../implement-routes.ts';

export const comparisonHandlers = implementRoutes('Comparison', comparisonRoutes, {
  get: ({ core, actor, params, query }) => comparePentests(core, actor.workspace, params.pentestId, query.baseId),
});
