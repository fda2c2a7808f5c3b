import type { UserView, WorkspaceMembership } from '../../../contracts/rest/account.ts';
import type { WorkspaceRole } from '../../../contracts/rest/members.ts';
import { KeyScope, type RouteDefinition } from '../../../contracts/rest/route.ts';
import type { Actor } from '../../platform/core.ts';
import { createForbiddenError } from '../../platform/errors.ts';

export const SCOPES_BY_ROLE: Record<WorkspaceRole, readonly KeyScope[]> = {
  owner: KeyScope.options,
  member: KeyScope.options,
  viewer: ['read', 'knowledge:read'],
};

export const createUserActor = (user: UserView, { role, ...workspace }: WorkspaceMembership): Actor => ({
  workspace,
  kind: 'user',
  id: user.id,
  name: user.email,
  role,
  scopes: SCOPES_BY_ROLE[role],
});

/** Returns the `closedMethod` to record when this actor closes an issue. */
export function getClosedMethod({ kind, mcpClient }: Actor): 'manual' | 'api' | 'mcp' {
  if (mcpClient) return 'mcp';
  return kind === 'user' ? 'manual' : 'api';
}

/** Throws a 403 error if `actor` lacks the scope or role that a route or tool requires. */
export function authorizeActor(actor: Actor, { scope, needs }: Pick<RouteDefinition, 'scope' | 'needs'>): void {
  if (needs && actor.kind === 'api-key') throw createForbiddenError(`This needs a signed-in ${needs}, not an API key`);
  if (needs === 'owner' && actor.kind === 'user' && actor.role !== 'owner')
    throw createForbiddenError('Only an owner of the workspace may do this');
  if (!scope || actor.scopes.includes(scope)) return;
  throw createForbiddenError(
    actor.role === 'viewer'
      ? 'A viewer may only read; ask an owner for another role'
      : `This needs the "${scope}" scope`,
  );
}
