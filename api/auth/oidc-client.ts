// The two steps of the OpenID Connect code flow in which providers differ from better-auth's defaults.
import { type OAuth2Tokens, validateAuthorizationCode } from 'better-auth/oauth2';
import type { GenericOAuthConfig } from 'better-auth/plugins/generic-oauth';
import { z } from 'zod';
import { tryParseJson } from '../../lib/json.ts';

const REQUEST_TIMEOUT_MS = 10_000;

const Discovery = z.object({ userinfo_endpoint: z.url({ protocol: /^https?$/ }) });
const Claims = z.object({
  sub: z.string(),
  name: z.string().nullish(),
  email: z.string().nullish(),
  /** Amazon Cognito sends a string. */
  email_verified: z.union([z.boolean(), z.stringbool()]).nullish(),
});
const ClientAuthenticationError = z.union([
  z.object({ status: z.literal(401) }),
  z.object({ error: z.enum(['invalid_client', 'invalid_request']) }),
]);

/**
 * A provider may accept only the authentication method that the client was registered with, which discovery does not
 * tell. A failed client authentication does not consume the code.
 */
export function createCodeExchanger(options: {
  clientId: string;
  clientSecret?: string;
}): GenericOAuthConfig['getToken'] {
  return async function exchangeCode({ tokenUrl = '', ...authorization }) {
    const request = { ...authorization, options, tokenEndpoint: tokenUrl };
    try {
      return await validateAuthorizationCode({ ...request, authentication: 'post' });
    } catch (error) {
      if (!options.clientSecret || !ClientAuthenticationError.safeParse(error).success) throw error;
      return validateAuthorizationCode({ ...request, authentication: 'basic' });
    }
  };
}

/** Returns undefined unless the response is successful and matches `schema`. */
async function fetchJson<Result>(schema: z.ZodType<Result>, url: string, init: RequestInit = {}) {
  const response = await fetch(url, { ...init, signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) }).catch(
    () => undefined,
  );
  return response?.ok ? schema.safeParse(tryParseJson(await response.text())).data : undefined;
}

async function fetchUserInfo(discoveryUrl: string, accessToken?: string) {
  const discovery = await fetchJson(Discovery, discoveryUrl);
  const headers = { authorization: `Bearer ${accessToken}` };
  return discovery && fetchJson(Claims, discovery.userinfo_endpoint, { headers, redirect: 'error' });
}

/**
 * Reads the user from an ID token that better-auth has verified. The `email` scope's claims may be only at the UserInfo
 * endpoint; Okta's ID token has `email` without `email_verified`.
 */
export async function readUserProfile(discoveryUrl: string, { idToken, accessToken }: OAuth2Tokens) {
  const tokenClaims = Claims.safeParse(tryParseJson(Buffer.from(idToken?.split('.')[1] ?? '', 'base64url'))).data;
  if (!tokenClaims) return null;
  const hasEmailClaims = tokenClaims.email && typeof tokenClaims.email_verified === 'boolean';
  const userInfo = hasEmailClaims ? undefined : await fetchUserInfo(discoveryUrl, accessToken);
  const { sub, name, email, email_verified } =
    userInfo?.sub === tokenClaims.sub && userInfo.email ? userInfo : tokenClaims;
  return { sub, name: name ?? tokenClaims.name ?? undefined, email, emailVerified: email_verified === true };
}
