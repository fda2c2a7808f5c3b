import { betterAuth } from 'better-auth';
import { isAPIError } from 'better-auth/api';
import { makeSignature } from 'better-auth/crypto';
import type { Request } from 'express';
import type { UserView } from '../../contracts/rest/account.ts';
import { completePasswordChange } from '../../core/identity/accounts/passwords.ts';
import type { Core } from '../../core/platform/core.ts';
import { ClientError } from '../../core/platform/errors.ts';
import { createAttemptLimiter } from './attempt-limiter.ts';
import { buildBetterAuthOptions } from './better-auth-options.ts';
import { enforceCsrfProtection, getBearerToken, isSessionToken } from './request.ts';

export interface AuthSession {
  user: UserView;
  /** The stored value, which does not authenticate without its signature. */
  token: string;
}

const toUser = ({ id, name, email }: UserView): UserView => ({ id, name, email });

export async function createAuthService(core: Core) {
  const { api, $context } = betterAuth(buildBetterAuthOptions(core));
  const context = await $context;
  const attemptLimiter = createAttemptLimiter(core.db);
  const cookie = context.authCookies.sessionToken;

  /** Builds the headers that better-auth receives. A bearer token replaces the cookie; the two are never combined. */
  function buildAuthHeaders(request: Request): Headers {
    const bearerToken = getBearerToken(request);
    if (!bearerToken) return new Headers({ cookie: request.get('cookie') ?? '' });
    return new Headers(isSessionToken(bearerToken) ? { cookie: `${cookie.name}=${bearerToken}` } : {});
  }

  /** Copies the `Set-Cookie` headers of `authCall` to the express response. */
  async function forwardCookies<Result>(request: Request, authCall: Promise<{ headers: Headers; response: Result }>) {
    const { headers, response } = await authCall;
    for (const setCookieHeader of headers.getSetCookie()) request.res?.append('set-cookie', setCookieHeader);
    return response;
  }

  /**
   * Throws the same error for an unknown email address and a wrong password; better-auth takes equally long for both.
   */
  const verifyCredentials = <Result>(
    request: Request,
    email: string,
    invalidCredentialsError: ClientError,
    verifyPassword: () => Promise<Result>,
  ) =>
    attemptLimiter.limitPasswordAttempt(request, email, () =>
      verifyPassword().catch((error) =>
        Promise.reject(isAPIError(error) && error.statusCode < 500 ? invalidCredentialsError : error),
      ),
    );

  async function createSession(request: Request, email: string, password: string): Promise<AuthSession> {
    const { user, token } = await forwardCookies(
      request,
      api.signInEmail({ body: { email, password }, returnHeaders: true }),
    );
    return { user: toUser(user), token };
  }

  return {
    attemptLimiter,
    buildAuthHeaders,
    forwardCookies,
    /** Not rate-limited: use it only with a password that the same request has just set. */
    createSession,

    signIn: (request: Request, email: string, password: string) =>
      verifyCredentials(request, email, new ClientError(401, 'Wrong email address or password'), () =>
        createSession(request, email, password),
      ),

    async getSession(request: Request): Promise<AuthSession | undefined> {
      const usesCookieAuth = !getBearerToken(request);
      const authCall = api.getSession({ headers: buildAuthHeaders(request), returnHeaders: true });
      const sessionRecord = usesCookieAuth ? await forwardCookies(request, authCall) : (await authCall).response;
      if (!sessionRecord) return undefined;
      if (usesCookieAuth) enforceCsrfProtection(core, request, true);
      return { user: toUser(sessionRecord.user), token: sessionRecord.session.token };
    },

    signOut: (request: Request) =>
      forwardCookies(request, api.signOut({ headers: buildAuthHeaders(request), returnHeaders: true })),

    async changePassword(
      request: Request,
      user: UserView,
      currentPassword: string,
      newPassword: string,
    ): Promise<AuthSession> {
      const body = { currentPassword, newPassword, revokeOtherSessions: true };
      const { token } = await verifyCredentials(
        request,
        user.email,
        new ClientError(403, 'The current password is wrong'),
        () =>
          forwardCookies(
            request,
            api.changePassword({ body, headers: buildAuthHeaders(request), returnHeaders: true }),
          ),
      );
      await completePasswordChange(core.db, user);
      return { user, token: token ?? '' };
    },

    /** Returns the signed cookie value, which is also valid as a bearer token. */
    createBearerToken: async ({ token }: AuthSession) =>
      encodeURIComponent(`${token}.${await makeSignature(token, context.secret)}`),

    hashPassword: context.password.hash,
  };
}
export type AuthService = Awaited<ReturnType<typeof createAuthService>>;
