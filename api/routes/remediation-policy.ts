import { remediationPolicyRoutes } from '../../contracts/rest/remediation-policy.ts';
import { getWorkspace } from '../../core/identity/workspaces/workspaces.ts';
import { replaceRemediationPolicy } from '../../core/issues/due-dates.ts';
import { implementRoutes } from '../implement-routes.ts';

export const remediationPolicyHandlers = implementRoutes('Remediation policy', remediationPolicyRoutes, {
  get: async ({ db, workspaceId }) => (await getWorkspace(db, workspaceId)).remediationPolicy,
  replace: ({ core, actor, body }) => replaceRemediationPolicy(core, actor, body),
});
