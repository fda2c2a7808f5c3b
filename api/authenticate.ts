import type { Request } from 'express';
import { Uuid } from '../contracts/common.ts';
import { authenticateApiKey } from '../core/identity/api-keys/api-keys.ts';
import { queryMemberships } from '../core/identity/members/members.ts';
import { createUserActor } from '../core/identity/members/roles.ts';
import type { Actor, Core } from '../core/platform/core.ts';
import { ClientError, createBadRequestError, createForbiddenError } from '../core/platform/errors.ts';
import { getAuthService } from './auth/lazy-services.ts';
import { createUnauthenticatedError, getBearerToken, hasSessionCookie, isSessionToken } from './auth/request.ts';

async function authenticateSession(core: Core, request: Request): Promise<Actor> {
  const session = await (await getAuthService(core, request)).getSession(request);
  if (!session) throw createUnauthenticatedError();
  const workspaceHeader = request.get('x-workspace-id');
  const workspaceId = Uuid.safeParse(workspaceHeader).data;
  if (workspaceHeader && !workspaceId) throw createBadRequestError('X-Workspace-Id must be a UUID');
  const [membership, secondMembership] = await queryMemberships(core.db, session.user.id)
    .where(workspaceId ? { workspaceId } : {})
    .limit(2);
  if (!membership) throw createForbiddenError('You are not a member of this workspace');
  if (secondMembership) throw createBadRequestError('You belong to several workspaces: specify one in X-Workspace-Id');
  return createUserActor(session.user, membership);
}

/** Authenticates by an API key or session token in a header, or else by the session cookie. */
export async function authenticateRequest(core: Core, request: Request): Promise<Actor> {
  const apiKeyHeader = request.get('x-api-key');
  const key = apiKeyHeader || getBearerToken(request);
  if (!apiKeyHeader && (key ? isSessionToken(key) : hasSessionCookie(request)))
    return authenticateSession(core, request);
  if (!key) throw new ClientError(401, 'Missing API key: send it in x-api-key or as Authorization: Bearer');
  return authenticateApiKey(core.db, key);
}
