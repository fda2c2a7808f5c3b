import { objectiveRoutes } from '../../contracts/rest/objectives.ts';
import { queryObjectives } from '../../core/scans/objectives/objectives.ts';
import { getPentest } from '../../core/scans/pentests/pentests.ts';
import { implementRoutes } from '../implement-routes.ts';

export const objectiveHandlers = implementRoutes('Objectives', objectiveRoutes, {
  async list({ db, workspaceId, params: { pentestId } }) {
    await getPentest(db, { workspaceId, pentestId });
    return (await queryObjectives(db, { workspaceId, pentestId })).map((objective) => objective.toView());
  },
});
