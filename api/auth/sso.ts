import { betterAuth } from 'better-auth';
import { genericOAuth } from 'better-auth/plugins/generic-oauth';
import { acceptPendingInvitations, queryPendingInvitations } from '../../core/identity/members/invitations.ts';
import type { Core } from '../../core/platform/core.ts';
import { ClientError } from '../../core/platform/errors.ts';
import { buildBetterAuthOptions } from './better-auth-options.ts';
import { createCodeExchanger, readUserProfile } from './oidc-client.ts';

const PROVIDER_ID = 'oidc';

/** Assay needs only the user's identity, so it stores none of the provider's tokens. */
const stripProviderTokens = async <Login>(login: Login) => ({
  data: { ...login, accessToken: null, refreshToken: null, idToken: null },
});

/** Uses a separate better-auth instance, so that a provider outage never blocks password sign-in. */
export function createSsoService(core: Core) {
  const { oidc, publicUrl } = core.config;
  if (!oidc) throw new ClientError(404, 'Single sign-on is not configured: set SERVICE_OIDC_ISSUER');
  const options = buildBetterAuthOptions(core);
  const issuer = oidc.issuer.replace(/\/+$/, '');
  const discoveryUrl = `${issuer}/.well-known/openid-configuration`;

  const { api, handler } = betterAuth({
    ...options,
    account: { ...options.account, accountLinking: { disableImplicitLinking: true } },
    user: {
      ...options.user,
      async validateUserInfo({ user, source }) {
        if (source.action !== 'create-user') return undefined;
        if (!user.emailVerified) return { error: 'email_not_verified' };
        const invitation = await queryPendingInvitations(core.db).findOne({ email: String(user.email).toLowerCase() });
        return invitation ? undefined : { error: 'not_invited' };
      },
    },
    databaseHooks: {
      user: { create: { after: (user) => acceptPendingInvitations(core.db, user) } },
      account: { create: { before: stripProviderTokens }, update: { before: stripProviderTokens } },
    },
    plugins: [
      genericOAuth({
        config: [
          {
            providerId: PROVIDER_ID,
            discoveryUrl,
            clientId: oidc.clientId,
            clientSecret: oidc.clientSecret,
            scopes: ['openid', 'email', 'profile'],
            requireIdTokenVerification: true,
            getToken: createCodeExchanger(oidc),
            getUserInfo: (tokens) => readUserProfile(discoveryUrl, tokens),
            // Prefixed with the issuer, because another provider may assign the same `sub` to a different user.
            accountSubject: ({ profile }) => `${issuer} ${profile.sub}`,
            mapProfileToUser: ({ name, email }) => ({ name: String(name || email).slice(0, 200) }),
          },
        ],
      }),
    ],
  });

  return {
    handleCallback: handler,

    /** Pass `sessionHeaders` to link the provider to the signed-in user's account. */
    async startSignIn(
      returnPath: string,
      sessionHeaders?: Headers,
    ): Promise<{ headers: Headers; response: { url?: string } }> {
      const errorCallbackURL = `${publicUrl}/sign-in`;
      const signInOptions = { body: { provider: PROVIDER_ID, callbackURL: publicUrl + returnPath, errorCallbackURL } };
      try {
        return await (sessionHeaders
          ? api.linkSocialAccount({ ...signInOptions, headers: sessionHeaders, returnHeaders: true })
          : api.signInSocial({ ...signInOptions, returnHeaders: true }));
      } catch (err) {
        core.log.error({ err }, 'Single sign-on did not start');
        throw new ClientError(502, `The provider at ${issuer} returned no valid OpenID configuration. Try again later`);
      }
    },
  };
}
