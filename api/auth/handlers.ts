import type { Request } from 'express';
import type { z } from 'zod';
import type { accountRoutes } from '../../contracts/rest/account.ts';
import { listConnections, revokeConnection } from '../../core/identity/accounts/mcp-connections.ts';
import { previewLink, redeemLink } from '../../core/identity/accounts/redeem.ts';
import { createWorkspaceForUser, describeAccount, renameUser } from '../../core/identity/accounts/users.ts';
import type { Core } from '../../core/platform/core.ts';
import { createBadRequestError } from '../../core/platform/errors.ts';
import { getOAuthService, getSsoService } from './lazy-services.ts';
import type { AuthService, AuthSession } from './sessions.ts';

type AccountRoutes = typeof accountRoutes;
type SchemaOutput<Definition, Key extends string> =
  Definition extends Record<Key, infer Schema> ? z.output<Schema> : undefined;

interface AccountRouteContext<Definition> {
  core: Core;
  auth: AuthService;
  request: Request;
  session: Definition extends { needs: 'user' } ? AuthSession : AuthSession | undefined;
  params: SchemaOutput<Definition, 'params'>;
  body: SchemaOutput<Definition, 'body'>;
}

type AccountHandlers = {
  [Name in keyof AccountRoutes]: (
    context: AccountRouteContext<AccountRoutes[Name]>,
  ) => Promise<SchemaOutput<AccountRoutes[Name], 'response'>>;
};

const buildSignInResponse = async (core: Core, auth: AuthService, session: AuthSession) => ({
  ...(await describeAccount(core, session.user)),
  token: await auth.createBearerToken(session),
});

export const accountHandlers: AccountHandlers = {
  get: ({ core, session }) => describeAccount(core, session?.user),
  update: async ({ core, session, body }) => describeAccount(core, await renameUser(core.db, session.user, body.name)),
  signIn: async ({ core, auth, request, body }) =>
    buildSignInResponse(core, auth, await auth.signIn(request, body.email, body.password)),
  signOut: async ({ auth, request }) => ({ success: (await auth.signOut(request)).success }),
  changePassword: async ({ core, auth, request, session, body }) =>
    buildSignInResponse(
      core,
      auth,
      await auth.changePassword(request, session.user, body.currentPassword, body.newPassword),
    ),
  createWorkspace: ({ core, session, body }) => createWorkspaceForUser(core, session.user, body.name),

  previewLink: ({ core, session, body }) => previewLink(core, body.token, session?.user),
  async redeemLink({ core, auth, request, session, body }) {
    let newSession: AuthSession | undefined;
    const passwords = {
      hash: auth.hashPassword,
      clearFailedAttempts: auth.attemptLimiter.clearFailedAttempts,
      async check(email: string, password: string) {
        newSession = await auth.signIn(request, email, password);
      },
    };
    const { email } = await redeemLink(core, body, passwords, session?.user);
    if (session && !body.password) return buildSignInResponse(core, auth, session);
    return buildSignInResponse(
      core,
      auth,
      newSession ?? (await auth.createSession(request, email, body.password ?? '')),
    );
  },

  async startSso({ core, auth, request, session, body }) {
    await auth.attemptLimiter.limitAnonymousRequest(request);
    const sso = await getSsoService(core, request);
    const { url = '' } = await auth.forwardCookies(
      request,
      sso.startSignIn(body.next, session && auth.buildAuthHeaders(request)),
    );
    return { url };
  },

  previewConsent: async ({ core, request, body }) =>
    (await getOAuthService(core, request)).previewConsent(body.request),
  async consent({ core, auth, request, session, body: { accept, workspaceId, ...body } }) {
    if (accept && !workspaceId)
      throw createBadRequestError('workspaceId: choose the workspace that the client may use');
    const grant = accept && workspaceId ? { userId: session.user.id, workspaceId } : undefined;
    return {
      url: await (await getOAuthService(core, request)).recordConsent(
        auth.buildAuthHeaders(request),
        body.request,
        grant,
      ),
    };
  },
  listConnections: async ({ core, session }) => ({ connections: await listConnections(core.db, session.user.id) }),
  async revokeConnection({ core, session, params }) {
    await revokeConnection(core.db, session.user.id, params.connectionId);
    return { success: true };
  },
};
