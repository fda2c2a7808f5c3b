import { retestRoutes } from '../../contracts/rest/retests.ts';
import { describeRetests, launchAppRetests, launchRetest } from '../../core/scans/retests/retests.ts';
import { implementRoutes } from '../implement-routes.ts';

export const retestHandlers = implementRoutes('Retests', retestRoutes, {
  async launch({ core, actor, params }) {
    const { id, issueId } = await launchRetest(core, actor, params.issueId);
    return { issueId, sessionId: id, status: 'queued' as const, message: 'Retest queued.' };
  },
  list: ({ db, workspaceId, params }) => describeRetests(db, workspaceId, params.issueId),
  launchForApp: ({ core, actor, params }) => launchAppRetests(core, actor, params.appId),
});
