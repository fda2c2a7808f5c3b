import { hash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { HeaderList } from '../../contracts/common.ts';
import type { Credential } from '../../contracts/credentials.ts';
import type {
  AccessTokenRequest,
  AccessTokenResult,
  IssuedTokens,
  OAuth2Credential,
  TokenStore,
} from '../../contracts/oauth2.ts';
import { encodeFormComponent, UTF_8 } from '../../http/charset.ts';
import { tryParseJsonObject } from '../../lib/json.ts';
import { HttpRequestError, type RawHttpResponse } from '../../net/client.ts';
import type { Masker } from '../../policy/mask.ts';

/** A token is renewed this long before it expires, or after three quarters of its lifetime if that is later. */
const RENEWAL_MARGIN_MS = 60_000;
/** Token requests are outside the domain's rate limit, and the sandbox may ask for a token at any rate. */
const MIN_REQUEST_INTERVAL_MS = 500;
/** Errors which show that the server authenticated the client. */
const GRANT_ERRORS = ['invalid_grant', 'invalid_scope', 'invalid_target'];

const ERROR_HINTS = new Map([
  ['invalid_client', 'check clientId and clientSecret'],
  ['invalid_scope', 'check scope'],
  ['invalid_target', 'check audience'],
  ['unauthorized_client', 'the client may not use this grant type'],
]);

interface Dependencies {
  credentials: Credential[];
  /** A `tokenUrl` that is a path is resolved against it. */
  primaryOrigin: string;
  store: TokenStore;
  masker: Masker;
  /** Sends a POST through the address guard, and follows no redirect. */
  post(url: URL, headers: HeaderList, body: string): Promise<RawHttpResponse>;
}

/** The token endpoint rejected the request, so that repeating it would not help. */
class TokenRejectedError extends Error {}

function parseTokenResponse({ status, body }: RawHttpResponse) {
  const text = new TextDecoder().decode(body);
  return { status, fields: tryParseJsonObject(text) ?? Object.fromEntries(new URLSearchParams(text)) };
}
type TokenResponse = ReturnType<typeof parseTokenResponse>;

function createResponseError({ origin, pathname }: URL, { status, fields }: TokenResponse, isRefresh: boolean): Error {
  const subject = `the token URL ${origin}${pathname}`;
  if (status >= 500 || status === 429) return new Error(`${subject} returned ${status}`);
  const { error, error_description: description } = fields;
  if (typeof error !== 'string')
    return new TokenRejectedError(`${subject} returned ${status} without an access_token; check tokenUrl`);
  const detail = [error, description].filter((text) => typeof text === 'string').join(': ');
  const hint =
    isRefresh && error === 'invalid_grant'
      ? 'refreshToken has expired, was revoked or was used elsewhere; set a new one'
      : ERROR_HINTS.get(error);
  return new TokenRejectedError(`${subject} rejected the request (${detail})${hint ? `; ${hint}` : ''}`);
}

/** Uses `expires_in`, or else the `exp` claim of a JWT. Returns null if the lifetime is unknown. */
function computeRenewalTime(accessToken: string, expiresIn: unknown, requestedAt: number): number | null {
  const { exp } = tryParseJsonObject(Buffer.from(accessToken.split('.')[1] ?? '', 'base64url').toString()) ?? {};
  const lifetimeMs = Number(expiresIn) * 1000 || Number(exp) * 1000 - requestedAt;
  if (!Number.isFinite(lifetimeMs) || lifetimeMs <= 0) return null;
  return requestedAt + Math.max(lifetimeMs * 0.75, lifetimeMs - RENEWAL_MARGIN_MS);
}

function createRoleTokenSource(credential: OAuth2Credential, { primaryOrigin, store, masker, post }: Dependencies) {
  const { tokenUrl, clientId, clientSecret, scope, audience } = credential;
  const requestDigest = hash('sha256', JSON.stringify([tokenUrl, clientId, clientSecret, scope, audience]));
  let tokens: IssuedTokens | undefined;
  let rejection: TokenRejectedError | undefined;
  let usesBasicAuthentication = clientSecret !== undefined;
  let lastRequestAt = 0;

  async function postGrant(url: URL, refreshToken: string | undefined, withBasic: boolean) {
    const fields = Object.entries({
      grant_type: refreshToken ? 'refresh_token' : 'client_credentials',
      refresh_token: refreshToken,
      scope,
      audience,
      ...(!withBasic && { client_id: clientId, client_secret: clientSecret }),
    }).filter((field): field is [string, string] => field[1] !== undefined);
    // RFC 6749, section 2.3.1: both parts are form-encoded before Base64.
    const userInfo = [clientId, clientSecret ?? ''].map((part) => encodeFormComponent(part, UTF_8)).join(':');
    const headers: HeaderList = [
      ['content-type', 'application/x-www-form-urlencoded'],
      ['accept', 'application/json'],
    ];
    if (withBasic) headers.push(['authorization', `Basic ${btoa(userInfo)}`]);
    return parseTokenResponse(await post(url, headers, new URLSearchParams(fields).toString()));
  }

  async function requestTokens(refreshToken: string | undefined): Promise<IssuedTokens> {
    await sleep(Math.max(0, lastRequestAt + MIN_REQUEST_INTERVAL_MS - Date.now()));
    lastRequestAt = Date.now();
    const url = new URL(tokenUrl, primaryOrigin);
    let response = await postGrant(url, refreshToken, usesBasicAuthentication);
    // A client is registered for either HTTP Basic or its secret in the body, and a request may not use both.
    const isClientRejected = [400, 401, 403].includes(response.status) || response.fields.error === 'invalid_client';
    if (usesBasicAuthentication && isClientRejected && !GRANT_ERRORS.includes(String(response.fields.error))) {
      response = await postGrant(url, refreshToken, false);
      usesBasicAuthentication = response.fields.access_token === undefined;
    }
    const { access_token: accessToken, refresh_token: rotatedToken, expires_in: expiresIn } = response.fields;
    if (response.status >= 300 || typeof accessToken !== 'string' || !/^[\x20-\x7e]+$/.test(accessToken))
      throw createResponseError(url, response, refreshToken !== undefined);
    return {
      accessToken,
      refreshToken: refreshToken && typeof rotatedToken === 'string' && rotatedToken ? rotatedToken : refreshToken,
      renewAt: computeRenewalTime(accessToken, expiresIn, lastRequestAt),
      requestDigest,
    };
  }

  function maskTokens(issued: IssuedTokens | undefined) {
    if (issued) masker.add([issued.accessToken, issued.refreshToken ?? '']);
  }

  async function getTokens(rejectedToken: string | undefined): Promise<IssuedTokens> {
    const isUsable = (candidate: IssuedTokens | undefined): candidate is IssuedTokens =>
      candidate?.requestDigest === requestDigest &&
      candidate.accessToken !== rejectedToken &&
      Date.now() < (candidate.renewAt ?? Number.POSITIVE_INFINITY);
    if (isUsable(tokens)) return tokens;
    if (rejection) throw rejection;
    if (!credential.refreshToken) return requestTokens(undefined);
    // Servers revoke the whole grant when a rotated refresh token is used twice, so all runs share the latest one.
    return store.updateTokens(credential.refreshToken, async (stored) => {
      maskTokens(stored);
      const refreshToken = stored?.refreshToken ?? credential.refreshToken;
      // Another run's token of unknown lifetime may have expired long ago.
      return isUsable(stored) && stored.renewAt !== null ? stored : requestTokens(refreshToken);
    });
  }

  return async function getAccessToken(rejectedToken: string | undefined): Promise<AccessTokenResult> {
    try {
      tokens = await getTokens(rejectedToken);
      maskTokens(tokens);
      return { accessToken: tokens.accessToken, renewAt: tokens.renewAt };
    } catch (error) {
      if (error instanceof TokenRejectedError) rejection = error;
      const isDenied = error instanceof HttpRequestError && error.code === 'address';
      const prefix = error instanceof HttpRequestError ? 'the token URL cannot be reached: ' : '';
      const hint = isDenied
        ? '. The operator can allow a private range with "assay workspace allow" or SERVICE_TARGET_ALLOWED_CIDRS'
        : '';
      const reason = masker.excerpt(prefix + (error as Error).message + hint, 600).replace(/\p{Cc}/gu, ' ');
      return { reason, isPermanent: isDenied || error === rejection };
    }
  };
}

/**
 * Obtains the access tokens of `oauth2` roles. It runs outside the sandbox, which therefore sees no client secret or
 * refresh token and has no route to the token URL's origin.
 */
export function createTokenBroker(dependencies: Dependencies) {
  const roles = new Map(
    dependencies.credentials
      .filter((credential) => credential.type === 'oauth2')
      .map((credential) => [
        credential.role,
        {
          getAccessToken: createRoleTokenSource(credential, dependencies),
          latestCall: Promise.resolve<unknown>(undefined),
        },
      ]),
  );
  return {
    /** The calls for one role run in sequence. */
    async getAccessToken({ role, rejectedToken }: AccessTokenRequest): Promise<AccessTokenResult> {
      const source = roles.get(role);
      if (!source) return { reason: `the role ${role} has no oauth2 credential`, isPermanent: true };
      const result = source.latestCall.then(() => source.getAccessToken(rejectedToken));
      source.latestCall = result;
      return result;
    },
    /** Resolves once the pending calls have ended. Aborting one could lose a rotated refresh token. */
    waitUntilIdle: () => Promise.all(roles.values().map(({ latestCall }) => latestCall)),
  };
}
