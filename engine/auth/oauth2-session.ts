import type { HostApi } from '../../contracts/engine.ts';
import type { AccessToken } from '../../contracts/oauth2.ts';
import { RequestNotSentError } from '../client/client.ts';
import { SignInFailedError } from './attempt.ts';
import type { HttpSession } from './session.ts';

/** Returns a function that opens a role's session with an access token, which it replaces before it expires. */
export function createOAuth2SignIn(host: Pick<HostApi, 'getAccessToken'>) {
  const tokensByRole = new Map<string, AccessToken>();

  async function applyToken(role: string, session: HttpSession, rejectedToken?: string) {
    const result = await host.getAccessToken({ role, rejectedToken });
    if ('reason' in result) throw result.isPermanent ? new SignInFailedError(result.reason) : new Error(result.reason);
    await session.setHeader('authorization', `Bearer ${result.accessToken}`);
    tokensByRole.set(role, result);
    return result;
  }

  return async function openOAuth2Session(role: string, session: HttpSession): Promise<HttpSession> {
    // A role signs in again only after the application rejected its token.
    let token = await applyToken(role, session, tokensByRole.get(role)?.accessToken);
    let pendingRenewal: Promise<AccessToken> | undefined;

    async function renewToken() {
      try {
        return await applyToken(role, session);
      } catch (error) {
        const reason = `The role ${role} could not renew its access token: ${(error as Error).message}`;
        throw new RequestNotSentError('sign-in', reason, true);
      } finally {
        pendingRenewal = undefined;
      }
    }

    return {
      ...session,
      async send(request, options) {
        if (token.renewAt !== null && Date.now() >= token.renewAt) {
          pendingRenewal ??= renewToken();
          token = await pendingRenewal;
        }
        return session.send(request, options);
      },
    };
  };
}
