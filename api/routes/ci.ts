import { ciRoutes } from '../../contracts/rest/ci.ts';
import { dispatchCiRun } from '../../core/automation/ci/dispatch.ts';
import { renderCiSarif } from '../../core/automation/ci/sarif.ts';
import { getCiStatus, waitForPentestEnd } from '../../core/automation/ci/status.ts';
import { implementRoutes } from '../implement-routes.ts';
import { createCommitLookup } from '../source-hosts.ts';

export const ciHandlers = implementRoutes('CI', ciRoutes, {
  dispatch: ({ core, actor, body }) => dispatchCiRun(core, actor, body, createCommitLookup(core)),
  async status({ core, actor, params, query }) {
    if (query.wait)
      await waitForPentestEnd(core, { workspaceId: actor.workspace.id, pentestId: params.scanId }, query.wait);
    return getCiStatus(core, actor.workspace, params.scanId);
  },
  sarif: ({ core, actor, params }) => renderCiSarif(core, actor.workspace, params.scanId),
});
